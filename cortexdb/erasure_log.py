"""The erasures that a store has made. Each function works inside its caller's transaction."""

from sqlite3 import Connection
from typing import Literal, NamedTuple

from cortexdb.model import Reach

Stage = Literal["pending", "pending_team"]  # the work on this machine, and in Postgres

_SELECT = "SELECT id, project, record, erased_at FROM erasure_log"


class Entry(NamedTuple):
    id: str
    project: str
    record: str  # a JSON object, which holds no text
    erased_at: float


def add(db: Connection, entry: Entry, *, pending: bool = False, pending_team: bool = False) -> None:
    db.execute("INSERT OR IGNORE INTO erasure_log VALUES (?, ?, ?, ?, ?, ?)", (*entry, pending, pending_team))


def entries(db: Connection) -> list[Entry]:
    """A store that awaits its migration has none."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'erasure_log'").fetchone():
        return []
    return [Entry(*row) for row in db.execute(_SELECT)]


def find(db: Connection, id: str) -> Entry | None:
    row = db.execute(f"{_SELECT} WHERE id = ?", (id,)).fetchone()
    return Entry(*row) if row else None


def with_reach(db: Connection, reach: Reach) -> list[Entry]:
    return [Entry(*row) for row in db.execute(f"{_SELECT} WHERE json_extract(record, '$.reach') = ?", (reach,))]


def unfinished(db: Connection, stage: Stage) -> list[Entry]:
    return [Entry(*row) for row in db.execute(f"{_SELECT} WHERE (pending OR pending_team) AND {stage}")]


def finish(db: Connection, id: str, stage: Stage) -> None:
    db.execute(f"UPDATE erasure_log SET {stage} = FALSE WHERE id = ? AND {stage}", (id,))
