"""Where backups are made and opened: in the store's own folder, so that nothing unencrypted leaves it."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.errors import Unavailable
from agent_memory.platform import files
from cortexdb.lock import locked

_PATIENCE = 1800


def taking(settings: Settings) -> Path:
    return settings.cortex_dir / ".taking"


def restoring(settings: Settings) -> Path:
    return settings.cortex_dir / ".restoring"


@contextmanager
def exclusively(settings: Settings, patience: float = _PATIENCE) -> Iterator[None]:
    """One backup, restore or purge at a time."""
    with locked(settings.cortex_dir / "backup.lock", patience) as lock:
        if lock is None:
            raise Unavailable("A backup or a restore is in progress. Try again when it has ended.")
        yield


def new_aside(settings: Settings) -> Path:
    files.make_folder(settings.aside_dir)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=settings.aside_dir))


def afresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    files.make_folder(folder)
    return folder
