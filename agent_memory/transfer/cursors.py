"""How far each of another tool's files has been read. Each function works inside a transaction on CortexDB."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.transfer import Skipped
from agent_memory.transfer.importers.model import Skip
from cortexdb import bookmarks
from cortexdb.model import digest
from cortexdb.redact import clean

EDITION = 1  # of the importers. Raise it when they read a file differently, and each is read again

_LINES_KEPT = 10


@dataclass
class Cursor:
    source: str
    path: Path
    project: str
    root: Path  # through which it was last read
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


def of_source(db: Connection, source: str) -> list[Cursor]:
    marked = bookmarks.starting_with(db, f"{source}:")
    found = (Cursor(source, Path(path), project, Path(root), *state) for project, (path, root, *state) in marked)
    return sorted(found, key=lambda cursor: (str(cursor.path), cursor.project))


def save(db: Connection, cursor: Cursor) -> None:
    state = (cursor.version, cursor.position, cursor.digest, cursor.entries, cursor.skipped, cursor.edition)
    bookmarks.put(db, cursor.project, cursor.prefix, (str(cursor.path), str(cursor.root), *state))


def drop(db: Connection, cursor: Cursor) -> None:
    bookmarks.drop(db, cursor.project, cursor.prefix)
