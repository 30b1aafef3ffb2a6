"""Which projects this machine shares. Only a command given here adds one; the server can only take one away."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NoReturn

from agent_memory.client.operations.team import CarriedClaim
from agent_memory.client.operations.team import Sharing as SharingResult
from agent_memory.coordination.claims.claims import Claims
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.team import project_keys, roster
from agent_memory.team.membership import Membership, Share
from agent_memory.team.roster import Offer, Roster
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Team
from cortexdb import CortexError
from cortexdb.projects import Project

_RETRY = 30.0


class Sharing:
    def __init__(self, hub: Hub, team: Team, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._log = log
        self.saving = asyncio.Lock()  # held while the standing changes
        self._carrying = asyncio.Lock()
        self._taken_up_at = 0.0
        self._stuck: dict[str, str] = {}  # why a project has not been carried over

    def problems(self) -> list[str]:
        return [self._stuck[s.id] for s in self._team.shares.values() if s.carrying and s.id in self._stuck]

    async def share(self, id: str, server: str, dry_run: bool, new_only: bool, into: str | None) -> SharingResult:
        project = self._shareable(id)
        origin, stamp = await project_keys.known_as(project)
        async with self._team.connection() as db:
            seen = await roster.read(db)
        offer = self._offer_for(project, seen, into, (origin, stamp))
        read_only = bool(offer and offer.read_only)
        others = [member for member in seen.members if member["name"] != seen.me]
        twin = self._twin(project, offer)
        leaving: Counter[str] = Counter()
        for each in () if read_only else filter(None, (project, twin)):
            if new_only:
                leaving["claims"] += await self._hub.get(Claims).count_to_carry(each.id)
            for component in () if new_only else self._hub.every(Shareable):
                leaving.update(await component.share_preview(each.id))
        result: SharingResult = {
            "project": project.name,
            "name": offer.name if offer else project.name,
            "server": server,
            "origin": offer.remote if offer else roster.remote_in(origin),
            "readers": [
                m["name"] for m in others if m["all_projects"] or (offer and offer.name in m["writes"] + m["reads"])
            ],
            "read_only": read_only,
            "leaving": dict(+leaving),
            "shared": not dry_run,
            "claims": [],
        }
        if not dry_run:
            offer = offer or await self._add(project, origin, stamp)
            result["name"] = offer.name
            await self._take_up(project, offer, whole=not (new_only or read_only))
            result["claims"] = await self.carry_claims(filter(None, [self._team.with_id(offer.id)]))
        return result

    async def carry_claims(self, shares: Iterable[Share]) -> list[CarriedClaim]:
        carried: list[CarriedClaim] = []
        with suppress_outages():  # agent_coord does it as it comes back
            for share in list(shares):
                carried += await self._hub.get(Claims).carry(share.project)
        return carried

    async def joined(self, offer: Offer) -> Share:
        return self._from_now(await project_keys.take_on(self._hub.projects, offer), offer)

    async def once_shared_as(self, id: str) -> str:
        project = self._shareable(id)
        async with self._team.connection() as db:
            seen = await roster.read(db)
        if not (offer := self._offer_for(project, seen, None, await project_keys.known_as(project))):
            raise NotFound(f"The team's server holds nothing of {project.name}.")
        return offer.id

    async def follow(self, seen: Roster) -> None:
        """Take in what the server now allows."""
        offers = {offer.id: offer for offer in seen.offers}
        if seen.asked_at > self._taken_up_at:  # or else it may be older than a share
            await self.end([share for share in self._shares() if share.id not in offers])
        await self._change(lambda s: replace(s, read_only=offers[s.id].read_only) if s.id in offers else s)
        await self.restate(members=seen.names)

    async def end(self, shares: Iterable[Share]) -> None:
        """It must not depend on the server, so a daemon that cannot say its farewells does not stop it."""
        ending = {share.id for share in shares}
        local = [share.project for share in self._team.shares.values() if share.id in ending]
        farewells = [daemon.on_unshare(project) for project in local for daemon in self._hub.running(Shareable)]
        for outcome in await asyncio.gather(*farewells, return_exceptions=True):
            if outcome is not None:
                self._warn("while unsharing", outcome)
        await self._change(lambda share: None if share.id in ending else share)

    async def keep_carrying(self) -> NoReturn:
        """Finish what an outage or a restart cut short."""
        with self._hub.bus.listen(Topic.TEAM, Topic.STATES) as woken:
            while True:
                for share in list(self._team.shares.values()):
                    if share.carrying and not share.read_only and self._team.online:
                        await self._carry(share.id)
                await sleep_until_woken(woken, _RETRY)

    async def restate(self, **changes: Any) -> None:
        await self._amend(lambda standing: replace(standing, **changes))

    def _shareable(self, id: str) -> Project:
        if not (project := self._hub.projects.with_id(id)):
            raise InvalidInput("Global memories are never shared. Run this in a repository, or give --project.")
        return project

    def _offer_for(self, project: Project, seen: Roster, into: str | None, known_as: tuple[str, str]) -> Offer | None:
        share = self._team.shared(project.id)
        if into:
            if not (named := next((offer for offer in seen.offers if offer.name == into), None)):
                names = ", ".join(offer.name for offer in seen.offers) or "none"
                raise NotFound(f"No project of the team's named {into!r} is open to you. These are: {names}.")
            if share and share.id != named.id:
                raise Conflict(f"{project.name} is shared as {share.name}. Run `agent-memory team unshare` first.")
            return named
        matches = [
            *(offer for offer in seen.offers if share and offer.id == share.id),
            *(offer for offer in seen.offers if (offer.origin, offer.stamp) == known_as),
            *(offer for offer in seen.offers if self._hub.projects.with_id(offer.id) == project),
        ]
        if matches:
            return matches[0]
        if not seen.may_add:
            founders = " or ".join(member["name"] for member in seen.members if member["founder"]) or "a founder"
            raise InvalidInput(
                f"{project.name} is not one of the team's projects that are open to you. Ask {founders} to share it "
                "and `team grant` it to you. If it is one of them under another origin, name that with --into."
            )
        return None

    def _twin(self, project: Project, offer: Offer | None) -> Project | None:
        """The project that joining made for the team's, which this one is to be merged with."""
        twin = self._hub.projects.with_id(offer.id) if offer else None
        if not twin or twin.id == project.id:
            return None
        if twin.root and project.root:  # a merge cannot be undone
            raise Conflict(f"Here, the team's project is {twin.root}. Give this copy the same origin, or work there.")
        return twin

    async def _add(self, project: Project, origin: str, stamp: str) -> Offer:
        async with self._team.connection() as db:
            id = await db.fetchval("SELECT atlas.add_project($1, $2, $3)", project.name, origin, stamp)
            name = await db.fetchval("SELECT name FROM atlas.projects WHERE id = $1", id)
        return Offer(id, name, origin, stamp, read_only=False)

    async def _take_up(self, project: Project, offer: Offer, whole: bool) -> None:
        projects = self._hub.projects
        if projects.with_id(offer.id):
            await projects.unite(project.id, offer.id)
        else:
            await projects.add_id(project.id, offer.id)
        fresh = self._from_now(project.id, offer)

        def with_it(standing: Membership) -> Membership:
            share = next((share for share in standing.shares if share.id == offer.id), fresh)
            share = replace(share, whole=True, carrying=True) if whole else share
            return replace(standing, shares=(*(other for other in standing.shares if other.id != offer.id), share))

        self._taken_up_at = time.monotonic()
        await self._amend(with_it)
        await self._carry(offer.id)
        if problem := self._stuck.get(offer.id):
            raise Unavailable(problem)

    async def _carry(self, id: str) -> None:
        async with self._carrying:
            self._stuck.pop(id, None)
            if not (share := self._team.with_id(id)) or not share.carrying:
                return
            try:
                for component in self._hub.every(Shareable):
                    await component.on_share(share.project)
            except Exception as error:  # another daemon's fault must not take the connection down
                self._warn("while sharing", error)
                self._stuck[id] = f"{share.name} is shared, but not all that it held has gone yet; it will. {error}"
            else:
                await self._change(lambda each: replace(each, carrying=False) if each.id == id else each)

    def _warn(self, when: str, error: BaseException) -> None:
        explained = isinstance(error, AtlasError | CortexError)
        self._log.warning("%s: %s", when, error, exc_info=None if explained else error)

    def _from_now(self, project: str, offer: Offer) -> Share:
        return Share(offer.id, project, offer.name, offer.read_only, self._hub.clock(), origin=offer.remote)

    def _shares(self) -> tuple[Share, ...]:
        return self._team.membership.shares if self._team.membership else ()

    async def _change(self, change: Callable[[Share], Share | None]) -> None:
        await self._amend(lambda standing: replace(standing, shares=tuple(filter(None, map(change, standing.shares)))))

    async def _amend(self, change: Callable[[Membership], Membership]) -> None:
        async with self.saving:
            if (standing := self._team.membership) and (changed := change(standing)) != standing:
                await self._team.record(changed)
