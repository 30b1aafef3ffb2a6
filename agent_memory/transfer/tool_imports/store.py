"""The SQL of memory_sync.db: the paths that were imported, their projects, and the line hashes of imported Markdown."""

import json
import os
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.arguments import Locator
from agent_memory.client.operations.transfer import Skipped
from agent_memory.transfer.importers.sources import SOURCES
from agent_memory.transfer.tool_imports.imported import Cursor
from cortexdb.projects import Project

_UNUSED_ROOT_LIFE = 30 * 86_400


class Root(NamedTuple):
    """A path that was imported."""

    source: str
    path: Path
    project: str  # the caller's
    variables: Mapping[str, str]
    followed: bool = False
    waiting: tuple[Skipped, ...] = ()  # groups of files whose project is not known yet
    read_at: float = 0

    @property
    def key(self) -> tuple[str, bytes, str]:
        return self.source, os.fsencode(self.path), self.project

    def covers(self, cursor: Cursor) -> bool:
        own = SOURCES[self.source].has_projects or cursor.project == self.project
        return own and (cursor.root == self.path or cursor.path.is_relative_to(self.path))


def roots(db: Connection) -> list[Root]:
    rows = db.execute("SELECT * FROM roots").fetchall()
    return [
        Root(source, _path(path), project, json.loads(variables), bool(followed), tuple(json.loads(waiting)), read_at)
        for source, path, project, variables, followed, waiting, read_at in rows
        if source in SOURCES
    ]


def add_root(db: Connection, root: Root, now: float) -> bool:
    """Return whether it is followed. One that was followed before stays so."""
    same = "source = ?1 AND path = ?2 AND (project = ?3 OR ?4)"
    earlier = db.execute(
        f"DELETE FROM roots WHERE {same} RETURNING followed, waiting", (*root.key, SOURCES[root.source].has_projects)
    ).fetchall()
    followed = root.followed or any(row["followed"] for row in earlier)
    waiting = earlier[0]["waiting"] if earlier else "[]"
    values = (*root.key, json.dumps(root.variables), followed, waiting, now)
    db.execute("INSERT INTO roots VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    return followed


def finish_root(db: Connection, root: Root, waiting: list[Skipped], now: float) -> None:
    query = "UPDATE roots SET waiting = ?, read_at = ? WHERE source = ? AND path = ? AND project = ?"
    db.execute(query, (json.dumps(waiting), now, *root.key))


def disable(db: Connection, source: str) -> int:
    (followed,) = db.execute("SELECT count(*) FROM roots WHERE source = ? AND followed", (source,)).fetchone()
    db.execute("UPDATE roots SET followed = 0, waiting = '[]' WHERE source = ?", (source,))
    return int(followed)


def callers(db: Connection) -> dict[str, Locator]:
    """How to find each project again, should CortexDB be restored to a time before it was made."""
    rows = db.execute("SELECT project, name, root FROM callers")
    return {project: {"folder": root} if root else {"name": name} for project, name, root in rows}


def add_caller(db: Connection, project: Project) -> None:
    db.execute("REPLACE INTO callers VALUES (?, ?, ?)", (project.id, project.name, project.root))


def pins(db: Connection, source: str) -> dict[Path, str]:
    """The project that the user chose for each group of files."""
    return {_path(row["path"]): row["project"] for row in db.execute("SELECT * FROM pins WHERE source = ?", (source,))}


def pin(db: Connection, source: str, group: Path, project: str) -> None:
    db.execute("INSERT OR REPLACE INTO pins VALUES (?, ?, ?)", (source, os.fsencode(group), project))


def line_hashes(db: Connection, file: str) -> dict[str, list[str]]:
    """By memory. With them, the lines of a forgotten section stay out when the rest of it is edited."""
    rows = db.execute("SELECT memory, lines FROM outlines WHERE file = ?", (file,))
    return {memory: lines.split() for memory, lines in rows}


def add_line_hashes(db: Connection, file: str, new: Mapping[str, list[str]]) -> None:
    db.executemany("INSERT INTO outlines VALUES (?, ?, ?)", [(file, id, " ".join(new[id])) for id in new])


def move_line_hashes(db: Connection, file: str, to: str) -> None:
    db.execute("UPDATE OR REPLACE outlines SET file = ? WHERE file = ?", (to, file))


def drop_line_hashes(db: Connection, file: str, ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM outlines WHERE file = ? AND memory = ?", [(file, id) for id in ids])


def prune(db: Connection, in_use: Container[tuple[str, Path]], now: float) -> None:
    """`in_use` are the roots that a cursor names. Line hashes are dropped elsewhere, when their memory is replaced."""
    for root in roots(db):
        is_used = root.followed or root.waiting or (root.source, root.path) in in_use
        if not is_used and root.read_at < now - _UNUSED_ROOT_LIFE:
            db.execute("DELETE FROM roots WHERE source = ? AND path = ? AND project = ?", root.key)
    db.execute("DELETE FROM pins WHERE source NOT IN (SELECT source FROM roots)")
    db.execute("DELETE FROM callers WHERE project NOT IN (SELECT project FROM roots UNION SELECT project FROM pins)")


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
