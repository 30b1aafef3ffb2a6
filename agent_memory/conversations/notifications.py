"""Events that programs add to a conversation's history, among them the turns that Codex reports through `notify`."""

import asyncio
import json
import os
from sqlite3 import Connection

from agent_memory.agents import codex, payloads
from agent_memory.agents.events import Json
from agent_memory.client.operations.conversations import TimelineEntry
from agent_memory.conversations import entries, history_store, prompts, reduction, scope, store
from agent_memory.conversations.history import Mark
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import BRIEFED, Conversation, Conversations
from agent_memory.conversations.names import name_for
from agent_memory.conversations.timelines import Timelines
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.lookup import Place
from agent_memory.storage.store import once
from agent_memory.team.team import Team
from cortexdb.model import iso

_NO_CLIENT = "notify"


class Notifications:
    def __init__(
        self, hub: Hub, team: Team, conversations: Conversations, journal: Journal, timelines: Timelines
    ) -> None:
        self._hub = hub
        self._team = team
        self._conversations = conversations
        self._journal = journal
        self._timelines = timelines

    async def notify(self, caller: Caller, event: object, session_id: str | None) -> TimelineEntry:
        if not isinstance(event, dict):
            raise InvalidInput("""The event must be a JSON object, such as '{"type": "deployed"}'.""")
        hub, now = self._hub, self._hub.clock()
        turn = codex.notified_turn(event)
        conversation = await self._conversation(caller, event, session_id, codex.CODEX.name if turn else _NO_CLIENT)
        if hub.projects.is_excluded(conversation.project, hub.settings.exclude):
            raise _excluded()
        text = f"{codex.TURN_COMPLETE}: {turn[-1].text}" if turn else json.dumps(event, ensure_ascii=False)
        mark = Mark(conversation.id, now, "event", await asyncio.to_thread(reduction.shortened, text))
        async with conversation.lock:
            # Codex skips hooks that its user has not trusted. Then this is the only word of the turn.
            unheard = [] if conversation.transcript or conversation.heard.facts.get(BRIEFED) else turn
            own = caller.moved(hub.projects, Place(conversation.project, conversation.root))
            folder = reduction.clean_path(payloads.text(event, "cwd")) or caller.root or "/"

            def take() -> list[entries.Entry]:
                found = [entry for each in unheard for entry in entries.from_event(each, now, None, str)]
                return scope.placed(self._team, found, own, os.path.realpath(folder), away=False)[0]

            kept = await asyncio.to_thread(take)
            closing = await self._journal.store.read(lambda db: store.last_closing(db, conversation.id, now))
            for prompt in (entry for entry in kept if entry.kind == "prompt"):
                prompts.take_up_if_new(conversation, prompt, closing)
            if conversation.id not in self._conversations.live:
                conversation.seen_at = conversation.ended_at = now
            row = store.as_row(conversation)

            def work(db: Connection) -> bool:
                store.save(db, row)
                return store.append(db, conversation.id, kept) and history_store.add_mark(db, mark, 0)

            await self._journal.store.write(lambda db: once(db, caller.request, now, lambda: work(db)))
            if kept:
                conversation.unsummarised = True
                await self._journal.lifecycle.summarise(conversation)
        return {
            "at": iso(now),
            "kind": mark.kind,
            "text": mark.text,
            "subagent": None,
            "failed": None,
            "output": "",
            "tokens": 0,
            "link": None,
            "task": None,
        }

    async def _conversation(self, caller: Caller, event: Json, session_id: str | None, client: str) -> Conversation:
        """One that no hook has reported is begun here."""
        hub, now, folder = self._hub, self._hub.clock(), reduction.clean_path(payloads.text(event, "cwd"))
        if folder and is_excluded(hub.settings.exclude, folder):
            raise _excluded()
        if session_id:
            return await self._timelines.find(caller, session_id)
        named = entries.session_key(payloads.text(event, "thread-id", "session_id", "conversation_id"))
        id = named or self._conversations.sessions.of(caller)
        if known := await self._journal.lifecycle.find(id):
            return known
        if named and folder.startswith("/"):
            caller = caller.moved(hub.projects, await hub.projects.of_conversation(folder))
        name = name_for(id) if named else caller.agent
        return Conversation(
            id=id, client=client, name=name, project=caller.project, root=caller.root, started_at=now, seen_at=now
        )


def _excluded() -> InvalidInput:
    return InvalidInput("The event was not recorded, since AGENT_EXCLUDE names its project or folder.")
