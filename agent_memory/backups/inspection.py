"""What can be told of a store's databases by reading them, in any format that has been released."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from agent_memory.backups import contents
from cortexdb import database

_NO_IDENTITY = "00000000"
_GENERATED = ("memory/knowledge/MANIFEST.md", "memory/knowledge/GRAPH.md")
# Directives are indexed as soon as a service starts, so they are no sign that a store has been used.
_HOLDINGS = {
    contents.CORTEX: "SELECT 1 FROM memories WHERE category != 'directive'",
    contents.TASKS: "SELECT 1 FROM tasks",
    contents.MESSAGES: "SELECT 1 FROM messages",
}


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def damage(path: Path, *, thorough: bool = False) -> str | None:
    """What is wrong with the file's content. Any other reason why it cannot be read is raised."""
    try:
        with closing(connect(path)) as db:
            verdict: str = db.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0]
    except UnicodeDecodeError:  # SQLite's complaint quotes the bytes that it found
        return "its schema is malformed"
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def format_of(path: Path) -> int:
    """0 if nothing has been written to it."""
    with closing(connect(path)) as db:
        return int(db.execute("PRAGMA user_version").fetchone()[0])


def current_format(name: str) -> int:
    return len(database.scripts_in(contents.DATABASES[name]))


def identity(cortex: sqlite3.Connection) -> str:
    """A store keeps it for life, through moves and restores. One that is started afresh has another."""
    if not cortex.execute("SELECT 1 FROM sqlite_master WHERE name = 'identity'").fetchone():
        return _NO_IDENTITY
    return str(cortex.execute("SELECT id FROM identity").fetchone()[0])


def is_empty(databases: Mapping[str, sqlite3.Connection], markdown: Iterable[str] = ()) -> bool:
    held = (databases[name].execute(query).fetchone() for name, query in _HOLDINGS.items() if name in databases)
    return not any(held) and set(markdown) <= {*contents.BOARDS, *_GENERATED}
