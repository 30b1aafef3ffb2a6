"""Pausing agents. The pauses are also kept in memory, where a hook finds one with a look-up and no other daemon."""

from dataclasses import replace
from functools import partial

from agent_memory.client.operations.steering import Agent
from agent_memory.conversations.live import Pause, family, heir
from agent_memory.coordination.handoff import store
from agent_memory.coordination.presence import Agents
from agent_memory.errors import Conflict
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.privacy.erasure import Erasure

PAUSE_LIFE = 90 * 86_400  # for an agent that has gone


class Pauses:
    def __init__(self, daemon: Component, agents: Agents) -> None:
        self._daemon = daemon
        self._hub = daemon.hub
        self._agents = agents

    async def load(self) -> None:
        """Through the writer, so that two changes at once are loaded in their order."""
        pauses: dict[str, list[Pause]] = {}
        for pause in await self._daemon.store.write(store.pauses):
            pauses.setdefault(pause.agent, []).append(pause)
        self._hub.conversations.pauses = pauses
        self._hub.bus.wake(Topic.CLAIMS)

    async def tidy(self) -> None:
        here = {conversation.name for conversation in self._hub.conversations.live.values()}
        for name, pauses in list(self._hub.conversations.pauses.items()):
            for pause in pauses:
                if name not in here and pause.at < self._hub.clock.confirmed() - PAUSE_LIFE:
                    project = heir(self._hub.projects, pause.project)
                    await self._daemon.store.write(partial(store.drop_pause, project=project, agent=name))
        await self.load()

    def erase(self, erasure: Erasure) -> None:
        for pauses in self._hub.conversations.pauses.values():
            pauses[:] = (
                replace(p, reason=erasure.from_writings.erased(p.reason), work=erasure.within(p.project).erased(p.work))
                for p in pauses
            )

    async def pause(self, caller: Caller, agent: str, reason: str) -> Agent:
        if not (entries := await self._agents.called(caller, agent)):
            raise await self._agents.nobody_called(caller, agent)
        for entry in entries:
            paused = self._agents.acting_as(caller, entry)
            earlier = self._own_pause(paused)
            pause = Pause(
                project=paused.project,
                agent=agent,
                reason=reason or (earlier.reason if earlier else ""),
                author=caller.agent,
                at=self._hub.clock(),
                work=entry["work"],
                client=entry["client"],
                worktree=entry["worktree"],
                session=paused.session or (earlier.session if earlier else None),
            )
            await self._daemon.store.write(partial(store.save_pause, pause=pause))
            if not earlier or earlier.reason != pause.reason:
                self._agents.mark(
                    pause.session, "paused", f"Paused by {caller.agent}" + (f": {reason}" if reason else "")
                )
        await self.load()
        return self._agents.describe(caller, entries[0])

    async def resume(self, caller: Caller, agent: str) -> Agent:
        if not (entries := await self._agents.called(caller, agent)):
            raise await self._agents.nobody_called(caller, agent)
        for resumed in (self._agents.acting_as(caller, entry) for entry in entries):
            if pause := self._own_pause(resumed):
                await self._daemon.store.write(partial(store.drop_pause, project=resumed.project, agent=agent))
                self._agents.mark(resumed.session or pause.session, "resumed", f"Resumed by {caller.agent}")
            elif self._hub.conversations.pause_of(self._hub.projects, resumed.project, agent):
                raise Conflict(f"{agent} is paused with its parent. Resume {family(agent)}.")
        await self.load()
        return self._agents.describe(caller, entries[0])

    def _own_pause(self, agent: Caller) -> Pause | None:
        pause = self._hub.conversations.pause_of(self._hub.projects, agent.project, agent.agent)
        return pause if pause and pause.agent == agent.agent else None
