"""The half of md_reader that serves the dashboard."""

import asyncio
from pathlib import Path
from typing import Any

from agent_memory.briefs import changes
from agent_memory.client.operations.browsing import Changes, MemoryPage, Overview
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.recall.storing import present
from agent_memory.version import __version__
from cortexdb import browsing
from cortexdb.database import Work
from cortexdb.model import iso

_LOG_TAIL = 256 * 1024  # bytes


class Browsing(Component):
    async def browse_memories(
        self,
        caller: Caller,
        words: str,
        state: str,
        ranked: bool,
        after: str | None,
        skip: int,
        limit: int,
        all_projects: bool,
        **filters: Any,
    ) -> MemoryPage:
        among = self._selection(caller, all_projects, listing=state, **filters)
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
        among = self._selection(caller, all_projects, listing="lessons")
        return await self._page(lambda db: browsing.page(db, among, after, limit))

    async def wait_for_change(self, caller: Caller, after: str | None, wait: float) -> Changes:
        return await changes.wait_for_change(self.hub, after, wait, caller.peer)

    async def overview(self, caller: Caller) -> Overview:
        hub = self.hub
        is_hybrid = any(daemon.facts().get("search") == "hybrid" for daemon in hub.running(Component))
        return {
            "version": __version__,
            "started_at": iso(hub.started_at),
            "memories": await hub.cortex.read(lambda db: browsing.count_current(db, hub.clock())),
            "search": "hybrid" if is_hybrid else "keyword",
            "problems": [problem for daemon in hub.running(Component) for problem in daemon.problems()],
        }

    async def log_tail(self, caller: Caller, limit: int) -> list[str]:
        return (await asyncio.to_thread(_last_lines, self.hub.settings.log_file))[-limit:]

    def _selection(self, caller: Caller, all_projects: bool, **filters: Any) -> browsing.Selection:
        return browsing.Selection(now=self.hub.clock(), projects=None if all_projects else caller.visible, **filters)

    async def _page(self, work: Work[browsing.Page]) -> MemoryPage:
        page = await self.hub.cortex.read(work)
        memories = [present(self.hub, memory) for memory in page.memories]
        return {"memories": memories, "next": page.next, "has_common_word": page.has_common_word}


def _last_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            if (start := path.stat().st_size - _LOG_TAIL) > 0:
                file.seek(start)
                file.readline()
            return file.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return []
