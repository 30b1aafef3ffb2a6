"""The files that make up a store: databases, Markdown, attachments and configuration.

Each goes by its name in a backup, such as `memory/hot.md`; `place` turns that into a path. An attachment is any file
among the notes that is not Markdown. Atlas never writes one, so it restores only those that are missing.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agent_memory.config import Settings
from cortexdb import cortex

CORTEX = f"cortex/{cortex.FILE_NAME}"
CLAIMS = "memory/agent_coord.db"
TASKS = "memory/taskqueue.db"
MESSAGES = "memory/agent_msgqueue.db"
JOURNAL = "memory/session_journal.db"
NOTE_WRITER = "memory/md_writer.db"
HOT_FILES = ("memory/hot.md", "memory/session.md")
NOTE_FOLDERS = ("memory/projects", "memory/knowledge")
GENERATED = ("memory/knowledge/MANIFEST.md", "memory/knowledge/GRAPH.md")
TEAM_FILE = "cortex/team.json"

_PACKAGE = Path(__file__).parent.parent
# Each database and its migrations. They are listed here so that a store can be checked without loading the features
# that own them; a test compares the list with a running service. CortexDB is last, since the others point into it.
DATABASES = {
    CLAIMS: _PACKAGE / "coordination/migrations",
    MESSAGES: _PACKAGE / "coordination/messages/migrations",
    "memory/context_pressure.db": _PACKAGE / "conversations/migrations/pressure",
    "memory/events.db": _PACKAGE / "coordination/events/migrations",
    "memory/git_watcher_state.db": _PACKAGE / "repository/migrations",
    "memory/loop_ledger.db": _PACKAGE / "conversations/migrations/loops",
    NOTE_WRITER: _PACKAGE / "notes/migrations",
    "memory/memory_sync.db": _PACKAGE / "transfer/tool_imports/migrations",
    JOURNAL: _PACKAGE / "conversations/migrations/journal",
    "memory/subconscious.db": _PACKAGE / "consolidation/migrations",
    TASKS: _PACKAGE / "coordination/tasks/migrations",
    CORTEX: cortex.MIGRATIONS,
}
_CONFIGURATION = ("config.env", "team-*.json", "team-*.crt", "profiles/*.yaml", "profiles/*.yml")
MAX_ATTACHMENT_BYTES = 256 << 20  # in total, since every backup is a full copy


def place(settings: Settings, name: str) -> Path:
    """The path of the file that has this name in a backup."""
    root, _, rest = name.partition("/")
    roots = {"cortex": settings.cortex_dir, "memory": settings.memory_dir, "config": settings.config_file.parent}
    return roots[root] / rest


def with_companions(database: Path) -> list[Path]:
    """The database and its WAL files. Move them together: a stray WAL is applied to the next file of that name."""
    return [database.with_name(database.name + ending) for ending in ("-wal", "-shm", "-journal", "")]


def databases(settings: Settings) -> list[str]:
    return [name for name in DATABASES if place(settings, name).exists()]


def markdown(settings: Settings) -> Iterator[str]:
    yield from (name for name in HOT_FILES if place(settings, name).is_file())
    for folder in NOTE_FOLDERS:
        yield from (
            name for name in files_under(settings, folder) if is_markdown(name) and place(settings, name).is_file()
        )


def files_under(settings: Settings, note_folder: str) -> Iterator[str]:
    """The names of all files at any depth, skipping hidden folders such as `.git` and `.obsidian`."""
    top = str(place(settings, note_folder))
    for folder, subfolders, files in os.walk(top, onerror=_raise_unless_gone):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (f"{note_folder}{folder.removeprefix(top)}/{file}" for file in sorted(files))


def missing_markdown(settings: Settings, names: Iterable[str]) -> list[str]:
    return [name for name in names if is_markdown(name) and not place(settings, name).exists()]


def links(settings: Settings) -> dict[str, str]:
    """The note folders that are symbolic links, each with its target."""
    return {folder: os.path.realpath(path) for folder in NOTE_FOLDERS if (path := place(settings, folder)).is_symlink()}


def configuration(settings: Settings) -> Iterator[str]:
    """What a new machine needs besides the data: settings, profiles and the membership of a team."""
    folder = settings.config_file.parent
    yield from (f"config/{path.relative_to(folder)}" for glob in _CONFIGURATION for path in sorted(folder.glob(glob)))
    if place(settings, TEAM_FILE).exists():
        yield TEAM_FILE


def is_markdown(name: str) -> bool:
    return name in HOT_FILES or (_is_in_note_folder(name) and name.lower().endswith(".md"))


def is_attachment(name: str) -> bool:
    return _is_in_note_folder(name) and not name.lower().endswith(".md")


def _is_in_note_folder(name: str) -> bool:
    return name.startswith(tuple(f"{folder}/" for folder in NOTE_FOLDERS)) and "/." not in name


def is_configuration(name: str) -> bool:
    return name == TEAM_FILE or (
        name.startswith("config/")
        and "/." not in name
        and any(PurePosixPath("/", name).match(f"/config/{glob}") for glob in _CONFIGURATION)
    )


def is_known(name: str) -> bool:
    """Only known names are extracted from a backup, so a forged one cannot write anywhere else."""
    if name in DATABASES or name in HOT_FILES:
        return True
    return (_is_in_note_folder(name) or is_configuration(name)) and "//" not in name


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error


class AttachmentSelection(NamedTuple):
    sizes: dict[str, int]  # of the attachments that a backup includes
    left_out: list[str]


def attachments(settings: Settings) -> Iterator[str]:
    """Linked folders are skipped: they are the user's own, and are not lost with the store."""
    for folder in NOTE_FOLDERS:
        if not place(settings, folder).is_symlink():
            yield from filter(is_attachment, files_under(settings, folder))


def attachments_for_backup(settings: Settings) -> AttachmentSelection:
    """As many as fit, smallest first, so that one video does not crowd out every picture."""
    sizes = {}
    for name in attachments(settings):
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := place(settings, name).lstat()).st_mode):
                sizes[name] = status.st_size
    selection, room = AttachmentSelection({}, []), MAX_ATTACHMENT_BYTES
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] <= room and os.access(place(settings, name), os.R_OK):
            selection.sizes[name] = sizes[name]
            room -= sizes[name]
        else:
            selection.left_out.append(name)
    return selection


def missing_attachments(settings: Settings, names: Iterable[str]) -> list[str]:
    attached = filter(is_attachment, names)
    return [name for name in attached if not os.path.lexists(place(settings, name))]
