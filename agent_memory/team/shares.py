"""Which projects this machine shares, and how a project here is matched with one of the team's.

Only a command given on this machine adds a share. The server can only take one away.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from agent_memory.client.operations.team import CarriedClaim, Sharing
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.projects.checkout import local_path, locate, origin_url
from agent_memory.projects.lookup import Projects
from agent_memory.team import roster
from agent_memory.team.membership import Membership, Share
from agent_memory.team.roster import OpenProject, Roster
from agent_memory.team.shareable import ClaimUploader, Shareable
from agent_memory.team.team import Team
from cortexdb import CortexError
from cortexdb.projects import Project

_UPLOAD_RETRY = 30.0


class _Identity(NamedTuple):
    """What the team knows a project by."""

    origin: str
    stamp: str = ""


class Shares:
    def __init__(self, hub: Hub, team: Team, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._log = log
        self.saving = asyncio.Lock()  # held while team.json changes
        self._uploading = asyncio.Lock()
        self._last_shared_at = 0.0  # by the monotonic clock
        self._upload_failures: dict[str, str] = {}  # by the share's id

    def problems(self) -> list[str]:
        unfinished = [share.id for share in self._team.shares.values() if share.carrying]
        return [self._upload_failures[id] for id in unfinished if id in self._upload_failures]

    async def share(self, id: str, server: str, dry_run: bool, new_only: bool, into: str | None) -> Sharing:
        project = self._project(id)
        identity = await _identify(project)
        current = await self._read_roster()
        target = self._named(project, current, into) if into else self._matching(project, current, identity)
        read_only = target is not None and target.read_only
        local_ids = self._ids_to_merge(project, target)
        result: Sharing = {
            "project": project.name,
            "name": target.name if target else project.name,
            "server": server,
            "origin": target.remote if target else roster.remote_in(identity.origin),
            "readers": _readers(current, target),
            "read_only": read_only,
            "leaving": {} if read_only else await self._count_leaving(local_ids, new_only),
            "shared": not dry_run,
            "claims": [],
        }
        if dry_run:
            return result
        if target is None:
            target = await self._add_to_team(project, identity)
        await self._begin(project, target, whole=not (new_only or read_only))
        share = self._team.with_id(target.id)
        return {**result, "name": target.name, "claims": await self.upload_claims([share] if share else [])}

    async def upload_claims(self, shares: Iterable[Share]) -> list[CarriedClaim]:
        uploaded: list[CarriedClaim] = []
        with suppress_outages():  # agent_coord uploads them itself when it is back
            for share in list(shares):
                for claims in self._hub.every(ClaimUploader):
                    uploaded += await claims.carry(share.project)
        return uploaded

    async def on_joining(self, target: OpenProject) -> Share:
        return self._new_share(await _find_or_create(self._hub.projects, target), target)

    async def former_team_id(self, id: str) -> str:
        """The team's id for a project that this machine does not share at present."""
        project = self._project(id)
        target = self._matching(project, await self._read_roster(), await _identify(project))
        if not target:
            raise NotFound(f"The team's server holds nothing of {project.name}.")
        return target.id

    async def apply_roster(self, current: Roster) -> None:
        """End the shares that the server has closed to this member, and note which are read-only."""
        read_only = {project.id: project.read_only for project in current.projects}
        membership = self._team.membership
        if membership and current.asked_at > self._last_shared_at:  # an older roster may lack a new share
            await self.end([share for share in membership.shares if share.id not in read_only])
        await self._change_shares(lambda share: replace(share, read_only=read_only.get(share.id, share.read_only)))
        await self.update_membership(members=current.names)

    async def end(self, shares: Iterable[Share]) -> None:
        """This must work without the server, so a component that fails to wind up its part does not stop it."""
        ending = {share.id for share in shares}
        projects = [share.project for share in self._team.shares.values() if share.id in ending]
        calls = [component.on_unshare(project) for project in projects for component in self._hub.running(Shareable)]
        for outcome in await asyncio.gather(*calls, return_exceptions=True):
            if outcome is not None:
                self._warn("while unsharing", outcome)
        await self._change_shares(lambda share: None if share.id in ending else share)

    async def resume_uploads(self) -> NoReturn:
        """Finish the uploads that an outage or a restart cut short."""
        with self._hub.bus.listen(Topic.TEAM, Topic.STATES) as woken:
            while True:
                for share in list(self._team.shares.values()):
                    if share.carrying and not share.read_only and self._team.online:
                        await self._upload(share.id)
                await sleep_until_woken(woken, _UPLOAD_RETRY)

    async def update_membership(self, **changes: Any) -> None:
        await self._change_membership(lambda membership: replace(membership, **changes))

    def _project(self, id: str) -> Project:
        if not (project := self._hub.projects.with_id(id)):
            raise InvalidInput("Global memories are never shared. Run this in a repository, or give --project.")
        return project

    async def _read_roster(self) -> Roster:
        async with self._team.connection() as db:
            return await roster.read(db)

    def _named(self, project: Project, current: Roster, name: str) -> OpenProject:
        """The team's project that `--into` names."""
        by_name = {target.name: target for target in current.projects}
        if name not in by_name:
            names = ", ".join(by_name) or "none"
            raise NotFound(f"No project of the team's named {name!r} is open to you. These are: {names}.")
        share = self._team.shared(project.id)
        if share and share.id != by_name[name].id:
            raise Conflict(f"{project.name} is shared as {share.name}. Run `agent-memory team unshare` first.")
        return by_name[name]

    def _matching(self, project: Project, current: Roster, identity: _Identity) -> OpenProject | None:
        """The team's project that this one is. None if the team has none yet, and this member may add it."""
        share = self._team.shared(project.id)
        rules: list[Callable[[OpenProject], bool]] = [
            lambda target: share is not None and target.id == share.id,
            lambda target: (target.origin, target.stamp) == identity,
            lambda target: self._hub.projects.with_id(target.id) == project,
        ]
        for matches in rules:
            if target := next(filter(matches, current.projects), None):
                return target
        if not current.may_add_projects:
            founders = " or ".join(member["name"] for member in current.members if member["founder"]) or "a founder"
            raise InvalidInput(
                f"{project.name} is not one of the team's projects that are open to you. Ask {founders} to share it "
                "and `team grant` it to you. If it is one of them under another origin, name that with --into."
            )
        return None

    def _ids_to_merge(self, project: Project, target: OpenProject | None) -> list[str]:
        """This project, and any other that joining created here for the team's. Sharing makes them one."""
        other = self._hub.projects.with_id(target.id) if target else None
        if not other or other.id == project.id:
            return [project.id]
        if other.root and project.root:  # a merge cannot be undone
            raise Conflict(f"Here, the team's project is {other.root}. Give this copy the same origin, or work there.")
        return [project.id, other.id]

    async def _count_leaving(self, projects: list[str], new_only: bool) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for project in projects:
            if new_only:
                for claims in self._hub.every(ClaimUploader):
                    counts["claims"] += await claims.count_to_carry(project)
            else:
                for component in self._hub.every(Shareable):
                    counts.update(await component.share_preview(project))
        return {noun: count for noun, count in counts.items() if count}

    async def _add_to_team(self, project: Project, identity: _Identity) -> OpenProject:
        async with self._team.connection() as db:
            id = await db.fetchval("SELECT atlas.add_project($1, $2, $3)", project.name, *identity)
            name = await db.fetchval("SELECT name FROM atlas.projects WHERE id = $1", id)
        return OpenProject(id, name, identity.origin, identity.stamp, read_only=False)

    async def _begin(self, project: Project, target: OpenProject, whole: bool) -> None:
        projects = self._hub.projects
        if projects.with_id(target.id):
            await projects.unite(project.id, target.id)
        else:
            await projects.add_id(project.id, target.id)
        new = self._new_share(project.id, target)

        def add(membership: Membership) -> Membership:
            by_id = {share.id: share for share in membership.shares}
            share = by_id.pop(target.id, new)
            if whole:
                share = replace(share, whole=True, carrying=True)
            return replace(membership, shares=(*by_id.values(), share))

        self._last_shared_at = time.monotonic()
        await self._change_membership(add)
        await self._upload(target.id)
        if failure := self._upload_failures.get(target.id):
            raise Unavailable(failure)

    async def _upload(self, id: str) -> None:
        """Have every component send what it stored before the project was shared."""
        async with self._uploading:
            self._upload_failures.pop(id, None)
            share = self._team.with_id(id)
            if not share or not share.carrying:
                return
            try:
                for component in self._hub.every(Shareable):
                    await component.on_share(share.project)
            except Exception as error:  # another daemon's fault must not take the link down
                self._warn("while sharing", error)
                failure = f"{share.name} is shared, but not all that it held has gone yet; it will. {error}"
                self._upload_failures[id] = failure
            else:
                await self._change_shares(lambda saved: replace(saved, carrying=False) if saved.id == id else saved)

    def _warn(self, when: str, error: BaseException) -> None:
        is_expected = isinstance(error, AtlasError | CortexError)
        self._log.warning("%s: %s", when, error, exc_info=None if is_expected else error)

    def _new_share(self, project: str, target: OpenProject) -> Share:
        return Share(target.id, project, target.name, target.read_only, since=self._hub.clock(), origin=target.remote)

    async def _change_shares(self, change: Callable[[Share], Share | None]) -> None:
        """`change` gives None for a share that is to go."""

        def apply(membership: Membership) -> Membership:
            changed = [change(share) for share in membership.shares]
            return replace(membership, shares=tuple(share for share in changed if share))

        await self._change_membership(apply)

    async def _change_membership(self, change: Callable[[Membership], Membership]) -> None:
        async with self.saving:
            if (before := self._team.membership) and (after := change(before)) != before:
                await self._team.save(after)


