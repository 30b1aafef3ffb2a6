-- Digests of the lines that Atlas wrote into each Markdown file. Any other line there is the user's.
CREATE TABLE written (file TEXT PRIMARY KEY, lines TEXT NOT NULL);
