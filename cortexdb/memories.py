"""Storing, replacing and erasing memories. Each function works inside its caller's transaction."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from operator import attrgetter
from sqlite3 import Connection
from typing import Any, NamedTuple

from cortexdb import fulltext, outbox, overlay
from cortexdb.errors import InvalidMemory, Superseded, UnknownMemory
from cortexdb.model import FIELDS, GLOBAL, JSON_FIELDS, Memory, Reach, digest, new_id
from cortexdb.redact import scrub, scrub_all, scrub_name

SHORTEST_ID_PREFIX = 6
_SAME_KEY = "project = ? AND category = ? AND key = ?"
RECORDS = ("commit", "session")  # categories that tell of the past, which no later change to their files makes untrue

_PLAIN_FIELDS = [name for name in FIELDS if name not in JSON_FIELDS]
_COLUMNS = ", ".join(f'"{name}"' for name in ("digest", *JSON_FIELDS, *_PLAIN_FIELDS))
# OR FAIL spares SQLite a statement journal for each row; the unit of work is undone as a whole anyway.
_INSERT = f"INSERT OR FAIL INTO memories ({_COLUMNS}) VALUES (?{', ?' * len(FIELDS)})"
_INSERT_SUBJECT = "INSERT OR IGNORE INTO subjects (seq, project, path, since) VALUES (?, ?, ?, ?)"
_plain = attrgetter(*_PLAIN_FIELDS)
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_LATEST_FIRST = "at DESC, created_at DESC, valid_until IS NULL DESC, seq DESC"
_LATEST_TIME = f"SELECT max(at) FROM memories INDEXED BY memories_by_key WHERE {_SAME_KEY}"


class Queued(NamedTuple):
    """A forgotten memory whose text is still to be erased."""

    reach: Reach
    asked_in: str  # the project in which the request was made
    memory: Memory


def add(db: Connection, memory: Memory, now: float) -> Memory:
    return add_many(db, [memory], now)[0]


def add_many(db: Connection, new: list[Memory], now: float) -> list[Memory]:
    """Store and index memories, which are completed in place. One with a `created_at` is being restored."""
    for memory in new:
        _scrub(memory)
        if memory.created_at is not None:
            outbox.note_amended(db, memory)
    fresh = [memory for memory in new if memory.created_at is None]
    insert(db, new, now)
    outbox.note_new(db, fresh, now)
    return new


def add_unless_forgotten(
    db: Connection, copies: list[Memory], now: float, scrub_text: Callable[[str], str] = scrub
) -> list[Memory]:
    """Store copies of what exists elsewhere, and give those stored. One with no `created_at` is as old as can be."""
    for memory in copies:
        _scrub(memory, scrub_text)
    if db.execute("SELECT 1 FROM tombstones").fetchone():
        query = "SELECT 1 FROM tombstones WHERE id = ? OR (digest = ? AND project = ? AND forgotten_at >= ?)"
        copies = [
            m for m in copies if not db.execute(query, (m.id, digest(m.text), m.project, m.created_at or 0)).fetchone()
        ]
    insert(db, copies, now)
    outbox.note_new(db, copies, now)
    return copies


def get(db: Connection, id: str, now: float) -> Memory:
    """The memory with this id, or with an id that starts so."""
    last = id + "\U0010ffff" if len(id) >= SHORTEST_ID_PREFIX else id
    rows = db.execute(
        """SELECT * FROM memories WHERE id BETWEEN ? AND ? AND (expires_at IS NULL OR expires_at > ?)
           ORDER BY id LIMIT 2""",
        (id, last, now),
    ).fetchall()
    if not rows and len(id) < SHORTEST_ID_PREFIX:
        raise UnknownMemory(f"The id {id!r} is too short. Give at least its first {SHORTEST_ID_PREFIX} characters.")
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
        f"SELECT * FROM memories WHERE {_SAME_KEY} ORDER BY {_LATEST_FIRST} LIMIT 1", (project, category, key)
    ).fetchone()
    return Memory.from_row(row) if row else None


def lessons_with_text(db: Connection, project: str, text: str, now: float) -> list[Memory]:
    rows = db.execute(
        """SELECT * FROM memories INDEXED BY lessons_by_digest
           WHERE category = 'lesson' AND digest = ? AND project = ? AND valid_until IS NULL
             AND (expires_at IS NULL OR expires_at > ?)""",
        (digest(text), project, now),
    )
    return [Memory.from_row(row) for row in rows]


def same_lesson(one: Memory, other: Memory) -> bool:
    """Whether they say the same, and would stop the same calls."""
    first, second = (
        (each.text, each.details.get("when"), bool(each.details.get("block")), list(each.files))
        for each in (one, other)
    )
    return first == second


def revise(db: Connection, old: Memory, now: float, **changes: Any) -> Memory:
    """Supersede `old` by a copy with `changes`."""
    if old.superseded_by is not None:
        raise Superseded(f"Memory {old.id} has been replaced by {old.superseded_by}. Revise that one.")
    fresh = replace(old, id=new_id(), at=None, created_at=None, valid_until=None, stale_commit=None, revision_of=old.id)
    fresh.member = fresh.ended_by = None
    if old.member and old.key is None:  # their clock may be ahead
        fresh.at = max(now, old.at or 0)
    fresh = replace(fresh, **changes)
    if not fresh.accepted:  # putting back the words that a teammate changed needs no accepting
        query = "SELECT memories.* FROM overruled JOIN memories USING (id) WHERE overruled.project = ?"
        fresh.accepted = any(same_lesson(Memory.from_row(row), fresh) for row in db.execute(query, (old.project,)))
    new = add(db, fresh, now)
    retire(db, old.id, new.at if old.valid_until is None else old.valid_until, by=new.id)
    return new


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
            waiting += db.execute(f"SELECT * FROM memories WHERE {_SAME_KEY}", key)
    unexpired = (memory for memory in found.values() if memory.expires_at is None or memory.expires_at > now)
    return sorted(unexpired, key=lambda memory: (memory.at, memory.valid_until is None, memory.created_at))


def change_ids(db: Connection, new_ids: Mapping[str, str], now: float) -> None:
    """Store these memories again under other ids, in the order that they had."""
    rows = [db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchone() for id in new_ids]
    renamed = [Memory.from_row(row) for row in sorted(rows, key=lambda row: row["seq"])]
    delete(db, new_ids)
    for memory in renamed:
        db.execute("UPDATE memories SET superseded_by = ? WHERE superseded_by = ?", (new_ids[memory.id], memory.id))
        memory.id = new_ids[memory.id]
    insert(db, renamed, now, as_they_are=True)


def set_files(db: Connection, memory: Memory, files: Sequence[str]) -> None:
    query = "UPDATE memories SET files = ? WHERE id = ? RETURNING seq"
    for (seq,) in db.execute(query, (_to_json(list(files)), memory.id)).fetchall():
        fulltext.update(db, seq, replace(memory, files=files))


def reword(db: Connection, memory: Memory) -> None:
    """Overwrite its words and labels in place, and keep nothing that was derived from the old ones."""
    values = (memory.text, digest(memory.text), _to_json(memory.details), _to_json(list(memory.tags)))
    query = """UPDATE memories SET (text, digest, details, tags, key, source) = (?, ?, ?, ?, ?, ?)
               WHERE id = ? RETURNING seq"""
    for (seq,) in db.execute(query, (*values, memory.key, memory.source, memory.id)).fetchall():
        fulltext.update(db, seq, memory)
        db.execute("DELETE FROM statements WHERE seq = ?", (seq,))
    outbox.note_amended(db, memory)


def retire(db: Connection, id: str, at: float | None, *, by: str | None = None) -> None:
    """End a memory's validity; `at=None` makes it current again."""
    db.execute("UPDATE memories SET valid_until = ?, superseded_by = ?, ended_by = NULL WHERE id = ?", (at, by, id))
    outbox.note(db, id, "mark")


