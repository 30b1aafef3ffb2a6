"""`agent-memory restore`: going back to a backup, with the service stopped for as short a time as can be."""

import filecmp
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from agent_memory.backups import (
    archive,
    attachments,
    contents,
    inspection,
    keys,
    snapshots,
    swap,
    taking,
    unpacking,
    workspace,
)
from agent_memory.backups.stopping import stopped
from agent_memory.backups.unpacking import Unpacked
from agent_memory.client import control
from agent_memory.client.operations.transfer import Restored
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, NotFound, Unavailable
from cortexdb.errors import CortexError


def restore(
    settings: Settings, which: str | None, key: Path | None, agree: Callable[[float, str | None], None]
) -> Restored:
    """`agree` is given the checked backup's time and any warning, and raises if the user says no."""
    backups, identities = _candidates(settings, which, key), keys.available(settings, key)
    if swap.is_pending(settings):
        control.start(settings, timeout=900)  # which finishes the restore that was cut short
    with _workspace(settings):
        unpacked = unpacking.first_good(settings, backups, identities)
        _require_writable(settings, unpacked)
        # The same store knows itself what it has forgotten.
        is_known = inspection.present_identity(settings) == unpacked.manifest.store
        agree(unpacked.manifest.at, warning := None if is_known else unpacking.warning(settings, unpacked))
        with stopped(settings):
            if key:
                keys.adopt(settings, key)
            forgotten, _ = unpacking.forget_again(settings, unpacked)
            kept = _swap(settings, unpacked)
    control.start(settings, timeout=900)
    with suppress(AtlasError), workspace.exclusively(settings):  # or a loss would bring back what was just undone
        taking.take(settings, "regular", time.time(), rotate=False)
    return {
        "path": str(unpacked.backup),
        "at": datetime.fromtimestamp(unpacked.manifest.at, UTC).isoformat(),
        "replaced": kept,
        "forgotten": forgotten,
        "passed_over": unpacked.passed_over,
        "warning": warning,
    }


def restore_notes(settings: Settings, which: str | None, key: Path | None) -> list[str]:
    """Put back the notes and attachments that the store lacks, and change nothing else. Gives their paths."""
    backups, identities = _candidates(settings, which, key), keys.available(settings, key)
    control.start(settings, timeout=900)  # which finishes any restore that was cut short
    with _workspace(settings):
        unpacked = unpacking.first_good(settings, backups, identities)
        held = unpacked.manifest.files
        if not (names := contents.missing_markdown(settings, held) + attachments.missing(settings, held)):
            return []
        with stopped(settings):
            _, erasures = unpacking.forget_again(settings, unpacked)
            _restore_marks(settings, names)
            swap.begin(settings, swap.Plan(names, [], None, erasures=[asdict(memory) for memory in erasures]))
    control.start(settings, timeout=900)
    return [str(path) for name in names if (path := contents.place(settings, name)).exists()]


def _restore_marks(settings: Settings, names: list[str]) -> None:
    """They tell Atlas's lines from the user's, and only from Atlas's is forgotten text erased."""
    with closing(inspection.connect(workspace.restoring(settings) / contents.MARKS)) as old:
        marks = dict(old.execute("SELECT file, lines FROM written"))
    restored = [(file, marks[file]) for name in names if (file := name.partition("/")[2]) in marks]
    with closing(sqlite3.connect(contents.place(settings, contents.MARKS))) as db, db:
        db.executemany("REPLACE INTO written (file, lines) VALUES (?, ?)", restored)


def _candidates(settings: Settings, which: str | None, key: Path | None) -> list[Path]:
    """Best first. With no choice made, this store's; on a machine where it has none, any."""
    path = Path(which).expanduser().absolute() if which else None
    if path and path.is_file():
        return [path]
    folder = path if path and path.is_dir() else settings.backup_dir
    found = snapshots.in_folder(folder)
    if which and folder != path:
        chosen = [each for each in found if which in (each.path.name, str(each.number), f"{each.number:04}")]
        if not chosen:
            raise NotFound(f"{which} is no file, and no backup in {folder}. `agent-memory backups` lists those.")
        return [each.path for each in chosen]
    found = [each for each in found if each.kind != "replaced"]
    if not found:
        raise NotFound(f"There is no backup in {folder}. Name its file or folder: `agent-memory restore PATH`.")
    own = [each for each in found if each.location == snapshots.location(settings)]
    return [each.path for each in _of_the_keys_store(own or found, key)]


def _of_the_keys_store(backups: list[snapshots.Snapshot], key: Path | None) -> list[snapshots.Snapshot]:
    """Whoever brings a key wants the store that it opens, and not one that was started while it was missing."""
    given = keys.read(key) if key else []
    stores = {each.store for each in backups if not archive.needs_another_key(each.path, given)}
    return [each for each in backups if each.store in stores] or backups


def _require_writable(settings: Settings, unpacked: Unpacked) -> None:
    """While it can still be called off."""
    folder, held = workspace.restoring(settings), unpacked.manifest.files
    incoming = [*filter(contents.is_markdown, held), *attachments.missing(settings, held)]
    for name in {*contents.markdown(settings), *incoming}:
        path = contents.place(settings, name)
        stays = path.is_file() and (folder / name).is_file() and filecmp.cmp(path, folder / name, shallow=False)
        if not (stays or os.access(next(parent for parent in path.parents if parent.exists()), os.W_OK)):
            raise Unavailable(f"Nothing was restored, since {path} cannot be changed. Make its folder writable.")


@contextmanager
def _workspace(settings: Settings) -> Iterator[None]:
    with workspace.exclusively(settings):
        try:
            yield
        except (CortexError, sqlite3.Error) as error:
            raise Unavailable(f"Nothing was restored: {error}") from None
        finally:
            if not swap.is_pending(settings):
                shutil.rmtree(workspace.restoring(settings), ignore_errors=True)


def _swap(settings: Settings, unpacked: Unpacked) -> str | None:
    """Where what it replaces is kept: in a backup, or as it is if that cannot be taken."""
    held = unpacked.manifest.files
    incoming = [name for name in held if name in contents.DATABASES or contents.is_markdown(name)]
    incoming += attachments.missing(settings, held)
    # The same store keeps its membership, or a team that was left would be joined again.
    if inspection.present_identity(settings) != unpacked.manifest.store:
        incoming += unpacking.membership(settings, unpacked)
    markdown = list(contents.markdown(settings))
    kept = aside = None
    if contents.databases(settings) or markdown:
        try:
            snapshot = taking.take(settings, "replaced", time.time())
            kept = str(snapshot.path) if snapshot else None
        except AtlasError:
            kept = aside = str(workspace.new_aside(settings))
    swap.begin(settings, swap.Plan(incoming, [*contents.DATABASES, *markdown], aside))
    return kept
