"""What a store has forgotten, kept beside its backups so that it outlives the store. It holds hashes, never text."""

import json
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory import files
from agent_memory.backups import keys
from agent_memory.config import Settings

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

Tombstone = tuple[str, str, str, float]  # a memory's id, its project, its text's digest, and when it was forgotten


def file(folder: Path, store: str) -> Path:
    return folder / f"forgotten-{store}.ledger"


def in_store(cortex: sqlite3.Connection) -> set[Tombstone]:
    return set(map(tuple, cortex.execute("SELECT id, project, digest, forgotten_at FROM tombstones")))


def record(settings: Settings, store: str, tombstones: set[Tombstone]) -> None:
    """Even an empty one is written, so that a restore can tell when it is missing."""
    import pyrage

    own, path = keys.own(settings), file(settings.backup_dir, store)
    if (recorded := read(path, own)) is None or tombstones - recorded:
        text = json.dumps(sorted(tombstones.union(recorded or ())))
        files.write(path, pyrage.encrypt(text.encode(), [own[0].to_public()]))


def read(path: Path, identities: list["Identity"]) -> set[Tombstone] | None:
    """`None` if it is missing or does not open."""
    import pyrage

    try:
        return set(map(tuple, json.loads(pyrage.decrypt(path.read_bytes(), identities))))
    except (FileNotFoundError, pyrage.DecryptError):
        return None
