"""Getting a backup ready to be put back: opened, checked, and without what has been forgotten since."""

import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pyrage.x25519 import Identity

from agent_memory.backups import archive, contents, forgetting, inspection, ledger, snapshots, workspace
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, InvalidInput
from cortexdb.model import Memory

_MOST_NAMED = 3


class Unpacked(NamedTuple):
    """Its files are in the workspace."""

    backup: Path
    manifest: archive.Manifest
    keys: list[Identity]
    passed_over: list[str]  # what was wrong with each newer one


def first_good(settings: Settings, backups: Sequence[Path], keys: list[Identity]) -> Unpacked:
    faults: list[str] = []
    for backup in backups:
        try:
            manifest = archive.unpack(backup, keys, workspace.afresh(workspace.restoring(settings)))
        except archive.Damaged as error:
            faults.append(str(error))
        else:
            if contents.CLAIMS in manifest.files:
                _keep_tokens_rising(settings)
            return Unpacked(backup, manifest, keys, faults)
    raise InvalidInput(" ".join([*faults[:_MOST_NAMED], "`agent-memory backups` lists the backups that there are."]))


def warning(settings: Settings, unpacked: Unpacked) -> str | None:
    if _ledgers(settings, unpacked):
        return None
    missing = ledger.file(unpacked.backup.parent, unpacked.manifest.store)
    return f"{missing} is missing or does not open, so what was forgotten since the newest backup may come back."


def forget_again(settings: Settings, unpacked: Unpacked) -> tuple[int, list[Memory]]:
    """How many memories it loses, and those of them whose notes the service has yet to erase.

    What was forgotten is known from the ledgers, or else from the newest backup, and from as much of the present store
    as can still be read.
    """
    tombstones = set().union(*(_ledgers(settings, unpacked) or [_known_to_newest(settings, unpacked)]))
    present = contents.place(settings, contents.CORTEX)
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(inspection.connect(present)) as db:
        tombstones |= ledger.in_store(db)
    return forgetting.forget_again(workspace.restoring(settings), tombstones)


def _ledgers(settings: Settings, unpacked: Unpacked) -> list[set[ledger.Entry]]:
    paths = {ledger.file(folder, unpacked.manifest.store) for folder in (settings.backup_dir, unpacked.backup.parent)}
    return [read for path in paths if (read := ledger.read(path, unpacked.keys)) is not None]


def _known_to_newest(settings: Settings, unpacked: Unpacked) -> set[ledger.Entry]:
    """What had been forgotten when the store's newest sound backup was taken."""
    own = (each.path for each in snapshots.in_folder(unpacked.backup.parent) if each.store == unpacked.manifest.store)
    for newer in takewhile(lambda path: path != unpacked.backup, own):
        with tempfile.TemporaryDirectory(dir=workspace.restoring(settings)) as folder, suppress(AtlasError):
            archive.unpack(newer, unpacked.keys, Path(folder))
            with closing(inspection.connect(Path(folder, contents.CORTEX))) as db:
                return ledger.in_store(db)
    return set()


def _keep_tokens_rising(settings: Settings) -> None:
    """A claim's token fences off its earlier holders, so none that was granted since may be granted again."""
    with closing(sqlite3.connect(workspace.restoring(settings) / contents.CLAIMS)) as db, db:
        last = db.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'claims'").fetchone()[0]
        db.execute("DELETE FROM sqlite_sequence WHERE name = 'claims'")
        # No store grants a thousand a second, so the clock is ahead of any count, even one that was lost.
        db.execute("INSERT INTO sqlite_sequence VALUES ('claims', ?)", (int(max(last, time.time() * 1000)),))


def membership(settings: Settings, unpacked: Unpacked) -> list[str]:
    """For a store that arrives where it was not: its team and profiles, where this machine has none.

    `config.env` is left in the backup, since it names another machine's folders.
    """
    names = (name for name in unpacked.manifest.files if contents.is_configuration(name))
    return [name for name in names if name != "config/config.env" and not contents.place(settings, name).exists()]
