"""The team as every feature sees it: the shared projects, and a connection. `LinkKeeper` keeps it up to date."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_memory.client.operations.team import TeamState, TeamStatus
from agent_memory.config import Settings
from agent_memory.errors import Unavailable
from agent_memory.hub.bus import Bus, Topic
from agent_memory.projects.lookup import Projects
from agent_memory.team import membership
from agent_memory.team.membership import Membership, Share

if TYPE_CHECKING:
    from agent_memory.team.pool import Pool
    from agent_memory.team.postgres import Connection

NO_TEAM = "This machine is in no team. Run `agent-memory team init DSN`, or `agent-memory team join TOKEN`."

_TIMEOUT = 8.0  # shorter than a client's, so that the client is told the cause
_LINK_TIMEOUT = 2.0

READ_ONLY = "You may only read the team's memory of this project, so what you store or change stays on this machine."


class Team:
    def __init__(self, settings: Settings, projects: Projects, bus: Bus) -> None:
        self._settings = settings
        self._projects = projects
        self._bus = bus
        self._pool: Pool | None = None
        self._link_decided = asyncio.Event()
        self._shares: dict[str, Share] = {}
        self._shares_from: tuple[int, Membership | None] = (-1, None)  # the projects' version, and the membership
        self.membership: Membership | None = None
        self.trouble: str | None = None  # why it is not online, with the remedy
        try:  # here, so that no daemon ever takes a shared project for a private one
            self.membership = membership.load(settings)
        except Unavailable as error:
            self.trouble = str(error)

    @property
    def member(self) -> str | None:
        """This service's name in its team."""
        return self.membership.member if self.membership and not self.membership.revoked else None

    @property
    def is_unreadable(self) -> bool:
        """team.json could not be read. No project counts as shared, but no share has ended either."""
        return self.membership is None and self.trouble is not None

    @property
    def online(self) -> bool:
        return self._pool is not None

    @property
    def shares(self) -> Mapping[str, Share]:
        """By the ids of this store's projects."""
        version, joined = self._shares_from
        if version != self._projects.version or joined is not self.membership:
            self._shares = self._resolve_shares()
            self._shares_from = (self._projects.version, self.membership)
        return self._shares

    def _resolve_shares(self) -> dict[str, Share]:
        shares: dict[str, Share] = {}
        for share in self.membership.shares if self.membership else ():
            project = self._projects.with_id(share.project)
            if project and project.id not in shares:  # of two projects that were merged, the first share counts
                shares[project.id] = replace(share, project=project.id)
        return shares

    def shared(self, project: str) -> Share | None:
        return self.shares.get(project) if self.membership else None

    def read_only_notice(self, project: str) -> str | None:
        share = self.shared(project)
        return READ_ONLY if share and share.read_only else None

    def private_until(self, project: str) -> float:
        """What happened in the project before this time is kept from its team. It is 0 if nothing is."""
        current = self._projects.with_id(project)  # it may have been merged into another
        share = self.shared(current.id if current else project)
        return share.since if share and not share.whole else 0.0

    def with_id(self, id: str) -> Share | None:
        """The share with the team's id for a project. That project exists here, even if it has no folder yet."""
        return next((share for share in self.shares.values() if share.id == id), None)

    def check_name(self, project: str, agent: str) -> None:
        """In a shared project, refuse an agent's name that reads as the address of a member's agent."""
        if self.membership and self.shared(project):
            self.membership.check_own(agent)

    @asynccontextmanager
    async def connection(self, timeout: float = _TIMEOUT) -> AsyncIterator["Connection"]:
        """A connection as this member, for a block that is cancelled after `timeout` seconds.

        Outages are `Unavailable`, and what Postgres does not permit is `InvalidInput`. Its other errors pass through.
        Do not ask for a second while holding one.
        """
        if not self._pool:
            await self.wait_for_link()
        if not self._pool:
            raise Unavailable(self.why_offline)
        async with self._pool.connection(timeout) as db:
            yield db

    @property
    def why_offline(self) -> str:
        if not self.membership:
            return self.trouble or NO_TEAM
        return self.trouble or f"The team's Postgres at {self.membership.server} has not answered yet. Try again."

    def offline_status(self) -> TeamStatus:
        """As much of `team status` as is known without the server."""
        joined = self.membership
        state: TeamState = "none"
        if joined:
            state = "revoked" if joined.revoked else "offline"
        return {
            "member": joined.member if joined else None,
            "server": joined.server if joined else None,
            "state": state,
            "encrypted": None,
            "round_trip": None,
            "lag": 0.0,
            "backlog": 0,
            "members": [],
            "projects": [],
            "problems": [self.trouble] if self.trouble else [],
        }

    async def wait_for_link(self, timeout: float = _LINK_TIMEOUT) -> None:
        """Wait for the outcome of an attempt to connect, unless the last one failed."""
        if self.member and not self.trouble:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._link_decided.wait(), timeout)

    def set_link_state(self, pool: "Pool | None", trouble: str | None) -> None:
        """Online with a pool, and offline with the trouble. With neither, an attempt to connect is under way."""
        if pool or trouble:
            self._link_decided.set()
        else:
            self._link_decided.clear()
        if (pool, trouble) != (self._pool, self.trouble):
            self._pool, self.trouble = pool, trouble
            self._bus.wake(Topic.TEAM)

    async def save(self, changed: Membership | None) -> None:
        await asyncio.to_thread(membership.save, self._settings, changed)
        self.membership = changed
        for topic in (Topic.TEAM, Topic.REPLICA, Topic.MAIL, Topic.TASKS, Topic.EVENTS, Topic.CLAIMS):
            self._bus.wake(topic)


async def load_driver() -> None:
    """Call this before importing a module that needs asyncpg.

    Most services never use it, and it is large and slow to import, so it is loaded on first use and in a thread.
    """

    def load() -> None:
        import agent_memory.team.postgres  # noqa: F401

    await asyncio.to_thread(load)
