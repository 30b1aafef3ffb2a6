"""The open handoffs. Each follows its task: whoever leases that gets the claims, and its end closes the handoff."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from typing import NoReturn

from agent_memory.client.operations.coordination import address
from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.coordination.claims.claims import ClaimMover, Claims
from agent_memory.coordination.handoff import leases, store, text
from agent_memory.coordination.handoff.store import Handoff, Work
from agent_memory.coordination.store import CoordDatabase
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.errors import AtlasError, Conflict, NotFound, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.projects.lookup import Place
from agent_memory.text import names
from cortexdb import StoreUnavailable
from cortexdb.model import new_id

HANDOFF_LIFE = 30 * 86_400

_HOOK_TIMEOUT = 0.2
_TIMEOUT = 1.0
_CLAIM_LEASE = 900


class Handoffs(Component, ClaimMover, Erasable):
    def __init__(self, hub: Hub, conversations: Conversations, database: CoordDatabase, claims: Claims) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self._database = database
        self._claims = claims
        self._open: dict[str, Handoff] = {}  # by request
        self._lock = asyncio.Lock()
        self._checks_asked = self._checks_done = 0  # `settle_claims` asks, and `follow_tasks` does them

    async def open(self) -> None:
        self._open = {handoff.request: handoff for handoff in await self._database.store.read(store.handoffs)}

    async def follow_tasks(self) -> NoReturn:
        with self.hub.bus.listen(Topic.TASKS, (self, "check")) as woken:
            while True:
                asked = self._checks_asked
                async with self.up_to_date():
                    self._checks_done = asked
                self.hub.bus.wake((self, "checked"))
                await sleep_until_woken(woken, None)

    @asynccontextmanager
    async def up_to_date(self) -> AsyncIterator[None]:
        """Bring each handoff in line with its task, and keep others from changing any until the block ends."""
        async with self._lock:
            for handoff in [pushed for pushed in reversed(self._open.values()) if pushed.task]:
                try:
                    if handoff.request in self._open:  # a later one may just have closed it
                        await self._follow(handoff)
                except (Unavailable, StoreUnavailable):
                    continue  # the next check tries again
                except AtlasError as error:
                    self.log.warning("could not pass on the claims of task %s: %s", handoff.task, error)
            yield

    async def tidy(self) -> None:
        async with self.up_to_date():  # which renews the leases that they hold
            oldest = self.hub.clock.confirmed() - HANDOFF_LIFE
            for handoff in list(self._open.values()):
                if handoff.at < oldest and not (handoff.task and handoff.leases):
                    await self._drop(handoff)

    def on_erasure(self, erasure: Erasure) -> None:
        for handoff in self._open.values():
            traces = erasure.within(handoff.project)
            handoff.work = Work(**traces.erased_within(asdict(handoff.work)))
            handoff.body = traces.erased(handoff.body)
            handoff.resources = {resource: traces.erased(why) for resource, why in handoff.resources.items()}

    async def notices(self, caller: Caller) -> list[str]:
        await self.settle_claims(for_hook=bool(caller.session))
        return [text.for_brief(handoff) for handoff in self.unheard(caller)]

    def visible_to(self, agent: Caller) -> list[Handoff]:
        current_id = self.hub.projects.current_id
        return [handoff for handoff in self._open.values() if current_id(handoff.project) in agent.visible]

    def held_by(self, agent: Caller) -> list[Handoff]:
        return [found for found in self.visible_to(agent) if found.task and names.same(found.holder, agent.agent)]

    def unsettled_holders(self) -> set[str]:
        """The names that hold the claims of handoffs to the queue."""
        return {handoff.holder for handoff in self._open.values() if handoff.owner is None}

    def unheard(self, caller: Caller) -> list[Handoff]:
        """The caller's handoffs that no conversation has been told of, or that this one has lost in a compaction."""
        conversation = self._conversations.live.get(caller.session or "")
        said = conversation.heard.said if conversation else ()
        return [
            handoff
            for handoff in self.held_by(caller)
            if handoff.session is None or (handoff.session == caller.session and _heard_key(handoff) not in said)
        ]

    async def mark_heard(self, conversation: Conversation, handoff: Handoff) -> None:
        conversation.heard.said.append(_heard_key(handoff))
        if handoff.session is None:
            handoff.session = conversation.id
            if handoff.work.goal and self.hub.projects.current_id(handoff.project) == conversation.project:
                conversation.take_up(handoff.work.goal, handoff.at)
            self.note_in_timeline(conversation.id, handoff, text.took_over(handoff))
            await self.save(handoff)

    async def settle_claims(self, *, for_hook: bool = False) -> None:
        """Pass on the claims of any handoff that has been taken from the queue. The queue may be across a network."""
        if self.unsettled_holders():
            asked = self._checks_asked = self._checks_asked + 1

            async def is_done() -> bool:
                return self._checks_done >= asked

            self.hub.bus.wake((self, "check"))
            await self.hub.bus.until((self, "checked"), is_done, _HOOK_TIMEOUT if for_hook else _TIMEOUT, Peer())

    def note_in_timeline(self, session: str, handoff: Handoff, words: str) -> None:
        self._conversations.history.note(Mark(session, self.hub.clock(), "handoff", words, handoff.task))

    async def save(self, handoff: Handoff) -> None:
        self._open[handoff.request] = handoff
        await self._database.store.write(partial(store.save_handoff, handoff=replace(handoff)))

    async def try_withdraw(self, giver: Caller, handoff: Handoff) -> bool:
        """If nobody has started on the handoff, return its claims to the giver. Says whether it did."""
        if not handoff.task or handoff.session is not None:
            return False
        if (await self.hub.get(TaskQueue).task_get(giver, handoff.task))["status"] != "pending":
            return False
        await self._pass_claims(giver, handoff, giver.agent, renew=False)
        return True

    async def absorb(self, caller: Caller, handoff: Handoff) -> None:
        """Close the handoffs that this one replaces, and hold its leases. If those have all ended, cancel its task."""
        for earlier in filter(None, map(self._open.get, handoff.replaces)):
            await self._cancel(caller, earlier)
            await self._drop(earlier)
        if handoff.leases and not await leases.hold(self.hub, caller, handoff.leases, handoff.task):
            await self._cancel(caller, handoff)

    async def _cancel(self, caller: Caller, handoff: Handoff) -> None:
        with suppress(Conflict, NotFound):  # it has just been done
            await self.hub.get(TaskQueue).task_cancel(replace(caller, request=new_id()), handoff.task)

    async def _follow(self, handoff: Handoff) -> None:
        caller = Caller(handoff.agent, "", None, (), new_id(), None, None, Peer())
        caller = caller.moved(self.hub.projects, Place(handoff.project, handoff.worktree))
        try:
            task = await self.hub.get(TaskQueue).task_get(caller, handoff.task)
        except NotFound:
            await self._drop(handoff)
            return
        if task["status"] in ("pending", "leased"):
            await self.absorb(caller, handoff)
        elif handoff.leases:
            await leases.settle(self.hub, caller, handoff.leases, task)
            handoff.leases = {}
            await self.save(handoff)

        if task["status"] == "leased":
            taker = address(task["agent"] or "", task["agent_member"])
            if taker != handoff.holder:
                await self._pass_claims(caller, handoff, taker, renew=not task["agent_member"])
                handoff.holder, handoff.session = taker, None
                await self.save(handoff)
        elif task["status"] == "cancelled":
            await self._pass_claims(caller, handoff, handoff.agent, renew=False)
            await self._drop(handoff)
        elif task["status"] == "done":
            if _is_in_queue(handoff):
                await self._claims.coord_leave(caller, handoff.holder)
            await self._drop(handoff)

    async def _pass_claims(self, caller: Caller, handoff: Handoff, to: str, *, renew: bool) -> None:
        """With `renew`, `to` also gets those that have expired meanwhile, unless another agent has taken them."""
        if _is_in_queue(handoff):
            moved = {claim["resource"] for claim in await self._claims.hand_over(caller, handoff.holder, to)}
            to_claim = [resource for resource in handoff.resources if renew and resource not in moved]
        else:  # one by one, since an agent keeps the claims that are not part of this work
            to_claim = []
            for resource in handoff.resources:
                released = (await self._claims.release(caller, handoff.holder, resource)).get("released")
                if renew or (released and to == handoff.agent):  # nothing can be claimed in a teammate's name
                    to_claim.append(resource)
        for resource in to_claim:
            await self._claims.claim(caller, to, resource, _CLAIM_LEASE, handoff.resources[resource])

    async def _drop(self, handoff: Handoff) -> None:
        self._open.pop(handoff.request, None)
        await self._database.store.write(partial(store.drop_handoff, request=handoff.request))


def _is_in_queue(handoff: Handoff) -> bool:
    """Whether it was handed to the queue, and nobody has taken it yet."""
    return handoff.holder == leases.holder_for(handoff.task)


def _heard_key(handoff: Handoff) -> str:
    return f"handoff:{handoff.task}"
