"""Locks between processes, by `flock`. The kernel drops one when its holder dies.

It imports nothing else of the engine, so that Atlas's client and hooks can use it too.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from cortexdb.errors import StoreLocked

LOCK_NAME = "writer.lock"

_RETRY_INTERVAL = 0.02


@contextmanager
def locked(path: Path, timeout: float = 0) -> Iterator[BinaryIO | None]:
    """The file, under an exclusive lock; or `None` if another process holds the lock for all of `timeout`."""
    for folder in reversed(path.parents):  # one by one, since `parents=True` would not make them private
        folder.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as file:
        yield file if _acquire(file, timeout) else None


def _acquire(file: BinaryIO, timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_RETRY_INTERVAL)


class WriterLock:
    """The lock that gives a store's folder one writing process."""

    def __init__(self, folder: Path, note: str = "") -> None:
        """Take the lock or raise `StoreLocked`. Others can read `note` in the file until it is released."""
        with ExitStack() as stack:
            file = stack.enter_context(locked(folder / LOCK_NAME))
            if file is None:
                raise StoreLocked(f"Another process is writing to {folder}.")
            file.write(note.encode())
            file.truncate()
            stack.callback(file.truncate, 0)
            self._held = stack.pop_all()

    def release(self) -> None:
        self._held.close()
