"""Presence: each agent announces what it works on, and the entry expires unless it is renewed."""

from collections.abc import Collection, Sequence
from sqlite3 import Row

from agent_memory.client.operations.coordination import Presence as PresenceEntry
from agent_memory.conversations.lifecycle import ConversationObserver
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.coordination import store
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.store import CoordDatabase
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.team.shareable import Shareable
from cortexdb.model import iso


class Presence(Component, Shareable, ConversationObserver):
    def __init__(
        self, hub: Hub, conversations: Conversations, database: CoordDatabase, shared: SharedClaims, pauses: Pauses
    ) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self._database = database
        self._shared = shared
        self._pauses = pauses

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"agents": sum(not row["member"] for row in await self._present_in([project]))}

    async def announce(self, agent: Caller, work: str, client: str | None, ttl: float = 1800) -> PresenceEntry:
        hub = self.hub
        row = await self._database.change(
            lambda db: store.announce(db, agent, work, client, hub.machine, hub.clock(), ttl)
        )
        return self._entry(row)

    async def on_conversation_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        await self._database.change(lambda db: store.withdraw(db, conversation.name, spared))

    async def known(self, caller: Caller) -> list[PresenceEntry]:
        """Who is here, as far as this machine knows. It never waits on the network."""
        return [self._entry(row) for row in await self._present_in(caller.overseen)]

    async def refresh(self, projects: Sequence[str] | None) -> None:
        """Exchange presence with the team, if it answers soon."""
        await self._shared.refresh(projects)

    def idle(self) -> set[str]:
        """The names of this machine's agents that are between turns, and so wait for their user."""
        live = self._conversations.live.values()
        names = {conversation.name for conversation in live} | {pause.agent for pause in self._pauses.all()}
        return names - {conversation.name for conversation in live if conversation.working}

    async def _present_in(self, projects: Sequence[str] | None) -> list[Row]:
        return await self._database.store.read(lambda db: store.present(db, projects, self.hub.clock()))

    def _entry(self, row: Row) -> PresenceEntry:
        return {
            "agent": row["agent"],
            "work": row["work"],
            "client": row["client"],
            "project": self.hub.projects.name(row["project"]),
            "worktree": row["worktree"],
            "machine": row["machine"],
            "at": iso(row["at"]),
            "expires_at": iso(row["expires_at"]),
            "member": row["member"],
        }
