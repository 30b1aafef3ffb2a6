"""Subjects: the files that memories are about, tracked so that a commit can mark a memory stale.

The migrations describe the columns. Each function works inside its caller's transaction.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

from cortexdb import memories
from cortexdb.model import Memory

_SELECT = """SELECT s.id, s.seq, category, path, since, head, sketch, base, excused, outdated_by
             FROM subjects AS s INDEXED BY {} JOIN memories USING (seq)
             WHERE s.project = ? AND unchecked = ? AND s.id <= ? AND valid_until IS NULL AND {}"""


@dataclass(slots=True)
class Subject:
    id: int
    seq: int
    category: str  # of its memory
    path: str
    since: float
    head: str | None
    sketch: bytes | None
    base: str | None
    excused: str | None
    outdated_by: str | None


class Group(NamedTuple):
    """A project's checked or unchecked subjects, up to the id `last`. Later ones wait for the next round."""

    project: str
    unchecked: bool
    last: int
    since: float  # of the oldest


def group(db: Connection, project: str, *, unchecked: bool) -> Group | None:
    query = "SELECT (SELECT max(id) FROM subjects), min(since) FROM subjects WHERE project = ? AND unchecked = ?"
    last, since = db.execute(query, (project, unchecked)).fetchone()
    return None if since is None else Group(project, unchecked, last, since)


def at_paths(db: Connection, among: Group, paths: Collection[str]) -> list[Subject]:
    query = _SELECT.format("subjects_by_path", "path IN (SELECT value FROM json_each(?))")
    return [Subject(*row) for row in db.execute(query, (*_values(among), json.dumps(list(paths))))]


def with_globs(db: Connection, among: Group) -> list[Subject]:
    query = _SELECT.format("subjects_with_globs", "path GLOB '*[*?{]*'")
    return [Subject(*row) for row in db.execute(query, _values(among))]


def mark_checked(db: Connection, among: Group) -> None:
    db.execute("UPDATE subjects SET unchecked = 0 WHERE project = ? AND unchecked = ? AND id <= ?", _values(among))


def anchor(
    db: Connection, about: Iterable[Memory], sketches: Mapping[str, bytes | None], head: str | None, now: float
) -> None:
    """Record that these memories are true of their files as they are now."""
    db.executemany(
        """UPDATE subjects SET since = ?, head = ?, sketch = ?, base = NULL, outdated_by = NULL, unchecked = 0
           WHERE seq = (SELECT seq FROM memories WHERE id = ?) AND path = ?""",
        [(now, head, sketches.get(path), memory.id, path) for memory in about for path in memory.files],
    )


def clear_mark(db: Connection, id: str) -> None:
    db.execute("UPDATE memories SET stale_commit = NULL WHERE id = ?", (id,))


def save(db: Connection, subject: Subject, before: Subject, *, keep_old_path: bool) -> bool:
    """Store what has become of a subject, and say whether its memory has changed by it."""
    row = db.execute(
        """SELECT memories.* FROM subjects JOIN memories USING (seq)
           WHERE subjects.id = ? AND since = ? AND path = ?""",
        (before.id, before.since, before.path),
    ).fetchone()
    if row is None:  # it was forgotten or confirmed meanwhile
        return False
    state = (subject.path, subject.sketch, subject.base, subject.excused, subject.outdated_by, subject.id)
    moved = subject.path != before.path
    if moved and keep_old_path:
        db.execute(
            """INSERT OR IGNORE INTO subjects (seq, project, since, unchecked, path, sketch, base, excused, outdated_by)
               SELECT seq, project, since, 0, ?, ?, ?, ?, ? FROM subjects WHERE id = ?""",
            state,
        )
    else:
        db.execute(
            "UPDATE OR REPLACE subjects SET path = ?, sketch = ?, base = ?, excused = ?, outdated_by = ? WHERE id = ?",
            state,
        )
    if moved:
        memory, names = Memory.from_row(row), [before.path, subject.path] if keep_old_path else [subject.path]
        files = [name for path in memory.files for name in (names if path == before.path else [path])]
        memories.set_files(db, memory, list(dict.fromkeys(files)))
    if subject.outdated_by != before.outdated_by:
        _mark(db, subject.seq)
    return moved or subject.outdated_by != before.outdated_by


def outdating_commits(db: Connection, project: str) -> set[str]:
    query = "SELECT DISTINCT outdated_by FROM subjects WHERE project = ? AND outdated_by IS NOT NULL"
    return {row[0] for row in db.execute(query, (project,))}


def withdraw(db: Connection, project: str, commits: Collection[str]) -> None:
    """These commits are on no branch any more. Others may have done the same, so their subjects are checked again."""
    rows = db.execute(
        """UPDATE subjects SET outdated_by = NULL, unchecked = 1
           WHERE project = ? AND outdated_by IN (SELECT value FROM json_each(?)) RETURNING seq""",
        (project, json.dumps(list(commits))),
    ).fetchall()
    for (seq,) in rows:
        _mark(db, seq)


def _mark(db: Connection, seq: int) -> None:
    db.execute(
        """UPDATE memories
           SET stale_commit = (SELECT outdated_by FROM subjects WHERE seq = ?1 AND outdated_by IS NOT NULL ORDER BY id)
           WHERE seq = ?1""",
        (seq,),
    )


def _values(among: Group) -> tuple[object, ...]:
    return among.project, among.unchecked, among.last
