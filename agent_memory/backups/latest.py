"""What the store's last backup was, so that the store can be told to have changed since, or to have fallen behind."""

import json
from pathlib import Path
from typing import NamedTuple

from agent_memory.config import Settings
from agent_memory.platform import files


class Latest(NamedTuple):
    name: str
    size: int
    state: str  # a digest of all that counts as a change
    store: str
    progress: int  # see `inspection.progress`

    def is_whole(self, settings: Settings) -> bool:
        path = settings.backup_dir / self.name
        return path.is_file() and path.stat().st_size == self.size


def file(settings: Settings) -> Path:
    return settings.cortex_dir / "last-backup.json"


def read(settings: Settings) -> Latest | None:
    try:
        return Latest(**json.loads(file(settings).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write(settings: Settings, latest: Latest) -> None:
    files.write(file(settings), json.dumps(latest._asdict()).encode())
