"""Private folders and files, written so that a crash leaves the old text or the new."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TEMPORARY_PREFIX = ".atlas-tmp-"


def make_folder(path: Path) -> None:
    """Like `mkdir -p`, but every folder that it makes is 0700."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def staged(path: Path, data: bytes) -> Iterator[Path]:
    """A synced file that holds `data`, with the mode of `path`, ready to be renamed over it."""
    make_folder(path.parent)
    descriptor, name = tempfile.mkstemp(prefix=TEMPORARY_PREFIX, dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def write(path: Path, data: bytes) -> None:
    """Replace a file, keeping its mode and any symlink to it."""
    path = Path(os.path.realpath(path))
    with staged(path, data) as temporary:
        temporary.replace(path)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
