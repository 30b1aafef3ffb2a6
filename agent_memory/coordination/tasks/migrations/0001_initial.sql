CREATE TABLE tasks (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    project      TEXT NOT NULL,
    title        TEXT NOT NULL,
    body         TEXT NOT NULL,
    priority     INTEGER NOT NULL,
    owner        TEXT,
    author       TEXT NOT NULL,
    status       TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'leased', 'done', 'dead', 'cancelled')),
    created_at   REAL NOT NULL,
    run_at       REAL NOT NULL,
    scheduled_at REAL NOT NULL,              -- this run's place in its schedule, which retries do not move
    interval     REAL,
    cron         TEXT,
    timezone     TEXT,                       -- of the cron line; NULL is the machine's
    agent        TEXT,                       -- who holds or last held the lease
    lease_until  REAL,                       -- kept when a lease lapses: its holder may finish until another takes it
    token        INTEGER NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER NOT NULL,
    backoff      REAL NOT NULL,
    runs         INTEGER NOT NULL DEFAULT 0,
    result       TEXT NOT NULL DEFAULT '',
    error        TEXT NOT NULL DEFAULT '',
    ended_at     REAL,
    moving       INTEGER NOT NULL DEFAULT 0  -- on its way to the team, which may have it already
);
CREATE INDEX tasks_in_turn ON tasks (project, priority, run_at) WHERE status = 'pending';
CREATE INDEX tasks_by_lease ON tasks (lease_until) WHERE status = 'leased';
CREATE INDEX tasks_moving ON tasks (project) WHERE moving;

-- Copies of the open tasks that this member has pushed to the team, for the day when it is cut off.
CREATE TABLE team_tasks (id TEXT PRIMARY KEY, project TEXT NOT NULL, task TEXT NOT NULL);

CREATE TABLE dependencies (
    task  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    needs TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    PRIMARY KEY (task, needs)
);
CREATE INDEX dependencies_by_need ON dependencies (needs);

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
