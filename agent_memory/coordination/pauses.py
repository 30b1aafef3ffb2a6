"""Paused agents, whose tool calls are stopped until they are resumed."""

from dataclasses import replace
from functools import partial

from agent_memory.client.operations.coordination import Presence as PresenceEntry
from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Conversations
from agent_memory.coordination import store
from agent_memory.coordination.store import CoordDatabase, Pause
from agent_memory.errors import Conflict
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.text.names import main_agent

PAUSE_LIFE = 90 * 86_400  # of an agent that has gone


class Pauses(Component, Erasable):
    """Keeps a copy of its table in memory, so that a pause costs a hook one look-up and holds while the daemon is down.

    A hook calls `hub.peek(Pauses).find(project, agent)`.
    """

    def __init__(self, hub: Hub, conversations: Conversations, database: CoordDatabase) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self._database = database
        self._by_agent: dict[str, list[Pause]] = {}  # one for each project in which that name is paused

    async def open(self) -> None:
        await self._reload()

    async def tidy(self) -> None:
        live = {conversation.name for conversation in self._conversations.live.values()}
        oldest = self.hub.clock.confirmed() - PAUSE_LIFE
        for pause in self.all():
            if pause.agent not in live and pause.at < oldest:
                await self._drop(self.hub.projects.current_id(pause.project), pause.agent)
        await self._reload()

    def on_erasure(self, erasure: Erasure) -> None:
        for pauses in self._by_agent.values():
            pauses[:] = [_erased(pause, erasure) for pause in pauses]

    def all(self) -> list[Pause]:
        return [pause for pauses in self._by_agent.values() for pause in pauses]

    def find(self, project: str, agent: str) -> Pause | None:
        """The pause that stops this agent: its own, or its parent's."""
        return self._own(project, agent) or self._own(project, main_agent(agent))

    async def pause(self, agent: Caller, entry: PresenceEntry, author: str, reason: str) -> None:
        """Pausing an agent again keeps the earlier reason, unless a new one is given."""
        pause = Pause(
            project=agent.project,
            agent=agent.agent,
            reason=reason,
            author=author,
            at=self.hub.clock(),
            work=entry["work"],
            client=entry["client"],
            worktree=entry["worktree"],
            session=agent.session,
        )
        if earlier := self._own(agent.project, agent.agent):
            pause = replace(pause, reason=reason or earlier.reason, session=agent.session or earlier.session)
        await self._database.store.write(partial(store.save_pause, pause=pause))
        if not earlier or earlier.reason != pause.reason:
            self._mark(pause.session, "paused", f"Paused by {author}: {reason}" if reason else f"Paused by {author}")
        await self._reload()

    async def resume(self, agent: Caller, author: str) -> None:
        if pause := self._own(agent.project, agent.agent):
            await self._drop(agent.project, agent.agent)
            self._mark(agent.session or pause.session, "resumed", f"Resumed by {author}")
        elif self.find(agent.project, agent.agent):
            raise Conflict(f"{agent.agent} is paused with its parent. Resume {main_agent(agent.agent)}.")
        await self._reload()

    def _own(self, project: str, agent: str) -> Pause | None:
        for pause in self._by_agent.get(agent, ()):
            if self.hub.projects.current_id(pause.project) == project:
                return pause
        return None

    async def _drop(self, project: str, agent: str) -> None:
        await self._database.store.write(lambda db: store.drop_pause(db, project, agent))

    async def _reload(self) -> None:
        """It reads through the writer, so that two changes at once are loaded in their order."""
        by_agent: dict[str, list[Pause]] = {}
        for pause in await self._database.store.write(store.pauses):
            by_agent.setdefault(pause.agent, []).append(pause)
        self._by_agent = by_agent
        self.hub.bus.wake(Topic.CLAIMS)

    def _mark(self, session: str | None, kind: str, text: str) -> None:
        if session:
            self._conversations.history.note(Mark(session, self.hub.clock(), kind, text, None))


def _erased(pause: Pause, erasure: Erasure) -> Pause:
    reason = erasure.from_writings.erased(pause.reason)
    return replace(pause, reason=reason, work=erasure.within(pause.project).erased(pause.work))
