"""The brief, which says where work stands in a project.

`sections` lists what it holds, and `layout` fits that into the budget.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.briefs import sections, surroundings
from agent_memory.briefs.layout import EMPTY, TERSE_BELOW, Part, compose
from agent_memory.briefs.reading import Reading
from agent_memory.briefs.remembered import RELATED, already_loaded
from agent_memory.briefs.stopped import work_tree_line
from agent_memory.briefs.surroundings import Surroundings
from agent_memory.conversations.live import Conversations
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes.directives import Client
from agent_memory.recall import relevance
from agent_memory.recall.search import Search
from agent_memory.repository.work_tree import WorkTree, WorkTrees
from agent_memory.text.markdown import one_line
from cortexdb import overruled, search
from cortexdb.model import Memory
from cortexdb.overruled import Overruled
from cortexdb.projects import GLOBAL_NAME
from cortexdb.search import Filter, Hit

BUDGET = 2000
SUBAGENT_BUDGET = 500

_MOST_RELATED = 8  # to a query
_MOST_OVERRULED = 4  # in one brief; the rest wait for the next


class Brief(NamedTuple):
    text: str = ""
    ids: Sequence[str] = ()  # of the memories, messages and tasks in it
    notices: Sequence[str] = ()  # those that had room
    overruled: Sequence[Overruled] = ()  # the overruled lessons that those notices report
    work_tree: WorkTree | None = None


class Listener(NamedTuple):
    """The conversation that a hook gives a brief to."""

    client: Client
    said: Collection[str]  # the ids that it has already
    is_subagent: bool
    constraints: Sequence[str]


class Briefs(Component):
    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self.work_trees = WorkTrees(hub.settings.exclude)

    async def close(self) -> None:
        await self.work_trees.close()

    async def get_context(self, caller: Caller, query: str | None, budget: int) -> str:
        brief = await self._compose(caller, query or "", budget)
        self._conversations.has_read(caller.session, brief.ids)
        await self.delivered(brief)
        return brief.text

    async def brief(self, caller: Caller, listener: Listener) -> Brief:
        """A conversation's brief, without what it has already or what its client loads itself.

        Its notices are repeated in later briefs until `delivered` is called.
        """
        brief = await self._compose(caller, "", SUBAGENT_BUDGET if listener.is_subagent else BUDGET, listener)
        has_news = bool(brief.ids or brief.overruled)
        is_first = not listener.said and not listener.is_subagent
        return brief if has_news or is_first else Brief(work_tree=brief.work_tree)

    async def delivered(self, brief: Brief) -> None:
        if brief.overruled:
            with suppress_outages():
                await self.hub.cortex.write(lambda db: overruled.mark_told(db, list(brief.overruled)))
        if brief.notices:
            for component in self.hub.running(Component):
                with suppress_outages():
                    await component.briefed(list(brief.notices))

    async def _search(self, caller: Caller, query: str, among: Filter, limit: int) -> list[Hit] | None:
        with suppress_outages():
            return await self.hub.get(Search).at_once(caller, query, among, limit)
        return None

    def _note_uses(self, ids: Sequence[str]) -> None:
        with suppress_outages():
            self.hub.get(Search).note_uses(ids)

    async def _compose(self, caller: Caller, query: str, budget: int, listener: Listener | None = None) -> Brief:
        around = await surroundings.gather(self.hub, caller, self.work_trees, is_asked_for=not listener)
        parts = await self._read_sections(caller, query, budget, listener, around)
        notices = _opening_notices(caller, listener, around.missing)
        news: dict[str, Overruled] = {}
        if not (listener and listener.is_subagent):
            news = await self.hub.cortex.read(lambda db: _overruled_lessons(db, caller.project))
            notices += [*news, *await self._notices_of_components(caller)]
        if around.work_tree and budget >= TERSE_BELOW:
            notices.insert(0, work_tree_line(around.work_tree))
        text = await asyncio.to_thread(self._lay_out, caller, parts, notices, budget, is_for_a_person=not listener)
        ids = [id for part in parts for id in part.shown_ids()]
        self._note_uses(ids)
        shown = [line for line in notices if line in text]
        return Brief(text, ids, shown, [news[line] for line in shown if line in news], around.work_tree)

    async def _read_sections(
        self, caller: Caller, query: str, budget: int, listener: Listener | None, around: Surroundings
    ) -> list[Part]:
        await self.hub.bus.caught_up(Topic.FILES, 0.5)  # a new project's directive files may still be unread
        client, said, is_subagent, constraints = listener or (None, (), False, ())
        now = self.hub.clock()
        among = replace(relevance.among(caller, now), categories=RELATED)
        hits = await self._search(caller, query, among, _MOST_RELATED) if query else []

        def read(db: Connection) -> list[Part]:
            if hits is None:
                related = _near_the_best(search.recall(db, query, among, _MOST_RELATED), 0.3)
            else:
                related = _near_the_best(hits, 0.5)
            reading = Reading(
                db=db,
                caller=caller,
                now=now,
                most=max(10, budget // 20),
                around=around,
                query=query,
                related=related,
                client=client,
                loaded=already_loaded(db, caller, self.hub.settings, client, now),
                constraints=constraints,
            )
            wanted = sections.FOR_A_SUBAGENT if is_subagent else sections.SECTIONS
            return [section(reading).without(said) for section in wanted]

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


def _opening_notices(caller: Caller, listener: Listener | None, missing: list[str]) -> list[str]:
    notices = []
    if listener:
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
