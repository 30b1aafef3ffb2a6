"""What imports keep in CortexDB: the memories made from each file, and a cursor that says how far it was read.

A memory's key names its file and its entry, and its details hold the entry's fingerprint. Functions that take `db`
run inside a transaction.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple, get_args

from agent_memory.client.operations.transfer import Skipped
from agent_memory.privacy import in_memories
from agent_memory.text.markdown import one_line
from agent_memory.transfer.importers.interface import Category, Skip
from cortexdb import bookmarks, memories
from cortexdb.model import GLOBAL, Memory, digest
from cortexdb.redact import clean, scrub_name

EDITION = 1  # of the importers. Raise it when they parse a file differently, and every file is read again

_LINES_KEPT = 10
INSTANT = 1e-5  # keeps versions with one date in their order
SAME_TIME = 1.0  # versions that are closer than this have one date

_LISTED = "IN (SELECT value FROM json_each(?))"
_CATEGORIES = json.dumps(get_args(Category))


@dataclass
class Cursor:
    """How far one file has been read for one project."""

    source: str
    path: Path
    project: str
    root: Path  # the imported path under which it was last read
    version: str = ""  # inode, size and times
    position: int = 0  # the bytes of a log that have been read
    digest: str = ""  # of those bytes
    entries: int = 0
    skipped: dict[str, tuple[int, list[int]]] = field(default_factory=dict)  # a count and the first lines, by reason
    edition: int = 0  # of the importers that read it

    @cached_property
    def prefix(self) -> str:
        """How the keys of the file's memories start."""
        return f"{self.source}:{digest(ascii(str(self.path)))[:16]}:"

    def skip(self, skip: Skip) -> None:
        count, lines = self.skipped.get(skip.reason, (0, []))
        self.skipped[skip.reason] = count + 1, sorted({*lines, skip.line} - {0})[:_LINES_KEPT]

    def skips(self) -> Iterator[Skipped]:
        for reason, (count, lines) in self.skipped.items():
            yield {"path": clean(str(self.path)), "reason": reason, "count": count, "lines": lines}


def cursors(db: Connection, source: str) -> list[Cursor]:
    marked = bookmarks.starting_with(db, f"{source}:")
    found = (Cursor(source, Path(path), project, Path(root), *state) for project, (path, root, *state) in marked)
    return sorted(found, key=lambda cursor: (str(cursor.path), cursor.project))


def save_cursor(db: Connection, cursor: Cursor) -> None:
    state = (cursor.version, cursor.position, cursor.digest, cursor.entries, cursor.skipped, cursor.edition)
    bookmarks.put(db, cursor.project, cursor.prefix, (str(cursor.path), str(cursor.root), *state))


def drop_cursor(db: Connection, cursor: Cursor) -> None:
    bookmarks.drop(db, cursor.project, cursor.prefix)


class ImportedMemory(NamedTuple):
    id: str
    category: str
    at: float
    fingerprint: str | None  # None once the user has made it their own
    retired: bool
    absent: bool  # it was retired because its entry had left the file, and not by the user
    replaced: bool
    unrevised: bool  # its author is still the file
    muted: bool
    fired: int


def author(file: Cursor) -> str:
    """A citation reads "AUTHOR in SOURCE"."""
    return scrub_name(one_line(file.path.name, 200))


def source(file: Cursor) -> str:
    return clean(f"{file.source}:{file.path}")


def latest(db: Connection, file: Cursor, keys: Collection[str] | None = None) -> dict[str, ImportedMemory]:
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
    return {key: ImportedMemory(*rest) for key, *rest in rows}


def versions(db: Connection, project: str, keys: Collection[str]) -> list[Memory]:
    """Every version of the memories with these keys, oldest first."""
    rows = db.execute(
        f"""SELECT * FROM memories INDEXED BY memories_by_key
            WHERE project = ? AND category {_LISTED} AND key IS NOT NULL AND key {_LISTED} ORDER BY at, seq""",
        (project, _CATEGORIES, json.dumps(list(keys))),
    )
    return [Memory.from_row(row) for row in rows]


def redate(db: Connection, file: Cursor, times: Mapping[str, float]) -> list[str]:
    """Give each key's versions a new time, and return the keys changed. What the user has revised is left alone."""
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


def add(db: Connection, new: list[tuple[Memory, ImportedMemory | None]], now: float) -> set[str]:
    """Store each memory in place of its earlier version. Return the ids stored, which omit what was forgotten."""
    wanted = in_memories.without_secrets(db, [memory for memory, _ in new if memory.text])
    added = {memory.id: memory for memory in memories.add_unless_forgotten(db, wanted, now)}
    for memory, old in new:
        if old and not old.replaced:
            if memory.id in added:
                memories.retire(db, old.id, added[memory.id].at, by=memory.id)
            elif old.unrevised and not old.retired:
                set_validity(db, [old], now)
    return set(added)


def set_validity(db: Connection, batch: Iterable[ImportedMemory], until: float | None) -> None:
    details = "json_remove(details, '$.absent')" if until is None else "json_set(details, '$.absent', json('true'))"
    for memory in batch:
        memories.retire(db, memory.id, until)
        db.execute(f"UPDATE memories SET details = {details} WHERE id = ?", (memory.id,))


def move_to_file(db: Connection, old: Cursor, new: Cursor) -> None:
    """The file has moved: give its memories the keys, source and author of the new path."""
    db.execute(
        """UPDATE memories INDEXED BY memories_by_key
           SET key = ?1 || substr(key, length(?2) + 1), source = iif(source = ?3, ?4, source),
               author = iif(author = ?5, ?6, author)
           WHERE project = ?7 AND category IN (SELECT value FROM json_each(?8)) AND key BETWEEN ?2 AND ?2 || '~'""",
        (new.prefix, old.prefix, source(old), source(new), author(old), author(new), new.project, _CATEGORIES),
    )


def forgotten_digests(db: Connection, project: str) -> set[str]:
    return {row[0] for row in db.execute("SELECT digest FROM tombstones WHERE project IN (?, ?)", (project, GLOBAL))}


def forgotten_and_replaced(db: Connection, project: str, ids: Collection[str]) -> tuple[set[str], set[str]]:
    """Of these memories, those that were forgotten in this project, and those that were replaced or never stored."""
    listed = (json.dumps(list(ids)),)
    forgotten_in = dict(db.execute(f"SELECT id, project FROM tombstones WHERE id {_LISTED}", listed).fetchall())
    rows = db.execute(f"SELECT id FROM memories WHERE id {_LISTED} AND superseded_by IS NULL", listed)
    return {id for id in forgotten_in if forgotten_in[id] == project}, set(ids) - forgotten_in.keys() - {
        row[0] for row in rows
    }
