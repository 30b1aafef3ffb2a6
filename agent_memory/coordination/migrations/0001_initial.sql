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
INSERT INTO sqlite_sequence VALUES ('claims', 0);

-- Copies of what the team's Postgres holds. Their times are by its clock, which is `skew` ahead of this service's.
CREATE TABLE team_presence (
    project    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    work       TEXT NOT NULL,
    client     TEXT,
    worktree   TEXT,
    machine    TEXT NOT NULL,
    at         REAL NOT NULL,
    expires_at REAL NOT NULL,
    member     TEXT,
    skew       REAL NOT NULL
);

CREATE TABLE team_claims (
    token      INTEGER NOT NULL,
    project    TEXT NOT NULL,
    resource   TEXT NOT NULL,
    pattern    TEXT NOT NULL,
    holder     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    worktree   TEXT,
    machine    TEXT NOT NULL,
    automatic  INTEGER NOT NULL,
    expires_at REAL NOT NULL,
    member     TEXT,                               -- NULL for one's own
    skew       REAL NOT NULL
);

CREATE VIEW all_presence AS SELECT *, NULL AS member, 0 AS skew FROM presence UNION ALL SELECT * FROM team_presence;
CREATE VIEW all_claims AS
    SELECT *, NULL AS member, 0 AS skew, 0 AS remote FROM claims UNION ALL SELECT *, 1 FROM team_claims;
