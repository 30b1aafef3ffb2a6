CREATE TABLE events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,  -- the cursor that readers get
    id       TEXT NOT NULL UNIQUE,               -- the same in every service
    project  TEXT,                               -- NULL if it came from another service
    audience TEXT NOT NULL,                      -- the alias by which other services know its project; '' is global
    topic    TEXT NOT NULL,
    data     TEXT NOT NULL,
    author   TEXT NOT NULL,
    at       REAL NOT NULL,
    unsent   INTEGER NOT NULL DEFAULT 0,         -- it waits to go to AGENT_PG_DSN
    place    TEXT NOT NULL DEFAULT 'local' CHECK (place IN ('local', 'outbox', 'team')),
    member   TEXT                                -- the teammate who published it
);
CREATE INDEX events_unsent ON events (seq) WHERE unsent;
CREATE INDEX events_for_team ON events (project) WHERE place = 'outbox';

-- How far each Postgres database has been read.
CREATE TABLE cursors (server TEXT PRIMARY KEY, position INTEGER NOT NULL);
CREATE TABLE team_cursors (share TEXT PRIMARY KEY, position TEXT NOT NULL);

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
