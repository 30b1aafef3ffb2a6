"""The files that a running service holds, and the halt that follows when one of them is taken from under it.

Whatever was deleted exists only as long as the service keeps it open. So from that moment every use of a database
waits, closing it included, until the orchestrator has put the files back and ended the daemons.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agent_memory.storage import file_copies
from cortexdb.database import Database
from cortexdb.lock import LOCK_NAME
from cortexdb.open_files import file_id

_DELETION_PAUSE = 0.2


class Custody:
    def __init__(self, locked_folders: Iterable[Path]) -> None:
        self.databases: set[Database] = set()
        self.copies: file_copies.Copies = {}
        self.halted = asyncio.Event()
        self._locks = {folder: (str(folder / LOCK_NAME), file_id(folder / LOCK_NAME)) for folder in locked_folders}
        self._released = asyncio.Event()
        self._released.set()

    def unlocked_folders(self) -> list[Path]:
        """Those whose lock file has gone, as it does with its folder."""
        with suppress(OSError):
            return [folder for folder, (path, id) in self._locks.items() if id is None or file_id(path) != id]
        return []

    def note_relocked(self, folder: Path) -> None:
        self._locks[folder] = str(folder / LOCK_NAME), file_id(folder / LOCK_NAME)

    def is_intact(self, databases: Iterable[Database] | None = None) -> bool:
        """Check the folders and these databases, by default all. A loss sets `halted`."""
        looked_at = self.databases if databases is None else databases
        if self.unlocked_folders() or any(database.harm() for database in looked_at):
            self.halted.set()
        return not self.halted.is_set()

    async def checkpoint(self, databases: Iterable[Database] | None = None) -> None:
        """Return at once if all is in place. Otherwise wait, to be cancelled or until the service closes its files."""
        if not self.is_intact(databases):
            await self._released.wait()

    async def copy(self, folder: Path, *names: str) -> None:
        """Keep these files as they are now, unless they came with another folder that has taken this one's place."""
        copies = await asyncio.to_thread(file_copies.take, folder, names)
        await self.checkpoint(())
        self.copies |= copies

    async def hold(self, paths: Iterable[Path]) -> None:
        """Like `copy`, but it keeps these files open. Those that were held and have been deleted are let go."""
        known: file_copies.Copies = {p: c for p, c in self.copies.items() if isinstance(c, file_copies.OpenFile)}
        held = await asyncio.to_thread(file_copies.hold, paths, known)
        await self.checkpoint(())
        self.copies |= held
        if known:
            await self.confirm_deletions(known)

    async def confirm_deletions(self, among: Iterable[Path] | None = None) -> None:
        """Drop the copies of deleted files, after a pause that shows whether their whole folder is being deleted."""
        copies = {path: self.copies[path] for path in (self.copies if among is None else among) if path in self.copies}
        gone = await asyncio.to_thread(file_copies.outdated, copies)
        if gone:
            await asyncio.sleep(_DELETION_PAUSE)
        await self.checkpoint()
        for path in gone:
            self.copies.pop(path, None)

    def guard(self) -> None:
        """Make checkpoints wait after a loss. Call it once the orchestrator watches `halted`."""
        self._released.clear()

    def release(self) -> None:
        """The service is closing its files, and nothing is to wait any more."""
        self._released.set()
