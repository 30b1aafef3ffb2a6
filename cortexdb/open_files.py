"""Detects that a database's files were deleted, replaced or overwritten while its writer had them open.

SQLite goes on committing to a file that has been deleted, and all of it is gone when the last connection closes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

FileId = tuple[int, int]


class Harm(StrEnum):
    """Each completes "the database was …"."""

    DELETED = "deleted"
    REPLACED = "replaced by another file"
    LOG_LOST = "parted from its WAL"
    OVERWRITTEN = "overwritten by another program"


class _Stamp(NamedTuple):
    modified: int
    log_size: int


def file_id(path: str | Path) -> FileId | None:
    """An inode's number is not used again while it is open."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


class OpenFiles:
    """A database with its WAL and index. Make it once the writer has opened all three. Any thread may ask it."""

    def __init__(self, database: Path) -> None:
        self._database = str(database)
        self._id = file_id(database)
        self._logs = {path: file_id(path) for path in (f"{database}-wal", f"{database}-shm")}
        self._stamp = self._take_stamp()  # `None` while the writer is at work
        self._is_overwritten = False

    def harm(self) -> Harm | None:
        try:
            if (found := file_id(self._database)) is None:
                return Harm.DELETED
            if found != self._id:
                return Harm.REPLACED
            if any(file_id(path) != id for path, id in self._logs.items()):
                return Harm.LOG_LOST
            return Harm.OVERWRITTEN if self._was_overwritten() else None
        except OSError:  # a folder that cannot be searched may well hold them still
            return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Changes to the file meanwhile are the writer's own."""
        self._was_overwritten()
        self._stamp = None
        try:
            yield
        finally:
            self._stamp = self._take_stamp()

    def _was_overwritten(self) -> bool:
        known, found = self._stamp, self._take_stamp()
        if known and found and known is self._stamp:
            self._is_overwritten |= found.modified != known.modified or found.log_size < known.log_size
        return self._is_overwritten

    def _take_stamp(self) -> _Stamp | None:
        try:
            return _Stamp(os.stat(self._database).st_mtime_ns, os.stat(f"{self._database}-wal").st_size)
        except OSError:
            return None
