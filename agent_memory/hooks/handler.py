"""Serves `answer_hook`: parses a hook's input, finds each event's conversation, and runs the pipeline on it."""

import asyncio
import json
import time
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.events import Dialect, Event, Json, Moment, Reply
from agent_memory.conversations import store
from agent_memory.conversations.entries import session_key
from agent_memory.conversations.identity import Identities
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.names import name_for
from agent_memory.hooks import pipeline
from agent_memory.hooks.hook_input import events_in
from agent_memory.hooks.step import Context, HookState
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform import processes
from agent_memory.privacy.erasure import Erasable, Erasure, RecentErasures
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.lookup import Place
from agent_memory.storage.store import has_receipt
from agent_memory.team.team import Team
from agent_memory.text.names import SUBAGENT_MARK
from cortexdb.model import iso

SLOW_MARK = "agent-hooks-slow"  # as in `hook.py`, which cannot spare the time to import it

_TIME_TO_ANSWER = 0.02  # seconds
_TIME_FOR_SPOOL = 0.5


class _Hook(NamedTuple):
    """One run of the hook process."""

    caller: Caller
    dialect: Dialect
    deadline: float
    folder: str  # in which the client was started, if it says
    process: str | None  # the client's

    def for_event(self, number: int) -> "_Hook":
        """Each event is a request of its own, since a request is written only once."""
        return self._replace(caller=replace(self.caller, request=f"{self.caller.request}/{number}")) if number else self

    def is_late(self) -> bool:
        if self.caller.spooled_at or self.caller.peer.gone:
            return True
        return time.monotonic() > self.deadline - _TIME_TO_ANSWER


