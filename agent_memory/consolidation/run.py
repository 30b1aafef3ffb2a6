"""One run of consolidation: merge duplicates, fade episodes, and list findings.

It works in short steps, so that neither the writer nor a hook waits for it.
"""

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
# Always the same thread, since malloc keeps for each thread the megabytes that a sort once took.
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
        """It reads through a connection of its own, so that its scans do not evict the pages that hooks need."""
        path = self._hub.settings.cortex_dir / cortex.FILE_NAME
        self._reader = await self._in_thread(lambda: Database(path, cortex.MIGRATIONS, read_only=True))
        try:
            await self._steps()
        finally:
            _THREAD.submit(self._reader.close)

    async def _steps(self) -> None:
        while page := await self._read(statements.hash_new):
            await self._write(partial(statements.save_hashes, page))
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
            for pairs in batches([(plan.keeper, copy) for plan in planned for copy in plan.copies], MERGES_AT_ONCE):
                self.merged += len(pairs) if self._dry else await self._write(partial(merge, pairs))

    async def _fade(self) -> None:
        # Automatic runs fade something on most days, and
        # recording those runs would crowd the ones worth undoing out of the log.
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
        settled = await self._read(findings.settled)
        found = await self._contradicted_or_stale()
        doubted = {id for finding in found if finding.id not in settled for id in finding.memory_ids}
        passed_over = doubted | self._not_yet_retired()
        found += await self._read(lambda db: findings.promotions(db, self._projects, self._now, passed_over, settled))
        self.links = await self._in_thread(lambda: vault_notes.missing_links(self._hub.settings))
        found += [Finding(id, "link", GLOBAL) for id in self.links]
        distinct = list({finding.id: finding for finding in found}.values())
        self.found = [finding for finding in distinct if finding.id not in settled]
        if not self._dry:
            await self._save(distinct)

    async def _contradicted_or_stale(self) -> list[Finding]:
        found: list[Finding] = []
        for candidates, examine in (
            (statements.likely_contradictions, findings.contradictions),
            (findings.likely_stale, findings.stale),
        ):
            groups = await self._read(partial(candidates, projects=self._projects, now=self._now))
            for page in statements.pages(groups):
                found += await self._read(partial(examine, page))
        merged = self._not_yet_retired()
        return [finding for finding in found if finding.memory not in merged]

    async def _save(self, found: list[Finding]) -> None:
        new, lapsed = await self._read(lambda db: findings.differences(db, self._projects, found))
        for batch in batches(new, _ROWS_AT_ONCE):
            await self._write(partial(findings.save, batch))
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
