"""Pages of memories and lessons, for the dashboard's lists."""

import asyncio

from agent_memory.client.operations.recall import MemoryPage
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.recall.store import present
from cortexdb import browsing
from cortexdb.database import Work


class MemoryBrowser:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub

    async def browse_memories(
        self,
        caller: Caller,
        words: str,
        category: str | None,
        kind: str | None,
        state: str,
        ranked: bool,
        after: str | None,
        skip: int,
        limit: int,
        all_projects: bool,
    ) -> MemoryPage:
        among = self._selection(caller, all_projects, state, category, kind)
        if skip and words.strip():
            raise InvalidInput("A search cannot skip. Give the `next` of the page before as `after`.")
        if ranked:
            if after or not words.strip():
                raise InvalidInput("A ranked search has one page, and needs words. Give `words` and no `after`.")
            return await self._page(lambda db: browsing.best_of_latest(db, words, among, limit))
        if words.strip():
            return await self._page(lambda db: browsing.page_holding(db, words, among, after, limit))
        return await self._page(lambda db: browsing.page(db, among, after, limit, skip))

    async def browse_lessons(self, caller: Caller, after: str | None, limit: int, all_projects: bool) -> MemoryPage:
        among = self._selection(caller, all_projects, "lessons")
        return await self._page(lambda db: browsing.page(db, among, after, limit))

    def _selection(
        self, caller: Caller, all_projects: bool, listing: str, category: str | None = None, kind: str | None = None
    ) -> browsing.Selection:
        projects = None if all_projects else caller.visible
        return browsing.Selection(
            now=self.hub.clock(), listing=listing, projects=projects, category=category, kind=kind
        )

    async def _page(self, work: Work[browsing.Page]) -> MemoryPage:
        page = await self.hub.cortex.read(work)
        memories = await asyncio.to_thread(lambda: [present(self.hub, memory) for memory in page.memories])
        return {"memories": memories, "next": page.next, "has_common_word": page.has_common_word}
