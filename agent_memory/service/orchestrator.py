"""Opens the store, supervises the daemons, and keeps their sockets in place."""

import asyncio
import logging
import os
import stat
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from agent_memory import control, files, wire
from agent_memory.backups import recovery
from agent_memory.config import Settings
from agent_memory.core.dispatch import Dispatcher
from agent_memory.core.hub import Hub
from agent_memory.daemons import DAEMONS
from agent_memory.errors import AtlasError, Conflict
from agent_memory.plurals import counted
from agent_memory.runtime import sockets
from agent_memory.runtime.bus import Peer, Topic
from agent_memory.runtime.notify import Notifier
from agent_memory.runtime.store import Store
from agent_memory.runtime.supervisor import State, Supervised
from agent_memory.version import __version__
from cortexdb import CortexError, StoreLocked, cortex, memories
from cortexdb.lock import WriterLock

log = logging.getLogger("orchestrator")

_SOCKET_CHECK = 5.0
_TIDY_EVERY = 600.0
_ERASING_PATIENCE = 20.0


@contextmanager
def holding_store(settings: Settings) -> Iterator[None]:
    """One service for each store. The memory folder has databases too, so it is locked as well."""
    with _locked(settings, settings.cortex_dir):
        if settings.memory_dir == settings.cortex_dir:
            yield
        else:
            with _locked(settings, settings.memory_dir):
                yield


@contextmanager
def _locked(settings: Settings, folder: Path) -> Iterator[None]:
    files.make_folder(folder)
    if folder != settings.home and not folder.stat().st_mode & stat.S_ISVTX:  # not /tmp or its like
        with suppress(PermissionError):
            folder.chmod(0o700)
    try:
        lock = WriterLock(folder, note=f"{control.PID_NOTE}{os.getpid()}")
    except StoreLocked:
        if folder != settings.cortex_dir:
            raise Conflict(f"Another store's service uses {folder}. Give each its own AGENT_MEMORY_DIR.") from None
        if pid := control.service_pid(settings):
            raise Conflict(f"The service is running already (pid {pid}). `agent-memory stop` ends it.") from None
        raise Conflict(f"Another program has {folder} open for writing, as `Cortex` does. Close it first.") from None
    try:
        yield
    finally:
        lock.release()


class Orchestrator:
    """Run it inside `holding_store`."""

    hub: Hub

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._settings = settings
        self._clock = clock
        self._notifier = Notifier(settings.environ)
        self.stopping = asyncio.Event()

    async def run(self, ready: Callable[[], object]) -> None:
        settings = self._settings
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(12, "worker"))
        sockets.prepare_folder(settings.socket_dir)
        restored = await asyncio.to_thread(recovery.prepare, settings)
        async with AsyncExitStack() as stack:
            store = await Store.open(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS)
            stack.push_async_callback(store.close)
            hub = self.hub = Hub(settings, store, self._clock)
            store.after_write = partial(hub.bus.wake, Topic.MEMORIES)
            await hub.projects.load()
            await store.write(hub.projects.finish_merges)

            hub.daemons.update((kind.name, Supervised(kind(hub), hub.bus)) for kind in DAEMONS)
            tasks = [asyncio.create_task(each.keep_running(), name=name) for name, each in hub.daemons.items()]
            stack.push_async_callback(_end, tasks)
            for each in hub.daemons.values():
                stack.callback(each.retire)
            await hub.bus.until(Topic.STATES, self._all_have_tried, 60, Peer())
            if restored:
                await self._finish_restoring()

            listeners = [
                sockets.Listener(settings.socket_dir / file, hub.bus, partial(self._answerer, name))
                for name, file in wire.SOCKETS.items()
            ]
            stack.push_async_callback(_close, listeners)
            for listener in listeners:
                await listener.open()
            tasks.append(asyncio.create_task(self._keep_tidy(), name="tidy"))

            log.info("Atlas %s is ready: pid %d, sockets in %s", __version__, os.getpid(), settings.socket_dir)
            self._notifier.send(f"READY=1\nSTATUS={self._summary()}")
            ready()
            await self._watch_over(listeners)
            self._notifier.send("STOPPING=1")
        log.info("stopped")

    def _answerer(self, daemon: str, peer: Peer) -> sockets.Answer:
        return Dispatcher(self.hub, daemon, peer).answer

    async def _all_have_tried(self) -> bool:
        return all(each.state is not State.STARTING for each in self.hub.daemons.values())

    async def _finish_restoring(self) -> None:
        from agent_memory.install.connections import mend_launchers

        async def has_erased_all() -> bool:
            return not (await self.hub.cortex.read(memories.queued_erasures))[1]

        # No brief may quote what was forgotten after the backup.
        await self.hub.bus.until(Topic.MEMORIES, has_erased_all, _ERASING_PATIENCE, Peer())
        try:
            await asyncio.to_thread(mend_launchers, self._settings)
        except (AtlasError, OSError) as error:
            log.error("cannot put the launchers back: %s", error)

    def _summary(self) -> str:
        down = [name for name, each in self.hub.daemons.items() if each.state is not State.RUNNING]
        return f"{len(DAEMONS) - len(down)} of {len(DAEMONS)} daemons running" + "".join(f"; {n} is down" for n in down)

    async def _watch_over(self, listeners: list[sockets.Listener]) -> None:
        """The watchdog is fed from the loop itself, so a loop that blocks gets the service restarted."""
        interval = min(_SOCKET_CHECK, self._notifier.watchdog_interval or _SOCKET_CHECK)
        while not self.stopping.is_set():
            if self._notifier.watchdog_interval:
                self._notifier.send(f"WATCHDOG=1\nSTATUS={self._summary()}")
            if lost := [listener for listener in listeners if not listener.in_place()]:
                log.warning("%s went missing; binding again", counted(len(lost), "socket"))
                try:
                    sockets.prepare_folder(self._settings.socket_dir)
                    for listener in lost:
                        await listener.open()
                except (AtlasError, OSError) as error:
                    log.error("%s", error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), interval)

    async def _keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_EVERY)
            await self.tidy()

    async def tidy(self) -> None:
        for daemon in self.hub.running():
            try:
                await daemon.tidy()
            except CortexError as error:
                daemon.log.warning("could not tidy: %s", error)


async def _end(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _close(listeners: list[sockets.Listener]) -> None:
    await asyncio.gather(*(listener.close() for listener in listeners))
