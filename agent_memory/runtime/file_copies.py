"""Copies of the store's text files, which are all that is left of them if their folder is deleted.

They are kept in memory: on a disk they would be one more place for private text to stay.
"""

import os
import stat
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


Copies = dict[Path, File | Link]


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


def outdated(copies: Copies) -> list[Path]:
    """Those whose file or link has gone. A file that is now reached through a link has been moved."""

    def is_there(path: Path) -> bool:
        if isinstance(copies[path], Link):
            return os.path.islink(path)
        return os.path.isfile(path) and os.path.realpath(path) == str(path)

    return [path for path in copies if not is_there(path)]
