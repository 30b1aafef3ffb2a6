"""Who is here, leased claims on paths, folders, globs and names, and the steering of agents."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.coordination import Claim as ClaimResult
from agent_memory.client.operations.coordination import Task
from agent_memory.client.operations.steering import Agent
from agent_memory.coordination.claims import store
from agent_memory.coordination.claims.claims import Claims, Edit
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.coordination.claims.store import Claim
from agent_memory.coordination.handoff import text
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.steps import HandingOff
from agent_memory.coordination.handoff.store import Work
from agent_memory.coordination.notifier import Notifier, Wait
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.presence import Agents
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.team.shareable import Shareable


class Coordinator(Component, Shareable, Erasable):
    database = "agent_coord.db"
    migrations = Path(__file__).parent.with_name("migrations")
    timestamps = ("presence.at+expires_at", "claims.expires_at", "pauses.at", "handoffs.at")

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._shared = SharedClaims(self)
        self._notifier = Notifier(hub.settings)
        self.agents = Agents(self, self._shared)
        self.claims = Claims(self, self._shared)
        self.handoffs = Handoffs(self, self.claims, self.agents)
        self._pauses = Pauses(self, self.agents)

    async def open(self) -> None:
        await super().open()
        self.hub.conversations.begins_to_wait = self._begins_to_wait
        await self._pauses.load()
        await self.handoffs.load()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._shared.follow(), name="the team's claims")
            tasks.create_task(self._notifier.keep_notifying(), name="notify command")
            tasks.create_task(self.handoffs.follow(), name="handoffs")

    async def tidy(self) -> None:
        await super().tidy()
        await self._pauses.tidy()
        await self.handoffs.tidy()

    def prune(self, db: Connection, now: float) -> None:
        store.prune(db, now)

    def on_erasure(self, erasure: Erasure) -> None:
        for part in (self._notifier, self._pauses, self.handoffs):
            part.erase(erasure)

    def problems(self) -> list[str]:
        return self._notifier.problems()

    async def notices(self, caller: Caller) -> list[str]:
        await self.handoffs.look_for_takers(for_hook=bool(caller.session))
        return [text.for_brief(handoff) for handoff in self.handoffs.unheard(caller)]

    async def share_preview(self, project: str) -> dict[str, int]:
        agents = await self.store.read(lambda db: store.present(db, [project], self.hub.clock()))
        claims = await self.claims.held_in([project])
        return {"agents": sum(not row["member"] for row in agents), "claims": sum(not c.remote for c in claims)}

    async def on_share(self, project: str) -> None:
        if share := self.hub.team.shared(project):
            await self._shared.carry(share)

    async def on_unshare(self, project: str) -> None:
        if share := self.hub.team.shared(project):
            await self._shared.take_back(share)

    async def coord_presence(self, caller: Caller, agent: str, work: str, ttl: float) -> Agent:
        self.hub.team.check_name(caller.project, agent)
        conversation = self.hub.conversations.live.get(caller.session or "") if agent == caller.agent else None
        client = conversation.client if conversation else None
        entry = await self.agents.announce(replace(caller, agent=agent), work, client, ttl)
        await self._shared.refresh([caller.project])
        return self.agents.describe(caller, entry)

    async def coord_who(self, caller: Caller) -> list[Agent]:
        return await self.agents.who(caller)

    async def coord_leave(self, caller: Caller, agent: str) -> list[ClaimResult]:
        return await self.claims.leave(caller, agent)

    async def coord_claim(self, caller: Caller, agent: str, resource: str, ttl: float, reason: str) -> ClaimResult:
        await self.handoffs.look_for_takers()
        return await self.claims.claim(caller, agent, resource, ttl, reason)

    async def coord_release(self, caller: Caller, agent: str, resource: str) -> ClaimResult:
        await self.handoffs.look_for_takers()
        return await self.claims.release(caller, agent, resource)

    async def coord_claims(self, caller: Caller) -> list[ClaimResult]:
        await self.handoffs.look_for_takers()
        return await self.claims.current(caller)

    async def agent_pause(self, caller: Caller, agent: str, reason: str) -> Agent:
        return await self._pauses.pause(caller, await self.agents.spelled(caller, agent), reason)

    async def agent_resume(self, caller: Caller, agent: str) -> Agent:
        return await self._pauses.resume(caller, await self.agents.spelled(caller, agent))

    async def claim_for_edit(self, files: Sequence[Edit], reason: str) -> list[tuple[Claim, Claim]]:
        clashes = await self.claims.for_edit(files, reason)
        if self.handoffs.queue_holders().isdisjoint(rival.holder for _, rival in clashes):
            return clashes
        await self.handoffs.look_for_takers(for_hook=True)
        return await self.claims.for_edit(files, reason)

    async def hand_off(
        self, caller: Caller, giver: Caller, to: str | None, reason: str, work: Work, *, has_name: bool
    ) -> Task:
        handing = HandingOff(self.hub, self.handoffs, self.claims, self.agents, giver, to, reason, has_name)
        return await handing.run(caller, work)

    def _begins_to_wait(self, caller: Caller, kind: str, reason: str) -> None:
        self._notifier.add(Wait(caller.agent, self.hub.projects.name(caller.project), kind, reason))
        if caller.session in self.hub.conversations.live:
            self.agents.mark(caller.session, "waiting", reason)
        self.hub.bus.wake(Topic.CLAIMS)
