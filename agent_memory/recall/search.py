"""Answers `recall`: by meaning and keywords once the embedding model is loaded, and by keywords until then."""

import asyncio
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from sqlite3 import Connection
from typing import cast

from agent_memory.client.operations.recall import Hit as HitResult
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.recall.embedder import Embedder
from agent_memory.recall.store import present
from agent_memory.text import times
from agent_memory.text.times import zone_of
from cortexdb import fading, search
from cortexdb.search import Hit


class Search(Component):
    def __init__(self, hub: Hub, mark_read: Callable[[str | None, Iterable[str]], None]) -> None:
        """`mark_read` is told which memories a session has found, so that its hooks do not repeat them."""
        super().__init__(hub)
        self._mark_read = mark_read
        self._embedder = Embedder(hub, self.log)
        self._used: set[str] = set()

    async def keep_embedding(self) -> None:
        await self._embedder.run()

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
        index = await self._embedder.loaded()

        def work(db: Connection) -> list[HitResult]:
            hits = index.search(db, query, among, limit, _zone(caller)) if index else None
            hits = search.recall(db, query, among, limit) if hits is None else hits
            return [self._present(hit, hits[0].score, explain) for hit in hits]

        found = await self.hub.cortex.read(work)
        self._mark_read(caller.session, [hit["id"] for hit in found])
        self.note_uses(hit["id"] for hit in found[:10])
        return found

    async def by_meaning(self, caller: Caller, query: str, among: search.Filter, limit: int) -> list[Hit] | None:
        """A hybrid search for hooks, which cannot wait for the model. `None` if only keywords can answer now."""
        if not (index := self._embedder.index):
            return None
        return await self.hub.cortex.read(lambda db: index.search(db, query, among, limit, _zone(caller), no_wait=True))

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


def _zone(caller: Caller) -> tzinfo:
    try:
        return zone_of(caller.zone)
    except InvalidInput:  # as the C library does
        return UTC
