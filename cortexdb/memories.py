"""Storing, replacing and erasing memories. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from cortexdb.errors import InvalidMemory, Superseded, UnknownMemory
from cortexdb.model import FIELDS, JSON_FIELDS, Memory, digest, new_id
from cortexdb.redact import scrub, scrub_all
from cortexdb.terms import index_terms

SHORTEST_ID_PREFIX = 6

_COLUMNS = ", ".join(f'"{name}"' for name in FIELDS)
_INSERT = f"INSERT INTO memories (digest, {_COLUMNS}) VALUES (?{', ?' * len(FIELDS)})"
_SAME_KEY = "project = ? AND category = ? AND key = ?"


def add(db: Connection, memory: Memory, now: float) -> Memory:
    """Store and index `memory`, which is completed in place."""
    _scrub(memory)
    if memory.at is None:
        # Undated, it must win over the current holder of its key even if the clock has stepped back.
        current = by_key(db, memory.project, memory.category, memory.key) if memory.key is not None else None
        memory.at = max(now, current.at + 1e-5) if current and current.at is not None else now
    if memory.created_at is None:
        memory.created_at = now
    if memory.key is not None:
        _take_place_in_history(db, memory)
    values = [json.dumps(getattr(memory, name)) if name in JSON_FIELDS else getattr(memory, name) for name in FIELDS]
    seq = db.execute(_INSERT, (digest(memory.text), *values)).lastrowid
    _index(db, seq, memory)
    return memory


def add_unless_forgotten(db: Connection, memory: Memory, now: float) -> bool:
    """Store a copy of something that exists elsewhere. One with no `created_at` is as old as can be."""
    memory.text = scrub(memory.text)
    forgotten = db.execute(
        "SELECT 1 FROM tombstones WHERE id = ? OR (digest = ? AND project = ? AND forgotten_at >= ?)",
        (memory.id, digest(memory.text), memory.project, memory.created_at or 0),
    ).fetchone()
    if not forgotten:
        add(db, memory, now)
    return not forgotten


def get(db: Connection, id: str, now: float) -> Memory:
    """The memory with this id, or with an id that starts so."""
    last = id + "\U0010ffff" if len(id) >= SHORTEST_ID_PREFIX else id
    rows = db.execute(
        """SELECT * FROM memories WHERE id BETWEEN ? AND ? AND (expires_at IS NULL OR expires_at > ?)
           ORDER BY id LIMIT 2""",
        (id, last, now),
    ).fetchall()
    if not rows:
        raise UnknownMemory(f"No memory has the id {id!r}; it may have expired or been forgotten. `recall` finds ids.")
    if len(rows) > 1 and rows[0]["id"] != id:
        raise InvalidMemory(f"More than one memory's id starts with {id!r}. Give more of it.")
    return Memory.from_row(rows[0])


def find(db: Connection, id: str) -> Memory | None:
    """The memory with exactly this id, even if it has expired."""
    row = db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchone()
    return Memory.from_row(row) if row else None


def by_key(db: Connection, project: str, category: str, key: str) -> Memory | None:
    """The latest memory with this key."""
    row = db.execute(
        f"SELECT * FROM memories WHERE {_SAME_KEY} ORDER BY at DESC, created_at DESC, seq DESC LIMIT 1",
        (project, category, key),
    ).fetchone()
    return Memory.from_row(row) if row else None


def lesson_with_text(db: Connection, project: str, text: str, now: float) -> Memory | None:
    row = db.execute(
        """SELECT * FROM memories INDEXED BY lessons_by_digest
           WHERE category = 'lesson' AND digest = ? AND project = ? AND valid_until IS NULL
             AND (expires_at IS NULL OR expires_at > ?)""",
        (digest(text), project, now),
    ).fetchone()
    return Memory.from_row(row) if row else None


def revise(db: Connection, old: Memory, now: float, **changes: Any) -> Memory:
    """Supersede `old` by a copy with `changes`."""
    if old.superseded_by is not None:
        raise Superseded(f"Memory {old.id} has been replaced by {old.superseded_by}. Revise that one.")
    fresh = replace(old, id=new_id(), at=None, created_at=None, valid_until=None, stale_commit=None, revision_of=old.id)
    new = add(db, replace(fresh, **changes), now)
    retire(db, old.id, new.at, by=new.id)
    return new


def retire(db: Connection, id: str, at: float | None, *, by: str | None = None) -> None:
    """End a memory's validity; `at=None` makes it current again."""
    db.execute("UPDATE memories SET valid_until = ?, superseded_by = ? WHERE id = ?", (at, by, id))


