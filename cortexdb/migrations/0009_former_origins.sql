-- The origins that a project has left, as an alias would name them. Its clones that still have one stay with it,
-- but a new clone of one is another project: it may be the next app from the same template.
CREATE TABLE former_origins (
    project TEXT NOT NULL,
    alias   TEXT NOT NULL,
    left_at REAL NOT NULL,
    PRIMARY KEY (project, alias)
) WITHOUT ROWID;
