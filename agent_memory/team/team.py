"""The team as every daemon sees it. `pg_broadcast` keeps it up to date."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_memory.config import Settings
from agent_memory.errors import Unavailable
from agent_memory.hub.bus import Bus, Topic
from agent_memory.projects.lookup import Projects
from agent_memory.team import membership
from agent_memory.team.membership import Membership, Share

if TYPE_CHECKING:
    from agent_memory.team.pool import Pool
    from agent_memory.team.postgres import Connection

__all__ = ["NO_TEAM", "Share", "Team"]

NO_TEAM = "This machine is in no team. Run `agent-memory team init DSN`, or `agent-memory team join TOKEN`."

_PATIENCE = 8.0  # less than a client's, so that it hears the cause
_FIRST_CONTACT = 2.0

READ_ONLY = "You may only read the team's memory of this project, so what you store or change stays on this machine."


class Team:
    def __init__(self, settings: Settings, projects: Projects, bus: Bus) -> None:
        self._settings = settings
        self._projects = projects
        self._bus = bus
        self._pool: Pool | None = None
        self._settled = asyncio.Event()
        self._local: tuple[int, Membership | None, dict[str, Share]] = (-1, None, {})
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
    def online(self) -> bool:
        return self._pool is not None

    @property
    def shares(self) -> Mapping[str, Share]:
        """By the ids of this store's projects."""
        if self._local[0] != self._projects.version or self._local[1] is not self.membership:
            found = {}
            for share in reversed(self.membership.shares if self.membership else ()):  # of two that merged, the first
                if project := self._projects.with_id(share.project):
                    found[project.id] = replace(share, project=project.id)
            self._local = (self._projects.version, self.membership, found)
        return self._local[2]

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
        """The way back from the team's id. Its `project` exists here, even if no folder of it does yet."""
        return next((share for share in self.shares.values() if share.id == id), None)

    def check_name(self, project: str, agent: str) -> None:
        """For the name under which one of this machine's agents acts, where teammates will see it."""
        if self.membership and self.shared(project):
            self.membership.check_own(agent)

    @asynccontextmanager
    async def connection(self, patience: float = _PATIENCE) -> AsyncIterator["Connection"]:
        """A connection as this member, for a block that is cancelled after `patience` seconds.

        Outages are `Unavailable`, and what Postgres does not permit is `InvalidInput`. Its other errors pass through.
        Do not ask for a second while holding one.
        """
        if not self._pool:
            await self.settle()
        if not self._pool:
            raise Unavailable(self.why_offline)
        async with self._pool.connection(patience) as db:
            yield db

    @property
    def why_offline(self) -> str:
        if not self.membership:
            return self.trouble or NO_TEAM
        return self.trouble or f"The team's Postgres at {self.membership.server} has not answered yet. Try again."

    async def settle(self, patience: float = _FIRST_CONTACT) -> None:
        """Give an attempt to connect a moment, unless the last one failed."""
        if self.member and not self.trouble:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), patience)

    def reached(self, pool: "Pool | None", trouble: str | None = None) -> None:
        """With neither, an attempt to connect is under way."""
        if pool or trouble:
            self._settled.set()
        else:
            self._settled.clear()
        if (pool, trouble) != (self._pool, self.trouble):
            self._pool, self.trouble = pool, trouble
            self._bus.wake(Topic.TEAM)

    async def record(self, standing: Membership | None) -> None:
        await asyncio.to_thread(membership.save, self._settings, standing)
        self.membership = standing
        for topic in (Topic.TEAM, Topic.REPLICA, Topic.MAIL, Topic.TASKS, Topic.EVENTS, Topic.CLAIMS):
            self._bus.wake(topic)
