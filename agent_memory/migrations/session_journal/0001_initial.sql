-- The current session of each agent in each project.
CREATE TABLE gauges (key TEXT PRIMARY KEY, state TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;
