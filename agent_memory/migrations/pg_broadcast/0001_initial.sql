CREATE TABLE events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,  -- the cursor that readers get
    id       TEXT NOT NULL UNIQUE,               -- the same in every service
    project  TEXT,                               -- NULL if it came from another service
    audience TEXT NOT NULL,                      -- the alias by which other services know its project; '' is global
    topic    TEXT NOT NULL,
    data     TEXT NOT NULL,
    author   TEXT NOT NULL,
    at       REAL NOT NULL,
    unsent   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX events_unsent ON events (seq) WHERE unsent;

-- How far each Postgres database has been read.
CREATE TABLE cursors (server TEXT PRIMARY KEY, position INTEGER NOT NULL);

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
