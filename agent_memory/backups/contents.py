"""The files of a store, under the names that they have in a backup."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from agent_memory.config import Settings
from cortexdb import cortex

CORTEX = f"cortex/{cortex.FILE_NAME}"
CLAIMS = "memory/agent_coord.db"
TASKS = "memory/taskqueue.db"
MESSAGES = "memory/agent_msgqueue.db"
JOURNAL = "memory/session_journal.db"
MARKS = "memory/md_writer.db"
HOT_FILES = ("memory/hot.md", "memory/session.md")
SHELVES = ("memory/projects", "memory/knowledge")
GENERATED = ("memory/knowledge/MANIFEST.md", "memory/knowledge/GRAPH.md")
STANDING = "cortex/team.json"

_PACKAGE = Path(__file__).parent.parent
# Each with its migrations. CortexDB is last, since the others hold cursors and ids that point into it.
DATABASES = {
    CLAIMS: _PACKAGE / "coordination/migrations",
    MESSAGES: _PACKAGE / "coordination/messages/migrations",
    "memory/context_pressure.db": _PACKAGE / "conversations/migrations/pressure",
    "memory/events.db": _PACKAGE / "coordination/events/migrations",
    "memory/git_watcher_state.db": _PACKAGE / "repository/migrations",
    "memory/loop_ledger.db": _PACKAGE / "conversations/migrations/loops",
    MARKS: _PACKAGE / "notes/migrations",
    "memory/memory_sync.db": _PACKAGE / "transfer/migrations",
    JOURNAL: _PACKAGE / "conversations/migrations/journal",
    "memory/subconscious.db": _PACKAGE / "consolidation/migrations",
    TASKS: _PACKAGE / "coordination/tasks/migrations",
    CORTEX: cortex.MIGRATIONS,
}
_CONFIGURATION = ("config.env", "team-*.json", "team-*.crt", "profiles/*.yaml", "profiles/*.yml")


def place(settings: Settings, name: str) -> Path:
    """Where the file of this name belongs."""
    root, _, rest = name.partition("/")
    roots = {"cortex": settings.cortex_dir, "memory": settings.memory_dir, "config": settings.config_file.parent}
    return roots[root] / rest


def with_companions(database: Path) -> list[Path]:
    """A database's WAL goes wherever it goes: beside another file of that name, it would be applied to that."""
    return [database.with_name(database.name + ending) for ending in ("-wal", "-shm", "-journal", "")]


def databases(settings: Settings) -> list[str]:
    return [name for name in DATABASES if place(settings, name).exists()]


def markdown(settings: Settings) -> Iterator[str]:
    yield from (name for name in HOT_FILES if place(settings, name).is_file())
    for shelf in SHELVES:
        yield from (name for name in shelved(settings, shelf) if is_markdown(name) and place(settings, name).is_file())


def shelved(settings: Settings, shelf: str) -> Iterator[str]:
    """Hidden folders, such as Obsidian's and git's, are not Atlas's."""
    top = str(place(settings, shelf))
    for folder, subfolders, files in os.walk(top, onerror=_unless_gone):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (f"{shelf}{folder.removeprefix(top)}/{file}" for file in sorted(files))


def missing_markdown(settings: Settings, names: Iterable[str]) -> list[str]:
    return [name for name in names if is_markdown(name) and not place(settings, name).exists()]


def links(settings: Settings) -> dict[str, str]:
    """The shelves that are links, each with the folder that it leads to."""
    return {shelf: os.path.realpath(path) for shelf in SHELVES if (path := place(settings, shelf)).is_symlink()}


def configuration(settings: Settings) -> Iterator[str]:
    """What a new machine needs besides the data: settings, profiles and the membership of a team."""
    folder = settings.config_file.parent
    yield from (f"config/{path.relative_to(folder)}" for glob in _CONFIGURATION for path in sorted(folder.glob(glob)))
    if place(settings, STANDING).exists():
        yield STANDING


def is_markdown(name: str) -> bool:
    return name in HOT_FILES or (_is_shelved(name) and name.lower().endswith(".md"))


def is_attachment(name: str) -> bool:
    return _is_shelved(name) and not name.lower().endswith(".md")


def _is_shelved(name: str) -> bool:
    return name.startswith(tuple(f"{shelf}/" for shelf in SHELVES)) and "/." not in name


def is_configuration(name: str) -> bool:
    return name == STANDING or (
        name.startswith("config/")
        and "/." not in name
        and any(PurePosixPath("/", name).match(f"/config/{glob}") for glob in _CONFIGURATION)
    )


def is_known(name: str) -> bool:
    """Only these are taken out of a backup, so that none can write anywhere else."""
    return name in (*DATABASES, *HOT_FILES) or ((_is_shelved(name) or is_configuration(name)) and "//" not in name)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
