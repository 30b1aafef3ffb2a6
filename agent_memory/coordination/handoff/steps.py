"""Making a handoff. Each step can be done again, so a call that was cut off is finished by its repeat."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_memory.client.operations.coordination import Claim
from agent_memory.client.operations.tasks import Task
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.claims.store import EDIT_LEASE
from agent_memory.coordination.handoff import tasks as handed_tasks
from agent_memory.coordination.handoff import text as handoff_text
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.store import Handoff, Work
from agent_memory.coordination.handoff.tasks import holder_for
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.text import names
from agent_memory.text.names import main_agent
from cortexdb.model import GLOBAL


@dataclass(frozen=True, slots=True)
class HandingOff:
    hub: Hub
    handoffs: Handoffs
    claims: Claims
    giver: Caller
    to: str | None  # None is the queue
    reason: str
    has_name: bool  # claims and leases belong to a name; if another conversation goes by it now, that keeps them

    async def run(self, caller: Caller, work: Work) -> Task:
        self._check_receiver()
        async with self.handoffs.up_to_date():
            handoff = await self._repeated_or_new(work)
            if is_new := not handoff.task:
                await self._push(caller, handoff)
            try:
                for holder in {str(claim["holder"]) for claim in await self._own_claims()}:
                    await self.claims.hand_over(self.giver, holder, handoff.holder)
                await self.handoffs.take_over(self.giver, handoff)
            finally:
                if is_new:  # last, or a worker might take its agent's stopping for the task's end
                    self._announce(caller, handoff)
            return await self.hub.get(TaskQueue).task_get(self.giver, handoff.task)

    @property
    def _is_shared(self) -> bool:
        return bool(self.hub.team.shared(self.giver.project))

    def _check_receiver(self) -> None:
        to, giver = self.to, self.giver
        if to and names.same(to, giver.agent):
            raise InvalidInput(f"{to} has that work already. Name another agent, or none to hand it to the queue.")
        if to == "*" or (to and to != main_agent(to)):
            raise InvalidInput(f"{to!r} cannot take a handoff. Name one agent, not a subagent, or none for the queue.")
        places = {self.hub.projects.current_id(c.project) for c in self.hub.conversations.live.values() if c.name == to}
        if places and giver.project not in (GLOBAL, *places):
            project = self.hub.projects.name(giver.project)
            raise InvalidInput(f"{to} works outside {project}, and would never see the task. Name an agent there.")

    async def _repeated_or_new(self, own: Work) -> Handoff:
        giver, here = self.giver, self.handoffs.visible_to(self.giver)
        leased = await handed_tasks.leased_to(self.hub, giver) if self.has_name else []
        carriers, in_hand = {each.task for each in here}, {task["id"] for task in leased}
        carried = {lease for each in here if each.task for lease in each.leases.items()}
        tasks = [t for t in leased if t["id"] not in carriers and (t["id"], t["token"]) not in carried]
        inherited = [
            each
            for each in self.handoffs.held_by(giver)
            if not (self._is_shared and each.project == GLOBAL)
            if each.task in in_hand or each.session == giver.session or (self.has_name and each.session is None)
        ]
        wanted = (giver.project, giver.agent, own.identity)
        same = [
            each for each in here if (self.hub.projects.current_id(each.project), each.agent, each.digest) == wanted
        ]
        for each in here:
            if each.request == giver.request or (each in same and each.owner == self.to and not (tasks or inherited)):
                return each
        withdrawn = [each for each in same if each.owner != self.to and await self.handoffs.withdraws(giver, each)]

        work = self._whole_work(
            own, tasks, withdrawn, [(h, h.session is not None or h.task in in_hand) for h in inherited]
        )
        earlier, claims = [*withdrawn, *inherited], await self._claims_to_name()
        leases = {id: token for each in earlier for id, token in each.leases.items()}
        handoff = Handoff(
            request=giver.request,
            project=giver.project,
            worktree=giver.root,
            agent=giver.agent,
            owner=self.to,
            at=self.hub.clock(),
            digest=own.identity,
            work=work,
            body=handoff_text.body(work, self.reason, [claim["resource"] for claim in claims], giver.root),
            resources={claim["resource"]: claim["reason"] for claim in claims if not claim["automatic"]},
            leases=leases | {task["id"]: task["token"] for task in tasks},
            replaces=[each.request for each in earlier],
            holder=giver.agent,
        )
        await self.handoffs.save(handoff)
        return handoff

    def _whole_work(
        self,
        own: Work,
        tasks: Sequence[Task],
        withdrawn: Sequence[Handoff],
        inherited: Sequence[tuple[Handoff, bool]],
    ) -> Work:
        """Each of `inherited` comes with whether the giver has taken it up."""
        work = withdrawn[-1].work if withdrawn else own
        # A global task is this machine's own, and the team must not get its text.
        quotable = [task for task in tasks if task["project"] or not self._is_shared]
        words = [handoff_text.task_in_words(task, quote=task in quotable) for task in tasks]
        work = replace(work, tasks=[*work.tasks, *words, *(t for each in withdrawn[:-1] for t in each.work.tasks)])
        for each, is_taken_up in inherited:
            work = handoff_text.joined(work, each.work, each.agent, is_taken_up=is_taken_up)
        return replace(work, goal=work.goal or next((task["title"] for task in quotable), ""))

    async def _own_claims(self) -> list[Claim]:
        return await self.claims.held_by(self.giver) if self.has_name else []

    async def _claims_to_name(self) -> list[Claim]:
        """To a team, only what was claimed inside the project since it was shared. The rest moves without a word."""
        claims, project = await self._own_claims(), self.giver.project
        if not self._is_shared:
            return claims
        since, name = self.hub.team.private_until(project), self.hub.projects.name(project)
        own = (c for c in await self.claims.held_in([project]) if not c.member and not os.path.isabs(c.resource))
        known = {c.resource for c in own if c.remote or (c.automatic and c.expires_at - EDIT_LEASE >= since)}
        return [claim for claim in claims if claim["project"] == name and claim["resource"] in known]

    async def _push(self, caller: Caller, handoff: Handoff) -> None:
        task = await self.hub.get(TaskQueue).task_push(
            replace(self.giver, agent=caller.agent, request=handoff.request),
            title=handoff_text.title(self.giver.agent, handoff.work.goal),
            body=handoff.body,
            priority=1,
            owner=self.to,
            run_at=None,
            every=None,
            after=[],
            timezone=None,
            max_attempts=3,
            backoff=30,
        )
        handoff.task, handoff.holder = task["id"], self.to or holder_for(task["id"])
        await self.handoffs.save(handoff)

    def _announce(self, caller: Caller, handoff: Handoff) -> None:
        conversations, giver, reason = self.hub.conversations, self.giver, self.reason
        text = f"Handed to {handoff.owner or 'the queue'}" + (f": {reason}" if reason else "")
        self.handoffs.mark(giver.session, text, handoff)
        for giving in conversations.live.values():
            if main_agent(giving.id) == giver.session and giving.id != caller.session:
                giving.news.append(handoff_text.for_giver(handoff, reason, is_subagent=giving.is_subagent))
        for receiver in conversations.called(self.hub.projects, giver.project, handoff.holder)[:1]:
            self.handoffs.link(receiver.id, handoff)
