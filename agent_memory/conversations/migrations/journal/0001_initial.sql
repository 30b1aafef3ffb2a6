-- The current session of each agent in each project, for calls that come from no conversation.
CREATE TABLE gauges (key TEXT PRIMARY KEY, state TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,  -- the client's session id; a subagent's is followed by ~ and its own
    client     TEXT NOT NULL,
    name       TEXT NOT NULL,
    project    TEXT NOT NULL,
    root       TEXT,
    started_at REAL NOT NULL,
    seen_at    REAL NOT NULL,
    ended_at   REAL,
    state      TEXT NOT NULL      -- JSON: its process, its place in the transcript, the ids of what it was told
);

-- The raw journal, redacted.
CREATE TABLE entries (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    subagent     TEXT NOT NULL,   -- '' for the conversation itself
    at           REAL NOT NULL,
    kind         TEXT NOT NULL,   -- prompt, command, edit, plan or closing
    text         TEXT NOT NULL,
    failed       INTEGER,         -- NULL if the client did not say
    output       TEXT NOT NULL,   -- of a failure
    elsewhere    INTEGER NOT NULL DEFAULT 0  -- outside the conversation's project, so nothing is drawn from it
);
CREATE INDEX entries_by_conversation ON entries (conversation);

-- Transcripts that have been imported, as they then were.
CREATE TABLE transcripts (path TEXT PRIMARY KEY, version TEXT NOT NULL);

CREATE TABLE receipts (request TEXT PRIMARY KEY, outcome TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;

-- For each conversation, the last entry that AGENT_LLM_COMMAND has dealt with.
CREATE TABLE extractions (conversation TEXT PRIMARY KEY, through INTEGER NOT NULL) WITHOUT ROWID;
