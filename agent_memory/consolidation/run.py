"""One run of consolidation, in steps so short that neither the writer nor a hook waits for it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from sqlite3 import Connection
from typing import TypeVar

from agent_memory.consolidation import changes, findings, statements, vault_notes
from agent_memory.consolidation.findings import Finding
from agent_memory.consolidation.statements import Merge
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import batches
from cortexdb import cortex, fading, merging
from cortexdb.database import Database
from cortexdb.model import GLOBAL, new_id

T = TypeVar("T")

MERGES_AT_ONCE = 25
_ROWS_AT_ONCE = 500
# Always the same thread, started on first use: malloc keeps for each thread the megabytes that it once sorted in.
_THREAD = ThreadPoolExecutor(1, "consolidation")


class Interrupted(Exception):
    """What has been done stands, and the next run does the rest."""


class Run:
    def __init__(
        self,
        hub: Hub,
        projects: Sequence[str] | None,
        author: str | None,
        *,
        dry: bool = False,
        redo: bool = False,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._hub = hub
        self._projects = projects
        self._author = author
        self._dry = dry
        self._redo = redo
        self._should_stop = should_stop
        self._now = hub.clock()
        self.id = new_id()
        self.merges: list[Merge] = []
        self.merged = 0
        self.faded = 0
        self.found: list[Finding] = []
        self.links: dict[str, vault_notes.MissingLink] = {}

    async def perform(self) -> None:
        """It reads by a connection of its own, so that its scans leave the cache of those that serve hooks alone."""
        path = self._hub.settings.cortex_dir / cortex.FILE_NAME
        self._reader = await self._in_thread(lambda: Database(path, cortex.MIGRATIONS, read_only=True))
        try:
            await self._perform()
        finally:
            _THREAD.submit(self._reader.close)

    async def _perform(self) -> None:
        while page := await self._read(statements.read_new):
            await self._write(partial(statements.keep, page))
        try:
            await self._merge()
        finally:
            if self.merged and not self._dry:
                self._hub.bus.wake(Topic.HOT_FILES)
        await self._fade()
        await self._find()

    async def _merge(self) -> None:
        def merge(pairs: Sequence[tuple[str, str]], db: Connection) -> int:
            now = self._hub.clock()
            changes.begin(db, self.id, self._author, now)
            copies: dict[str, list[str]] = {}
            for keeper, copy in pairs:
                copies.setdefault(keeper, []).append(copy)
            return sum(merging.merge(db, keeper, ids, self.id, now) for keeper, ids in copies.items())

        groups = await self._read(lambda db: statements.likely_duplicates(db, self._projects, self._redo))
        for page in statements.pages(groups):
            planned = await self._read(partial(statements.merges, page))
            self.merges += planned
            for pairs in batches([(each.keeper, copy) for each in planned for copy in each.copies], MERGES_AT_ONCE):
                self.merged += len(pairs) if self._dry else await self._write(partial(merge, pairs))

    async def _fade(self) -> None:
        # Quiet time fades something on most days, and such runs would bury those that someone may want to undo.
        record = self.id if self._author or self.merged else None
        now = self._hub.clock.confirmed()

        def fade(seqs: Sequence[int], db: Connection) -> int:
            if record:
                changes.begin(db, record, self._author, self._now)
            return fading.fade(db, seqs, now, record)

        gone = self._not_yet_retired()
        due = await self._read(lambda db: fading.due(db, self._projects, now, gone))
        for seqs in batches(due, _ROWS_AT_ONCE):
            self.faded += len(seqs) if self._dry else await self._write(partial(fade, seqs))

    async def _find(self) -> None:
        projects, now, gone = self._projects, self._now, self._not_yet_retired()
        found: list[Finding] = []
        for likely, examine in (
            (statements.likely_contradictions, findings.contradictions),
            (findings.likely_stale, findings.stale),
        ):
            for page in statements.pages(await self._read(partial(likely, projects=projects, now=now))):
                found += [each for each in await self._read(partial(examine, page)) if each.memory not in gone]
        settled = await self._read(findings.settled)
        doubted = {id for each in found if each.id not in settled for id in (each.memory, each.other) if id}
        found += await self._read(lambda db: findings.promotions(db, projects, now, gone | doubted, settled))
        self.links = await self._in_thread(lambda: vault_notes.missing_links(self._hub.settings))
        found += [Finding(id, "link", GLOBAL) for id in self.links]
        found = list({each.id: each for each in found}.values())
        self.found = [each for each in found if each.id not in settled]
        if not self._dry:
            new, lapsed = await self._read(lambda db: findings.differences(db, projects, found))
            for some in batches(new, _ROWS_AT_ONCE):
                await self._write(partial(findings.save, some))
            for ids in batches(lapsed, _ROWS_AT_ONCE):
                await self._write(partial(findings.delete, ids))

    def _not_yet_retired(self) -> set[str]:
        """A dry run must not count the copies that a real one would have merged by now."""
        return {copy for merge in self.merges for copy in merge.copies} if self._dry else set()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(_THREAD.submit(work))

    async def _read(self, work: Callable[[Connection], T]) -> T:
        if self._should_stop():
            raise Interrupted
        return await self._in_thread(lambda: self._reader.read(work))

    async def _write(self, work: Callable[[Connection], T]) -> T:
        if self._should_stop():
            raise Interrupted
        return await self._hub.cortex.write(work)
