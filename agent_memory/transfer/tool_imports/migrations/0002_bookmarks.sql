-- Cursors are kept in CortexDB's bookmarks.
DROP TABLE cursors;

-- How to find the project of a root or a pin again, if CortexDB is put back to a time before it was made.
CREATE TABLE callers (project TEXT PRIMARY KEY, name TEXT NOT NULL, root TEXT) WITHOUT ROWID;
