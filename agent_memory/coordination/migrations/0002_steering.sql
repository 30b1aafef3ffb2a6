-- With enough of the agent's presence to list it after that has lapsed.
CREATE TABLE pauses (
    project  TEXT NOT NULL,
    agent    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    author   TEXT NOT NULL,
    at       REAL NOT NULL,
    work     TEXT NOT NULL,
    client   TEXT,
    worktree TEXT,
    session  TEXT,
    PRIMARY KEY (project, agent)
);

-- Handoffs whose task is still open.
CREATE TABLE handoffs (
    request   TEXT PRIMARY KEY,  -- by which the task is pushed, so that it is pushed once
    project   TEXT NOT NULL,
    worktree  TEXT,
    agent     TEXT NOT NULL,     -- who gave the work
    owner     TEXT,              -- whom it was given to; NULL for the queue
    at        REAL NOT NULL,
    digest    TEXT NOT NULL,     -- of the work, by which a repeat is known
    work      TEXT NOT NULL,     -- JSON: the goal, state and so on, for whoever hands it on
    body      TEXT NOT NULL,
    resources TEXT NOT NULL,     -- JSON: the claims that were made on purpose, each with its reason
    leases    TEXT NOT NULL,     -- JSON: the leased tasks that went with it, each with its token
    replaces  TEXT NOT NULL,     -- JSON: the requests of the handoffs that it carries on
    task      TEXT NOT NULL,     -- '' until it is pushed
    holder    TEXT NOT NULL,     -- who has the claims now
    session   TEXT               -- the holder's conversation that has been told
);
