"""One writing process per store."""

import fcntl
import os
from pathlib import Path

from cortexdb.errors import StoreLocked

LOCK_NAME = "writer.lock"


class WriterLock:
    """An exclusive `flock` on a folder's lock file. The kernel drops it when its holder dies."""

    def __init__(self, folder: Path, note: str = "") -> None:
        """Take the lock or raise `StoreLocked`. `note` is left in the file for others to read."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / LOCK_NAME, os.O_RDWR | os.O_CREAT, 0o600)
        self._file = os.fdopen(descriptor, "r+b", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise StoreLocked(f"Another process is writing to {folder}.") from None
        self._file.write(note.encode())
        self._file.truncate()

    def release(self) -> None:
        if not self._file.closed:
            self._file.truncate(0)
            self._file.close()
