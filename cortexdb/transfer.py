"""Exporting a store in pages, and importing another's. Each function works inside its caller's transaction."""

from collections import Counter
from sqlite3 import Connection, Row
from typing import Literal

from cortexdb import memories, outbox
from cortexdb.model import FILE_COPIES, Memory
from cortexdb.redact import scrub_marked

Outcome = Literal["added", "known", "forgotten"]

_EXPORTED = f"category NOT IN {FILE_COPIES} AND (expires_at IS NULL OR expires_at > ?)"


def count(db: Connection, now: float) -> int:
    return int(db.execute(f"SELECT count(*) FROM memories WHERE {_EXPORTED}", (now,)).fetchone()[0])


def memories_after(db: Connection, seq: int, limit: int, now: float) -> list[tuple[int, Memory]]:
    rows = db.execute(f"SELECT * FROM memories WHERE seq > ? AND {_EXPORTED} ORDER BY seq LIMIT ?", (seq, now, limit))
    return [(row["seq"], Memory.from_row(row)) for row in rows]


def tombstones_after(db: Connection, rowid: int, limit: int) -> list[Row]:
    return db.execute(
        "SELECT rowid, * FROM tombstones WHERE rowid > ? ORDER BY rowid LIMIT ?", (rowid, limit)
    ).fetchall()


def take_memories(db: Connection, copies: list[Memory], now: float) -> Counter[Outcome]:
    new = {memory.id: memory for memory in copies if not _merge_if_known(db, memory, now)}
    for memory in new.values():
        if memory.category == "commit":
            memory.created_at = None  # a copy of what git holds, so that forgetting it counts whenever that was
    added = len(memories.add_unless_forgotten(db, list(new.values()), now, scrub_marked))
    return Counter({"added": added, "known": len(copies) - len(new), "forgotten": len(new) - added})


def take_tombstone(db: Connection, id: str, project: str, digest: str, forgotten_at: float) -> bool:
    """Forget here what was forgotten there, and say whether this store had it."""
    if not outbox.may_erase(db, id):
        return False
    memories.add_tombstone(db, id, project, digest, forgotten_at)
    if forgotten := memories.forget(db, id, forgotten_at):
        memories.queue_erasure(db, forgotten)
    return bool(forgotten)


def _merge_if_known(db: Connection, memory: Memory, now: float) -> bool:
    if known := memories.find(db, memory.id):
        # Whether a commit is on a branch is for this machine's clones to say.
        has_ended = memory.valid_until is not None and known.valid_until is None and memory.category != "commit"
        if known.superseded_by is None and (has_ended or memory.superseded_by is not None):
            memories.retire(db, known.id, memory.valid_until, by=memory.superseded_by)
    # Two stores that saw the same commit, or were told the same lesson, may each have an id of their own for it.
    elif memory.category == "commit" and memory.revision_of is None:
        known = memories.by_key(db, memory.project, "commit", memory.key or "")
    elif memory.category == "lesson" and memory.valid_until is None:
        known = next(iter(memories.lessons_with_text(db, memory.project, memory.text, now)), None)
    return known is not None
