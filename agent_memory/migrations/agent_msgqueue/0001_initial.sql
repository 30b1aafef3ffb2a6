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
    expires_at REAL NOT NULL
);
CREATE INDEX messages_by_recipient ON messages (recipient, project);
CREATE INDEX messages_by_sender ON messages (sender, project);

CREATE TABLE acknowledgements (
    message TEXT NOT NULL REFERENCES messages (id) ON DELETE CASCADE,
    agent   TEXT NOT NULL,
    at      REAL NOT NULL,
    PRIMARY KEY (message, agent)
);

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
