"""What the `team` commands do. `TeamManager` imports this on first use, since asyncpg is large and slow to load."""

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
    Sharing,
    TeamFounded,
    TeamProject,
    TeamState,
    TeamStatus,
    Unshared,
)
from agent_memory.errors import AtlasError, Conflict, InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.team import address, enrolment, invites
from agent_memory.team.address import Address
from agent_memory.team.member_link import LinkKeeper
from agent_memory.team.membership import Membership, Share
from agent_memory.team.roles import Access
from agent_memory.team.roster import OpenProject, Roster
from agent_memory.team.shares import Shares
from agent_memory.team.team import NO_TEAM, Team
from cortexdb.model import iso

_RESERVED = "@*~"  # in an agent's address: before its member, for every agent, and before a subagent


class Member:
    def __init__(self, hub: Hub, team: Team, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._shares = Shares(hub, team, log)
        self._keeper = LinkKeeper(hub, team, self._shares, log)

    async def run(self) -> NoReturn:
        await self._keeper.run()

    def problems(self) -> list[str]:
        return self._shares.problems()

    def state(self, *, is_online: bool) -> TeamState:
        if not self._team.membership:
            return "none"
        if self._keeper.is_revoked:
            return "revoked"
        return "online" if is_online else "offline"

    async def init(self, caller: Caller, dsn: str | None, name: str | None) -> TeamFounded:
        given = address.parse(dsn) if dsn else None
        name = _member_name(name) if name else None
        async with self._keeper.changing:
            admin = await enrolment.with_defaults(self._hub.settings, given or await self._admin())
            if current := self._active_membership():
                migrated = await self._init_again(admin, current, name)
            else:
                migrated, _ = await enrolment.migrate(admin, None)
                await self._found(admin, name or _member_name(caller.agent.partition("@")[0]), shares=())
        return {**await self.status(caller), "migrated": migrated}

    async def join(self, caller: Caller, token: str) -> Joined:
        invite = invites.decode(token)
        async with self._keeper.changing:
            membership = self._active_membership()
            if membership and membership.role != invite.login.role:
                raise Conflict(
                    f"This machine is in a team already, as {membership.member} at {membership.server}. "
                    "Run `agent-memory team leave` first."
                )
            if not membership:
                login, roster = await enrolment.accept(self._hub.settings, invite)
                shares = [await self._shares.on_joining(project) for project in roster.projects]
                await self._enter(login, roster, shares)
            claims = await self._shares.upload_claims(self._team.shares.values())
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
        return await enrolment.revoke(await self._admin(), name.strip(), self._keeper.require_membership().role)

    async def share(self, caller: Caller, dry_run: bool, new_only: bool, into: str | None) -> Sharing:
        async with self._keeper.changing:
            server = self._keeper.require_membership().server
            return await self._shares.share(caller.project, server, dry_run, new_only, into)

    async def unshare(self, caller: Caller, erase: bool) -> Unshared:
        async with self._keeper.changing:
            self._keeper.require_membership()
            name = self._hub.projects.name(caller.project) or "global"
            share = self._team.shared(caller.project)
            if erase:
                admin = await self._admin()
                team_id = share.id if share else await self._shares.former_team_id(caller.project)
                await self._shares.end([share] if share else [])
                await enrolment.erase(admin, team_id)
            elif share:
                await self._shares.end([share])
            else:
                raise InvalidInput(f"{name} is not shared. `agent-memory team status` lists the projects that are.")
            return {"project": name, "erased": erase}

    async def leave(self) -> Left:
        async with self._keeper.changing:
            membership, told = self._team.membership, False
            if not membership and not self._team.trouble:
                raise InvalidInput(NO_TEAM)
            unsent = await self._keeper.backlog()
            await self._shares.end(membership.shares if membership else ())
            with suppress(AtlasError):
                async with self._team.connection(self._keeper.short_timeout) as db:
                    await db.execute("SELECT atlas.leave()")
                told = True
            await self._keeper.restart(lambda _: None)
            return {
                "member": membership.member if membership else None,
                "told_server": told or bool(membership and membership.revoked),
                "unsent": unsent,
            }

    async def status(self, caller: Caller) -> TeamStatus:
        roster, failures = None, []
        try:
            roster = await self._keeper.fresh_roster(caller.peer) if self._team.member else None
        except AtlasError as error:
            failures.append(str(error))
        backlog = await self._keeper.backlog()
        report = self._team.offline_status()
        if roster:
            report |= {
                "encrypted": roster.encrypted,
                "round_trip": round(roster.round_trip, 6),
                "members": roster.members,
            }
        return {
            **report,
            "state": self.state(is_online=roster is not None),
            "lag": round(self._keeper.lag, 3),
            "backlog": backlog,
            "projects": self._project_statuses(),
            "problems": list(dict.fromkeys([*failures, *report["problems"], *self.problems()])),
        }

    def _project_statuses(self) -> list[TeamProject]:
        listed = [self._shared_status(share) for share in self._team.shares.values()]
        if roster := self._keeper.roster:
            listed += [_unshared_status(project) for project in roster.projects if not self._team.with_id(project.id)]
        return sorted(listed, key=lambda project: project["name"])

    def _shared_status(self, share: Share) -> TeamProject:
        projects = self._hub.projects
        namesake = projects.named(share.name)
        return {
            "name": share.name,
            "origin": share.origin,
            "project": projects.name(share.project),
            "root": projects.by_id[share.project].root,
            "namesake": {"root": namesake.root} if namesake and not self._team.shared(namesake.id) else None,
            "read_only": share.read_only,
            "shared": "everything" if share.whole else "new work",
            "since": iso(share.since),
        }

    def _active_membership(self) -> Membership | None:
        """None if it has been revoked."""
        return self._team.membership if self._team.member else None

    async def _init_again(self, admin: Address, current: Membership, name: str | None) -> list[str]:
        """`team init` on a machine that is a member. Returns the migrations that it applied."""
        if name and name != current.member:
            raise Conflict(f"This machine is {current.member} in its team. To change that, `team leave` first.")
        migrated, has_role = await enrolment.migrate(admin, current.role)
        if has_role:
            login = await enrolment.renew(self._hub.settings, admin, current.role)
            await self._keeper.restart(lambda latest: replace(latest, server=login.server) if latest else None)
        else:
            await self._found(admin, current.member, current.shares)
        return migrated

    async def _found(self, admin: Address, name: str, shares: Iterable[Share]) -> None:
        login, roster = await enrolment.found(self._hub.settings, admin, name)
        await self._enter(login, roster, shares)

    async def _enter(self, login: Address, roster: Roster, shares: Iterable[Share]) -> None:
        assert roster.me
        membership = Membership(roster.me, login.role, login.server, tuple(shares), members=roster.names)
        await self._keeper.restart(lambda _: membership)

    async def _admin(self) -> Address:
        if not (admin := (await self._keeper.saved_credentials()).admin):
            raise InvalidInput("Only a founder can do this: someone who gave the database's DSN to `team init`.")
        return admin

    def _access(self, projects: Sequence[str], all_projects: bool, read_only: bool) -> Access:
        """A project may be given by its name here or by the team's name for it, which wins if they clash."""
        if projects and all_projects:
            raise InvalidInput("Name some projects or ask for all of them, not both.")
        shares = self._team.shares.values()
        team_names = {self._hub.projects.name(share.project): share.name for share in shares}
        team_names |= {share.name: share.name for share in shares}
        return Access([team_names.get(name, name) for name in projects], all_projects, read_only)


def _unshared_status(project: OpenProject) -> TeamProject:
    return {
        "name": project.name,
        "origin": project.remote,
        "project": None,
        "root": None,
        "namesake": None,
        "read_only": project.read_only,
        "shared": "no",
        "since": None,
    }


def _member_name(name: str) -> str:
    name = name.strip()[:64]
    if not name or not set(name).isdisjoint(_RESERVED):
        raise InvalidInput(
            f"{name!r} cannot be a member's name, since agents are addressed as NAME@MEMBER. "
            "Choose one with no @, * or ~."
        )
    return name
