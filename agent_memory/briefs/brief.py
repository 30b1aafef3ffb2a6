"""Writes the brief: where work stands in one project, within a budget of tokens."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.briefs import overruled as overruling
from agent_memory.briefs import surroundings
from agent_memory.briefs.layout import EMPTY, Part, compose
from agent_memory.briefs.remembered import RELATED, Remembered, already_loaded, is_clients_own
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.conversations.live import Conversations
from agent_memory.errors import Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes.directives import Client
from agent_memory.recall import relevance
from agent_memory.recall.search import Search
from agent_memory.recall.store import present
from agent_memory.repository.watcher import GitWatcher
from cortexdb import StoreUnavailable, overruled, search
from cortexdb.model import Memory
from cortexdb.overruled import Overruled
from cortexdb.projects import GLOBAL_NAME
from cortexdb.search import Filter, Hit

# The order on the page, which is also the order in which the parts get room.
_ORDER = "stopped relevant lessons here live mail tasks notes directives commits decision note".split()  # noqa: SIM905
_FOR_A_SUBAGENT = ("stopped", "lessons", "here")

BUDGET = 2000
SUBAGENT_BUDGET = 500


class Brief(NamedTuple):
    text: str = ""
    ids: Sequence[str] = ()  # of the memories, messages and tasks in it
    notices: Sequence[str] = ()  # that had room
    overruled: Sequence[Overruled] = ()  # the lessons that some of those tell of


class Briefs(Component):
    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._conversations = conversations

    async def get_context(self, caller: Caller, query: str | None, budget: int) -> str:
        brief = await self._compose(caller, query or "", budget)
        self._conversations.has_read(caller.session, brief.ids)
        await self.delivered(brief)
        return brief.text

    async def recall_for_prompt(self, caller: Caller, prompt: str) -> list[MemoryResult]:
        return [present(self.hub, memory) for memory in await self.bearing_on(caller, prompt, None, ())]

    async def brief(self, caller: Caller, client: Client, said: Collection[str], short: bool) -> Brief:
        """A conversation's, without what it has heard or loaded. Its notices come again until it is `delivered`."""
        brief = await self._compose(caller, "", SUBAGENT_BUDGET if short else BUDGET, client, set(said), short)
        return brief if brief.ids or brief.overruled or not (said or short) else Brief()

    async def delivered(self, brief: Brief) -> None:
        if brief.overruled:
            with suppress_outages():
                await self.hub.cortex.write(lambda db: overruled.mark_told(db, list(brief.overruled)))
        for daemon in self.hub.running(Component) if brief.notices else ():
            with suppress_outages():
                await daemon.briefed(list(brief.notices))

    async def bearing_on(
        self, caller: Caller, prompt: str, client: Client | None, said: Collection[str]
    ) -> list[Memory]:
        if not relevance.subject_words(prompt):
            return []
        among = relevance.among(caller, self.hub.clock())
        hits = await self._by_meaning(caller, prompt[:1000], among, relevance.CONSIDERED)

        def work(db: Connection) -> list[Memory]:
            if not (found := relevance.chosen(db, prompt, among, hits)):
                return []
            loaded = already_loaded(db, caller, self.hub.settings, client, among.now)
            return relevance.unheard([m for m in found if not is_clients_own(m, client)], caller, set(said), loaded)

        found = await self.hub.cortex.read(work)
        self._note_uses([memory.id for memory in found])
        return found

    async def _by_meaning(self, caller: Caller, query: str, among: Filter, limit: int) -> list[Hit] | None:
        with suppress_outages():
            return await self.hub.get(Search).by_meaning(caller, query, among, limit)
        return None

    def _note_uses(self, ids: Sequence[str]) -> None:
        with suppress_outages():
            self.hub.get(Search).note_uses(ids)

    async def _compose(
        self,
        caller: Caller,
        query: str,
        budget: int,
        client: Client | None = None,
        said: Collection[str] = (),
        short: bool = False,
    ) -> Brief:
        parts: dict[str, Part] = {}
        unknown: list[str] = []
        colleagues: set[str] = set()

        @contextmanager
        def unless_down(what: str) -> Iterator[None]:
            try:
                yield
            except (Unavailable, StoreUnavailable):
                unknown.append(what)

        with unless_down("the latest commits"):
            await self.hub.get(GitWatcher).refresh(caller.project)
        with unless_down("who else is here"):
            parts["here"], colleagues = await surroundings.here(self.hub, caller)
        with unless_down("mail"):
            parts["mail"] = await surroundings.mail(self.hub, caller)
        with unless_down("due tasks"):
            parts["tasks"] = await surroundings.tasks(self.hub, caller)
        await self.hub.bus.caught_up(Topic.FILES, 0.5)  # a project that is new has directive files to be read
        now, most = self.hub.clock(), max(10, budget // 20)
        related = replace(relevance.among(caller, now), categories=RELATED)
        hits = await self._by_meaning(caller, query, related, 8) if query else []

        def remembered(db: Connection) -> dict[str, Part]:
            loaded = already_loaded(db, caller, self.hub.settings, client, now)
            found = search.recall(db, query, related, 8) if hits is None else hits
            best = [hit.memory for hit in found if hit.score >= (0.3 if hits is None else 0.5) * found[0].score]
            return Remembered(db, caller, now, query, best, most, colleagues, loaded, client).parts()

        parts |= await self.hub.cortex.read(remembered)
        notices = [f"You are {caller.agent}. Save what is worth keeping with the atlas tools."] if client else []
        notices += [f"Missing from this brief: {', '.join(unknown)}. Run `agent-memory doctor`."] if unknown else []
        news = {} if short else await self.hub.cortex.read(lambda db: overruling.news(db, caller.project))
        notices += news
        for daemon in () if short else self.hub.running(Component):
            with suppress_outages():
                notices += await daemon.notices(caller)
        project = self.hub.projects.name(caller.project) or GLOBAL_NAME
        ordered = [parts[name].without(said) for name in (_FOR_A_SUBAGENT if short else _ORDER) if name in parts]
        hint = "" if client else EMPTY  # it is for a person
        text = await asyncio.to_thread(
            lambda: compose(project, ordered, notices, hint, budget, self.hub.tokens.counter())
        )
        ids = [id for part in ordered for id in part.shown_ids()]
        self._note_uses(ids)
        shown = [line for line in notices if line in text]
        return Brief(text, ids, shown, [news[line] for line in shown if line in news])
