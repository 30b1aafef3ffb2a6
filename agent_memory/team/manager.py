"""The `team` operations. Their work is done by `Member`, which is loaded on first use because it needs asyncpg."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_memory.client.operations.team import (
    Granted,
    Invitation,
    Joined,
    Left,
    Revoked,
    Sharing,
    TeamFounded,
    TeamStatus,
    Unshared,
)
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team

if TYPE_CHECKING:
    from agent_memory.team.member import Member


class TeamManager(Component):
    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub)
        self._team = team
        self._member: Member | None = None
        self._loaded = asyncio.Event()

    async def keep_linked(self) -> None:
        """On a machine that is in no team, this sleeps until the first `team` command."""
        if not self._team.membership:
            await self._loaded.wait()
        member = await self._load()
        await member.run()

    def problems(self) -> list[str]:
        problems = [self._team.trouble] if self._team.trouble else []
        if self._member:
            problems += self._member.problems()
        return problems

    def facts(self) -> dict[str, object]:
        if not (joined := self._team.membership):
            return {}
        if self._member:
            state = self._member.state(is_online=self._team.online)
        else:
            state = self._team.offline_status()["state"]
        return {"team": f"{joined.member} at {joined.server}, {state}"}

    async def team_init(self, caller: Caller, dsn: str | None, name: str | None) -> TeamFounded:
        member = await self._load()
        return await member.init(caller, dsn, name)

    async def team_join(self, caller: Caller, token: str) -> Joined:
        member = await self._load()
        return await member.join(caller, token)

    async def team_invite(
        self, caller: Caller, name: str, projects: Sequence[str], read_only: bool, all_projects: bool, host: str | None
    ) -> Invitation:
        member = await self._load()
        return await member.invite(name, projects, read_only, all_projects, host)

    async def team_grant(
        self, caller: Caller, name: str, projects: Sequence[str], read_only: bool, all_projects: bool
    ) -> Granted:
        member = await self._load()
        return await member.grant(name, projects, read_only, all_projects)

    async def team_revoke(self, caller: Caller, name: str) -> Revoked:
        member = await self._load()
        return await member.revoke(name)

    async def team_share(self, caller: Caller, dry_run: bool, new_only: bool, into: str | None) -> Sharing:
        member = await self._load()
        return await member.share(caller, dry_run, new_only, into)

    async def team_unshare(self, caller: Caller, erase: bool) -> Unshared:
        member = await self._load()
        return await member.unshare(caller, erase)

    async def team_leave(self, caller: Caller) -> Left:
        member = await self._load()
        return await member.leave()

    async def team_status(self, caller: Caller) -> TeamStatus:
        if not self._team.membership:
            return self._team.offline_status()
        member = await self._load()
        return await member.status(caller)

    async def _load(self) -> "Member":
        if not self._member:
            member_class = await asyncio.to_thread(_import_member)
            if not self._member:  # another call may have finished first
                self._member = member_class(self.hub, self._team, self.log)
                self._loaded.set()
        return self._member


def _import_member() -> type["Member"]:
    """Run this in a thread: it imports asyncpg, which is slow to load."""
    from agent_memory.team.member import Member

    return Member
