"""The journal: the database of conversations and of what each one did."""

from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.service import Identity
from agent_memory.conversations import store
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.storage.timeline import Shift
from agent_memory.team.team import Team


class Journal(Component):
    """It owns the database, and the other parts of session_journal reach that through it."""

    database = "session_journal.db"
    migrations = Path(__file__).parent / "migrations/journal"
    timestamps = (
        "conversations.started_at",
        "conversations.seen_at",
        "conversations.ended_at",
        "entries.at",
        "marks.at",
        "readings.at",
    )

    def __init__(self, hub: Hub, team: Team, conversations: Conversations) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations

    async def open(self) -> None:
        await super().open()
        await self._conversations.sessions.gauges.load(self.store)
        self.lifecycle = Lifecycle(self.hub, self._team, self._conversations, self.store)
        for conversation in await self.store.read(store.unended):
            self._conversations.live.setdefault(conversation.id, conversation)

    async def watch_clients(self) -> None:
        await self.lifecycle.watch()

    async def find_latest(self, projects: Sequence[str] | None, id_or_name: str | None) -> Conversation | None:
        """The latest saved conversation of that id or name, whether or not it has ended."""
        return await self.store.read(lambda db: store.find(db, projects, id_or_name))

    async def last_seen_at(self) -> float:
        """When any conversation was last heard from, or 0."""
        return max((await self.store.read(store.last_seen)).values(), default=0)

    async def endings(self) -> float:
        """A number that changes whenever a conversation ends, whatever the clock has done."""
        return await self.store.read(store.sum_of_end_times)

    async def warm_up(self) -> None:
        """Load lessons and projects early: a conversation that outlived a restart may call a tool at any moment."""
        self.hub.bus.wake(Topic.LESSONS)
        for root in {each.root for each in self._conversations.live.values() if each.root}:
            with suppress_outages():
                await self.hub.projects.resolve({"cwd": root})

    def prune(self, db: Connection, now: float) -> None:
        life = self.hub.settings.journal_days * 86_400
        now = self.hub.clock.confirmed(life)
        store.prune(db, now, life)
        self._conversations.sessions.gauges.prune(db, now)

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        super().move_timestamps(db, shift)
        store.move_work_times(db)

    async def whoami(self, caller: Caller) -> Identity:
        return {
            "agent": caller.agent,
            "conversation": caller.session,
            "project": self.hub.projects.name(caller.project),
        }
