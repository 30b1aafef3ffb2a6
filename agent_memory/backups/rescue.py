"""Rescue of files that are deleted or replaced under a running service, from its open handles and copies."""

import filecmp
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agent_memory.backups import contents, snapshots, workspace
from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.storage.custody import Copies, File, Link, OpenFile
from agent_memory.text.words import counted
from cortexdb.database import Database, FileId, Harm, file_id

_QUIET = 0.25  # seconds without a deletion, after which `rm -r` is taken to have ended
_LONGEST_DELETION = 10


def markdown_to_copy(settings: Settings) -> list[str]:
    """The Markdown files and note folders that the service keeps copies of, relative to the memory folder.

    Generated pages are left out: nothing would keep their copies current, so those would retain erased text.
    """
    names = [*contents.NOTE_FOLDERS]
    with suppress(OSError):  # a backup will say which folder cannot be read
        names += contents.markdown(settings)
    return [name.partition("/")[2] for name in names if name not in contents.GENERATED]


def has_lost_its_home(settings: Settings) -> bool:
    """Whether HOME itself is gone, as when an account is removed. The store should then stay deleted."""
    return settings.cortex_dir.is_relative_to(settings.home) and not os.path.isdir(settings.home)


def wait_for_deletion_to_end(settings: Settings) -> None:
    """What is put back too early would be deleted again, or make `rm -r` fail."""
    deadline, before = time.monotonic() + _LONGEST_DELETION, None
    while (left := _entries_left(settings)) != before and time.monotonic() < deadline:
        before = left
        time.sleep(_QUIET)


def _entries_left(settings: Settings) -> list[int]:
    tops = [next(os.walk(folder), None) for folder in (settings.memory_dir, settings.cortex_dir)]
    note_levels = [level for name in contents.NOTE_FOLDERS for level in os.walk(contents.place(settings, name))]
    return [len(folders) + len(names) for _, folders, names in filter(None, [*tops, *note_levels])]


class Rescue:
    """The rescue from one loss. `put_back` may fail, as on a full disk, and can then be called again."""

    def __init__(self, settings: Settings, databases: Collection[Database], copies: Copies) -> None:
        self.unlocked: set[Path] = set()  # the folders whose lock file has gone
        self._settings = settings
        self._databases = databases
        self._copies = copies
        self._harmed: dict[Path, Harm] = {}
        self._lost_folders: set[Path] = set()
        self._placed: dict[Path, FileId | None] = {}
        self._aside: Path | None = None

    def put_back(self) -> None:
        """The caller holds the store's locks again."""
        for database in self._databases:
            if (harm := database.harm()) and self._needs_rescue(database):
                self._harmed[database.path] = harm
        self._lost_folders.update(filter(self._has_lost_every_database, self.unlocked))
        for database in self._databases:
            # An overwritten file cannot be rescued. `recovery` checks it when the store is reopened.
            if self._harmed.get(database.path) not in (None, Harm.OVERWRITTEN) and self._needs_rescue(database):
                self._put_database_back(database)
        for path, copy in self._copies.items():
            if self._is_in_lost_folder(path):
                self._put_file_back(path, copy)

    def is_complete(self) -> bool:
        """Whether what was put back is still there, so that the deleted files can be let go."""
        return all(file_id(path) == id for path, id in self._placed.items())

    def report(self) -> str | None:
        """What to tell the user; nothing if only a lock file was lost."""
        if not self._harmed:
            return None
        sentences = [f"At {snapshots.local_time(time.time())} {self._describe_loss()} while Atlas ran."]
        if Harm.OVERWRITTEN in self._harmed.values():
            sentences.append("Recent writes to a file that was overwritten may be missing.")
        else:
            sentences.append("Atlas restored its memories, tasks, mail and notes from the copies that it held.")
        if self._aside:
            sentences.append(f"The files that had taken their place are in {self._aside}.")
        if self._lost_folders:
            sentences.append("To erase Atlas's data, run `agent-memory purge`.")
        return " ".join(sentences)

    def _describe_loss(self) -> str:
        if self._lost_folders:
            folders = " and ".join(map(str, sorted(self._lost_folders)))
            return f"{folders} {'was' if len(self._lost_folders) == 1 else 'were'} deleted or replaced"
        path, harm = min(self._harmed.items())
        others = f", along with {counted(len(self._harmed) - 1, 'other file')}" if len(self._harmed) > 1 else ""
        return f"{path} was {harm}{others}"

    def _needs_rescue(self, database: Database) -> bool:
        """Whether it has yet to be put back, or has gone again since."""
        return database.path not in self._placed or self._placed[database.path] != file_id(database.path)

    def _has_lost_every_database(self, folder: Path) -> bool:
        harms = [self._harmed.get(database.path) for database in self._databases if database.path.parent == folder]
        return all(harm in (Harm.DELETED, Harm.REPLACED) for harm in harms)

    def _is_in_lost_folder(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._lost_folders)

    def _put_database_back(self, database: Database) -> None:
        *logs, path = contents.with_companions(database.path)
        with files.staged(path, b"") as copy:
            database.copy_to(copy)
            files.sync(copy)
            if database.harm() is Harm.REPLACED:
                for replacement in filter(Path.exists, (*logs, path)):
                    self._set_aside(replacement)
            copy.replace(path)
            for log in logs:  # only now, since the file that was there may have needed them
                log.unlink(missing_ok=True)
        self._placed[path] = file_id(path)

    def _put_file_back(self, path: Path, copy: File | OpenFile | Link) -> None:
        if isinstance(copy, File):
            self._put_text_back(path, copy)
        elif isinstance(copy, OpenFile):
            self._put_attachment_back(path, copy)
        else:
            _put_link_back(path, copy)

    def _put_text_back(self, path: Path, copy: File) -> None:
        data = copy.data
        if path.is_file():
            if path.read_bytes() == data:
                return
            self._set_aside(path)
        files.write(path, data)
        path.chmod(copy.mode)
        os.utime(path, ns=(time.time_ns(), copy.modified_ns))  # sections are dated by their file

    def _put_attachment_back(self, path: Path, held: OpenFile) -> None:
        if path.is_file():
            if filecmp.cmp(path, held.path, shallow=False):
                return
            self._set_aside(path)
        with files.staged(path, b"") as copy:
            shutil.copy2(held.path, copy)
            files.sync(copy)
            copy.replace(path)

    def _set_aside(self, path: Path) -> None:
        self._aside = self._aside or workspace.new_aside_folder(self._settings)
        is_memory = path.is_relative_to(self._settings.memory_dir)
        name = path.relative_to(self._settings.memory_dir if is_memory else self._settings.cortex_dir)
        files.move(path, self._aside / ("memory" if is_memory else "cortex") / name)


def _put_link_back(path: Path, link: Link) -> None:
    if not os.path.lexists(path):
        files.make_folder(path.parent)
        path.symlink_to(link.target)
