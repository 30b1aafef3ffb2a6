"""From a hook's input to its answer: which client, which conversation, and whether anyone still waits."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import replace

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.events import Dialect, Event, Json, Moment, Reply
from agent_memory.conversations import store
from agent_memory.conversations.entries import session_key
from agent_memory.conversations.hook_input import events_in
from agent_memory.conversations.identity import Identities
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.live import Conversation
from agent_memory.conversations.names import name_for
from agent_memory.hook import SLOW_MARK
from agent_memory.hooks.moments import respond
from agent_memory.hooks.occasion import Occasion
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.platform import processes
from agent_memory.privacy.erasure import RecentErasures
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.lookup import Place
from agent_memory.storage.store import Store, has_receipt
from agent_memory.text.names import SUBAGENT_MARK

_TIME_TO_ANSWER = 0.02
_TIME_FOR_SPOOL = 0.5


class Hooks:
    def __init__(self, hub: Hub, journal: Store, lifecycle: Lifecycle) -> None:
        self._hub = hub
        self._journal = journal
        self._lifecycle = lifecycle
        self._identities = Identities(hub, lifecycle)
        self.last_fired: dict[str, float] = {}
        self.recent_erasures = RecentErasures()

    async def answer(
        self,
        hook: Caller,
        client: str,
        text: str,
        deadline: float,
        folder: str,
        process: str | None,
        task_title: str | None,
    ) -> Json:
        if (dialect := DIALECTS.get(client)) is None:
            return {}
        self.last_fired[client] = max(hook.spooled_at or self._hub.clock(), self.last_fired.get(client, 0))
        if hook.spooled_at:
            await asyncio.to_thread((self._hub.settings.socket_dir / SLOW_MARK).unlink, missing_ok=True)
            if await self._journal.read(lambda db: has_receipt(db, hook.request)):
                return {}  # it was slow, not down
        payload, events, process = await asyncio.to_thread(self._parse, dialect, text, hook, process)

        def is_late() -> bool:
            return bool(hook.spooled_at) or hook.peer.gone or time.monotonic() > deadline - _TIME_TO_ANSWER

        for event in events:
            event.session = self._identities.session_of(event, process)
        wanted = [each for each in events if not (each.excluded or is_excluded(self._hub.settings.exclude, each.cwd))]
        if events and not wanted:
            await self._note_absence(events[0].session)
        replies = []
        for event in wanted:
            if task_title and event.moment is Moment.PROMPT and not event.subagent:
                event.text, event.by_user = task_title, False
            if conversation := await self._conversation(dialect, event, hook, folder, process):
                async with conversation.lock:
                    replies.append(await self._respond(dialect, conversation, hook, event, folder, is_late))
        context = "\n\n".join(reply.context for reply in replies if reply.context)
        return dialect.render(payload if wanted else {}, Reply(context, "".join(reply.stop for reply in replies)))

    async def _respond(
        self,
        dialect: Dialect,
        conversation: Conversation,
        hook: Caller,
        event: Event,
        folder: str,
        is_late: Callable[[], bool],
    ) -> Reply:
        hub, before = self._hub, store.snapshot_of(conversation)
        has_moved = await self._follow_folder(conversation, event)
        caller = replace(hook, agent=conversation.name, session=conversation.id)
        caller = caller.moved(hub.projects, Place(conversation.project, conversation.root))
        conversation.seen_at, conversation.project = hub.clock(), caller.project
        launched_in = folder or event.cwd
        now = Occasion(
            hub, self._journal, self._lifecycle, dialect, conversation, caller, event, launched_in, is_late, before
        )
        reply = await respond(now)
        if has_moved or event.moment is Moment.START or store.snapshot_of(conversation) != now.saved:
            await self._lifecycle.save(conversation)
        return reply

    async def _follow_folder(self, conversation: Conversation, event: Event) -> bool:
        """Whether its folder has become another project, as when the agent gives a template's clone its own origin."""
        projects = self._hub.projects
        if conversation.root is None:  # an earlier release began it, outside any repository
            place = await projects.of_conversation(event.cwd)
        else:
            place = await projects.resolve({"cwd": conversation.root})
        if conversation.root not in (None, place.root) or place.project == projects.current_id(conversation.project):
            return False
        conversation.project, conversation.root = place
        return True

    def _parse(
        self, dialect: Dialect, text: str, hook: Caller, process: str | None
    ) -> tuple[Json, list[Event], str | None]:
        process, excluded = process or processes.client_of(hook.peer.pid), self._hub.settings.exclude
        try:
            payload = json.loads(text.removeprefix("\ufeff"))
            events = events_in(dialect, payload, process, excluded) if isinstance(payload, dict) else []
        except (ValueError, RecursionError):
            return {}, [], None
        for event in events:
            self.recent_erasures.erase_from(event, self._hub.clock())
            event.session, event.subagent = session_key(event.session), session_key(event.subagent)
        return payload, [event for event in events if event.session], process

    async def _note_absence(self, session: str) -> None:
        """Nothing is kept of an event in an excluded folder, but the rest of its turn may tell of it."""
        conversation = await self._lifecycle.find(session)
        if conversation and not conversation.away:
            async with conversation.lock:
                conversation.away = True
                await self._lifecycle.save(conversation)

    async def _conversation(
        self, dialect: Dialect, event: Event, hook: Caller, folder: str, process: str | None
    ) -> Conversation | None:
        """The event's conversation, begun or taken up again if need be: a first hook can be of any kind."""
        live, now = self._hub.conversations.live, self._hub.clock()
        id = f"{event.session}{SUBAGENT_MARK}{event.subagent}" if event.subagent else event.session
        if id not in live and not hook.spooled_at and event.moment is not Moment.START:
            # Its start, which says its project, may wait in the spool.
            await self._hub.bus.caught_up(Topic.SPOOL, _TIME_FOR_SPOOL)
        conversation = await self._lifecycle.find(id)
        if event.moment is Moment.END and id not in live:  # it never began, or its client was seen to exit
            return None
        if conversation is None:
            if event.subagent:
                parent = await self._conversation(dialect, replace(event, subagent=""), hook, folder, process)
                if parent is None:
                    return None
                place = Place(parent.project, parent.root)
            else:
                # Claude Code's cwd follows the agent's `cd`, and it gives the project's folder apart.
                start = folder if folder and event.cwd.startswith(f"{folder}/") else event.cwd
                place = await self._hub.projects.of_conversation(start)
            conversation = Conversation(
                id=id,
                client=dialect.name,
                name=name_for(id),
                project=place.project,
                root=place.root,
                started_at=now,
                seen_at=now,
                # Its turn may have begun in an excluded folder.
                away=bool(self._hub.settings.exclude) and event.moment is not Moment.START,
            )
        conversation = live.get(id, conversation)  # a hook that ran beside this one may have been first
        if self._hub.projects.is_excluded(conversation.project, self._hub.settings.exclude):
            return None
        if id not in live or (event.moment is Moment.START and process and process != conversation.process):
            return await self._identities.admit(dialect, conversation, event, hook.agent, process)
        return conversation
