"""Keeping hold of the store's folders: locking them, and putting their files back if they are deleted."""

import asyncio
import logging
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_memory.backups import contents, recovery_notice, rescue
from agent_memory.client import control
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Conflict, Unavailable
from agent_memory.platform import files
from agent_memory.platform.paths import as_text
from agent_memory.service import logs
from agent_memory.service.sockets import Sockets
from agent_memory.storage.custody import Custody
from agent_memory.team.team import Team
from cortexdb import CortexError, StoreLocked
from cortexdb.lock import WriterLock

log = logging.getLogger("orchestrator")

_CHECK_INTERVAL = 1.0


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


class StoreGuard:
    """Notices that files were deleted under the running service, and puts them back from what `Custody` holds."""

    def __init__(self, settings: Settings, sockets: Sockets, stopping: asyncio.Event) -> None:
        self._settings = settings
        self._sockets = sockets
        self._stopping = stopping
        self._new_locks = ExitStack()  # in place of those whose files were deleted

    def close(self) -> None:
        self._new_locks.close()

    async def until_files_are_lost(self, custody: Custody, team: Team) -> None:
        """Meanwhile it keeps the copy of the team's file current."""
        team_file = contents.place(self._settings, contents.TEAM_FILE)
        while custody.is_intact():
            if team.membership:
                await custody.copy(team_file.parent, team_file.name)
            else:
                custody.copies.pop(team_file, None)
            await asyncio.sleep(_CHECK_INTERVAL)

    async def rescue_files(self, custody: Custody) -> None:
        """The deleted databases stay open, and requests are refused, for as long as they cannot be put back."""
        settings = self._settings
        attempt = rescue.Rescue(settings, list(custody.databases), dict(custody.copies))
        await self._sockets.hold_requests()
        while True:
            await asyncio.to_thread(rescue.wait_for_deletion_to_end, settings)
            if await asyncio.to_thread(rescue.has_lost_its_home, settings):
                log.warning("%s has been deleted; stopping", settings.home)
                self._stopping.set()
                return
            try:
                await self._put_back(attempt, custody)
                await self._sockets.hold_requests()
                if attempt.is_complete():
                    return
            except (AtlasError, CortexError, OSError) as error:
                self._sockets.refuse_requests(_cannot_put_back(error))
                if self._stopping.is_set():
                    return
                await asyncio.sleep(_CHECK_INTERVAL)

    async def mend_launchers(self) -> None:
        """Wired hooks run the launchers in the memory folder, so those must come back with it."""
        from agent_memory.install.connections import mend_launchers

        try:
            await asyncio.to_thread(mend_launchers, self._settings)
        except (AtlasError, OSError) as error:
            log.error("cannot put the launchers back: %s", error)

    async def _put_back(self, attempt: rescue.Rescue, custody: Custody) -> None:
        for folder in custody.unlocked_folders():
            attempt.unlocked.add(folder)
            self._new_locks.enter_context(_locked(self._settings, folder))
            custody.note_relocked(folder)
        await asyncio.to_thread(attempt.put_back)
        await self.mend_launchers()
        logs.reopen()
        if report := attempt.report():
            log.warning("%s", as_text(report))
            await asyncio.to_thread(recovery_notice.announce, self._settings, report)


def _cannot_put_back(cause: Exception) -> Unavailable:
    return Unavailable(
        f"Atlas's files were deleted or replaced, and it cannot put them back: {cause} "
        "Put that right, and do not stop the service meanwhile: it holds the only copy of the latest writes."
    )