class Hooks(Component, Erasable):
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Journal) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations
        self._journal = journal
        self._states: WeakKeyDictionary[Conversation, HookState] = WeakKeyDictionary()

    async def open(self) -> None:
        self._identities = Identities(self.hub, self._conversations, self._journal.lifecycle)
        self._recent_erasures = RecentErasures()
        await self.hub.cortex.read(lambda db: self._recent_erasures.load(db, self.hub.clock()))
        self._last_fired = await self._journal.store.read(store.last_seen)  # by client

    def on_erasure(self, erasure: Erasure) -> None:
        self._recent_erasures.add(erasure)

    def facts(self) -> dict[str, object]:
        return {"hooks": {client: iso(at) for client, at in self._last_fired.items()}}

    async def answer_hook(
        self,
        caller: Caller,
        client: str,
        input: str,
        deadline: float,
        folder: str | None,
        process: str | None,
        task_title: str | None,
    ) -> str:
        dialect = DIALECTS.get(client)
        if dialect is None or await self.hub.llm.set_off(caller.peer.pid, input):
            return "{}"
        self._last_fired[client] = max(caller.spooled_at or self.hub.clock(), self._last_fired.get(client, 0))
        if caller.spooled_at:
            await asyncio.to_thread((self.hub.settings.socket_dir / SLOW_MARK).unlink, missing_ok=True)
            if await self._journal.store.read(lambda db: has_receipt(db, caller.request)):
                return "{}"  # the service was slow, not down, and has the event already
        payload, events, process = await asyncio.to_thread(self._parse, dialect, input, caller, process)
        hook = _Hook(caller, dialect, deadline, folder or "", process)
        return json.dumps(dialect.render(payload, await self._answer_events(hook, events, task_title)))

    def _parse(
        self, dialect: Dialect, text: str, caller: Caller, process: str | None
    ) -> tuple[Json, list[Event], str | None]:
        """The client's JSON, the events in it, and the client's process. It blocks."""
        process = process or processes.client_of(caller.peer.pid)
        try:
            payload = json.loads(text.removeprefix("\ufeff"))
            if not isinstance(payload, dict):
                return {}, [], None
            events = events_in(dialect, payload, process, self.hub.settings.exclude)
        except (ValueError, RecursionError):
            return {}, [], None
        for event in events:
            self._recent_erasures.erase_from(event, self.hub.clock())
            event.session, event.subagent = session_key(event.session), session_key(event.subagent)
        return payload, [event for event in events if event.session], process

    async def _answer_events(self, hook: _Hook, events: list[Event], task_title: str | None) -> Reply:
        for event in events:
            event.session = self._identities.session_of(event, hook.process)
            if task_title and event.moment is Moment.PROMPT and not event.subagent:
                event.text, event.by_user = task_title, False
        included = [event for event in events if not self._is_excluded(event)]
        if events and not included:
            await self._mark_away(events[0].session)
        replies = []
        for number, event in enumerate(included):
            if conversation := await self._conversation_of(hook, event):
                async with conversation.lock:
                    replies.append(await self._answer_event(hook.for_event(number), event, conversation))
        return _joined(replies)

    async def _answer_event(self, hook: _Hook, event: Event, conversation: Conversation) -> Reply:
        """Run the pipeline, and save the conversation if that changed it."""
        state = self._states.get(conversation) or self._states.setdefault(conversation, HookState())
        state.saved = store.snapshot_of(conversation)
        has_moved = await self._follow_folder(conversation, event)
        caller = replace(hook.caller, agent=conversation.name, session=conversation.id)
        caller = caller.moved(self.hub.projects, Place(conversation.project, conversation.root))
        conversation.seen_at, conversation.project = self.hub.clock(), caller.project
        context = Context(
            hub=self.hub,
            team=self._team,
            conversations=self._conversations,
            journal=self._journal.store,
            lifecycle=self._journal.lifecycle,
            dialect=hook.dialect,
            event=event,
            conversation=conversation,
            state=state,
            caller=caller,
            launched_in=hook.folder or event.cwd,
            is_late=hook.is_late,
        )
        reply = await pipeline.respond(context)
        if has_moved or event.moment is Moment.START or store.snapshot_of(conversation) != state.saved:
            await self._journal.lifecycle.save(conversation)
        return reply

    def _is_excluded(self, event: Event) -> bool:
        return event.excluded or is_excluded(self.hub.settings.exclude, event.cwd)

    async def _mark_away(self, session: str) -> None:
        """Nothing is kept of an event in an excluded folder, but the rest of its turn may mention what it found."""
        conversation = await self._journal.lifecycle.find(session)
        if conversation and not (conversation.away and conversation.withheld == "this turn"):
            async with conversation.lock:
                conversation.away, conversation.withheld = True, "this turn"
                await self._journal.lifecycle.save(conversation)

    async def _conversation_of(self, hook: _Hook, event: Event) -> Conversation | None:
        """The event's conversation, begun or resumed if need be, since its first hook can be of any kind."""
        live = self._conversations.live
        id = f"{event.session}{SUBAGENT_MARK}{event.subagent}" if event.subagent else event.session
        is_start = event.moment is Moment.START
        if id not in live and not is_start and not hook.caller.spooled_at:
            # Its start, which says what its project is, may still be in the spool.
            await self.hub.bus.caught_up(Topic.SPOOL, _TIME_FOR_SPOOL)
        known = await self._journal.lifecycle.find(id)
        if event.moment is Moment.END and id not in live:  # it never began, or its client was seen to exit
            return None
        conversation = known or await self._new_conversation(hook, event, id)
        return await self._admit(hook, event, conversation) if conversation else None

    async def _new_conversation(self, hook: _Hook, event: Event, id: str) -> Conversation | None:
        now = self.hub.clock()
        if event.subagent:
            parent = await self._conversation_of(hook, replace(event, subagent=""))
            if parent is None:
                return None
            place = Place(parent.project, parent.root)
        else:
            # Claude Code's cwd follows the agent's `cd`, so the folder in which it was started is the better guide.
            is_below = hook.folder and event.cwd.startswith(f"{hook.folder}/")
            place = await self.hub.projects.of_conversation(hook.folder if is_below else event.cwd)
        # Its turn may have begun in an excluded folder.
        away = bool(self.hub.settings.exclude) and event.moment not in (Moment.START, Moment.PROMPT)
        return Conversation(
            id=id,
            client=hook.dialect.name,
            name=name_for(id),
            project=place.project,
            root=place.root,
            started_at=now,
            seen_at=now,
            away=away,
            withheld="this turn" if away else "",
        )

    async def _admit(self, hook: _Hook, event: Event, conversation: Conversation) -> Conversation | None:
        """Make it live, unless its project is excluded."""
        live = self._conversations.live
        conversation = live.get(conversation.id, conversation)  # a hook that ran in parallel may have been first
        if self.hub.projects.is_excluded(conversation.project, self.hub.settings.exclude):
            return None
        has_new_process = event.moment is Moment.START and hook.process and hook.process != conversation.process
        if conversation.id in live and not has_new_process:
            return conversation
        return await self._identities.admit(hook.dialect, conversation, event, hook.caller.agent, hook.process)

    async def _follow_folder(self, conversation: Conversation, event: Event) -> bool:
        """Move it if its folder has become another project, as when a template's clone gets an origin of its own."""
        projects = self.hub.projects
        if conversation.root is None:  # an earlier release began it, outside any repository
            place = await projects.of_conversation(event.cwd)
        else:
            place = await projects.resolve({"cwd": conversation.root})
        if conversation.root not in (None, place.root) or place.project == projects.current_id(conversation.project):
            return False
        conversation.project, conversation.root = place
        return True


def _joined(replies: list[Reply]) -> Reply:
    context = "\n\n".join(reply.context for reply in replies if reply.context)
    notice = "\n".join(reply.notice for reply in replies if reply.notice)
    return Reply(context, "".join(reply.stop for reply in replies), notice)
