CREATE TABLE messages (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    project    TEXT NOT NULL,
    sender     TEXT NOT NULL,
    recipient  TEXT NOT NULL,  -- '*' is everyone but the sender
    subject    TEXT NOT NULL,
    body       TEXT NOT NULL,
    reply_to   TEXT,
    thread     TEXT NOT NULL,
    at         REAL NOT NULL,
    expires_at REAL NOT NULL,

    place            TEXT NOT NULL DEFAULT 'local' CHECK (place IN ('local', 'outbox', 'team')),
    member           TEXT,                    -- the teammate who sent it
    recipient_member TEXT,                    -- the teammate whose agent it is for
    skew             REAL NOT NULL DEFAULT 0  -- how far the clock of its times is ahead of this service's
);
CREATE INDEX messages_by_recipient ON messages (recipient, project);
CREATE INDEX messages_by_sender ON messages (sender, project);
CREATE INDEX messages_unsent ON messages (project) WHERE place = 'outbox';

CREATE TABLE acknowledgements (
    message TEXT NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
    agent   TEXT NOT NULL,
    at      REAL NOT NULL,
    member  TEXT NOT NULL DEFAULT '',  -- the teammate whose agent it is
    unsent  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (message, agent, member)
);
CREATE INDEX acknowledgements_unsent ON acknowledgements (message) WHERE unsent;

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
