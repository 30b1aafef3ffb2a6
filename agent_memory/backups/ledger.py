"""What a store has forgotten, kept beside its backups so that it outlives the store. It holds hashes, never text."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory import files
from agent_memory.backups import inspection, keys
from agent_memory.config import Settings
from cortexdb import memories, transfer
from cortexdb.model import Memory

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

Tombstone = tuple[str, str, str, float]  # a memory's id, its project, its text's digest, and when it was forgotten


def file(folder: Path, store: str) -> Path:
    return folder / f"forgotten-{store}.ledger"


def in_store(cortex: sqlite3.Connection) -> set[Tombstone]:
    return set(map(tuple, cortex.execute("SELECT id, project, digest, forgotten_at FROM tombstones")))


def record(settings: Settings, store: str, tombstones: set[Tombstone]) -> None:
    import pyrage

    own, path = keys.read(settings.backup_key), file(settings.backup_dir, store)
    recorded = _read(path, own)
    if tombstones - recorded or not path.exists():  # even an empty one, so that a restore can tell when it is missing
        files.write(path, pyrage.encrypt(json.dumps(sorted(recorded | tombstones)).encode(), [own[0].to_public()]))


def known(ledgers: Iterable[Path], cortex: Path, identities: list["Identity"]) -> set[Tombstone]:
    """From the ledgers, and from as much of the present store as can still be read."""
    tombstones = set().union(*(_read(path, identities) for path in ledgers))
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(inspection.connect(cortex)) as db:
        tombstones |= in_store(db)
    return tombstones


def forget_again(db: sqlite3.Connection, tombstones: set[Tombstone]) -> list[Memory]:
    """Forget in an older copy of a store, and give the memories whose text is now to be erased from other places."""
    for id, project, digest, at in tombstones - in_store(db):
        transfer.take_tombstone(db, id, project, digest, at)
    # A file's section gets a new id whenever the file is indexed afresh.
    sections = db.execute(
        """SELECT memories.id, forgotten_at FROM memories JOIN tombstones USING (project, digest)
           WHERE category = 'section' AND created_at <= forgotten_at"""
    )
    for id, at in sections.fetchall():
        memories.queue_erasure(db, memories.forget(db, id, at))
    return memories.queued_erasures(db)[1]


def _read(path: Path, identities: list["Identity"]) -> set[Tombstone]:
    import pyrage

    try:
        return set(map(tuple, json.loads(pyrage.decrypt(path.read_bytes(), identities))))
    except (FileNotFoundError, pyrage.DecryptError):
        return set()
