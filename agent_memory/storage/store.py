"""`Store`, a SQLite database for the event loop, and the helpers that the features' SQL shares."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Generic, Self, TypeVar, cast

from agent_memory.storage.custody import Custody
from agent_memory.text import names
from cortexdb.database import Database, Work
from cortexdb.errors import StoreUnavailable

T = TypeVar("T")

RECEIPT_LIFE = 2 * 86_400


@dataclass(frozen=True, slots=True)
class Observer(Generic[T]):
    """Learns what each write has left behind, without a read of its own. The write may yet have failed to commit."""

    look: Work[T]  # at the end of each unit of work that changed a row
    tell: Callable[[T], object]  # on the loop, once its transaction has ended


class Store:
    def __init__(self, database: Database, custody: Custody) -> None:
        self._database = database
        self.custody = custody
        custody.databases.add(database)
        self.after_write: Callable[[], object] = lambda: None
        self.observer: Observer[Any] | None = None
        self.revision = 0  # rises with each write that changed a row
        self._watchers: set[asyncio.Event] = set()

    @classmethod
    async def open(cls, path: Path, migrations: Path, custody: Custody) -> Self:
        await custody.checkpoint(())
        return cls(await asyncio.to_thread(Database, path, migrations, collations={"name": names.compare}), custody)

    async def write(self, work: Work[T], *, then_truncate_log: bool = False) -> T:
        """Run `work` in a transaction, and return once it is on disk."""
        changed = False
        tell: Callable[[], object] | None = None

        def noting_changes(db: Connection) -> T:
            nonlocal changed, tell
            before = db.total_changes
            result = work(db)
            changed = db.total_changes != before
            if changed and (observer := self.observer):
                tell = partial(observer.tell, observer.look(db))
            return result

        def announce() -> None:
            self.after_write()
            if tell:
                tell()
            if changed:
                self.revision += 1
                for event in self._watchers:
                    event.set()

        await self.custody.checkpoint(())
        loop = asyncio.get_running_loop()
        job = self._database.submit(noting_changes, then_truncate_log=then_truncate_log)
        try:
            return await self._unless_files_are_lost(asyncio.wrap_future(job))
        finally:
            if job.done():
                announce()
            else:  # the caller was cancelled, and the commit goes ahead
                job.add_done_callback(lambda _: loop.call_soon_threadsafe(announce))

    @contextmanager
    def announcing_changes(self, event: asyncio.Event) -> Iterator[None]:
        """Meanwhile, the event is set whenever `revision` rises."""
        self._watchers.add(event)
        try:
            yield
        finally:
            self._watchers.discard(event)

    async def read(self, work: Work[T]) -> T:
        await self.custody.checkpoint(())
        return await self._unless_files_are_lost(
            asyncio.get_running_loop().run_in_executor(None, self._database.read, work)
        )

    async def close(self) -> None:
        await self.custody.checkpoint()
        self.custody.databases.discard(self._database)
        await asyncio.to_thread(self._database.close)

    async def _unless_files_are_lost(self, outcome: Awaitable[T]) -> T:
        """A failure that comes of a deleted file is not reported: the request is sent again once the file is back."""
        try:
            return await outcome
        except StoreUnavailable:
            await self.custody.checkpoint()
            raise


def once(db: Connection, request: str, now: float, work: Callable[[], T]) -> T:
    """Do `work` unless this request has been done, and return its outcome either way.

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
    """Returns the new row's rowid. The table's name and the row's keys must never be users' text."""
    query = f"{'REPLACE' if replace else 'INSERT'} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(query, tuple(row.values())).lastrowid


def among(projects: Sequence[str] | None) -> tuple[str, Sequence[str]]:
    """A condition, with its values, for rows of these projects; `None` is all."""
    return ("TRUE", ()) if projects is None else (f"project IN ({', '.join('?' * len(projects))})", projects)


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Split long work into short steps, so that no one transaction holds up the other writers."""
    return (items[start : start + size] for start in range(0, len(items), size))
