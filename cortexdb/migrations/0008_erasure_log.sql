-- Whether this member may erase what teammates wrote, as the server last said.
ALTER TABLE shared_projects ADD COLUMN founder INTEGER NOT NULL DEFAULT 0;

ALTER TABLE erasures ADD COLUMN reach TEXT NOT NULL DEFAULT 'project';
ALTER TABLE erasures ADD COLUMN asked_in TEXT NOT NULL DEFAULT '';  -- the project in which the request was made

-- Each erasure of a text, so that it can be finished after a crash and repeated on a backup. It holds no text.
CREATE TABLE erasure_log (
    id           TEXT PRIMARY KEY,
    project      TEXT NOT NULL,
    record       TEXT NOT NULL,               -- JSON: its reach, and the fingerprints by which the text is found
    erased_at    REAL NOT NULL,
    pending      INTEGER NOT NULL DEFAULT 0,  -- it is unfinished on this machine
    pending_team INTEGER NOT NULL DEFAULT 0   -- or in Postgres
);
CREATE INDEX erasures_pending ON erasure_log (erased_at) WHERE pending OR pending_team;
