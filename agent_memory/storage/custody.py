"""The files that a running service holds on to, so that they can be put back if they are deleted under it.

A deleted database exists only as long as the service keeps it open. So from that moment every use of a database
waits, closing it included, until the files are back and the daemons have ended.

Text files are copied into memory, since on a disk they would be one more place for private text to stay.
Attachments, which can be large, are only held open.
"""

import asyncio
import os
import resource
import stat
import weakref
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cortexdb.database import Database, file_id
from cortexdb.lock import LOCK_NAME

_LARGEST = 64 << 20


class File(NamedTuple):
    compressed: bytes
    mode: int
    modified_ns: int

    @property
    def data(self) -> bytes:
        return zlib.decompress(self.compressed)


class Link(NamedTuple):
    target: Path


class OpenFile:
    """It can be read at `path` for as long as this object lives, even after it has been deleted."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        self.path = Path(f"/proc/self/fd/{self.descriptor}")
        weakref.finalize(self, os.close, self.descriptor)


Copies = dict[Path, File | Link | OpenFile]


def _copy_files(folder: Path, names: Iterable[str]) -> Copies:
    """Copy the readable files, and the links that lead to them. What lies outside the folder is not copied."""
    copies: Copies = {}
    for name in names:
        with suppress(OSError):
            steps = [folder / step for step in [Path(name), *Path(name).parents[:-1]]]
            if link := next(filter(Path.is_symlink, reversed(steps)), None):
                copies[link] = Link(link.readlink())
            path = Path(os.path.realpath(folder / name))
            status = path.stat()
            if path.is_relative_to(folder) and stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
                data = zlib.compress(path.read_bytes(), 1)
                copies[path] = File(data, stat.S_IMODE(status.st_mode), status.st_mtime_ns)
    return copies


def _hold_open(paths: Iterable[Path], known: Copies) -> Copies:
    """Open the readable files that are not held yet or reached by a link. Half of all descriptors are left free."""
    held: Copies = {}
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2
    for path in paths:
        with suppress(OSError):
            if isinstance(before := known.get(path), OpenFile) and before.path.samefile(path):
                continue
            if os.path.realpath(path) == str(path) and path.is_file() and os.access(path, os.R_OK):
                if (file := OpenFile(path)).descriptor > most:
                    break
                held[path] = file
    return held


def _deleted(copies: Copies) -> list[Path]:
    """Those whose file or link has gone. A file that is now reached through a link has been moved."""

    def is_there(path: Path) -> bool:
        if isinstance(copies[path], Link):
            return os.path.islink(path)
        return os.path.isfile(path) and os.path.realpath(path) == str(path)

    return [path for path in copies if not is_there(path)]


_DELETION_PAUSE = 0.2


class Custody:
    """The open databases and copied files of one opening of the store. `halted` is set when any of them is lost."""

    def __init__(self, locked_folders: Iterable[Path]) -> None:
        self.databases: set[Database] = set()
        self.copies: Copies = {}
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
        """Return at once if the folders and these databases (by default all) are in place.

        Otherwise wait, until the task is cancelled or the service closes its files.
        """
        if not self.is_intact(databases):
            await self._released.wait()

    async def copy(self, folder: Path, *names: str) -> None:
        """Keep these files as they are now, unless they came with another folder that has taken this one's place."""
        copies = await asyncio.to_thread(_copy_files, folder, names)
        await self.checkpoint(())
        self.copies |= copies

    async def hold(self, paths: Iterable[Path]) -> None:
        """Like `copy`, but it keeps these files open. Those that were held and have been deleted are let go."""
        known: Copies = {path: copy for path, copy in self.copies.items() if isinstance(copy, OpenFile)}
        held = await asyncio.to_thread(_hold_open, paths, known)
        await self.checkpoint(())
        self.copies |= held
        if known:
            await self.confirm_deletions(known)

    async def confirm_deletions(self, among: Iterable[Path] | None = None) -> None:
        """Drop the copies of deleted files, after a pause that shows whether their whole folder is being deleted."""
        paths = self.copies if among is None else among
        copies = {path: self.copies[path] for path in paths if path in self.copies}
        gone = await asyncio.to_thread(_deleted, copies)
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

    async def close(self) -> None:
        """Close the databases that are still open: CortexDB, and any whose daemon was cut off as it closed."""
        self.release()
        try:
            for database in self.databases:
                await asyncio.to_thread(database.close)
        finally:
            self.copies.clear()
