"""Opens the store, supervises the daemons, and keeps their sockets and files in place."""

import asyncio
import logging
import os
import stat
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from agent_memory.backups import contents, news, recovery, rescue
from agent_memory.client import control, wire
from agent_memory.config import Settings
from agent_memory.daemons import WIRING
from agent_memory.errors import AtlasError, Conflict, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.component import Component
from agent_memory.hub.daemon import State
from agent_memory.hub.hub import Hub
from agent_memory.mcp import relay
from agent_memory.mcp.connection import Service
from agent_memory.mcp.host import Host
from agent_memory.platform import files, heap
from agent_memory.platform.paths import as_text
from agent_memory.platform.sd_notify import Notifier
from agent_memory.service import logs, sockets
from agent_memory.service.dispatch import Dispatcher
from agent_memory.service.supervisor import Supervisor
from agent_memory.storage import timestamps
from agent_memory.storage.clock import Clock, read_clocks
from agent_memory.storage.custody import Custody
from agent_memory.storage.store import Store
from agent_memory.storage.timeline import Reading
from agent_memory.text.words import counted
from agent_memory.version import __version__
from cortexdb import CortexError, StoreLocked, cortex, memories
from cortexdb.lock import WriterLock

log = logging.getLogger("orchestrator")

_SOCKET_CHECK = 5.0
_FILE_CHECK = 1.0
_TIDY_EVERY = 600.0
_ERASING_PATIENCE = 20.0
_HOOK = b'"op":"answer_hook"'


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

    def __init__(self, settings: Settings, read_clocks: Callable[[], Reading] = read_clocks) -> None:
        self._settings = settings
        self._read_clocks = read_clocks
        self._notifier = Notifier(settings.environ)
        self._later_locks = ExitStack()  # in place of those that were deleted
        mcp_host = Host(Service(settings, self._answerer, self._note_leaving))
        self._listeners: list[sockets.Listener] = [
            sockets.DaemonListener(settings.socket_dir / file, partial(self._answerer, name), self._note_leaving)
            for name, file in wire.SOCKETS.items()
        ]
        self._listeners.append(sockets.StreamListener(settings.socket_dir / relay.SOCKET, mcp_host.serve))
        self._answering = asyncio.Event()
        self._refusal: Unavailable | None = None
        self.stopping = asyncio.Event()

    async def run(self, ready: Callable[[], object]) -> None:
        """If its files are deleted, it puts them back and opens the store again. The sockets stay open meanwhile.

        It also opens the store again when the clock is set, so that no daemon holds a time from before.
        """
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(12, "worker"))
        sockets.prepare_folder(self._settings.socket_dir)
        async with AsyncExitStack() as stack:
            stack.enter_context(self._later_locks)
            stack.push_async_callback(self._stop_listening)
            stack.push_async_callback(_end, watchers := list[asyncio.Task[None]]())
            while not (watchers and self.stopping.is_set()):
                async with self._open_store() as custody:
                    if not watchers:
                        await self._listen(ready)
                        watchers.append(asyncio.create_task(self._watch_sockets(), name="sockets"))
                    await self._serve(custody)
        log.info("stopped")

    @asynccontextmanager
    async def _open_store(self) -> AsyncIterator[Custody]:
        """With the daemons running."""
        settings = self._settings
        custody = Custody({settings.cortex_dir, settings.memory_dir})
        had_files = contents.place(settings, contents.TASKS).exists()
        restored = await asyncio.to_thread(recovery.prepare, settings)
        # From here on, `md_indexer` copies each note that changes.
        await custody.copy(settings.memory_dir, *await asyncio.to_thread(rescue.markdown_to_copy, settings))
        async with AsyncExitStack() as stack:
            stack.callback(custody.copies.clear)
            stack.push_async_callback(_close_databases, custody)
            store = await Store.open(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS, custody)
            clock = await Clock.start(self._read_clocks, settings.clock_file, store)
            stack.push_async_callback(clock.save)
            await store.write(lambda db: clock.catch_up(db, partial(timestamps.move_cortex, settings)))
            hub = self.hub = Hub(settings, store, clock)
            store.after_write = partial(hub.bus.wake, Topic.MEMORIES)
            await hub.projects.load()
            await store.write(hub.projects.finish_merges)

            daemons = [wire_daemon(hub, hub.team, hub.conversations) for wire_daemon in WIRING]
            hub.daemons.update((daemon.name, daemon) for daemon in daemons)
            supervisors = [Supervisor(daemon, hub.bus) for daemon in daemons]
            tasks = [asyncio.create_task(each.keep_running(), name=each.daemon.name) for each in supervisors]
            stack.push_async_callback(_end, tasks)
            custody.guard()
            stack.callback(custody.release)
            for each in supervisors:
                stack.callback(each.retire)
            await _first(hub.bus.until(Topic.STATES, self._all_have_tried, 60, Peer()), custody.halted.wait())
            if restored:
                await _first(self._finish_erasing(), custody.halted.wait())
            if restored or not had_files:
                await self._mend_launchers()
            tasks.append(asyncio.create_task(self._keep_tidy(), name="tidy"))
            yield custody

    async def _listen(self, ready: Callable[[], object]) -> None:
        for listener in self._listeners:
            await listener.open()
        log.info("Atlas %s is ready: pid %d, sockets in %s", __version__, os.getpid(), self._settings.socket_dir)
        self._notifier.send(f"READY=1\nSTATUS={self._summary()}")
        ready()

    async def _serve(self, custody: Custody) -> None:
        """Until the service is stopped, loses a file or must follow the clock. Its files are then in place."""
        self._answering.set()
        await _first(
            self.stopping.wait(), custody.halted.wait(), self._watch_files(custody), self.hub.clock.until_outdated()
        )
        if self.stopping.is_set():
            self._notifier.send("STOPPING=1")
            await self._stop_listening()
        elif custody.is_intact():
            log.warning("the clock has been set; opening the store again")
            await self._hold_requests()
        if not custody.is_intact():
            await self._rescue(custody)

    async def _watch_files(self, custody: Custody) -> None:
        standing = contents.place(self._settings, contents.STANDING)
        while custody.is_intact():
            if self.hub.team.membership:
                await custody.copy(standing.parent, standing.name)
            else:
                custody.copies.pop(standing, None)
            await asyncio.sleep(_FILE_CHECK)

    async def _rescue(self, custody: Custody) -> None:
        """The deleted databases stay open, and requests are refused, for as long as they cannot be put back."""
        settings = self._settings
        attempt = rescue.Rescue(settings, list(custody.databases), dict(custody.copies))
        await self._hold_requests()
        while True:
            await asyncio.to_thread(rescue.wait_for_deletion_to_end, settings)
            if await asyncio.to_thread(rescue.has_lost_its_home, settings):
                log.warning("%s has been deleted; stopping", settings.home)
                self.stopping.set()
                return
            try:
                await self._put_back(attempt, custody)
                await self._hold_requests()
                if attempt.is_complete():
                    return
            except (AtlasError, CortexError, OSError) as error:
                self._refuse_requests(error)
                if self.stopping.is_set():
                    return
                await asyncio.sleep(_FILE_CHECK)

    async def _put_back(self, attempt: rescue.Rescue, custody: Custody) -> None:
        for folder in custody.unlocked_folders():
            attempt.unlocked.add(folder)
            self._later_locks.enter_context(_locked(self._settings, folder))
            custody.note_relocked(folder)
        await asyncio.to_thread(attempt.put_back)
        await self._mend_launchers()
        logs.reopen()
        if report := attempt.report():
            log.warning("%s", as_text(report))
            await asyncio.to_thread(news.announce, self._settings, report)

    async def _hold_requests(self) -> None:
        """Those in progress are cut off, so that their clients send them again."""
        self._answering.clear()
        self._refusal = None
        await asyncio.gather(*(listener.hang_up() for listener in self._listeners))

    def _refuse_requests(self, cause: Exception) -> None:
        refusal = Unavailable(
            f"Atlas's files were deleted or replaced, and it cannot put them back: {cause} "
            "Put that right, and do not stop the service meanwhile: it holds the only copy of the latest writes."
        )
        if str(refusal) != str(self._refusal):
            log.error("%s", refusal)
        self._refusal = refusal
        self._answering.set()

    def _answerer(self, daemon: str, peer: Peer) -> sockets.Answer:
        dispatcher: Dispatcher | None = None

        async def answer(line: bytes) -> bytes:
            nonlocal dispatcher
            await self._answering.wait()
            if self._refusal:
                return wire.encode_error(None, self._refusal)
            if self.hub.clock.is_outdated() and _HOOK not in line:  # a hook that is cut off would let its call pass
                await self.hub.clock.until_replaced()
            dispatcher = dispatcher or Dispatcher(self.hub, daemon, peer)
            await self.hub.custody.checkpoint(())
            reply = await dispatcher.answer(line)
            await self.hub.custody.checkpoint(())  # a note that it wrote may have gone with its folder
            return reply

        return answer

    def _note_leaving(self, peer: Peer) -> None:
        self.hub.bus.wake(peer)

    async def _stop_listening(self) -> None:
        await asyncio.gather(*(listener.close() for listener in self._listeners))

    async def _all_have_tried(self) -> bool:
        return all(each.state is not State.STARTING for each in self.hub.daemons.values())

    async def _finish_erasing(self) -> None:
        """No brief or file may quote what was forgotten after the backup."""

        async def has_erased_all() -> bool:
            return not (await self.hub.cortex.read(memories.queued_erasures))[1]

        await self.hub.bus.settle(Topic.HOT_FILES, _ERASING_PATIENCE)
        await self.hub.bus.until(Topic.MEMORIES, has_erased_all, _ERASING_PATIENCE, Peer())

    async def _mend_launchers(self) -> None:
        from agent_memory.install.connections import mend_launchers

        try:
            await asyncio.to_thread(mend_launchers, self._settings)
        except (AtlasError, OSError) as error:
            log.error("cannot put the launchers back: %s", error)

    def _summary(self) -> str:
        down = [name for name, each in self.hub.daemons.items() if each.state is not State.RUNNING]
        return f"{len(WIRING) - len(down)} of {len(WIRING)} daemons running" + "".join(f"; {n} is down" for n in down)

    async def _watch_sockets(self) -> None:
        """The watchdog is fed from the loop itself, so a loop that blocks gets the service restarted."""
        interval = min(_SOCKET_CHECK, self._notifier.watchdog_interval or _SOCKET_CHECK)
        while not self.stopping.is_set():
            if self._notifier.watchdog_interval:
                self._notifier.send(f"WATCHDOG=1\nSTATUS={self._summary()}")
            if lost := [listener for listener in self._listeners if not listener.in_place()]:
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


async def _end(tasks: Sequence[asyncio.Task[object]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _first(*waits: Coroutine[Any, Any, object]) -> None:
    """Return when one of them does, and cancel the others."""
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        await _end(tasks)


async def _close_databases(custody: Custody) -> None:
    """CortexDB, and any whose daemon was cut off as it closed it."""
    custody.release()
    for database in custody.databases:
        await asyncio.to_thread(database.close)
