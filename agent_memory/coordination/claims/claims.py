"""Deciding claims: on this machine, or with the team if the project is shared."""

import asyncio
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.operations.coordination import Claim as ClaimResult
from agent_memory.client.operations.team import CarriedClaim
from agent_memory.conversations.live import family
from agent_memory.coordination.claims import overlap, store
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.coordination.claims.store import EDIT_LEASE, Claim
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import despite_outages
from agent_memory.privacy.exclusion import is_excluded
from agent_memory.projects import reach
from agent_memory.text import globs, names
from cortexdb.model import iso


class Edit(NamedTuple):
    caller: Caller  # in the file's project
    path: str  # as that project knows it
    around: Sequence[reach.Enclosing]


class Claims:
    def __init__(self, daemon: Component, shared: SharedClaims) -> None:
        self._daemon = daemon
        self._hub = daemon.hub
        self._shared = shared

    async def claim(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> ClaimResult:
        self._hub.team.check_name(caller.project, agent)
        wanted = await asyncio.to_thread(self._wanted, caller, agent, resource, ttl, reason)
        wanted = replace(wanted, enclosing=await self._enclosing(caller, wanted.resource))
        if share := self._shared.server.writable(caller.project):
            claim = await self._shared.claim(share, wanted, ttl)
        else:
            claim = await self._shared.write(lambda db: store.claim(db, wanted, self._hub.clock()))
        return {**self._present(claim, granted=claim.is_held_by(agent)), "resource": wanted.resource}

    async def release(self, caller: Caller, agent: str, resource: str) -> ClaimResult:
        wanted = await asyncio.to_thread(self._wanted, caller, agent, resource, 0, "")
        share = self._hub.team.shared(caller.project)
        with_team = await self._shared.release(share, agent, wanted.resource) if share else []

        def work(db: Connection) -> ClaimResult:
            if own := store.release(db, wanted, self._hub.clock()) or next(iter(with_team), None):
                return {**self._present(own, granted=False), "released": True}
            if rival := store.in_the_way(db, wanted, self._hub.clock()):
                return {**self._present(rival, granted=False), "resource": wanted.resource, "released": False}
            unheld = self._present(wanted, granted=False)
            unheld["holder"] = unheld["held"] = unheld["worktree"] = unheld["machine"] = unheld["expires_at"] = None
            return {**unheld, "released": False}

        return await self._shared.write(work)

    async def leave(self, caller: Caller, agent: str) -> list[ClaimResult]:
        held = await self._shared.write(lambda db: store.leave(db, caller.project, agent, self._hub.clock()))
        if share := self._hub.team.shared(caller.project):
            held += await self._shared.release(share, agent, None)
            await self._shared.refresh([caller.project])
        return [{**self._present(claim, granted=False), "released": True} for claim in held]

    async def for_edit(self, files: Sequence[Edit], reason: str) -> list[tuple[Claim, Claim]]:
        """A short, automatic claim on each file. A file's name is never a glob, whatever it holds."""
        wanted = [
            replace(
                self._new(caller, caller.agent, path, globs.escape(path), EDIT_LEASE, reason),
                automatic=True,
                offline=not self._hub.team.online,
                enclosing=tuple((each.project, each.root) for each in around),
            )
            for caller, path, around in files
        ]
        insist = self._hub.settings.claim_mode == "warn"
        return await self._shared.write(lambda db: store.claim_for_edit(db, wanted, insist, self._hub.clock()))

    async def release_automatic(self, agent: str, spared_projects: Collection[str] = ()) -> None:
        await self._shared.write(lambda db: store.release_automatic(db, agent, spared_projects))

    async def hand_over(self, caller: Caller, agent: str, to: str) -> list[ClaimResult]:
        """Move all of an agent's claims to another name, with no moment at which a third could take one."""
        shares = self._shared.server.shares(caller.overseen)
        moved = [claim for share in shares for claim in await self._shared.hand_over(share, agent, to)]
        standing = self._hub.team.membership
        member = standing.member_in(to) if standing and shares else None
        if member and member != self._hub.team.member:  # what is decided here cannot be a teammate's
            await self.release_automatic(agent)
        else:
            heir = to.rpartition("@")[0] if member else to
            moved += await self._shared.write(
                lambda db: store.hand_over(db, caller.overseen, agent, heir, self._hub.clock())
            )
        return [self._present(claim, granted=True) for claim in moved]

    async def current(self, caller: Caller) -> list[ClaimResult]:
        await self._shared.refresh(caller.overseen)
        return await self.known(caller)

    async def known(self, caller: Caller) -> list[ClaimResult]:
        """It never waits on the network."""
        return [self._present(claim, granted=True) for claim in await self.held_in(caller.overseen)]

    async def held_in(self, projects: Sequence[str] | None) -> list[Claim]:
        return await self._shared.read(lambda db: store.claims(db, projects, self._hub.clock()))

    async def held_by(self, agent: Caller) -> list[ClaimResult]:
        """With those of its subagents."""
        claims = [claim for claim in await self.current(agent) if not claim["member"]]
        seen = {self._hub.projects.name(project) for project in agent.visible}
        own = (c for c in claims if names.find(agent.agent, (str(c["holder"]), family(str(c["holder"])))))
        return [claim for claim in own if claim["project"] in seen]

    async def count_to_carry(self, project: str) -> int:
        return len(await self._daemon.store.read(lambda db: store.granted_here(db, project, self._hub.clock())))

    async def carry(self, project: str) -> list[CarriedClaim]:
        """Claims cannot be kept back as memories can, or two machines would hold one file. An outage only delays it."""
        if not (share := self._hub.team.shared(project)):
            return []
        with despite_outages():
            await self._shared.carry(share)
        name = self._hub.projects.name(share.project)
        return [
            {
                "project": name,
                "resource": own.resource,
                "holder": own.holder,
                "lost_to": rival.address if rival else None,
            }
            for own, rival in self._shared.carried(share)
        ]

    async def _enclosing(self, caller: Caller, path: str) -> tuple[tuple[str, str], ...]:
        absolute = os.path.join(caller.root or "", path)
        if not os.path.isabs(absolute) or is_excluded(self._hub.settings.exclude, absolute):
            return ()
        around = await reach.enclosing(self._hub.projects, os.path.dirname(absolute))
        return tuple((each.project, each.root) for each in around)

    def _wanted(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> Claim:
        path = caller.relative(resource)
        on_disk = os.path.join(caller.root or "", path)
        is_folder = resource.endswith("/") or (os.path.isabs(on_disk) and os.path.isdir(on_disk))
        pattern = "**" if path == "." else f"{path.rstrip('/')}/**" if is_folder else path
        overlap.alternatives(pattern)  # refused now if it is past the limit, and not when it meets another claim
        return self._new(caller, agent, path, pattern, ttl, reason)

    def _new(self, caller: Caller, agent: str, path: str, pattern: str, ttl: float, reason: str) -> Claim:
        return Claim(
            project=caller.project,
            resource=path,
            pattern=pattern,
            holder=agent,
            reason=reason,
            worktree=caller.root,
            machine=self._hub.machine,
            expires_at=self._hub.clock() + ttl,
        )

    def _present(self, claim: Claim, *, granted: bool) -> ClaimResult:
        return {
            "granted": granted,
            "resource": claim.resource,
            "held": claim.resource,
            "holder": claim.holder,
            "reason": claim.reason,
            "project": self._hub.projects.name(claim.project),
            "worktree": claim.worktree,
            "machine": claim.machine,
            "automatic": bool(claim.automatic),
            "expires_at": iso(claim.expires_at),
            "token": claim.token,
            "member": claim.member,
        }
