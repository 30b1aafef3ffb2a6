"""What can be told of a store's databases by reading them, in any format that has been released."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from agent_memory.backups import contents
from agent_memory.config import Settings
from cortexdb import database

_FORMAT_BEYOND_BELIEF = 10_000
_NO_IDENTITY = "00000000"
# Directives are indexed as soon as a service starts, so they are no sign that a store has been used.
_HOLDINGS = {
    contents.CORTEX: "SELECT 1 FROM memories WHERE category != 'directive'",
    contents.TASKS: "SELECT 1 FROM tasks",
    contents.MESSAGES: "SELECT 1 FROM messages",
}


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def damage(path: Path, name: str) -> str | None:
    """What is wrong with the content of a file that should be this database. Other errors are raised."""
    try:
        with closing(connect(path)) as db:
            verdict: str = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
            return _misshapen(db, name) if verdict == "ok" else verdict.splitlines()[-1]
    except UnicodeDecodeError:  # SQLite's complaint quotes the bytes that it found
        return "its schema is malformed"
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
        return str(error)


def _misshapen(db: sqlite3.Connection, name: str) -> str | None:
    """`integrity_check` does not know which format a file may have, nor which tables that has."""
    scripts, number = database.scripts_in(contents.DATABASES[name]), db.execute("PRAGMA user_version").fetchone()[0]
    if number > len(scripts) or number < 0:
        return None if 0 < number < _FORMAT_BEYOND_BELIEF else f"its format is {number}"
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript("\n".join(script.read_text(encoding="utf-8") for script in scripts[:number]))
        expected = _columns(model)
        model.executescript("\n".join(script.read_text(encoding="utf-8") for script in scripts[number:]))
        too_early = _columns(model) - expected
    found = _columns(db)
    wrong = (expected - found) | (too_early & found)
    return f"{min(wrong)} is not as format {number} has it" if wrong else None


def _columns(db: sqlite3.Connection) -> set[str]:
    query = """SELECT CAST(t.name || '.' || c.name AS BLOB) FROM sqlite_master t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.rootpage"""
    return {row[0].decode(errors="replace") for row in db.execute(query)}


def progress(cortex: sqlite3.Connection) -> int:
    """It rises with each memory that is stored or changed, and falls only if writes are lost."""
    query = "SELECT total(seq) FROM sqlite_sequence WHERE name IN ('memories', 'changes')"
    return int(cortex.execute(query).fetchone()[0])


def has_been_served(cortex: sqlite3.Connection) -> bool:
    """By a service, and not only used through `Cortex`."""
    query = "SELECT 1 FROM receipts UNION ALL SELECT 1 FROM memories WHERE category = 'section' LIMIT 1"
    return cortex.execute(query).fetchone() is not None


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


def present_identity(settings: Settings) -> str | None:
    """That of the store which is in place, if it can be read."""
    with suppress(sqlite3.Error), closing(connect(contents.place(settings, contents.CORTEX))) as db:
        return identity(db)
    return None


def is_empty(databases: Mapping[str, sqlite3.Connection], markdown: Iterable[str] = ()) -> bool:
    held = (databases[name].execute(query).fetchone() for name, query in _HOLDINGS.items() if name in databases)
    return not any(held) and set(markdown) <= {*contents.HOT_FILES, *contents.GENERATED}
