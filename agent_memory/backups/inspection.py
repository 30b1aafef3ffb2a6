"""Read-only checks of a store's databases. They work on every format that has been released."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from agent_memory.backups import contents
from agent_memory.config import Settings
from cortexdb import database
from cortexdb.model import digest

_IMPLAUSIBLE_FORMAT = 10_000
_NO_IDENTITY = "00000000"
# Directives are indexed as soon as a service starts, so they are no sign that a store has been used.
_HAS_DATA = {
    contents.CORTEX: "SELECT 1 FROM memories WHERE category != 'directive'",
    contents.TASKS: "SELECT 1 FROM tasks",
    contents.MESSAGES: "SELECT 1 FROM messages",
}


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def damage(path: Path, name: str) -> str | None:
    """Describe how this database file is corrupt, or return `None`. Errors other than corruption are raised."""
    try:
        with closing(connect(path)) as db:
            verdict: str = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
            return _schema_damage(db, name) if verdict == "ok" else verdict.splitlines()[-1]
    except UnicodeDecodeError:  # SQLite's complaint quotes the bytes that it found
        return "its schema is malformed"
    except sqlite3.DatabaseError as error:
        if not database.is_damage(error):
            raise
        return str(error)


def _schema_damage(db: sqlite3.Connection, name: str) -> str | None:
    """Compare the columns with those that the migrations make, which `integrity_check` cannot do."""
    scripts, number = database.scripts_in(contents.DATABASES[name]), db.execute("PRAGMA user_version").fetchone()[0]
    if number > len(scripts) or number < 0:
        return None if 0 < number < _IMPLAUSIBLE_FORMAT else f"its format is {number}"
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
    """A counter that rises with each memory stored or changed, and falls only if writes are lost."""
    query = "SELECT total(seq) FROM sqlite_sequence WHERE name IN ('memories', 'changes')"
    return int(cortex.execute(query).fetchone()[0])


def has_been_served(cortex: sqlite3.Connection) -> bool:
    """Whether a service has run on this store, as opposed to only the `Cortex` library."""
    query = "SELECT 1 FROM receipts UNION ALL SELECT 1 FROM memories WHERE category = 'section' LIMIT 1"
    return cortex.execute(query).fetchone() is not None


def format_of(path: Path) -> int:
    """How many migrations have been applied; 0 for an empty file."""
    with closing(connect(path)) as db:
        return int(db.execute("PRAGMA user_version").fetchone()[0])


def current_format(name: str) -> int:
    return len(database.scripts_in(contents.DATABASES[name]))


def identity(cortex: sqlite3.Connection) -> str:
    """The store's id, which survives moves and restores. A store that is started from nothing gets a new one."""
    if not cortex.execute("SELECT 1 FROM sqlite_master WHERE name = 'identity'").fetchone():
        return _NO_IDENTITY
    return str(cortex.execute("SELECT id FROM identity").fetchone()[0])


def current_identity(settings: Settings) -> str | None:
    """The id of the store on disk, if it can be read."""
    with suppress(sqlite3.Error), closing(connect(contents.place(settings, contents.CORTEX))) as db:
        return identity(db)
    return None


def is_empty(databases: Mapping[str, sqlite3.Connection], markdown: Iterable[str] = ()) -> bool:
    held = (databases[name].execute(query).fetchone() for name, query in _HAS_DATA.items() if name in databases)
    return not any(held) and set(markdown) <= {*contents.HOT_FILES, *contents.GENERATED}


def altered_texts(cortex: sqlite3.Connection) -> dict[str, str]:
    """The id and current text of each memory that does not match its digest. SQLite has no checksums of its own."""
    rows = cortex.execute("SELECT id, CAST(text AS BLOB), CAST(digest AS BLOB) FROM memories")
    texts = ((id, (text or b"").decode(errors="replace"), stored) for id, text, stored in rows)
    return {id: text for id, text, stored in texts if digest(text).encode() != stored}