def set_muted(db: Connection, id: str, muted: bool) -> None:
    db.execute("UPDATE memories SET muted = ? WHERE id = ?", (muted, id))


def set_expiry(db: Connection, id: str, expires_at: float | None) -> None:
    db.execute("UPDATE memories SET expires_at = ? WHERE id = ?", (expires_at, id))


def forget(db: Connection, id: str, now: float) -> None:
    """Erase a memory and its earlier wordings, leaving tombstones. Follow it with `compact_index`."""
    rows = db.execute(
        """WITH RECURSIVE wordings (id) AS (
               SELECT ? UNION SELECT revision_of FROM memories JOIN wordings USING (id) WHERE revision_of IS NOT NULL)
           SELECT id, project, digest FROM memories WHERE id IN wordings""",
        (id,),
    ).fetchall()
    for row in rows:
        bury(db, row["id"], row["project"], row["digest"], now)
    delete(db, [row["id"] for row in rows])


def bury(db: Connection, id: str, project: str, text_digest: str, at: float) -> None:
    db.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?, ?)", (id, project, text_digest, at))


def delete(db: Connection, ids: Iterable[str]) -> None:
    """Remove memories without a tombstone."""
    for id in ids:
        db.execute("DELETE FROM memory_index WHERE rowid = (SELECT seq FROM memories WHERE id = ?)", (id,))
        db.execute("DELETE FROM memories WHERE id = ?", (id,))


def delete_expired(db: Connection, now: float) -> int:
    ids = [row[0] for row in db.execute("SELECT id FROM memories WHERE expires_at <= ?", (now,))]
    delete(db, ids)
    return len(ids)


def compact_index(db: Connection) -> None:
    """Rewrite the index: until then it keeps the words of deleted rows."""
    db.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")


def rebuild_index(db: Connection) -> None:
    db.execute("DELETE FROM memory_index")
    for row in db.execute("SELECT * FROM memories"):
        _index(db, row["seq"], Memory.from_row(row))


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
            retire(db, row["id"], row["next_at"], by=row["next_id"])


def _take_place_in_history(db: Connection, memory: Memory) -> None:
    """Link it between its key's neighbours in time, so that the order of arrival does not matter."""
    place = (memory.project, memory.category, memory.key, memory.at, memory.created_at)
    before = db.execute(
        f"""SELECT id, valid_until FROM memories WHERE {_SAME_KEY} AND (at, created_at) <= (?, ?)
            ORDER BY at DESC, created_at DESC, seq DESC LIMIT 1""",
        place,
    ).fetchone()
    after = db.execute(
        f"SELECT id, at FROM memories WHERE {_SAME_KEY} AND (at, created_at) > (?, ?) ORDER BY at, created_at LIMIT 1",
        place,
    ).fetchone()
    if before:
        retire(db, before["id"], memory.at, by=memory.id)
    if after:
        memory.valid_until, memory.superseded_by = after["at"], after["id"]


def _scrub(memory: Memory) -> None:
    memory.text = scrub(memory.text)
    memory.source = scrub(memory.source)
    memory.key, memory.author, memory.session = scrub_all([memory.key, memory.author, memory.session])
    memory.tags, memory.files, memory.details = scrub_all([memory.tags, memory.files, memory.details])


def _index(db: Connection, seq: int | None, memory: Memory) -> None:
    files = [path for path in memory.files if path not in memory.text]
    searchable = " ".join((memory.text, *memory.tags, *files, memory.commit or ""))
    db.execute("INSERT INTO memory_index (rowid, terms) VALUES (?, ?)", (seq, index_terms(searchable)))
