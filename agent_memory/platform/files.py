"""Private folders and files, written so that a crash leaves the old text or the new."""

import os
import stat
import tempfile
import time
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
    sync(path.parent)


def write(path: Path, data: bytes) -> None:
    """Replace a file, keeping its mode and any symlink to it."""
    path = Path(os.path.realpath(path))
    with staged(path, data) as temporary:
        temporary.replace(path)


def tail(path: str, most: int, start: int = 0) -> bytes:
    """A file's last bytes, but none before `start`. Empty if it cannot be read."""
    if os.path.isfile(path):  # opening a pipe would wait for its writer
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(start, os.fstat(file.fileno()).st_size - most))
            return file.read()
    return b""


def move(source: Path, target: Path) -> None:
    import shutil  # a hook has no use for it

    make_folder(target.parent)
    shutil.move(source, target, copy_function=lambda old, new: sync(Path(shutil.copy2(old, new))))
    sync(target.parent)


def sync(path: Path) -> None:
    """A file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_temporaries(folder: Path, older_than: float = 0) -> None:
    """Those that a crash left behind."""
    for leftover in folder.glob(f"{TEMPORARY_PREFIX}*"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime >= older_than:
                leftover.unlink()
