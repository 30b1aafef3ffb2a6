"""`agent-memory purge`: erases a store and its backups. The folders may be shared, so only Atlas's own files go."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent_memory.backups import contents, inspection, ledger, recovery_notice, snapshots, workspace
from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.team import credentials


def purge_store(settings: Settings) -> list[Path]:
    """Return what was erased. The backups go first, so that an interrupted purge does not end in a restore."""
    with workspace.exclusively(settings), workspace.service_stopped(settings):
        paths = dict.fromkeys([*_backup_files(settings), *_store_files(settings), *_note_files(settings)])
        erased = [path for path in paths if path.exists() or path.is_symlink()]
        for path in erased:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for name in contents.NOTE_FOLDERS:
            _remove_empty_folders(contents.place(settings, name))
    return erased


def _remove_empty_folders(top: Path) -> None:
    if top.is_symlink():
        return
    for folder in sorted([top, *top.glob("**/")], reverse=True):
        with suppress(OSError):  # it holds something of the user's, such as a picture
            folder.rmdir()


def _backup_files(settings: Settings) -> Iterator[Path]:
    """A ledger stays if a copy of the store in another folder still has backups that need it."""
    own = snapshots.made_here(settings)
    yield from (path for backup in own for path in (backup.path, backup.keep_file))
    elsewhere = {backup.store for backup in snapshots.in_folder(settings.backup_dir) if backup not in own}
    stores = set(filter(None, [inspection.current_identity(settings), *(backup.store for backup in own)]))
    yield from (ledger.file(settings.backup_dir, store) for store in stores - elsewhere)


def _store_files(settings: Settings) -> Iterator[Path]:
    yield from (workspace.for_restore(settings), workspace.for_backup(settings), settings.aside_dir, settings.spool_dir)
    yield from (
        snapshots.last_backup_file(settings),
        recovery_notice.file(settings),
        settings.clock_file,
        settings.cortex_dir / "llm",
    )
    yield from settings.cortex_dir.glob(f"{settings.log_file.name}*")
    yield from credentials.files_of_membership(settings)
    for name in contents.DATABASES:
        yield from contents.with_companions(contents.place(settings, name))


def _note_files(settings: Settings) -> Iterator[Path]:
    """A linked folder is the user's own vault: the link is erased, and the vault stays."""
    linked = [folder for folder in contents.NOTE_FOLDERS if contents.place(settings, folder).is_symlink()]
    notes = (name for name in contents.markdown(settings) if not name.startswith(tuple(linked)))
    yield from (contents.place(settings, name) for name in (*notes, *linked))
    yield from settings.memory_dir.glob(f"{files.TEMPORARY_PREFIX}*")


def is_in_a_team(settings: Settings) -> bool:
    return contents.place(settings, contents.TEAM_FILE).exists()
