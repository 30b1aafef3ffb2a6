"""The memories that were made from another tool's file. Each function works inside a transaction on CortexDB.

A memory's key names its file and its entry, and its details hold the entry's fingerprint.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from sqlite3 import Connection
from typing import NamedTuple, get_args

from agent_memory.privacy import in_memories
from agent_memory.text.markdown import one_line
from agent_memory.transfer.cursors import Cursor
from agent_memory.transfer.importers.model import Category
from cortexdb import memories
from cortexdb.model import GLOBAL, Memory
from cortexdb.redact import clean, scrub_name

INSTANT = 1e-5  # keeps versions with one date in their order
SAME_TIME = 1.0  # versions that are closer than this have one date

_LISTED = "IN (SELECT value FROM json_each(?))"
_CATEGORIES = json.dumps(get_args(Category))


class Copy(NamedTuple):
    id: str
    category: str
    at: float
    fingerprint: str | None  # with none, the user has made it theirs
    retired: bool
    absent: bool  # it was retired because its entry had left the file, and not by the user
    replaced: bool
    unrevised: bool
    muted: bool
    fired: int


def author(file: Cursor) -> str:
    """A citation reads "AUTHOR in SOURCE"."""
    return scrub_name(one_line(file.path.name, 200))


def source(file: Cursor) -> str:
    return clean(f"{file.source}:{file.path}")


def latest(db: Connection, file: Cursor, keys: Collection[str] | None = None) -> dict[str, Copy]:
    """The latest memory with each of the file's keys, or with each of these."""
    which = "key BETWEEN ? AND ?" if keys is None else f"key IS NOT NULL AND key {_LISTED}"
    values = (file.prefix, f"{file.prefix}~") if keys is None else (json.dumps(list(keys)),)
    rows = db.execute(
        f"""SELECT key, id, category, at, json_extract(details, '$.imported'), valid_until IS NOT NULL,
                   json_extract(details, '$.absent'), superseded_by IS NOT NULL, author IS ?, muted, fired
            FROM memories INDEXED BY memories_by_key
            WHERE project = ? AND category {_LISTED} AND {which} ORDER BY at, seq""",
        (author(file), file.project, _CATEGORIES, *values),
    )
    return {key: Copy(*rest) for key, *rest in rows}


def versions(db: Connection, project: str, keys: Collection[str]) -> list[Memory]:
    """All that have these keys, oldest first."""
    rows = db.execute(
        f"""SELECT * FROM memories INDEXED BY memories_by_key
            WHERE project = ? AND category {_LISTED} AND key IS NOT NULL AND key {_LISTED} ORDER BY at, seq""",
        (project, _CATEGORIES, json.dumps(list(keys))),
    )
    return [Memory.from_row(row) for row in rows]


def redate(db: Connection, file: Cursor, times: Mapping[str, float]) -> list[str]:
    """Move each key's versions to its time, and give the keys. What the user has revised keeps its history."""
    moved = []
    for key, at in times.items():
        history = versions(db, file.project, [key])
        if any(memory.author != author(file) for memory in history):
            continue
        wrong = history[-1].at or at
        for place, memory in enumerate(history):
            if (memory.at or at) < min(at, wrong - SAME_TIME):  # it dates from an earlier state of the note
                continue
            start = at + place * INSTANT
            db.execute("UPDATE memories SET at = ? WHERE id = ?", (start, memory.id))
            query = "UPDATE memories SET valid_until = ? WHERE id = ? AND superseded_by = ?"
            db.execute(query, (start, memory.revision_of, memory.id))
        moved.append(key)
    return moved


def add(db: Connection, new: list[tuple[Memory, Copy | None]], now: float) -> set[str]:
    """Store each in place of its earlier version, and give the ids of those that were not forgotten."""
    wanted = in_memories.without_secrets(db, [memory for memory, _ in new if memory.text])
    added = {memory.id: memory for memory in memories.add_unless_forgotten(db, wanted, now)}
    for memory, old in new:
        if old and not old.replaced:
            if memory.id in added:
                memories.retire(db, old.id, added[memory.id].at, by=memory.id)
            elif old.unrevised and not old.retired:
                set_validity(db, [old], now)
    return set(added)


def set_validity(db: Connection, some: Iterable[Copy], until: float | None) -> None:
    details = "json_remove(details, '$.absent')" if until is None else "json_set(details, '$.absent', json('true'))"
    for copy in some:
        memories.retire(db, copy.id, until)
        db.execute(f"UPDATE memories SET details = {details} WHERE id = ?", (copy.id,))


def hand_over(db: Connection, old: Cursor, new: Cursor) -> None:
    db.execute(
        """UPDATE memories INDEXED BY memories_by_key
           SET key = ?1 || substr(key, length(?2) + 1), source = iif(source = ?3, ?4, source),
               author = iif(author = ?5, ?6, author)
           WHERE project = ?7 AND category IN (SELECT value FROM json_each(?8)) AND key BETWEEN ?2 AND ?2 || '~'""",
        (new.prefix, old.prefix, source(old), source(new), author(old), author(new), new.project, _CATEGORIES),
    )


def forgotten_digests(db: Connection, project: str) -> set[str]:
    return {row[0] for row in db.execute("SELECT digest FROM tombstones WHERE project IN (?, ?)", (project, GLOBAL))}


def fates(db: Connection, project: str, ids: Collection[str]) -> tuple[set[str], set[str]]:
    """Of these memories, those that were forgotten in this project, and those that were replaced or never stored."""
    listed = (json.dumps(list(ids)),)
    buried = dict(db.execute(f"SELECT id, project FROM tombstones WHERE id {_LISTED}", listed).fetchall())
    rows = db.execute(f"SELECT id FROM memories WHERE id {_LISTED} AND superseded_by IS NULL", listed)
    return {id for id in buried if buried[id] == project}, set(ids) - buried.keys() - {row[0] for row in rows}
