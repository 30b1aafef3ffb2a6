"""Answers `recall`: by meaning and keywords once the embedding model is loaded, and by keywords without it."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from sqlite3 import Connection
from typing import TYPE_CHECKING, NoReturn, cast

from agent_memory.client.operations.recall import Hit as HitResult
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.recall import embedding_model
from agent_memory.recall.embedder import Embedder
from agent_memory.recall.store import present
from agent_memory.text import times
from agent_memory.text.times import zone_of
from cortexdb import fading, search
from cortexdb.search import Hit, Novelty

if TYPE_CHECKING:
    from cortexdb.hybrid.index import Index

_LARGE_STORE = 1000  # memories; the index of a smaller one is read within a hook


class Search(Component):
    def __init__(self, hub: Hub, mark_read: Callable[[str | None, Iterable[str]], None]) -> None:
        """`mark_read` is told which memories a session has found, so that its hooks do not repeat them."""
        super().__init__(hub)
        self._mark_read = mark_read
        self._embedder = Embedder(hub, self.log)
        self._keyword_index: Index | None = None
        self._is_behind = asyncio.Event()
        self._used: set[str] = set()

    async def keep_embedding(self) -> None:
        await self._embedder.run()

    async def keep_keyword_index(self) -> NoReturn:
        """Without a model there is no embedder to keep the index up to date, and hooks cannot wait for that."""
        if not embedding_model.is_wanted(self.hub.settings):
            with suppress_outages():
                if (await self.hub.cortex.read(search.last_stored))[0] > _LARGE_STORE:
                    self._is_behind.set()
        while True:
            await sleep_until_woken(self._is_behind, None)
            if not self._embedder.index:
                with suppress_outages():
                    await self.hub.cortex.read((await self._index()).catch_up)

    async def close(self) -> None:
        with suppress_outages():
            await self.save_uses()

    async def backlog(self) -> int:
        return await self._embedder.backlog()

    def facts(self) -> dict[str, object]:
        why = self._embedder.why_keywords()
        return {"search": "keyword" if why else "hybrid", "why_keyword": why}

    async def recall(
        self,
        caller: Caller,
        query: str,
        limit: int,
        kind: str | None,
        since: str | None,
        until: float | None,
        as_of: float | None,
        all_projects: bool,
        explain: bool,
    ) -> list[HitResult]:
        among = search.Filter(
            now=self.hub.clock(),
            projects=None if all_projects else caller.visible,
            worktree=None if all_projects else caller.root,
            kind=kind,
            since=await self._spoken_time(caller, since) if since else None,
            until=until,
            as_of=as_of,
        )
        await self._embedder.loaded()
        index = await self._index()

        def work(db: Connection) -> list[HitResult]:
            hits = index.search(db, query, among, limit, _zone(caller))
            hits = search.recall(db, query, among, limit) if hits is None else hits
            return [self._present(hit, hits[0].score, explain) for hit in hits]

        found = await self.hub.cortex.read(work)
        self._mark_read(caller.session, [hit["id"] for hit in found])
        self.note_uses(hit["id"] for hit in found[:10])
        return found

    async def at_once(self, caller: Caller, query: str, among: search.Filter, limit: int) -> list[Hit] | None:
        """A search for hooks, which can wait neither for the model nor for the index. `None` if that is far behind."""
        index = await self._index()
        return await self.hub.cortex.read(lambda db: index.search(db, query, among, limit, _zone(caller), no_wait=True))

    async def novelty(self, caller: Caller, query: str, among: search.Filter, since: float) -> Novelty | None:
        """What the query adds to what the caller's conversation has said since then. `None` as for `at_once`."""
        index = await self._index()
        found = await self.hub.cortex.read(lambda db: index.novelty(db, query, among, caller.session, since))
        if found is None:
            self._is_behind.set()
        return found

    def note_uses(self, ids: Iterable[str]) -> None:
        """These memories were given to a reader, so they stop fading. Saved later, so that a read costs no commit."""
        self._used.update(ids)

    async def save_uses(self) -> None:
        if used := self._used:
            self._used = set()
            await self.hub.cortex.write(lambda db: fading.note_use(db, used, self.hub.clock()))

    async def tidy(self) -> None:
        await self.save_uses()
        await self.hub.cortex.write(search.drop_old_changes)
        if self._keyword_index:
            self._is_behind.set()

    async def _index(self) -> "Index":
        if self._embedder.index:
            self._keyword_index = None
            return self._embedder.index
        if not self._keyword_index:
            made = await asyncio.to_thread(_index_without_model)
            self._keyword_index = self._keyword_index or made
        return self._keyword_index

    async def _spoken_time(self, caller: Caller, text: str) -> float:
        now = datetime.fromtimestamp(self.hub.clock(), await asyncio.to_thread(_zone, caller))
        return times.read(text, now).timestamp()

    def _present(self, hit: Hit, best: float, explain: bool) -> HitResult:
        shown = cast(HitResult, {**present(self.hub, hit.memory), "score": hit.score / best})
        if explain:
            signals = {name: round(part / best, 3) for name, part in hit.signals.items() if round(part / best, 3)}
            factors = {name: round(factor, 3) for name, factor in hit.factors.items() if round(factor, 3) != 1}
            shown["explanation"] = {"signals": signals, "factors": factors}
        return shown


def _index_without_model() -> "Index":
    from cortexdb.hybrid.index import Index

    return Index(None)


def _zone(caller: Caller) -> tzinfo:
    try:
        return zone_of(caller.zone)
    except InvalidInput:  # as the C library does
        return UTC
