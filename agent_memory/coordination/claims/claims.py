"""Granting, releasing and listing claims.

An explicit claim is one that an agent asks for; in a shared project the team's Postgres grants it. An automatic claim
is taken by a hook on a file that is about to be edited. It is decided on this machine, and lasts until the turn ends.
"""

import asyncio
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.operations.coordination import Claim as ClaimResult
from agent_memory.client.operations.team import CarriedClaim
from agent_memory.conversations.lifecycle import ConversationObserver
from agent_memory.conversations.live import Conversation
from agent_memory.coordination.claims import overlap, store
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.coordination.claims.store import EDIT_LEASE, Claim
from agent_memory.coordination.store import CoordDatabase
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.projects import nesting
from agent_memory.projects.exclusion import is_excluded
from agent_memory.team.shareable import ClaimUploader, Shareable
from agent_memory.team.team import Team
from agent_memory.text import globs, names
from agent_memory.text.names import main_agent
from cortexdb.model import iso


class Edit(NamedTuple):
    caller: Caller  # in the file's project
    path: str  # as that project knows it
    around: Sequence[nesting.Enclosing]


class ClaimMover:
    """A component that moves claims from one agent to another in the background, as `Handoffs` does."""

    def unsettled_holders(self) -> set[str]:
        """The agents whose claims may be due to move."""
        raise NotImplementedError

    async def settle_claims(self, *, for_hook: bool = False) -> None:
        """Make the moves that are due. It gives up after a short time, which is shorter still for a hook."""
        raise NotImplementedError


