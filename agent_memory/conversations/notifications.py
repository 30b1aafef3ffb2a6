"""The `notify` operation: events that programs add to a timeline, among them the turns that Codex reports."""

import asyncio
import json
import os
from collections.abc import Sequence
from sqlite3 import Connection

from agent_memory.agents import codex, payloads
from agent_memory.agents.events import Event, Json
from agent_memory.client.operations.conversations import TimelineEntry
from agent_memory.conversations import history, prompts, scope, store
from agent_memory.conversations.entries import Entry, clean_path, from_event, screened, session_key, shortened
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
        async with conversation.lock:
            entries = await self._entries(caller, conversation, event, turn, now)
            closing = "".join(entry.as_stored().text for entry in entries if entry.kind == "closing")
            text = f"{codex.TURN_COMPLETE}: {closing}" if turn else json.dumps(event, ensure_ascii=False)
            mark = Mark(conversation.id, now, "event", await asyncio.to_thread(shortened, text))
            # Codex skips hooks that its user has not trusted, and then this is the only report of the turn.
            if conversation.transcript or conversation.heard.facts.get(BRIEFED):
                entries = []
            await self._record(caller, conversation, entries, mark)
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

    async def _entries(
        self, caller: Caller, conversation: Conversation, event: Json, turn: Sequence[Event], now: float
    ) -> list[Entry]:
        agent = caller.moved(self._hub.projects, Place(conversation.project, conversation.root))
        folder = clean_path(payloads.text(event, "cwd")) or caller.root or "/"

        def read() -> list[Entry]:
            found: list[Entry] = []
            withheld = conversation.withheld  # only its hooks see the turn's calls
            for message in turn:
                message.cwd = folder
                new = from_event(message, now, self._hub.settings.exclude, str)
                withheld = "this turn" if message.withheld else withheld
                found += screened(new, message, withheld)
            return scope.placed(self._team, found, agent, os.path.realpath(folder), away=False)[0]

        return await asyncio.to_thread(read)

    async def _record(self, caller: Caller, conversation: Conversation, entries: list[Entry], mark: Mark) -> None:
        journal, now = self._journal.store, mark.at
        closing = await journal.read(lambda db: store.last_closing(db, conversation.id, now))
        for entry in entries:
            if entry.kind == "prompt" and not entry.confidential:
                prompts.take_up_if_new(conversation, entry, closing)
        if conversation.id not in self._conversations.live:
            conversation.seen_at = conversation.ended_at = now
        row = store.as_row(conversation)

        def save(db: Connection) -> bool:
            store.save(db, row)
            store.append(db, conversation.id, entries)
            history.add_mark(db, mark, tokens=0)
            return True

        await journal.write(lambda db: once(db, caller.request, now, lambda: save(db)))
        if entries:
            conversation.unsummarised = True
            await self._journal.lifecycle.summarise(conversation)

    async def _conversation(self, caller: Caller, event: Json, session_id: str | None, client: str) -> Conversation:
        """The event's conversation, which begins here if no hook has reported it."""
        hub, now, folder = self._hub, self._hub.clock(), clean_path(payloads.text(event, "cwd"))
        if folder and is_excluded(hub.settings.exclude, folder):
            raise _excluded()
        if session_id:
            return await self._timelines.find(caller, session_id)
        named = session_key(payloads.text(event, "thread-id", "session_id", "conversation_id"))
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
