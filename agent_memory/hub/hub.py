"""The collaborators that the orchestrator hands to every feature."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from agent_memory.config import Settings
from agent_memory.errors import Unavailable
from agent_memory.hub.bus import Bus, Topic
from agent_memory.hub.daemon import Daemon, State
from agent_memory.hub.llm import Llm
from agent_memory.projects.lookup import Projects
from agent_memory.storage.clock import Clock
from agent_memory.storage.store import Store
from agent_memory.text.tokens import TokenCounter
from cortexdb import StoreUnavailable

T = TypeVar("T")


def suppress_outages() -> AbstractContextManager[None]:
    """Skip the rest of the block if a daemon, a database or the team's server is unavailable."""
    return suppress(Unavailable, StoreUnavailable)


class Hub:
    perform_spooled: Callable[[bytes], Awaitable[None]]  # as if it had come over a socket; the orchestrator sets it

    def __init__(self, settings: Settings, cortex: Store, clock: Clock) -> None:
        self.settings = settings
        self.cortex = cortex
        self.custody = cortex.custody
        self.clock = clock
        self.started_at = clock()
        self.machine = socket.gethostname()
        self.bus = Bus()
        clock.after_step = self._on_clock_step
        self.daemons: dict[str, Daemon] = {}
        self.projects = Projects(cortex, clock, _ProjectChanges(self.bus, self.daemons))
        self.tokens = TokenCounter(settings.tiktoken_cache_dir)
        self.llm = Llm(settings)
        self.backup_lock = asyncio.Lock()  # so that no backup is copying text while it is being erased
        self._by_kind: dict[type, list[tuple[Daemon, Any]]] = {}

    def get(self, kind: type[T]) -> T:
        """Another daemon's component, to call in-process. `Unavailable` while that daemon is down."""
        daemon, component = self._with_daemons(kind)[0]
        daemon.require_running()
        return component

    def peek(self, kind: type[T]) -> T:
        """A component even while its daemon is down. Use only what it holds in memory, since its database is closed."""
        return self._with_daemons(kind)[0][1]

    def every(self, kind: type[T]) -> list[T]:
        """All components of a kind. `Unavailable` if the daemon of any is down."""
        for daemon, _ in self._with_daemons(kind):
            daemon.require_running()
        return self.running(kind)

    def running(self, kind: type[T]) -> list[T]:
        """The components of a kind whose daemons are up."""
        return [component for daemon, component in self._with_daemons(kind) if daemon.state is State.RUNNING]

    def _with_daemons(self, kind: type[T]) -> list[tuple[Daemon, T]]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [
                (daemon, component)
                for daemon in self.daemons.values()
                for component in daemon.components
                if isinstance(component, kind)
            ]
        return self._by_kind[kind]

    def _on_clock_step(self) -> None:
        """After a step of the clock, other things have expired or come due."""
        for topic in (Topic.HOT_FILES, Topic.CLAIMS, Topic.MAIL, Topic.TASKS):
            self.bus.wake(topic)


class _ProjectChanges:
    """Passes changes of projects on to the bus and the components."""

    def __init__(self, bus: Bus, daemons: Mapping[str, Daemon]) -> None:
        self._bus = bus
        self._daemons = daemons

    def on_change(self) -> None:
        self._wake(Topic.PROJECTS, Topic.FILES, Topic.EVENTS)

    def on_branch(self) -> None:
        self._wake(Topic.HOT_FILES)

    def on_new_work_tree(self) -> None:
        self._wake(Topic.PROJECTS, Topic.FILES)

    async def on_merge(self) -> None:
        for daemon in self._daemons.values():
            if daemon.state is State.RUNNING:
                for component in daemon.components:
                    await component.finish_merges()
        self._wake(Topic.HOT_FILES, Topic.MAIL, Topic.TASKS)

    def _wake(self, *topics: Topic) -> None:
        for topic in topics:
            self._bus.wake(topic)
