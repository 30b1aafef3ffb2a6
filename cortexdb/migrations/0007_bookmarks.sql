-- How far a repository or another tool's file has been read. Kept beside the memories that came of it, so that a
-- store put back from a backup knows what it lacks. A row holds no text, and lasts as long as what it marks is followed.
CREATE TABLE bookmarks (
    name     TEXT NOT NULL,
    project  TEXT NOT NULL,
    position TEXT NOT NULL,               -- JSON, in the form that its reader chose
    PRIMARY KEY (name, project)
) WITHOUT ROWID;
