"""A memory's versions, linked by a key or by revision. Each function works inside its caller's transaction."""

from collections.abc import Mapping
from sqlite3 import Connection

from cortexdb import memories
from cortexdb.memories import SAME_KEY
from cortexdb.model import Memory


def history(db: Connection, id: str, now: float) -> list[Memory]:
    """Every memory that this one replaced or was replaced by, at any remove, or that has its key; oldest first."""
    found: dict[str, Memory] = {}
    keys = set()
    waiting = db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchall()
    while waiting:
        if (row := waiting.pop())["id"] in found:
            continue
        memory = found[row["id"]] = Memory.from_row(row)
        links = (memory.superseded_by, memory.revision_of, memory.id)
        waiting += db.execute("SELECT * FROM memories WHERE id IN (?, ?) OR superseded_by = ?", links)
        # A key bridges the gap that a forgotten or expired version leaves.
        if memory.key is not None and (key := (memory.project, memory.category, memory.key)) not in keys:
            keys.add(key)
            waiting += db.execute(f"SELECT * FROM memories WHERE {SAME_KEY}", key)
    unexpired = (memory for memory in found.values() if memory.expires_at is None or memory.expires_at > now)
    return sorted(unexpired, key=lambda memory: (memory.at, memory.valid_until is None, memory.created_at))


def relink_keys(db: Connection, project: str) -> None:
    """After two projects became one, leave one current memory for each key."""
    rows = db.execute(
        """SELECT id, superseded_by, lead(id) OVER history AS next_id, lead(at) OVER history AS next_at
           FROM memories WHERE project = ? AND key IS NOT NULL
           WINDOW history AS (PARTITION BY category, key ORDER BY at, created_at, seq)""",
        (project,),
    ).fetchall()
    for row in rows:
        if row["next_id"] not in (None, row["superseded_by"]):
            memories.retire(db, row["id"], row["next_at"], by=row["next_id"])


def change_ids(db: Connection, new_ids: Mapping[str, str], now: float) -> None:
    """Store these memories again under other ids, in the order that they had."""
    rows = [db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchone() for id in new_ids]
    renamed = [Memory.from_row(row) for row in sorted(rows, key=lambda row: row["seq"])]
    memories.delete(db, new_ids)
    for memory in renamed:
        db.execute("UPDATE memories SET superseded_by = ? WHERE superseded_by = ?", (new_ids[memory.id], memory.id))
        memory.id = new_ids[memory.id]
    memories.insert(db, renamed, now, as_they_are=True)