def accept(db: Connection, id: str) -> None:
    db.execute("UPDATE memories SET accepted = TRUE WHERE id = ?", (id,))


def set_muted(db: Connection, id: str, muted: bool) -> None:
    db.execute("UPDATE memories SET muted = ? WHERE id = ?", (muted, id))


def count_firing(db: Connection, ids: Iterable[str]) -> None:
    db.executemany("UPDATE memories SET fired = fired + 1 WHERE id = ?", [(id,) for id in ids])


def set_details(db: Connection, id: str, details: Mapping[str, Any]) -> None:
    """For counts and digests. Nothing is redacted, indexed or sent to a team."""
    db.execute("UPDATE memories SET details = ? WHERE id = ?", (_to_json(details), id))


def set_expiry(db: Connection, id: str, expires_at: float | None) -> None:
    db.execute("UPDATE memories SET expires_at = ? WHERE id = ?", (expires_at, id))


def wordings(db: Connection, id: str) -> list[Memory]:
    """What goes when a memory is forgotten: itself, its earlier wordings and the duplicates merged into them.

    That spares the shared wordings which this member may not erase, and other members' shared duplicates.
    """
    outbox.require_erasable(db, id)
    rows = db.execute(
        """WITH RECURSIVE wordings (id) AS (
               SELECT ?
               UNION SELECT revision_of FROM wordings JOIN memories USING (id) WHERE revision_of IS NOT NULL
               UNION SELECT memories.id FROM wordings JOIN memories ON superseded_by = wordings.id
                     WHERE json_extract(details, '$.merged') NOT IN (0, '[]')
                       AND (member IS (SELECT member FROM memories AS keeper WHERE keeper.id = wordings.id)
                            OR NOT EXISTS (SELECT 1 FROM replicas WHERE replicas.id = memories.id)))
           SELECT * FROM memories WHERE id IN wordings""",
        (id,),
    ).fetchall()
    return [Memory.from_row(row) for row in rows if outbox.may_erase(db, row["id"])]


