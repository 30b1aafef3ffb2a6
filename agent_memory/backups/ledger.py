"""The ledger: what a store has forgotten, kept beside its backups so that a restore can forget it again.

It holds hashes, never text.
"""

import asyncio
import json
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory.backups import inspection, keys, snapshots
from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.storage.store import Store
from cortexdb import erasure_log

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

# A tombstone: a memory's id, its project, its text's digest, and when it was forgotten. An entry of the erasure log has
# the same shape with a JSON object in place of the digest, so every release can read every ledger.
Entry = tuple[str, str, str, float]


class Ledger:
    """Keeps the ledger up to date while the service runs."""

    def __init__(self, settings: Settings, cortex: Store) -> None:
        self._settings = settings
        self._cortex = cortex

    def has_backups(self) -> bool:
        return bool(snapshots.made_here(self._settings))

    async def record_erasures(self) -> None:
        if await asyncio.to_thread(snapshots.in_folder, self._settings.backup_dir):
            store, entries = await self._cortex.read(lambda db: (inspection.identity(db), in_store(db)))
            await asyncio.to_thread(record, self._settings, store, entries)


def file(folder: Path, store: str) -> Path:
    return folder / f"forgotten-{store}.ledger"


def in_store(cortex: sqlite3.Connection) -> set[Entry]:
    tombstones = cortex.execute("SELECT id, project, digest, forgotten_at FROM tombstones")
    return {*map(tuple, tombstones), *erasure_log.entries(cortex)}


def split(entries: set[Entry]) -> tuple[list[Entry], list[erasure_log.Entry]]:
    """The tombstones, and the entries of the erasure log."""
    logged = {entry for entry in entries if entry[2].startswith("{")}
    return sorted(entries - logged), [erasure_log.Entry(*entry) for entry in sorted(logged)]


def record(settings: Settings, store: str, entries: set[Entry]) -> None:
    """Add entries to the ledger. Even an empty ledger is written, so that a restore can tell when one is missing."""
    import pyrage

    own, path = keys.own(settings), file(settings.backup_dir, store)
    if (recorded := read(path, own)) is None or entries - recorded:
        latest = {entry[:3]: entry for entry in (*(recorded or ()), *entries)}  # setting the clock changes the times
        text = json.dumps(sorted(latest.values()))
        files.write(path, pyrage.encrypt(text.encode(), [own[0].to_public()]))


def read(path: Path, identities: list["Identity"]) -> set[Entry] | None:
    """`None` if it is missing or does not open."""
    import pyrage

    try:
        return set(map(tuple, json.loads(pyrage.decrypt(path.read_bytes(), identities))))
    except (FileNotFoundError, pyrage.DecryptError):
        return None
