CREATE TABLE presence (
    project    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    work       TEXT NOT NULL,
    client     TEXT,
    worktree   TEXT,
    machine    TEXT NOT NULL,
    at         REAL NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (project, agent)
);

CREATE TABLE claims (
    token      INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so it can fence a holder whose lease lapsed
    project    TEXT NOT NULL,
    resource   TEXT NOT NULL,
    pattern    TEXT NOT NULL,                      -- the resource, with /** after a folder
    holder     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    worktree   TEXT,
    machine    TEXT NOT NULL,
    automatic  INTEGER NOT NULL DEFAULT 0,
    expires_at REAL NOT NULL,
    UNIQUE (project, resource, holder)
);