class Claims(Component, Shareable, ClaimUploader, ConversationObserver):
    def __init__(self, hub: Hub, team: Team, database: CoordDatabase, shared: SharedClaims) -> None:
        super().__init__(hub)
        self._team = team
        self._database = database
        self._shared = shared

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"claims": sum(not claim.remote for claim in await self.held_in([project]))}

    async def on_share(self, project: str) -> None:
        if share := self._team.shared(project):
            await self._shared.carry(share)

    async def on_unshare(self, project: str) -> None:
        if share := self._team.shared(project):
            await self._shared.take_back(share)

    async def on_turn_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        await self.release_automatic(conversation.name, spared)
        if conversation.generated_name != conversation.name:
            await self.release_automatic(conversation.generated_name)

    async def coord_claim(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> ClaimResult:
        await self._settle_moves()
        return await self.claim(caller, agent, resource, ttl, reason)

    async def coord_release(self, caller: Caller, agent: str, resource: str) -> ClaimResult:
        await self._settle_moves()
        return await self.release(caller, agent, resource)

    async def coord_claims(self, caller: Caller) -> list[ClaimResult]:
        await self._settle_moves()
        return await self._current(caller)

    async def coord_leave(self, caller: Caller, agent: str) -> list[ClaimResult]:
        held = await self._database.change(lambda db: store.leave(db, caller.project, agent, self.hub.clock()))
        if share := self._team.shared(caller.project):
            held += await self._shared.release(share, agent, None)
            await self._shared.refresh([caller.project])
        return [{**self._result(claim, granted=False), "released": True} for claim in held]

    async def claim_for_edit(self, files: Sequence[Edit], reason: str) -> list[tuple[Claim, Claim]]:
        """Take a short, automatic claim on each file. Gives each wanted claim that has a rival, with that rival."""
        clashes = await self._try_edit(files, reason)
        rivals = {rival.holder for _, rival in clashes}
        for mover in self.hub.running(ClaimMover):
            if rivals & mover.unsettled_holders():
                await mover.settle_claims(for_hook=True)
                return await self._try_edit(files, reason)
        return clashes

    async def claim(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> ClaimResult:
        """Unlike `coord_claim` it does not wait for a `ClaimMover`, so one may call it. The same goes for `release`."""
        self._team.check_name(caller.project, agent)
        wanted = await asyncio.to_thread(self._wanted, caller, agent, resource, ttl, reason)
        wanted = replace(wanted, enclosing=await self._enclosing(caller, wanted.resource))
        if share := self._shared.server.writable(caller.project):
            claim = await self._shared.claim(share, wanted, ttl)
        else:
            claim = await self._database.change(lambda db: store.claim(db, wanted, self.hub.clock()))
        return {**self._result(claim, granted=claim.is_held_by(agent)), "resource": wanted.resource}

    async def release(self, caller: Caller, agent: str, resource: str) -> ClaimResult:
        wanted = await asyncio.to_thread(self._wanted, caller, agent, resource, 0, "")
        share = self._team.shared(caller.project)
        with_team = await self._shared.release(share, agent, wanted.resource) if share else []

        def work(db: Connection) -> ClaimResult:
            released = store.release(db, wanted, self.hub.clock())
            if not released and with_team:
                released = with_team[0]
            if released:
                return {**self._result(released, granted=False), "released": True}
            if rival := store.in_the_way(db, wanted, self.hub.clock()):
                return {**self._result(rival, granted=False), "resource": wanted.resource, "released": False}
            unheld = self._result(wanted, granted=False)
            unheld["holder"] = unheld["held"] = unheld["worktree"] = unheld["machine"] = unheld["expires_at"] = None
            return {**unheld, "released": False}

        return await self._database.change(work)

    async def release_automatic(self, agent: str, spared_projects: Collection[str] = ()) -> None:
        await self._database.change(lambda db: store.release_automatic(db, agent, spared_projects))

    async def hand_over(self, caller: Caller, agent: str, to: str) -> list[ClaimResult]:
        """Move all of an agent's claims to another name, with no moment at which a third could take one."""
        shares = self._shared.server.shares(caller.overseen)
        moved = [claim for share in shares for claim in await self._shared.hand_over(share, agent, to)]
        membership = self._team.membership
        member = membership.member_in(to) if membership and shares else None
        if member and member != self._team.member:  # a teammate's agent cannot hold this machine's automatic claims
            await self.release_automatic(agent)
        else:
            local_name = to.rpartition("@")[0] if member else to
            moved += await self._database.change(
                lambda db: store.hand_over(db, caller.overseen, agent, local_name, self.hub.clock())
            )
        return [self._result(claim, granted=True) for claim in moved]

    async def known(self, caller: Caller) -> list[ClaimResult]:
        """The claims as far as this machine knows. It never waits on the network."""
        return [self._result(claim, granted=True) for claim in await self.held_in(caller.overseen)]

    async def held_in(self, projects: Sequence[str] | None) -> list[Claim]:
        return await self._database.store.read(lambda db: store.claims(db, projects, self.hub.clock()))

    async def held_by(self, agent: Caller) -> list[ClaimResult]:
        """The claims of one of this member's agents and of its subagents."""
        visible = {self.hub.projects.name(project) for project in agent.visible}
        held = []
        for claim in await self._current(agent):
            holder = str(claim["holder"])
            is_its_name = names.same(agent.agent, holder) or names.same(agent.agent, main_agent(holder))
            if is_its_name and not claim["member"] and claim["project"] in visible:
                held.append(claim)
        return held

    async def count_to_carry(self, project: str) -> int:
        return len(await self._database.store.read(lambda db: store.granted_here(db, project, self.hub.clock())))

    async def carry(self, project: str) -> list[CarriedClaim]:
        """Move a newly shared project's claims to the team, and say what became of each. An outage only delays it.

        Claims cannot stay private as memories can, or two machines could hold one file.
        """
        if not (share := self._team.shared(project)):
            return []
        with suppress_outages():
            await self._shared.carry(share)
        name = self.hub.projects.name(share.project)
        return [
            {
                "project": name,
                "resource": own.resource,
                "holder": own.holder,
                "lost_to": rival.address if rival else None,
            }
            for own, rival in self._shared.carried(share)
        ]

    async def _try_edit(self, files: Sequence[Edit], reason: str) -> list[tuple[Claim, Claim]]:
        """A file's name is escaped, so that it is never taken for a glob."""
        wanted = [
            replace(
                self._new(caller, caller.agent, path, globs.escape(path), EDIT_LEASE, reason),
                automatic=True,
                offline=not self._team.online,
                enclosing=tuple((outer.project, outer.root) for outer in around),
            )
            for caller, path, around in files
        ]
        insist = self.hub.settings.claim_mode == "warn"
        return await self._database.change(lambda db: store.claim_for_edit(db, wanted, insist, self.hub.clock()))

    async def _current(self, caller: Caller) -> list[ClaimResult]:
        await self._shared.refresh(caller.overseen)
        return await self.known(caller)

    async def _settle_moves(self) -> None:
        for mover in self.hub.running(ClaimMover):
            await mover.settle_claims()

    async def _enclosing(self, caller: Caller, path: str) -> tuple[tuple[str, str], ...]:
        """Each project whose work tree holds the path, with its root."""
        absolute = os.path.join(caller.root or "", path)
        if not os.path.isabs(absolute) or is_excluded(self.hub.settings.exclude, absolute):
            return ()
        around = await nesting.enclosing(self.hub.projects, os.path.dirname(absolute))
        return tuple((outer.project, outer.root) for outer in around)

    def _wanted(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> Claim:
        """The explicit claim that a request asks for. It reads the disk."""
        path = caller.relative(resource)
        on_disk = os.path.join(caller.root or "", path)
        is_folder = resource.endswith("/") or (os.path.isabs(on_disk) and os.path.isdir(on_disk))
        if path == ".":
            pattern = "**"
        elif is_folder:
            pattern = f"{path.rstrip('/')}/**"
        else:
            pattern = path
        overlap.alternatives(pattern)  # refuses a glob that is past the limits, before it is stored
        return self._new(caller, agent, path, pattern, ttl, reason)

    def _new(self, caller: Caller, agent: str, path: str, pattern: str, ttl: float, reason: str) -> Claim:
        return Claim(
            project=caller.project,
            resource=path,
            pattern=pattern,
            holder=agent,
            reason=reason,
            worktree=caller.root,
            machine=self.hub.machine,
            expires_at=self.hub.clock() + ttl,
        )

    def _result(self, claim: Claim, *, granted: bool) -> ClaimResult:
        return {
            "granted": granted,
            "resource": claim.resource,
            "held": claim.resource,
            "holder": claim.holder,
            "reason": claim.reason,
            "project": self.hub.projects.name(claim.project),
            "worktree": claim.worktree,
            "machine": claim.machine,
            "automatic": bool(claim.automatic),
            "expires_at": iso(claim.expires_at),
            "token": claim.token,
            "member": claim.member,
        }
