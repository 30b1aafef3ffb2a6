"""Timelines: what each conversation did, what it was told, and how its context filled."""

import asyncio
from collections import deque
from sqlite3 import Connection, Row
from typing import NoReturn

from agent_memory.client.operations.conversations import Conversation as ConversationResult
from agent_memory.client.operations.conversations import Conversations as ConversationPage
from agent_memory.client.operations.conversations import JournalEntry, Timeline, TimelineEntry
from agent_memory.conversations import history, store
from agent_memory.conversations.gauges import save_lazily
from agent_memory.conversations.history import Mark, Reading
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.session_states import SessionStates
from agent_memory.errors import NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.text.names import main_agent
from cortexdb.model import iso, iso_or_none

_ATLAS_SAID = ("brief", "told", "stopped")


class Timelines:
    def __init__(self, hub: Hub, conversations: Conversations, journal: Journal, states: SessionStates) -> None:
        self._hub = hub
        self._conversations = conversations
        self._journal = journal
        self._states = states
        self._saving = asyncio.Lock()

    async def keep_saving(self) -> NoReturn:
        await save_lazily(self._conversations.history.changed, self.save)

    async def save(self) -> None:
        """Tokens are counted in the transaction, so that no `forget` can come between taking a text and writing it."""
        queue = self._conversations.history
        async with self._saving:
            if not queue.unsaved:
                return
            count = await asyncio.to_thread(self._hub.tokens.counter)
            items = list(queue.unsaved)
            queue.unsaved.clear()

            def work(db: Connection) -> None:
                for mark in (item for item in items if isinstance(item, Mark)):
                    history.add_mark(db, mark, count(mark.text) if mark.kind in _ATLAS_SAID else 0)
                history.add_readings(db, [item for item in items if isinstance(item, Reading)])

            await asyncio.shield(self._journal.store.write(work))

    async def find(self, caller: Caller, wanted: str | None) -> Conversation:
        """By its id or its agent's name; by default the caller's own, else the latest."""
        own = wanted or caller.session
        found = await self._journal.store.read(lambda db: store.find(db, caller.overseen, own and main_agent(own)))
        if found is None:
            which = f"No conversation has the id or name {own!r}" if own else "No conversation has been recorded here"
            days = f"{self._hub.settings.journal_days:g} days"
            raise NotFound(f"{which} in the last {days}. `agent-memory timeline --list` shows those that were.")
        return self._conversations.live.get(found.id, found)

    async def list_conversations(self, caller: Caller, limit: int, offset: int) -> ConversationPage:
        await self.save()

        def work(db: Connection) -> ConversationPage:
            page, total = store.latest(db, caller.overseen, limit, offset)
            return {"conversations": [self._present(db, saved) for saved in page], "total": total}

        return await self._journal.store.read(work)

    async def get_journal(self, caller: Caller, session_id: str | None, limit: int) -> list[JournalEntry]:
        id = session_id or (await self._states.get_session(caller, None))["session_id"]
        if not await self._journal.store.read(lambda db: store.get(db, id)):
            raise NotFound(f"No hook has reported on session {id!r}, or its journal has expired.")
        entries = await self._journal.store.read(lambda db: deque((e for _, e in store.entries(db, id)), limit))
        return [
            {"at": iso(e.at), "kind": e.kind, "text": e.text, "failed": e.failed, "output": e.output} for e in entries
        ]

    async def get_timeline(self, caller: Caller, session_id: str | None, limit: int, offset: int) -> Timeline:
        await self.save()
        conversation = await self.find(caller, session_id)

        def work(db: Connection) -> Timeline:
            rows, total = history.timeline(db, conversation.id, limit, offset)
            return {
                "conversation": self._present(db, conversation),
                "entries": [_entry(row) for row in rows],
                "total": total,
                "pressure": [
                    {"at": iso(row["at"]), "tokens": row["tokens"], "limit": row["capacity"]}
                    for row in history.readings(db, conversation.id)
                ],
            }

        return await self._journal.store.read(work)

    def _present(self, db: Connection, saved: Conversation) -> ConversationResult:
        conversation = self._conversations.live.get(saved.id, saved)
        return {
            "session_id": conversation.id,
            "agent": conversation.name,
            "client": conversation.client,
            "project": self._hub.projects.name(saved.project),
            "worktree": conversation.root,
            "work": conversation.work,
            "started_at": iso(conversation.started_at),
            "seen_at": iso(conversation.seen_at),
            "ended_at": iso_or_none(conversation.ended_at),
            "told_tokens": history.told_tokens(db, conversation.id),
        }


def _entry(row: Row) -> TimelineEntry:
    return {
        "at": iso(row["at"]),
        "kind": row["kind"],
        "text": row["text"],
        "subagent": row["subagent"] or None,
        "failed": None if row["failed"] is None else bool(row["failed"]),
        "output": row["output"],
        "tokens": row["tokens"],
        "link": row["link"],
        "task": row["task"],
    }
