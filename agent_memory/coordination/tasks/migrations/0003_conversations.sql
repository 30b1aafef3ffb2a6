-- The leases that a conversation has taken, to be given back when it ends. The task may lie with the team.
CREATE TABLE conversation_leases (
    task         TEXT PRIMARY KEY,
    token        INTEGER NOT NULL,
    agent        TEXT NOT NULL,
    project      TEXT NOT NULL,
    conversation TEXT NOT NULL,
    at           REAL NOT NULL
) WITHOUT ROWID;
