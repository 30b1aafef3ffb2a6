-- How many conversations each project has had, and what the store was like at the last run in quiet time.
CREATE TABLE gauges (key TEXT PRIMARY KEY, state TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
