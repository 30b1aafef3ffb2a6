"""Copies of the store's text files, which are all that is left of them if their folder is deleted.

They are kept in memory: on a disk they would be one more place for private text to stay. Attachments, which can
be large, are only held open.
"""

import os
import resource
import stat
import weakref
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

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


def take(folder: Path, names: Iterable[str]) -> Copies:
    """Of the files that can be read, and of the links that lead to them. What lies outside the folder is not copied."""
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


def hold(paths: Iterable[Path], known: Copies) -> Copies:
    """The readable files that are not held yet, and that no link leads to. Half of all descriptors are left free."""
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


def outdated(copies: Copies) -> list[Path]:
    """Those whose file or link has gone. A file that is now reached through a link has been moved."""

    def is_there(path: Path) -> bool:
        if isinstance(copies[path], Link):
            return os.path.islink(path)
        return os.path.isfile(path) and os.path.realpath(path) == str(path)

    return [path for path in copies if not is_there(path)]
