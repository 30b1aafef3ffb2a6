"""The operations of a team. This module is imported once there is a team, since asyncpg is slow to load and large."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from agent_memory.client.operations.team import (
    Granted,
    Invitation,
    Joined,
    Left,
    Revoked,
    TeamFounded,
    TeamState,
    TeamStatus,
    Unshared,
)
from agent_memory.client.operations.team import Sharing as SharingResult
from agent_memory.errors import AtlasError, Conflict, InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.team import address, enrolment, invites, status
from agent_memory.team.address import Address
from agent_memory.team.link_keeper import Linking
from agent_memory.team.membership import Membership, Share
from agent_memory.team.roles import Access
from agent_memory.team.roster import Roster
from agent_memory.team.shares import Sharing
from agent_memory.team.team import NO_TEAM, Team

_RESERVED = "@*~"  # in an agent's address: before its member, for every agent, and before a subagent


class Member:
    def __init__(self, hub: Hub, team: Team, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._sharing = Sharing(hub, team, log)
        self._linking = Linking(hub, team, self._sharing, log)

    async def run(self) -> NoReturn:
        await self._linking.run()

    def problems(self) -> list[str]:
        return self._sharing.problems()

    def state(self, *, answers: bool) -> TeamState:
        if not self._team.membership:
            return "none"
        return "revoked" if self._linking.is_revoked else "online" if answers else "offline"

    async def init(self, caller: Caller, dsn: str | None, name: str | None) -> TeamFounded:
        given = address.parse(dsn) if dsn else None
        name = name and _member_name(name)
        settings = self._hub.settings
        async with self._linking.changing:
            admin = await enrolment.with_defaults(settings, given or await self._admin())
            standing = self._team.membership if self._team.member else None
            if standing and name and name != standing.member:
                raise Conflict(f"This machine is {standing.member} in its team. To change that, `team leave` first.")
            migrated, is_member = await enrolment.migrate(admin, standing.role if standing else None)
            if standing and is_member:
                login = await enrolment.renew(settings, admin, standing.role)
                await self._linking.restart(lambda now: now and replace(now, server=login.server))
            else:
                name = standing.member if standing else name or _member_name(caller.agent.partition("@")[0])
                login, seen = await enrolment.found(settings, admin, name)
                await self._enter(login, seen, standing.shares if standing else ())
        return {**await self.status(caller), "migrated": migrated}

    async def join(self, caller: Caller, token: str) -> Joined:
        invite = invites.decode(token)
        async with self._linking.changing:
            standing = self._team.membership if self._team.member else None
            if standing and standing.role != invite.login.role:
                raise Conflict(
                    f"This machine is in a team already, as {standing.member} at {standing.server}. "
                    "Run `agent-memory team leave` first."
                )
            if not standing:
                login, seen = await enrolment.accept(self._hub.settings, invite)
                await self._enter(login, seen, [await self._sharing.joined(offer) for offer in seen.offers])
            claims = await self._sharing.carry_claims(self._team.shares.values())
        return {**await self.status(caller), "claims": claims}

    async def invite(
        self, name: str, projects: Sequence[str], read_only: bool, all_projects: bool, host: str | None
    ) -> Invitation:
        admin, access = await self._admin(), self._access(projects, all_projects, read_only)
        return await enrolment.invite(admin, _member_name(name), access, host)

    async def grant(self, name: str, projects: Sequence[str], read_only: bool, all_projects: bool) -> Granted:
        admin, access = await self._admin(), self._access(projects, all_projects, read_only)
        return await enrolment.grant(admin, name.strip(), access)

    async def revoke(self, name: str) -> Revoked:
        return await enrolment.revoke(await self._admin(), name.strip(), self._linking.membership().role)

    async def share(self, caller: Caller, dry_run: bool, new_only: bool, into: str | None) -> SharingResult:
        async with self._linking.changing:
            return await self._sharing.share(caller.project, self._linking.membership().server, dry_run, new_only, into)

    async def unshare(self, caller: Caller, erase: bool) -> Unshared:
        async with self._linking.changing:
            self._linking.membership()
            name = self._hub.projects.name(caller.project) or "global"
            share = self._team.shared(caller.project)
            if erase:
                admin = await self._admin()
                project = share.id if share else await self._sharing.once_shared_as(caller.project)
            elif not share:
                raise InvalidInput(f"{name} is not shared. `agent-memory team status` lists the projects that are.")
            await self._sharing.end([share] if share else [])
            if erase:
                await enrolment.erase(admin, project)
            return {"project": name, "erased": erase}

    async def leave(self) -> Left:
        async with self._linking.changing:
            standing, told = self._team.membership, False
            if not standing and not self._team.trouble:
                raise InvalidInput(NO_TEAM)
            unsent = await self._linking.backlog()
            await self._sharing.end(standing.shares if standing else ())
            with suppress(AtlasError):
                async with self._team.connection(self._linking.brief_patience) as db:
                    await db.execute("SELECT atlas.leave()")
                told = True
            await self._linking.restart(lambda _: None)
            return {
                "member": standing.member if standing else None,
                "told_server": told or bool(standing and standing.revoked),
                "unsent": unsent,
            }

    async def status(self, caller: Caller) -> TeamStatus:
        seen, failures = None, []
        try:
            seen = await self._linking.fresh_roster(caller.peer) if self._team.member else None
        except AtlasError as error:
            failures.append(str(error))
        backlog, last_heard = await self._linking.backlog(), self._linking.roster
        report = status.unreached(self._team)
        if seen:
            report |= {"encrypted": seen.encrypted, "round_trip": round(seen.round_trip, 6), "members": seen.members}
        return {
            **report,
            "state": self.state(answers=seen is not None),
            "lag": round(self._linking.lag, 3),
            "backlog": backlog,
            "projects": status.projects(self._hub, self._team, last_heard.offers if last_heard else ()),
            "problems": list(dict.fromkeys([*failures, *report["problems"], *self.problems()])),
        }

    async def _enter(self, login: Address, seen: Roster, shares: Iterable[Share]) -> None:
        assert seen.me
        standing = Membership(seen.me, login.role, login.server, tuple(shares), members=seen.names)
        await self._linking.restart(lambda _: standing)

    async def _admin(self) -> Address:
        if not (admin := (await self._linking.saved_credentials()).admin):
            raise InvalidInput("Only a founder can do this: someone who gave the database's DSN to `team init`.")
        return admin

    def _access(self, projects: Sequence[str], all_projects: bool, read_only: bool) -> Access:
        """A project may go by another name here than in the team. The team's comes first."""
        if projects and all_projects:
            raise InvalidInput("Name some projects or ask for all of them, not both.")
        shares = self._team.shares.values()
        names = {self._hub.projects.name(s.project): s.name for s in shares} | {s.name: s.name for s in shares}
        return Access([names.get(name, name) for name in projects], all_projects, read_only)


def _member_name(name: str) -> str:
    name = name.strip()[:64]
    if not name or not set(name).isdisjoint(_RESERVED):
        raise InvalidInput(
            f"{name!r} cannot be a member's name, since agents are addressed as NAME@MEMBER. "
            "Choose one with no @, * or ~."
        )
    return name
