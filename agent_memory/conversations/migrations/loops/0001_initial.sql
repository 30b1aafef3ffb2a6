-- Each session's latest calls, as digests.
CREATE TABLE gauges (key TEXT PRIMARY KEY, state TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
