"""The life of the service: open the store, wire and start the daemons, serve, and close."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from sqlite3 import Connection

from agent_memory.backups import contents, recovery, rescue
from agent_memory.config import Settings
from agent_memory.conversations.live import Conversations
from agent_memory.daemons import WIRING
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.component import Component
from agent_memory.hub.daemon import State
from agent_memory.hub.hub import Hub
from agent_memory.mcp import relay
from agent_memory.mcp.connection import Service
from agent_memory.mcp.host import Host
from agent_memory.platform import heap
from agent_memory.platform.concurrency import cancel_all, first_of, wait_for_event
from agent_memory.platform.sd_notify import Notifier
from agent_memory.service.dispatch import Dispatcher, check_routes
from agent_memory.service.sockets import Answer, Sockets, prepare_folder
from agent_memory.service.store_guard import StoreGuard
from agent_memory.service.supervisor import supervising
from agent_memory.storage import timestamps
from agent_memory.storage.clock import Clock, read_clocks
from agent_memory.storage.custody import Custody
from agent_memory.storage.store import Store
from agent_memory.storage.timeline import Reading, Shift
from agent_memory.team import membership
from agent_memory.team.team import Team
from agent_memory.version import __version__
from cortexdb import CortexError, cortex, memories

log = logging.getLogger("orchestrator")

_THREADS = 12
_START_TIMEOUT = 60.0  # after which the service listens even if a daemon is still opening
_ERASING_TIMEOUT = 20.0
_TIDY_INTERVAL = 600.0
_LONGEST_WATCHDOG_INTERVAL = 5.0


class Orchestrator:
    """Run it inside `store_guard.holding_store`."""

    # These are made anew each time that the store is opened.
    hub: Hub
    team: Team
    conversations: Conversations

    def __init__(self, settings: Settings, read_clocks: Callable[[], Reading] = read_clocks) -> None:
        self.stopping = asyncio.Event()
        self._settings = settings
        self._read_clocks = read_clocks
        self._systemd = Notifier(settings.environ)
        self._sockets = Sockets(settings.socket_dir, self._answerer, self._on_leaving)
        mcp_host = Host(Service(settings, self._sockets.gated_answerer, self._on_leaving))
        self._sockets.add_stream(relay.SOCKET, mcp_host.serve)
        self._guard = StoreGuard(settings, self._sockets, self.stopping)

    async def run(self, ready: Callable[[], object]) -> None:
        """Serve until `stopping` is set.

        The store is opened again after its files were deleted and put back, and after the clock was set, so that no
        daemon holds a time from before. The sockets stay open throughout.
        """
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS, "worker"))
        prepare_folder(self._settings.socket_dir)
        async with AsyncExitStack() as stack:
            stack.callback(self._guard.close)
            async with self._open_store():
                await stack.enter_async_context(self._listening())
                ready()
                await self._serve()
            while not self.stopping.is_set():
                async with self._open_store():
                    await self._serve()
        log.info("stopped")

    async def tidy(self) -> None:
        """Apply every retention rule, and give free memory back to the system."""
        await self.hub.clock.save()
        for component in self.hub.running(Component):
            try:
                await component.tidy()
            except CortexError as error:
                component.log.warning("could not tidy: %s", error)
        for database in list(self.hub.custody.databases):  # cached pages would pin the free space around them
            with suppress(CortexError):
                await asyncio.to_thread(database.drop_caches)
        await asyncio.to_thread(heap.release_free_pages)

    @asynccontextmanager
    async def _open_store(self) -> AsyncIterator[None]:
        """Repair the store if it needs that, open it, and run the daemons on it."""
        settings = self._settings
        custody = Custody({settings.cortex_dir, settings.memory_dir})
        had_files = contents.place(settings, contents.TASKS).exists()
        restored = await asyncio.to_thread(recovery.prepare, settings)
        # From here on, `md_indexer` copies each note that changes.
        await custody.copy(settings.memory_dir, *await asyncio.to_thread(rescue.markdown_to_copy, settings))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(custody.close)
            store = await Store.open(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS, custody)
            clock = await Clock.start(self._read_clocks, settings.clock_file, store)
            stack.push_async_callback(clock.save)
            await store.write(lambda db: clock.catch_up(db, self._move_timestamps))
            await self._wire(store, clock)

            await stack.enter_async_context(supervising(self.hub.daemons.values(), self.hub.bus))
            custody.guard()
            stack.callback(custody.release)
            await first_of(self._until_daemons_have_started(), custody.halted.wait())
            if restored:
                await first_of(self._finish_erasing(), custody.halted.wait())
            if restored or not had_files:
                await self._guard.mend_launchers()
            stack.push_async_callback(cancel_all, [asyncio.create_task(self._keep_tidy(), name="tidy")])
            yield

    async def _wire(self, store: Store, clock: Clock) -> None:
        """Make what the daemons share, and then the daemons."""
        hub = self.hub = Hub(self._settings, store, clock)
        self.team = Team(self._settings, hub.projects, hub.bus)
        self.conversations = Conversations(clock, hub.projects)
        store.after_write = partial(hub.bus.wake, Topic.MEMORIES)
        hub.perform_spooled = self._dispatcher("memory_sync", Peer()).perform_spooled
        await hub.projects.load()
        await store.write(hub.projects.finish_merges)
        for wire in WIRING:
            daemon = wire(hub, self.team, self.conversations)
            hub.daemons[daemon.name] = daemon
        check_routes(hub.daemons.values())

    @asynccontextmanager
    async def _listening(self) -> AsyncIterator[None]:
        """Keep the sockets open, and systemd informed."""
        tasks = []
        try:
            await self._sockets.open()
            log.info("Atlas %s is ready: pid %d, sockets in %s", __version__, os.getpid(), self._settings.socket_dir)
            self._systemd.send(f"READY=1\nSTATUS={self._summary()}")
            tasks.append(asyncio.create_task(self._sockets.keep_bound(self.stopping), name="sockets"))
            tasks.append(asyncio.create_task(self._feed_watchdog(), name="watchdog"))
            yield
        finally:
            await cancel_all(tasks)
            await self._sockets.close()

    async def _serve(self) -> None:
        """Answer requests until the service is stopped, loses a file or must follow the clock."""
        custody = self.hub.custody
        self._sockets.admit_requests()
        await first_of(
            self.stopping.wait(),
            custody.halted.wait(),
            self._guard.until_files_are_lost(custody, self.team),
            self.hub.clock.until_outdated(),
        )
        if self.stopping.is_set():
            self._systemd.send("STOPPING=1")
            await self._sockets.close()
        elif custody.is_intact():
            log.warning("the clock has been set; opening the store again")
            await self._sockets.hold_requests()
        if not custody.is_intact():
            await self._guard.rescue_files(custody)

    def _answerer(self, daemon: str, peer: Peer) -> Answer:
        return self._dispatcher(daemon, peer).answer

    def _on_leaving(self, peer: Peer) -> None:
        self.hub.bus.wake(peer)

    def _dispatcher(self, daemon: str, peer: Peer) -> Dispatcher:
        return Dispatcher(self.hub, self.team, self.conversations, daemon, peer)

    def _move_timestamps(self, db: Connection, shift: Shift) -> None:
        membership.move_timestamps(self._settings, db, shift)
        timestamps.move_cortex(db)

    async def _until_daemons_have_started(self) -> None:
        """Or have failed to."""

        async def none_is_starting() -> bool:
            return all(daemon.state is not State.STARTING for daemon in self.hub.daemons.values())

        await self.hub.bus.until(Topic.STATES, none_is_starting, _START_TIMEOUT, Peer())

    async def _finish_erasing(self) -> None:
        """After a restore, no brief or file may quote what was forgotten since the backup."""

        async def has_erased_all() -> bool:
            return not (await self.hub.cortex.read(memories.queued_erasures))[1]

        await self.hub.bus.settle(Topic.HOT_FILES, _ERASING_TIMEOUT)
        await self.hub.bus.until(Topic.MEMORIES, has_erased_all, _ERASING_TIMEOUT, Peer())

    async def _keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_INTERVAL)
            await self.tidy()

    async def _feed_watchdog(self) -> None:
        """It is fed from the event loop, so systemd restarts a service whose loop is blocked."""
        interval = self._systemd.watchdog_interval
        while interval and not self.stopping.is_set():
            self._systemd.send(f"WATCHDOG=1\nSTATUS={self._summary()}")
            await wait_for_event(self.stopping, min(interval, _LONGEST_WATCHDOG_INTERVAL))

    def _summary(self) -> str:
        down = [name for name, daemon in self.hub.daemons.items() if daemon.state is not State.RUNNING]
        running = f"{len(WIRING) - len(down)} of {len(WIRING)} daemons running"
        return "; ".join([running, *(f"{name} is down" for name in down)])
