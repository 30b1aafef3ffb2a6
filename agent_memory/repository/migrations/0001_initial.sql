CREATE TABLE repositories (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    path       TEXT NOT NULL,
    git_dir    TEXT NOT NULL UNIQUE,  -- shared by its worktrees
    stamp      TEXT NOT NULL,         -- recognises it after a move
    project    TEXT NOT NULL,
    watched_at REAL,                  -- NULL once it is unwatched
    tips       TEXT,                  -- its branches' commits at the last complete pass; NULL before the first
    checked    TEXT NOT NULL DEFAULT '{}'  -- JSON: each branch's commit when memories were last checked against it
);

-- The commits on its branches that have been taken in.
CREATE TABLE commits (
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    sha        TEXT NOT NULL,
    PRIMARY KEY (repository, sha)
) WITHOUT ROWID;
