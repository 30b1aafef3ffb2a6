"""`agent-memory purge`: erasing a store and its backups. The folders may be shared, so only Atlas's own files go."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent_memory.backups import contents, inspection, latest, ledger, news, snapshots, workspace
from agent_memory.backups.stopping import stopped
from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.team import credentials


def purge(settings: Settings) -> list[Path]:
    """What was erased. The backups go first: a purge that is cut short must not end in a restore."""
    with workspace.exclusively(settings), stopped(settings):
        doomed = [path for path in dict.fromkeys(_everything(settings)) if path.exists() or path.is_symlink()]
        for path in doomed:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        for shelf in contents.SHELVES:
            top = contents.place(settings, shelf)
            for folder in () if top.is_symlink() else sorted([top, *top.glob("**/")], reverse=True):
                with suppress(OSError):  # it holds something of the user's, such as a picture
                    folder.rmdir()
    return doomed


def _everything(settings: Settings) -> Iterator[Path]:
    own = snapshots.made_here(settings)
    yield from (path for each in own for path in (each.path, each.keep_file))
    elsewhere = {each.store for each in snapshots.in_folder(settings.backup_dir) if each not in own}
    stores = set(filter(None, [inspection.present_identity(settings), *(each.store for each in own)]))
    yield from (ledger.file(settings.backup_dir, store) for store in stores - elsewhere)
    yield from (workspace.restoring(settings), workspace.taking(settings), settings.aside_dir, settings.spool_dir)
    yield from (latest.file(settings), news.file(settings), settings.clock_file, settings.cortex_dir / "llm")
    yield from settings.cortex_dir.glob(f"{settings.log_file.name}*")
    yield from credentials.files_of_membership(settings)
    for name in contents.DATABASES:
        yield from contents.with_companions(contents.place(settings, name))
    # A shelf that is a link leads to the user's own vault: the link goes, and the vault stays.
    linked = [shelf for shelf in contents.SHELVES if contents.place(settings, shelf).is_symlink()]
    notes = (name for name in contents.markdown(settings) if not name.startswith(tuple(linked)))
    yield from (contents.place(settings, name) for name in (*notes, *linked))
    yield from settings.memory_dir.glob(f"{files.TEMPORARY_PREFIX}*")


def is_in_a_team(settings: Settings) -> bool:
    return contents.place(settings, contents.STANDING).exists()
