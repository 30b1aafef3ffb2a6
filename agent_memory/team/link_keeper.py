"""Keeping the connection to the team while this machine has credentials."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import NoReturn

from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.hub import Hub
from agent_memory.team import credentials, roster
from agent_memory.team.credentials import Credentials
from agent_memory.team.link import Link
from agent_memory.team.membership import Membership
from agent_memory.team.pool import Pool
from agent_memory.team.roster import Roster
from agent_memory.team.shareable import Shareable
from agent_memory.team.shares import Sharing
from agent_memory.team.team import Team

_ONE_MORE_TRY = 0.3
_JOIN_PATIENCE = 10.0


class Linking:
    def __init__(self, hub: Hub, team: Team, sharing: Sharing, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._sharing = sharing
        self._log = log
        self.changing = asyncio.Lock()  # held while the membership or the shares are changed
        self.roster: Roster | None = None  # as last heard
        self._relink = asyncio.Event()
        self._jobs: list[asyncio.Task[None]] = []
        self._link: Link | None = None
        self._access: object = None
        self._cut_off: str | None = None  # a role that is known to be revoked, before that has been recorded
        self._behind_since: float | None = None

    async def run(self) -> NoReturn:
        while True:
            self._relink.clear()
            async with asyncio.TaskGroup() as group:
                jobs = (self._stay_linked, self._sharing.keep_carrying) if self._team.membership else ()
                self._jobs = [group.create_task(job(), name=job.__name__) for job in jobs]
                await self._relink.wait()
                self._cancel_jobs()

    @property
    def is_revoked(self) -> bool:
        return bool((standing := self._team.membership) and (standing.revoked or standing.role == self._cut_off))

    @property
    def lag(self) -> float:
        return time.monotonic() - self._behind_since if self._behind_since else 0.0

    @property
    def brief_patience(self) -> float:
        """For someone who would rather hear "offline" than wait. A fresh connection takes many round trips."""
        return min(2 + 20 * (self.roster.round_trip if self.roster else 0), 6)

    def membership(self) -> Membership:
        if not self._team.membership or not self._team.member:
            raise InvalidInput(self._team.why_offline)
        return self._team.membership

    async def saved_credentials(self) -> Credentials:
        return await asyncio.to_thread(credentials.load, self._hub.settings, self.membership().role)

    async def fresh_roster(self, peer: Peer) -> Roster:
        async def is_online() -> bool:
            return self._team.online

        if self._link and not self._team.online:
            self._link.look_again()
            await self._hub.bus.until(Topic.TEAM, is_online, _ONE_MORE_TRY, peer)
        async with self._team.connection(self.brief_patience) as db:
            seen = self.roster = await roster.read(db)
        return seen

    async def backlog(self) -> int:
        backlog = (
            sum([await daemon.team_backlog() for daemon in self._hub.running(Shareable)]) if self._team.member else 0
        )
        behind = self._team.member and (backlog or self._team.trouble)
        self._behind_since = (self._behind_since or time.monotonic()) if behind else None
        return backlog

    async def restart(self, change: Callable[[Membership | None], Membership | None]) -> None:
        """The old link ends first, so that nothing which it heard is applied to the new standing."""
        try:
            async with self._sharing.saving:
                self._cancel_jobs()
                await asyncio.gather(*self._jobs, return_exceptions=True)
                before, after = self._team.membership, change(self._team.membership)
                await self._team.record(after)
            if before and (not after or after.role != before.role):
                await asyncio.to_thread(credentials.drop, self._hub.settings, before.role)
        finally:
            self.roster = self._link = None
            self._team.reached(None)
            self._relink.set()
        await self._team.settle(_JOIN_PATIENCE)

    async def _stay_linked(self) -> None:
        if self._team.member:
            try:
                login = (await self.saved_credentials()).login
            except Unavailable as error:
                self._reached(None, str(error))
                return
            await self._sharing.restate(server=login.server)  # the file is edited when a server moves
            self._link = Link(login, self._hub.bus, reached=self._reached, heard=self._heard, backlog=self.backlog)
            await self._link.run()
        async with self.changing:  # or leaving would look like being revoked
            if standing := self._team.membership:
                await self._go_on_alone(standing)

    async def _go_on_alone(self, standing: Membership) -> None:
        self._reached(
            None,
            f"{standing.member}'s access to the team at {standing.server} has been revoked. Atlas goes on locally, "
            "with what it had. Join with a new invite, or run `agent-memory team leave`.",
        )
        self.roster, self._cut_off = None, standing.role
        await self._sharing.end(standing.shares)
        await self._sharing.restate(revoked=True)
        await asyncio.to_thread(credentials.drop, self._hub.settings, standing.role)

    def _reached(self, pool: Pool | None, trouble: str | None) -> None:
        if trouble and trouble != self._team.trouble:
            self._log.warning("%s", trouble)
        elif pool and not self._team.online:
            self._log.info("connected to the team")
        if trouble:
            self._behind_since = self._behind_since or time.monotonic()
        self._team.reached(pool, trouble)

    async def _heard(self, seen: Roster) -> None:
        self.roster = seen
        await self._sharing.follow(seen)
        access = [(member["name"], member["writes"], member["reads"]) for member in seen.members]
        if access != self._access:
            self._access = access
            self._hub.bus.wake(Topic.TEAM)

    def _cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()
