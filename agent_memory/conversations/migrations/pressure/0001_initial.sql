-- Each session's count of tokens.
CREATE TABLE gauges (key TEXT PRIMARY KEY, state TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
