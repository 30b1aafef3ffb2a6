"""The collaborators that the orchestrator hands to every daemon."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import ClassVar, TypeVar, cast

from agent_memory.clock.service_clock import Clock
from agent_memory.clock.timeline import Shift
from agent_memory.clock.timestamps import Timestamps, move
from agent_memory.config import Settings
from agent_memory.core.caller import Caller
from agent_memory.core.conversations import Conversations
from agent_memory.core.erasure import Erasure
from agent_memory.core.gauges import Gauges, drop_old_gauges
from agent_memory.core.llm import Llm
from agent_memory.core.projects import Projects
from agent_memory.core.sessions import Sessions
from agent_memory.core.team import Team
from agent_memory.core.tokens import TokenCounter
from agent_memory.errors import Unavailable
from agent_memory.runtime.bus import Bus, Topic
from agent_memory.runtime.store import Store
from agent_memory.runtime.supervisor import State, Supervised
from cortexdb import StoreUnavailable

MIGRATIONS = Path(__file__).parent.parent / "migrations"

D = TypeVar("D", bound="Daemon")


def despite_outages() -> AbstractContextManager[None]:
    """For work that is worth doing without what another daemon or the disk would have added."""
    return suppress(Unavailable, StoreUnavailable)


class Hub:
    def __init__(self, settings: Settings, cortex: Store, clock: Clock) -> None:
        self.settings = settings
        self.cortex = cortex
        self.custody = cortex.custody
        self.clock = clock
        self.started_at = clock()
        self.machine = socket.gethostname()
        self.bus = Bus()
        clock.after_step = self._follow_step
        self.projects = Projects(cortex, self.bus, clock, self._finish_merges)
        self.team = Team(settings, self.projects, self.bus)
        self.sessions = Sessions(clock)
        self.conversations = Conversations()
        self.tokens = TokenCounter(settings.tiktoken_cache_dir)
        self.llm = Llm(settings)
        self.backup_lock = asyncio.Lock()  # so that no backup is copying text while it is being erased
        self.daemons: dict[str, Supervised[Daemon]] = {}

    def daemon(self, kind: type[D]) -> D:
        """Another daemon, to call in-process; `Unavailable` while it is down."""
        return cast(D, self.named(kind.name))

    def named(self, name: str) -> "Daemon":
        supervised = self.daemons[name]
        if supervised.state is not State.RUNNING:
            raise Unavailable(f"{name} is {supervised.describe().rstrip('.')}. Run `agent-memory doctor`.")
        return supervised.daemon

    def running(self) -> list["Daemon"]:
        return [each.daemon for each in self.daemons.values() if each.state is State.RUNNING]

    def _follow_step(self) -> None:
        """Other things have expired or come due, and copies of the team's are by a clock that has not moved."""
        for topic in (Topic.BOARDS, Topic.CLAIMS, Topic.MAIL, Topic.TASKS):
            self.bus.wake(topic)

    async def _finish_merges(self) -> None:
        for daemon in self.running():
            if daemon.database:
                await daemon.store.write(self.projects.finish_merges)
        for topic in (Topic.BOARDS, Topic.MAIL, Topic.TASKS):
            self.bus.wake(topic)


class Daemon:
    """A daemon has a method for each operation that names it, taking the `Caller` and the checked arguments."""

    name: ClassVar[str]
    database: ClassVar[str | None] = None  # its own file in the memory folder, with migrations under its name
    timestamps: ClassVar[Timestamps] = ()  # in that file
    store: Store

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.log = logging.getLogger(self.name)

    async def open(self) -> None:
        if self.database:
            path = self.hub.settings.memory_dir / self.database
            self.store = await Store.open(path, MIGRATIONS / self.name, self.hub.custody)
            await self.store.write(lambda db: self.hub.clock.catch_up(db, self.move_timestamps))
            await self.store.write(self.hub.projects.finish_merges)

    async def run(self) -> None:
        """Its background loop. If this raises, the daemon is closed and opened again."""
        await asyncio.Event().wait()

    async def close(self) -> None:
        if hasattr(self, "store"):
            await self.store.close()

    async def tidy(self) -> None:
        """Apply its retention rules; called now and then."""
        if self.database:
            await self.store.write(lambda db: self.prune(db, self.hub.clock.confirmed()))

    def prune(self, db: Connection, now: float) -> None:
        """Delete what has expired from its own database. `now` is the confirmed time, which is never ahead."""

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        """The clock has been set: bring its own database into line."""
        move(db, self.timestamps)

    def on_erasure(self, erasure: Erasure) -> None:
        """Take forgotten text out of what it holds in memory and could write again. Its database is done for it."""

    async def backlog(self) -> int:
        """How many things wait to be indexed."""
        return 0

    async def share_preview(self, project: str) -> dict[str, int]:
        """How many of each thing would leave the machine if the project were shared, by plural noun."""
        return {}

    async def on_share(self, project: str) -> None:
        """The user shares what this machine holds: carry it over. It is called again until it has succeeded."""

    async def on_unshare(self, project: str) -> None:
        """Sharing is about to end. `hub.team.shared` still knows the project, but the server may be out of reach."""

    async def team_backlog(self) -> int:
        """How many things wait to go to the team."""
        return 0

    async def notices(self, caller: Caller) -> list[str]:
        """Lines for the top of this caller's brief."""
        return []

    async def briefed(self, notices: list[str]) -> None:
        """A brief had room for these notices, which may be any daemon's."""

    def facts(self) -> dict[str, object]:
        """What it adds to `status`."""
        return {}

    def problems(self) -> list[str]:
        """What the user should put right, each with its remedy."""
        return []


class GaugeDaemon(Daemon):
    """A daemon whose database holds gauges."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.gauges = Gauges(hub.clock)

    async def open(self) -> None:
        await super().open()
        await self.gauges.load(self.store)

    async def run(self) -> None:
        try:
            await self.gauges.keep_saving(self.store, self.log)
        finally:
            await self.gauges.save(self.store)

    def on_erasure(self, erasure: Erasure) -> None:
        self.gauges.amend(lambda project, state: erasure.within(project).erased_within(state))

    def prune(self, db: Connection, now: float) -> None:
        drop_old_gauges(db, now)
