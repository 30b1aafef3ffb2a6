"""Replacing a file that its user may be editing at the same moment."""

import codecs
import fcntl
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from agent_memory.errors import Conflict
from agent_memory.notes import files as notes
from agent_memory.platform import files

T = TypeVar("T")

_TRIES = 50
_PAUSE = 0.01


def rewrite(path: Path, change: Callable[[str | None], tuple[str, T]]) -> tuple[str, T]:
    """Replace the file's text by the first of `change(text)`, keeping its symlink, mode, line ends and BOM.

    If the file changes meanwhile, `change` is called again on the new text.
    """
    path = Path(os.path.realpath(path))
    for _ in range(_TRIES):
        try:
            notes.check_readable(path, path.stat())
            with path.open("rb") as old:
                before = old.read()
                current = notes.decode(path, before)
                text, _ = outcome = change(current)
                if text == current or _swap(path, old, before, _encode(path, text, like=before)):
                    return outcome
        except FileNotFoundError:
            text, _ = outcome = change(None)
            with files.staged(path, _encode(path, text, like=b"")) as temporary:
                if not path.exists():
                    temporary.replace(path)
                    return outcome
        time.sleep(_PAUSE)
    raise Conflict(f"Another program keeps writing to {path}. Try again when it has finished.")


def _encode(path: Path, text: str, like: bytes) -> bytes:
    data = (text.replace("\n", "\r\n") if b"\r\n" in like else text).encode()
    notes.check_size(path, len(data))
    return codecs.BOM_UTF8 + data if like.startswith(codecs.BOM_UTF8) else data


def _swap(path: Path, old: BinaryIO, before: bytes, after: bytes) -> bool:
    with files.staged(path, after) as temporary:
        if (
            _open_for_writing(old)
            or _reread(old) != before
            or not os.path.samestat(path.stat(), os.fstat(old.fileno()))
        ):
            return False
        temporary.replace(path)
    # Whoever opened the file between that check and the rename is writing to the old one. Carry their text over.
    for _ in range(_TRIES):
        if not _open_for_writing(old):
            break
        time.sleep(_PAUSE)
    late = _reread(old)
    if not late.startswith(before):
        files.write(path, late)
        return False
    if late != before:
        with path.open("ab") as new:
            new.write(late[len(before) :])
    return True


def _reread(file: BinaryIO) -> bytes:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


def _open_for_writing(file: BinaryIO) -> bool:
    """Linux refuses a read lease on a file that any process has open for writing."""
    with suppress(OSError):  # the file system has no leases, or the file is another user's
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # ignored, whereas the usual SIGIO would end the service
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False
