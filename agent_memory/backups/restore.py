"""`agent-memory restore`: goes back to a backup, stopping the service only for the swap."""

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

from agent_memory.backups import archive, contents, inspection, keys, snapshots, workspace
from agent_memory.backups.backup import take_backup
from agent_memory.backups.unpacked import UnpackedBackup
from agent_memory.client import control
from agent_memory.client.operations.transfer import Restored
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, NotFound, Unavailable
from cortexdb.errors import CortexError


def restore_backup(
    settings: Settings, which: str | None, key: Path | None, agree: Callable[[float, str | None], None]
) -> Restored:
    """`agree` is given the checked backup's time and any warning, and raises if the user says no."""
    backups, identities = _candidates(settings, which, key), keys.available(settings, key)
    if workspace.swap_is_pending(settings):
        control.start(settings, timeout=900)  # which finishes the restore that was cut short
    with _restore_workspace(settings):
        unpacked = UnpackedBackup.first_good(settings, backups, identities)
        _require_writable(settings, unpacked)
        # The same store has its own record of what it has forgotten, and needs no ledger.
        is_same_store = inspection.current_identity(settings) == unpacked.manifest.store
        warning = None if is_same_store else unpacked.ledger_warning()
        agree(unpacked.manifest.at, warning)
        with workspace.service_stopped(settings):
            if key:
                keys.adopt(settings, key)
            forgotten, _ = unpacked.forget_again()
            kept = _swap(settings, unpacked)
    control.start(settings, timeout=900)
    with suppress(AtlasError), workspace.exclusively(settings):  # or a loss would bring back what was just undone
        take_backup(settings, "regular", time.time(), rotate=False)
    return {
        "path": str(unpacked.path),
        "at": datetime.fromtimestamp(unpacked.manifest.at, UTC).isoformat(),
        "replaced": kept,
        "forgotten": forgotten,
        "passed_over": unpacked.passed_over,
        "warning": warning,
    }


def restore_notes(settings: Settings, which: str | None, key: Path | None) -> list[str]:
    """Restore the notes and attachments that the store lacks, and nothing else. Return their paths."""
    backups, identities = _candidates(settings, which, key), keys.available(settings, key)
    control.start(settings, timeout=900)  # which finishes any restore that was cut short
    with _restore_workspace(settings):
        unpacked = UnpackedBackup.first_good(settings, backups, identities)
        if not (names := unpacked.missing_notes()):
            return []
        with workspace.service_stopped(settings):
            _, erasures = unpacked.forget_again()
            _restore_authorship(settings, names)
            workspace.begin_swap(
                settings, workspace.SwapPlan(names, [], None, erasures=[asdict(memory) for memory in erasures])
            )
    control.start(settings, timeout=900)
    return [str(path) for name in names if (path := contents.place(settings, name)).exists()]


def _restore_authorship(settings: Settings, names: list[str]) -> None:
    """Restore the record of which lines Atlas wrote, since forgetting erases text only from those."""
    with closing(inspection.connect(workspace.for_restore(settings) / contents.NOTE_WRITER)) as old:
        marks = dict(old.execute("SELECT file, lines FROM written"))
    restored = [(file, marks[file]) for name in names if (file := name.partition("/")[2]) in marks]
    with closing(sqlite3.connect(contents.place(settings, contents.NOTE_WRITER))) as db, db:
        db.executemany("REPLACE INTO written (file, lines) VALUES (?, ?)", restored)


def _candidates(settings: Settings, which: str | None, key: Path | None) -> list[Path]:
    """The backups to try, best first. `which` is a file, a folder, or a backup's name or number."""
    if not which:
        return _best_in(settings, settings.backup_dir, key)
    path = Path(which).expanduser().absolute()
    if path.is_file():
        return [path]
    if path.is_dir() or path == settings.backup_dir:
        return _best_in(settings, path, key)
    found = snapshots.in_folder(settings.backup_dir)
    chosen = [b.path for b in found if which in (b.path.name, str(b.number), f"{b.number:04}")]
    if not chosen:
        raise NotFound(
            f"{which} is no file, and no backup in {settings.backup_dir}. `agent-memory backups` lists those."
        )
    return chosen


def _best_in(settings: Settings, folder: Path, key: Path | None) -> list[Path]:
    """This store's backups; on a machine where it has none, any."""
    found = [backup for backup in snapshots.in_folder(folder) if backup.kind != "replaced"]
    if not found:
        raise NotFound(f"There is no backup in {folder}. Name its file or folder: `agent-memory restore PATH`.")
    own = [backup for backup in found if backup.location == snapshots.location(settings)]
    return [backup.path for backup in _of_stores_opened_by(own or found, key)]


def _of_stores_opened_by(backups: list[snapshots.Snapshot], key: Path | None) -> list[snapshots.Snapshot]:
    """Whoever brings a key wants the store that it opens, and not one that was started while it was missing."""
    given = keys.read(key) if key else []
    stores = {backup.store for backup in backups if not archive.needs_another_key(backup.path, given)}
    return [backup for backup in backups if backup.store in stores] or backups


def _require_writable(settings: Settings, unpacked: UnpackedBackup) -> None:
    """Check now, while the restore can still be called off, that every note can be written."""
    folder, held = workspace.for_restore(settings), unpacked.manifest.files
    incoming = [*filter(contents.is_markdown, held), *contents.missing_attachments(settings, held)]
    for name in {*contents.markdown(settings), *incoming}:
        path = contents.place(settings, name)
        stays = path.is_file() and (folder / name).is_file() and filecmp.cmp(path, folder / name, shallow=False)
        if not (stays or os.access(next(parent for parent in path.parents if parent.exists()), os.W_OK)):
            raise Unavailable(f"Nothing was restored, since {path} cannot be changed. Make its folder writable.")


@contextmanager
def _restore_workspace(settings: Settings) -> Iterator[None]:
    with workspace.exclusively(settings):
        try:
            yield
        except (CortexError, sqlite3.Error) as error:
            raise Unavailable(f"Nothing was restored: {error}") from None
        finally:
            if not workspace.swap_is_pending(settings):
                shutil.rmtree(workspace.for_restore(settings), ignore_errors=True)


def _swap(settings: Settings, unpacked: UnpackedBackup) -> str | None:
    """Swap the files in. Return where the old ones are kept: in a backup, or in a folder if a backup fails."""
    held = unpacked.manifest.files
    incoming = [name for name in held if name in contents.DATABASES or contents.is_markdown(name)]
    incoming += contents.missing_attachments(settings, held)
    # The same store keeps its membership, or a team that was left would be joined again.
    if inspection.current_identity(settings) != unpacked.manifest.store:
        incoming += unpacked.missing_configuration()
    markdown = list(contents.markdown(settings))
    kept = aside = None
    if contents.databases(settings) or markdown:
        try:
            snapshot = take_backup(settings, "replaced", time.time())
            kept = str(snapshot.path) if snapshot else None
        except AtlasError:
            kept = aside = str(workspace.new_aside_folder(settings))
    workspace.begin_swap(settings, workspace.SwapPlan(incoming, [*contents.DATABASES, *markdown], aside))
    return kept
