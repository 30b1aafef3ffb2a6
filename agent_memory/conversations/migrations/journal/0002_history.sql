-- What Atlas told a conversation, and what befell it.
CREATE TABLE marks (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    subagent     TEXT NOT NULL,     -- '' for the conversation itself
    at           REAL NOT NULL,
    kind         TEXT NOT NULL,     -- brief, told, stopped; paused, resumed, waiting, handoff, event
    tokens       INTEGER NOT NULL,
    task         TEXT,              -- of a handoff. The marks that share it link their conversations
    text         TEXT NOT NULL
);
CREATE INDEX marks_by_conversation ON marks (conversation, at, tokens);
CREATE UNIQUE INDEX marks_by_task ON marks (task, conversation) WHERE task IS NOT NULL;

-- A conversation's pressure over time, thinned to the points that give the curve its shape.
CREATE TABLE readings (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    at           REAL NOT NULL,
    tokens       INTEGER NOT NULL,
    capacity     INTEGER NOT NULL
);
CREATE INDEX readings_by_conversation ON readings (conversation);

CREATE INDEX conversations_by_time ON conversations (seen_at);
CREATE INDEX conversations_by_name ON conversations (name);
