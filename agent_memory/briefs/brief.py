"""The brief, which says where work stands in a project, and the memories that are offered with a prompt.

Its parts come from `remembered` and `surroundings`, and `layout` fits them into the budget.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.briefs import surroundings
from agent_memory.briefs.layout import EMPTY, Part, compose
from agent_memory.briefs.remembered import RELATED, Remembered, already_loaded, is_clients_own
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.conversations.live import Conversations
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes.directives import Client
from agent_memory.recall import relevance
from agent_memory.recall.search import Search
from agent_memory.recall.store import present
from agent_memory.text.markdown import one_line
from cortexdb import overruled, search
from cortexdb.model import Memory
from cortexdb.overruled import Overruled
from cortexdb.projects import GLOBAL_NAME
from cortexdb.search import Filter, Hit

# The order on the page, which is also the order in which the parts get room.
_ORDER = (
    "stopped",
    "related",
    "lessons",
    "commands",
    "agents",
    "colleagues",
    "mail",
    "tasks",
    "notes",
    "directives",
    "commits",
    "decisions",
    "facts",
)
_FOR_A_SUBAGENT = ("stopped", "lessons", "commands", "agents")

BUDGET = 2000
SUBAGENT_BUDGET = 500

_MOST_RELATED = 8  # to a query
_MOST_OVERRULED = 4  # in one brief; the rest wait for the next


class Brief(NamedTuple):
    text: str = ""
    ids: Sequence[str] = ()  # of the memories, messages and tasks in it
    notices: Sequence[str] = ()  # those that had room
    overruled: Sequence[Overruled] = ()  # the overruled lessons that those notices report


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
        """A conversation's brief, without the ids in `said` or what its client loads itself. `short` is for a subagent.

        Its notices are repeated in later briefs until `delivered` is called.
        """
        brief = await self._compose(caller, "", SUBAGENT_BUDGET if short else BUDGET, client, set(said), short)
        has_news = bool(brief.ids or brief.overruled)
        is_first = not said and not short
        return brief if has_news or is_first else Brief()

    async def delivered(self, brief: Brief) -> None:
        if brief.overruled:
            with suppress_outages():
                await self.hub.cortex.write(lambda db: overruled.mark_told(db, list(brief.overruled)))
        if brief.notices:
            for component in self.hub.running(Component):
                with suppress_outages():
                    await component.briefed(list(brief.notices))

    async def bearing_on(
        self, caller: Caller, prompt: str, client: Client | None, said: Collection[str]
    ) -> list[Memory]:
        """The few memories to offer with a prompt, without those that the conversation already has."""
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
        around = await surroundings.gather(self.hub, caller)
        parts = around.parts | await self._remembered(caller, query, budget, client, around.colleagues)
        ordered = [parts[name].without(said) for name in (_FOR_A_SUBAGENT if short else _ORDER) if name in parts]
        notices = _opening_notices(caller, client, around.missing)
        news: dict[str, Overruled] = {}
        if not short:
            news = await self.hub.cortex.read(lambda db: _overruled_lessons(db, caller.project))
            notices += [*news, *await self._notices_of_components(caller)]
        text = await asyncio.to_thread(self._lay_out, caller, ordered, notices, budget, is_for_a_person=not client)
        ids = [id for part in ordered for id in part.shown_ids()]
        self._note_uses(ids)
        shown = [line for line in notices if line in text]
        return Brief(text, ids, shown, [news[line] for line in shown if line in news])

    async def _remembered(
        self, caller: Caller, query: str, budget: int, client: Client | None, colleagues: set[str]
    ) -> dict[str, Part]:
        await self.hub.bus.caught_up(Topic.FILES, 0.5)  # a new project's directive files may still be unread
        now, most = self.hub.clock(), max(10, budget // 20)
        among = replace(relevance.among(caller, now), categories=RELATED)
        hits = await self._by_meaning(caller, query, among, _MOST_RELATED) if query else []

        def read(db: Connection) -> dict[str, Part]:
            loaded = already_loaded(db, caller, self.hub.settings, client, now)
            if hits is None:
                related = _near_the_best(search.recall(db, query, among, _MOST_RELATED), 0.3)
            else:
                related = _near_the_best(hits, 0.5)
            return Remembered(db, caller, now, query, related, most, colleagues, loaded, client).parts()

        return await self.hub.cortex.read(read)

    async def _notices_of_components(self, caller: Caller) -> list[str]:
        notices = []
        for component in self.hub.running(Component):
            with suppress_outages():
                notices += await component.notices(caller)
        return notices

    def _lay_out(
        self, caller: Caller, parts: list[Part], notices: list[str], budget: int, is_for_a_person: bool
    ) -> str:
        project = self.hub.projects.name(caller.project) or GLOBAL_NAME
        return compose(project, parts, notices, EMPTY if is_for_a_person else "", budget, self.hub.tokens.counter())


def _near_the_best(hits: list[Hit], share: float) -> list[Memory]:
    return [hit.memory for hit in hits if hit.score >= share * hits[0].score]


def _opening_notices(caller: Caller, client: Client | None, missing: list[str]) -> list[str]:
    notices = []
    if client:
        notices.append(f"You are {caller.agent}. Save what is worth keeping with the atlas tools.")
    if missing:
        notices.append(f"Missing from this brief: {', '.join(missing)}. Run `agent-memory doctor`.")
    return notices


def _overruled_lessons(db: Connection, project: str) -> dict[str, Overruled]:
    """The lessons that a teammate has ended and that the user has yet to hear of, each by its notice."""
    untold = [lesson for lesson in overruled.of_project(db, project) if lesson.is_news]
    return {_overruled_notice(lesson): lesson for lesson in untold[:_MOST_OVERRULED]}


def _overruled_notice(lesson: Overruled) -> str:
    id, revision = lesson.id[:8], (lesson.revision or "")[:8]
    reach = f" on `{one_line(lesson.when, 80)}`" if lesson.when else ""
    what = f"Teammate {lesson.member} {lesson.fate} {'your' if lesson.own else 'the accepted'} lesson {id}{reach}."
    if lesson.fate == "revised":
        force = "Yours stays in force here" if lesson.own else "The revision only warns"
        remedy = f"{force} until `agent-memory lessons --accept {revision}`."
        remedy += f" `agent-memory revise {revision} TEXT` with the old words restores it."
    elif lesson.fate == "retired":
        remedy = f"It stops nothing now. `agent-memory history {id}` shows it, and `agent-memory lesson` restores it."
    else:
        remedy = "It stops nothing now, and its text is erased. State it again with `agent-memory lesson`."
    return f"{what} {remedy} Tell the user, who decides."
