"""A SQLite database for the event loop."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Self, TypeVar, cast

from cortexdb.database import Database, Work

T = TypeVar("T")

RECEIPT_LIFE = 2 * 86_400


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.after_write: Callable[[], object] = lambda: None
        self.revision = 0  # rises with each write that changed a row
        self._watchers: set[asyncio.Event] = set()

    @classmethod
    async def open(cls, path: Path, migrations: Path) -> Self:
        return cls(await asyncio.to_thread(Database, path, migrations))

    async def write(self, work: Work[T], *, then_truncate_log: bool = False) -> T:
        """Run `work` in a transaction, and return once it is on disk."""
        changed = False

        def noting_changes(db: Connection) -> T:
            nonlocal changed
            before = db.total_changes
            result = work(db)
            changed = db.total_changes != before
            return result

        try:
            return await asyncio.wrap_future(self._database.submit(noting_changes, then_truncate_log=then_truncate_log))
        finally:
            self.after_write()
            if changed:
                self.revision += 1
                for event in self._watchers:
                    event.set()

    @contextmanager
    def announcing_changes(self, event: asyncio.Event) -> Iterator[None]:
        """Meanwhile, the event is set whenever `revision` rises."""
        self._watchers.add(event)
        try:
            yield
        finally:
            self._watchers.discard(event)

    async def read(self, work: Work[T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(None, self._database.read, work)

    async def close(self) -> None:
        await asyncio.to_thread(self._database.close)


def once(db: Connection, request: str, now: float, work: Callable[[], T]) -> T:
    """Do `work` unless this request has been done, and give its outcome either way.

    The receipt commits with the work. The outcome is stored as JSON, so make it ids and not text; `None` means that
    nothing was done.
    """
    if row := db.execute("SELECT outcome FROM receipts WHERE request = ?", (request,)).fetchone():
        return cast(T, json.loads(row[0]))
    outcome = work()
    if outcome is not None:
        db.execute("INSERT INTO receipts VALUES (?, ?, ?)", (request, json.dumps(outcome), now))
    return outcome


def has_receipt(db: Connection, request: str) -> bool:
    return db.execute("SELECT 1 FROM receipts WHERE request = ?", (request,)).fetchone() is not None


def drop_old_receipts(db: Connection, now: float) -> None:
    db.execute("DELETE FROM receipts WHERE at < ?", (now - RECEIPT_LIFE,))


def insert(db: Connection, table: str, row: Mapping[str, object], *, replace: bool = False) -> int | None:
    """Gives the new row's rowid. The table's name and the row's keys must never be users' text."""
    query = f"{'REPLACE' if replace else 'INSERT'} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(query, tuple(row.values())).lastrowid


def among(projects: Sequence[str] | None) -> tuple[str, Sequence[str]]:
    """A condition, with its values, for rows of these projects; `None` is all."""
    return ("TRUE", ()) if projects is None else (f"project IN ({', '.join('?' * len(projects))})", projects)