def forget(db: Connection, id: str, now: float) -> list[Memory]:
    """Erase a memory's `wordings`, leaving tombstones, and give them. Follow it with `compact_index`."""
    forgotten = wordings(db, id)
    for memory in forgotten:
        add_tombstone(db, memory.id, memory.project, digest(memory.text), now)
        outbox.note(db, memory.id, "forget")
        if memory.category == "commit" and outbox.is_founder(db, memory.project):
            outbox.note_forgotten(db, outbox.COMMIT + digest(memory.text), memory.project)
    withdraw(db, forgotten)
    return forgotten


def queue_erasure(
    db: Connection, forgotten: Iterable[Memory], reach: Reach = Reach.PROJECT, asked_in: str = GLOBAL
) -> None:
    """Queue them for the service, which erases their text from its records and then from the files' free pages."""
    listed = _to_json([asdict(memory) for memory in forgotten])
    db.execute("INSERT INTO erasures (memories, reach, asked_in) VALUES (?, ?, ?)", (listed, reach, asked_in))


def queued_erasures(db: Connection) -> tuple[int, list[Queued]]:
    """The id of the last queued erasure, or 0, and the memories of all of them."""
    rows = db.execute("SELECT * FROM erasures ORDER BY id").fetchall()
    queued = [
        Queued(Reach(row["reach"]), row["asked_in"], Memory(**fields))
        for row in rows
        for fields in json.loads(row["memories"])
    ]
    return rows[-1]["id"] if rows else 0, queued


def finish_erasures(db: Connection, last: int) -> None:
    db.execute("DELETE FROM erasures WHERE id <= ?", (last,))


def add_tombstone(db: Connection, id: str, project: str, text_digest: str, at: float) -> None:
    db.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?, ?)", (id, project, text_digest, at))


def has_tombstone(db: Connection, id: str) -> bool:
    return db.execute("SELECT 1 FROM tombstones WHERE id = ?", (id,)).fetchone() is not None


def delete(db: Connection, ids: Iterable[str]) -> None:
    """Remove memories without a tombstone."""
    ids = list(ids)
    outbox.note_deleted(db, ids)
    listed = json.dumps(ids)
    rows = db.execute("DELETE FROM memories WHERE id IN (SELECT value FROM json_each(?)) RETURNING seq", (listed,))
    fulltext.remove(db, [row[0] for row in rows])


def delete_expired(db: Connection, now: float, age: Callable[[float], float]) -> int:
    """Delete the expired memories, and say how many.

    `now` may be wrong, so one goes only if its lifetime has also passed by `age`, which gives the seconds that have
    surely passed since a time.
    """
    query = "SELECT id, project, category, key, created_at, expires_at FROM memories WHERE expires_at <= ?"
    rows = db.execute(query, (now,))
    expired = [
        Memory(text="", **row) for row in rows if row["created_at"] + age(row["created_at"]) >= row["expires_at"]
    ]
    withdraw(db, expired)
    return len(expired)


