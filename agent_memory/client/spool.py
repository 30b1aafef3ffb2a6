"""Writes that wait on disk for `memory_sync`: one request of the wire protocol in each file, named by time.

A writer redacts its request first, as the service would. The spool is bounded, and drained as soon as possible.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent_memory.client import wire
from agent_memory.errors import Unavailable
from agent_memory.platform import files

MOST_FILES = 10_000
MOST_BYTES = 64 * 1024 * 1024
REFUSED = ".refused"  # the suffix of a write that the service would not take


def put_request(folder: Path, request: dict[str, Any]) -> None:
    put(folder, wire.encode_request({**request, "spooled_at": time.time()}))


def put(folder: Path, line: bytes) -> None:
    try:
        queued = waiting(folder)
        if len(queued) >= MOST_FILES or sum(map(_size, queued)) + len(line) > MOST_BYTES:
            raise Unavailable(
                f"The spool is at its limit of {MOST_FILES:,} writes or 64 MiB. Run `agent-memory start` to drain it."
            )
        files.write(folder / f"{time.time_ns():020}-{os.urandom(4).hex()}.json", line)
    except OSError as error:
        raise Unavailable(f"Cannot write to {folder}: {error}. Check its free space and permissions.") from None


def waiting(folder: Path) -> list[str]:
    """The paths of the spooled writes, oldest first."""
    try:
        return sorted(f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".json"))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _size(path: str) -> int:
    with suppress(FileNotFoundError):  # it has just been replayed
        return os.path.getsize(path)
    return 0