def _readers(current: Roster, target: OpenProject | None) -> list[str]:
    """The other members who could read the project."""
    readers = []
    for member in current.members:
        is_granted = target is not None and target.name in member["writes"] + member["reads"]
        if member["name"] != current.me and (member["all_projects"] or is_granted):
            readers.append(member["name"])
    return readers


async def _identify(project: Project) -> _Identity:
    """By its latest origin, or else by the repository on this disk, or else by its id or name."""
    if origins := [alias for alias in project.aliases if alias.startswith("origin:")]:
        return _Identity(origins[-1])
    if not project.root:
        return _Identity(f"name:{project.name}")
    checkout = await asyncio.to_thread(locate, project.root)
    if not checkout:
        return _Identity(f"id:{project.id}")
    if url := await origin_url(checkout):  # it is a clone of another folder
        upstream = await asyncio.to_thread(local_path, url, checkout)
        checkout = await asyncio.to_thread(locate, upstream) or checkout
    return _Identity(checkout.alias, checkout.stamp)


async def _find_or_create(projects: Projects, target: OpenProject) -> str:
    """This store's id for one of the team's projects."""
    aliases = {target.origin: target.stamp} if await _is_alias_here(projects, target) else {}
    await projects.receive(target.id, target.name, aliases)
    project = projects.with_id(target.id)
    assert project
    return project.id


async def _is_alias_here(projects: Projects, target: OpenProject) -> bool:
    """Whether the team's alias for a project means the same project on this machine."""
    kind, _, value = target.origin.partition(":")
    if kind == "git":  # on another machine, the same path may well be another repository
        checkout = await asyncio.to_thread(locate, value)
        return checkout is not None and (checkout.alias, checkout.stamp) == (target.origin, target.stamp)
    if kind == "name":
        namesake = projects.named(value)
        return not (namesake and namesake.root)
    return kind == "origin"
