-- Tells this store from one that is started afresh in its place. Backups and restores keep it.
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(4))));