def withdraw(db: Connection, going: list[Memory]) -> None:
    """Delete them, and make current again what only they had displaced."""
    ids = [memory.id for memory in going]
    overlay.uncover(db, ids)
    delete(db, ids)
    overlay.settle(db, overlay.keys_of(going))


def compact_index(db: Connection) -> None:
    """Rewrite the index: until then it keeps the words of deleted rows."""
    db.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")


def insert(db: Connection, new: list[Memory], now: float, *, as_they_are: bool = False) -> None:
    """Store and index memories that are already redacted. With `as_they_are`, none supersedes another by its key."""
    indexed: list[tuple[int, Memory]] = []
    subjects: list[tuple[object, ...]] = []
    for memory in new:
        key = (memory.project, memory.category, memory.key)
        latest = None if memory.key is None or as_they_are else db.execute(_LATEST_TIME, key).fetchone()[0]
        if memory.at is None:  # it must win over the latest with its key even if the clock has stepped back
            memory.at = now if latest is None else max(now, latest + 1e-5)
        if memory.created_at is None:
            memory.created_at = now
        if latest is not None:
            _take_place_in_history(db, memory)
        seq = _insert_row(db, memory)
        indexed.append((seq, memory))
        if memory.files and memory.category not in RECORDS and memory.project != GLOBAL:
            subjects += [(seq, memory.project, path, min(memory.at, memory.created_at)) for path in memory.files]
    db.executemany(_INSERT_SUBJECT, subjects)
    fulltext.add(db, indexed)


def _insert_row(db: Connection, memory: Memory) -> int:
    """Gives its seq. Empty labels skip the JSON encoder, for the sake of bulk inserts."""
    tags = _to_json(list(memory.tags)) if memory.tags else "[]"
    files = _to_json(list(memory.files)) if memory.files else "[]"
    details = _to_json(memory.details) if memory.details else "{}"
    return db.execute(_INSERT, (digest(memory.text), tags, files, details, *_plain(memory))).lastrowid or 0


def _take_place_in_history(db: Connection, memory: Memory) -> None:
    """Link it between its key's neighbours in time, so that the order of arrival does not matter."""
    place = (memory.project, memory.category, memory.key, memory.at, memory.created_at)
    before = db.execute(
        f"""SELECT id, valid_until, superseded_by FROM memories WHERE {_SAME_KEY} AND (at, created_at) <= (?, ?)
            ORDER BY {_LATEST_FIRST} LIMIT 1""",
        place,
    ).fetchone()
    after = db.execute(
        f"SELECT id, at FROM memories WHERE {_SAME_KEY} AND (at, created_at) > (?, ?) ORDER BY at, created_at LIMIT 1",
        place,
    ).fetchone()
    if before and (before["valid_until"] is None or before["valid_until"] > memory.at):
        retire(db, before["id"], memory.at, by=memory.id)
    elif before:  # it had ended by then, and its window must not open again
        in_its_place = after and before["superseded_by"] == after["id"]
        successor = memory.id if in_its_place else before["superseded_by"] or memory.id
        retire(db, before["id"], before["valid_until"], by=successor)
        if not after:  # an earlier value may be current again, as a private one is once the team's has ended
            query = f"SELECT id FROM memories WHERE {_SAME_KEY} AND (at, created_at) <= (?, ?) AND valid_until IS NULL"
            for (id,) in db.execute(query, place).fetchall():
                retire(db, id, memory.at, by=memory.id)
    if after:
        memory.valid_until, memory.superseded_by = after["at"], after["id"]


def _scrub(memory: Memory, scrub_text: Callable[[str], str] = scrub) -> None:
    memory.text = scrub_text(memory.text)
    memory.source, memory.key = scrub_name(memory.source), memory.key and scrub_name(memory.key)
    memory.author, memory.session = (name and scrub_name(name) for name in (memory.author, memory.session))
    memory.tags, memory.files = [*map(scrub_name, memory.tags)], [*map(scrub_name, memory.files)]
    memory.details = scrub_all(memory.details, scrub_text=scrub_text)
