-- How far other tools' files have been read. No table holds any of their text. Paths are the file system's bytes.

-- A place that was imported. `project` is the caller's; a source whose files name their projects has one row a path.
CREATE TABLE roots (
    source    TEXT NOT NULL,
    path      BLOB NOT NULL,
    project   TEXT NOT NULL,
    variables TEXT NOT NULL,     -- JSON: what the source reads of the caller's environment
    followed  INTEGER NOT NULL,
    waiting   TEXT NOT NULL,     -- JSON: the shelves whose project is not known yet
    read_at   REAL NOT NULL,
    PRIMARY KEY (source, path, project)
) WITHOUT ROWID;

CREATE TABLE cursors (
    source   TEXT NOT NULL,
    path     BLOB NOT NULL,
    project  TEXT NOT NULL,
    root     BLOB NOT NULL,      -- through which it was last read
    version  TEXT NOT NULL,      -- inode, size and times
    position INTEGER NOT NULL,   -- the bytes of a log that have been read
    digest   TEXT NOT NULL,      -- of those bytes
    entries  INTEGER NOT NULL,
    skipped  TEXT NOT NULL,      -- JSON: for each reason, a count and the first lines
    PRIMARY KEY (source, path, project)
) WITHOUT ROWID;

-- A shelf that the user gave to a project.
CREATE TABLE pins (
    source  TEXT NOT NULL,
    path    BLOB NOT NULL,
    project TEXT NOT NULL,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;

-- The digests of the lines of each memory made from Markdown. A tombstone knows only a whole text, so without these a
-- forgotten section would come back with the next edit of any line in it.
CREATE TABLE outlines (
    file   TEXT NOT NULL,        -- how the keys of its memories start
    memory TEXT NOT NULL,
    lines  TEXT NOT NULL,
    PRIMARY KEY (file, memory)
) WITHOUT ROWID;
