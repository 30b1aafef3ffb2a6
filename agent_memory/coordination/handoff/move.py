"""Making one handoff: recording it, pushing its task, moving the claims and leases, and telling both agents.

Each step can be done again, so a call that was cut off is finished by its repeat.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from agent_memory.client.operations.coordination import Claim
from agent_memory.client.operations.tasks import Task
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.claims.store import EDIT_LEASE
from agent_memory.coordination.handoff import leases, text
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.store import Handoff, Work
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team
from agent_memory.text import names
from agent_memory.text.names import main_agent
from cortexdb.model import GLOBAL


class Move:
    def __init__(
        self,
        hub: Hub,
        team: Team,
        conversations: Conversations,
        giver: Caller,
        to: str | None,
        reason: str,
        owns_name: bool,
    ) -> None:
        self._hub = hub
        self._team = team
        self._conversations = conversations
        self._handoffs = hub.get(Handoffs)
        self._claims = hub.get(Claims)
        self._giver = giver
        self._to = to  # None is the queue
        self._reason = reason
        self._owns_name = owns_name  # claims and leases belong to a name, and stay if another conversation has it

    async def run(self, caller: Caller, work: Work) -> Task:
        self._check_receiver()
        async with self._handoffs.up_to_date():
            handoff = await self._find_or_record(work)
            is_new = not handoff.task
            if is_new:
                await self._push_task(caller, handoff)
            try:
                for holder in {str(claim["holder"]) for claim in await self._givers_claims()}:
                    await self._claims.hand_over(self._giver, holder, handoff.holder)
                await self._handoffs.absorb(self._giver, handoff)
            finally:
                if is_new:  # last, or a worker might take its agent's stopping for the task's end
                    self._announce(caller, handoff)
            return await self._hub.get(TaskQueue).task_get(self._giver, handoff.task)

    @property
    def _is_shared(self) -> bool:
        return bool(self._team.shared(self._giver.project))

    def _check_receiver(self) -> None:
        to, giver, projects = self._to, self._giver, self._hub.projects
        if not to:
            return
        if names.same(to, giver.agent):
            raise InvalidInput(f"{to} has that work already. Name another agent, or none to hand it to the queue.")
        if to == "*" or to != main_agent(to):
            raise InvalidInput(f"{to!r} cannot take a handoff. Name one agent, not a subagent, or none for the queue.")
        works_in = {projects.current_id(live.project) for live in self._conversations.live.values() if live.name == to}
        if works_in and giver.project not in (GLOBAL, *works_in):
            project = projects.name(giver.project)
            raise InvalidInput(f"{to} works outside {project}, and would never see the task. Name an agent there.")

    async def _find_or_record(self, work: Work) -> Handoff:
        """The open handoff that this call repeats, or else a new one."""
        open_handoffs = self._handoffs.visible_to(self._giver)
        leased = await leases.leased_to(self._hub, self._giver) if self._owns_name else []
        leased_ids = {task["id"] for task in leased}
        tasks = _outside_handoffs(leased, open_handoffs)
        inherited = self._inherited(leased_ids)
        if repeated := self._repeated(open_handoffs, work, has_more_to_give=bool(tasks or inherited)):
            return repeated
        withdrawn = await self._withdraw_from_others(open_handoffs, work)
        whole = self._with_tasks(work, tasks, withdrawn)
        for earlier in inherited:
            is_taken_up = earlier.session is not None or earlier.task in leased_ids
            whole = text.joined(whole, earlier.work, earlier.agent, is_taken_up=is_taken_up)
        if not whole.goal:
            whole = replace(whole, goal=next((task["title"] for task in tasks if self._may_quote(task)), ""))
        return await self._record(whole, work.identity, tasks, [*withdrawn, *inherited])

    def _inherited(self, leased_ids: Collection[str]) -> list[Handoff]:
        """The handoffs that the giver had received, whose work goes on with this one."""
        inherited = []
        for handoff in self._handoffs.held_by(self._giver):
            if self._is_shared and handoff.project == GLOBAL:
                continue  # it is this machine's own, and the team must not get its text
            is_waiting_for_giver = self._owns_name and handoff.session is None
            if handoff.task in leased_ids or handoff.session == self._giver.session or is_waiting_for_giver:
                inherited.append(handoff)
        return inherited

    def _repeated(self, open_handoffs: Sequence[Handoff], work: Work, *, has_more_to_give: bool) -> Handoff | None:
        """One that this very request made, or that gave the same work to the same receiver."""
        for handoff in open_handoffs:
            if handoff.request == self._giver.request:
                return handoff
            if self._is_of(handoff, work) and handoff.owner == self._to and not has_more_to_give:
                return handoff
        return None

    async def _withdraw_from_others(self, open_handoffs: Sequence[Handoff], work: Work) -> list[Handoff]:
        """Take this work back from other receivers that have not started on it."""
        to_others = [handoff for handoff in open_handoffs if self._is_of(handoff, work) and handoff.owner != self._to]
        return [handoff for handoff in to_others if await self._handoffs.try_withdraw(self._giver, handoff)]

    def _is_of(self, handoff: Handoff, work: Work) -> bool:
        project = self._hub.projects.current_id(handoff.project)
        return (project, handoff.agent, handoff.digest) == (self._giver.project, self._giver.agent, work.identity)

    def _with_tasks(self, work: Work, tasks: Sequence[Task], withdrawn: Sequence[Handoff]) -> Work:
        """The work with its leased tasks in words. A withdrawn handoff has the same work, and what went with it."""
        if withdrawn:
            work = withdrawn[-1].work
        leased = [text.task_in_words(task, quote=self._may_quote(task)) for task in tasks]
        from_earlier = [words for handoff in withdrawn[:-1] for words in handoff.work.tasks]
        return replace(work, tasks=[*work.tasks, *leased, *from_earlier])

    def _may_quote(self, task: Task) -> bool:
        """A global task is this machine's own, and the team must not get its text."""
        return bool(task["project"]) or not self._is_shared

    async def _record(self, work: Work, identity: str, tasks: Sequence[Task], replaced: Sequence[Handoff]) -> Handoff:
        giver, claims = self._giver, await self._claims_to_list()
        earlier_leases = {id: token for earlier in replaced for id, token in earlier.leases.items()}
        handoff = Handoff(
            request=giver.request,
            project=giver.project,
            worktree=giver.root,
            agent=giver.agent,
            owner=self._to,
            at=self._hub.clock(),
            digest=identity,
            work=work,
            body=text.body(work, self._reason, [claim["resource"] for claim in claims], giver.root),
            resources={claim["resource"]: claim["reason"] for claim in claims if not claim["automatic"]},
            leases=earlier_leases | {task["id"]: task["token"] for task in tasks},
            replaces=[earlier.request for earlier in replaced],
            holder=giver.agent,
        )
        await self._handoffs.save(handoff)
        return handoff

    async def _givers_claims(self) -> list[Claim]:
        return await self._claims.held_by(self._giver) if self._owns_name else []

    async def _claims_to_list(self) -> list[Claim]:
        """A team is told only of what was claimed inside the project since it was shared. The rest moves unlisted."""
        claims, project = await self._givers_claims(), self._giver.project
        if not self._is_shared:
            return claims
        shared_since, known_to_team = self._team.private_until(project), set()
        for held in await self._claims.held_in([project]):
            if held.member or os.path.isabs(held.resource):
                continue
            if held.remote or (held.automatic and held.expires_at - EDIT_LEASE >= shared_since):
                known_to_team.add(held.resource)
        name = self._hub.projects.name(project)
        return [claim for claim in claims if claim["project"] == name and claim["resource"] in known_to_team]

    async def _push_task(self, caller: Caller, handoff: Handoff) -> None:
        task = await self._hub.get(TaskQueue).task_push(
            replace(self._giver, agent=caller.agent, request=handoff.request),
            title=text.title(self._giver.agent, handoff.work.goal),
            body=handoff.body,
            priority=1,
            owner=self._to,
            run_at=None,
            every=None,
            after=[],
            timezone=None,
            max_attempts=3,
            backoff=30,
        )
        handoff.task, handoff.holder = task["id"], self._to or leases.holder_for(task["id"])
        await self._handoffs.save(handoff)

    def _announce(self, caller: Caller, handoff: Handoff) -> None:
        giver = self._giver
        if giver.session:
            self._handoffs.note_in_timeline(giver.session, handoff, text.handed_to(handoff, self._reason))
        for conversation in self._conversations.live.values():
            if main_agent(conversation.id) == giver.session and conversation.id != caller.session:
                conversation.news.append(text.for_giver(handoff, self._reason, is_subagent=conversation.is_subagent))
        if receivers := self._conversations.called(giver.project, handoff.holder):
            self._handoffs.note_in_timeline(receivers[0].id, handoff, text.took_over(handoff))


def _outside_handoffs(leased: Sequence[Task], open_handoffs: Sequence[Handoff]) -> list[Task]:
    """The leased tasks that neither carry a handoff nor are carried by one."""
    carriers = {handoff.task for handoff in open_handoffs}
    carried = {lease for handoff in open_handoffs if handoff.task for lease in handoff.leases.items()}
    return [task for task in leased if task["id"] not in carriers and (task["id"], task["token"]) not in carried]
