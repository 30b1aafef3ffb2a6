"""Which memory is current when a private one and the team's have the same key.

The server knows nothing of private memories, so this is decided locally, and again when either of the two goes.
Each function works inside its caller's transaction.
"""

import json
from collections.abc import Iterable
from sqlite3 import Connection, Row

from cortexdb.model import Memory

Key = tuple[str, str, str]  # with its project and category first

_PRIVATE = """({0}.member IS NULL AND NOT EXISTS (SELECT 1 FROM replicas WHERE replicas.id = {0}.id)
    AND NOT EXISTS (SELECT 1 FROM once_shared WHERE once_shared.id = {0}.id))"""
_SHARED = "EXISTS (SELECT 1 FROM replicas WHERE replicas.id = memories.id)"
# A shared memory that only a private one has replaced. If it had ended before that one began, it does not count.
_COVERED = f"""({_SHARED} AND EXISTS (
    SELECT 1 FROM memories AS successor WHERE successor.id = memories.superseded_by
      AND {_PRIVATE.format("successor")} AND memories.valid_until >= successor.at AND {{}}))"""
_END = "UPDATE memories SET valid_until = ?, superseded_by = ?, ended_by = ?"


def is_private(db: Connection, id: str | None) -> bool:
    query = f"SELECT 1 FROM memories WHERE id = ? AND {_PRIVATE.format('memories')}"
    return db.execute(query, (id,)).fetchone() is not None


def keys_of(some: Iterable[Memory]) -> set[Key]:
    """Without the keys of session summaries, since no two members use the same one."""
    return {(m.project, m.category, m.key) for m in some if m.key is not None and m.category != "session"}


def uncover(db: Connection, going: Iterable[str]) -> None:
    """Before these are deleted, make current again what the team holds and only they had replaced."""
    query = f"{_END} WHERE superseded_by IN (SELECT value FROM json_each(?)) AND {_COVERED.format('TRUE')}"
    db.execute(query, (None, None, None, json.dumps(list(going))))


def settle(db: Connection, keys: Iterable[Key]) -> None:
    """For each key, make the later of its private value and the team's current, and end the other."""
    for key in keys:
        rows = _candidates(db, key)
        if not (winner := _latest(rows)):
            continue
        for row in rows:
            is_for_the_server = row["shared"] and winner["shared"]  # which settles races between shared memories
            if row is not winner and row["valid_until"] is None and not is_for_the_server:
                ended_at = max(row["at"], winner["at"])
                db.execute(f"{_END} WHERE id = ?", (ended_at, winner["id"], winner["member"], row["id"]))
        if winner["valid_until"] is not None:
            db.execute(f"{_END} WHERE id = ?", (None, None, None, winner["id"]))


def _candidates(db: Connection, key: Key) -> list[Row]:
    """The key's memories that are current, or that only the other side has replaced; oldest first."""
    return db.execute(
        f"""SELECT id, at, valid_until, member, {_SHARED} AS shared, {_PRIVATE.format("memories")} AS private
            FROM memories INDEXED BY memories_by_key WHERE project = ? AND category = ? AND key = ?
              AND (valid_until IS NULL OR ended_by IS NOT NULL AND superseded_by IS NOT NULL AND private
                   OR {_COVERED.format("successor.key = memories.key")})
            ORDER BY at, created_at, seq""",
        key,
    ).fetchall()


def _latest(candidates: list[Row]) -> Row | None:
    """A memory that is left from an earlier membership counts only if the team has none with this key."""
    if any(row["shared"] for row in candidates):
        candidates = [row for row in candidates if row["shared"] or row["private"]]
    return candidates[-1] if candidates else None
