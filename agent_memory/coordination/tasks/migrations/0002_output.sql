-- What the runs of a task printed. It has no foreign key, since the task may lie with the team.
CREATE TABLE output (
    task     TEXT NOT NULL,
    start    INTEGER NOT NULL,  -- of this piece among all that was kept of the task; erasing text does not move it
    stop     INTEGER NOT NULL,
    token    INTEGER NOT NULL,  -- the lease under which it was printed
    received INTEGER NOT NULL,  -- how much of that run's unredacted output has been taken, this piece included
    text     TEXT NOT NULL,
    at       REAL NOT NULL
);
CREATE INDEX output_in_order ON output (task, stop);
CREATE INDEX output_by_run ON output (task, token, received);
CREATE INDEX output_by_age ON output (at);
