"""The Markdown files: where they are, and reading them. All of it touches the disk, so call it in a thread."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_memory.arguments import LARGEST_MARKDOWN
from agent_memory.config import Settings
from agent_memory.core.projects import Projects
from agent_memory.errors import InvalidInput, NotFound
from cortexdb.model import GLOBAL, digest
from cortexdb.redact import clean

HOT = "hot.md"
SESSION = "session.md"
WARM = "projects"
KNOWLEDGE = "knowledge"
SHELVES = (WARM, KNOWLEDGE)

_DIRECTIVES = {"GEMINI.md": ".gemini", "CLAUDE.md": ".claude", "AGENTS.md": ".codex"}


@dataclass(frozen=True, slots=True)
class Source:
    """A file to index, which may not exist yet."""

    path: Path
    label: str  # how a memory cites it
    project: str
    category: str
    worktree: str | None = None  # of a project's directive file, which each checkout has its own of


def shelf_path(settings: Settings, shelf: str, slug: str) -> Path:
    """The real path of SHELF/SLUG.md. The shelf itself may be a link to anywhere; nothing in it may lead out."""
    folder = Path(os.path.realpath(settings.memory_dir / shelf))
    name = slug if slug.lower().endswith(".md") else f"{slug}.md"
    written = Path(os.path.normpath(folder / name))
    if any(len(os.fsencode(part)) > 255 for part in written.parts) or len(os.fsencode(written)) > 4000:
        raise InvalidInput("The slug is over the limit for a file's name, 255 bytes, or for its path. Shorten it.")
    real = Path(os.path.realpath(written))
    inside = real.is_relative_to(folder) or real.is_relative_to(settings.memory_dir)
    if not (written.is_relative_to(folder) and inside and real.suffix.lower() == ".md"):
        raise InvalidInput(f"{slug!r} leads out of {folder}. Use a plain name, such as 'my-notes'.")
    if any(parent.is_file() for parent in written.parents):
        raise InvalidInput(f"{slug!r} treats a file as a folder. Use another name.")
    if any(part.startswith(".") for part in written.relative_to(folder).parts):
        raise InvalidInput(f"{slug!r} names a hidden file, which is not indexed. Use a plain name.")
    return real


def shelved(settings: Settings, shelf: str) -> Iterator[tuple[Path, list[str]]]:
    """Each folder of a shelf, with the slugs of its Markdown files. Hidden ones, such as Obsidian's, are left out."""
    top = settings.memory_dir / shelf
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        files = sorted(name for name in names if name.lower().endswith(".md") and not name.startswith("."))
        yield Path(folder), [str(Path(folder, name).relative_to(top)) for name in files]


def sources(settings: Settings, projects: Projects) -> tuple[list[Source], list[str]]:
    """Everything to index, and why any file was passed over."""
    found = [Source(settings.memory_dir / name, name, GLOBAL, "section") for name in (HOT, SESSION)]
    refused = []
    for shelf in SHELVES:
        folders = list(shelved(settings, shelf))
        links = [path for folder, _ in folders for path in folder.glob("[!.]*/") if path.is_symlink()]
        refused += [f"{link} is a link to a folder, and is not indexed. Move the folder itself here." for link in links]
        for slug in (slug for _, slugs in folders for slug in slugs):
            owner = projects.named(slug[:-3].partition("/")[0]) if shelf == WARM else None
            try:
                path = shelf_path(settings, shelf, slug)
            except InvalidInput as error:
                refused.append(f"{shelf}/{slug} is not indexed: {error}")
            else:
                found.append(Source(path, f"{shelf}/{slug}", owner.id if owner else GLOBAL, "section"))
    defaults = tuple(settings.home / folder / name for name, folder in _DIRECTIVES.items())
    for path in settings.directive or defaults:
        label = f"~/{path.relative_to(settings.home)}" if path.is_relative_to(settings.home) else str(path)
        found.append(Source(path, label, GLOBAL, "directive"))
    for root, project in () if settings.directive else projects.work_trees().items():
        paths = [Path(root, name) for name in _DIRECTIVES]
        # A repository is anyone's work, so its links may not bring in files from outside it.
        found += [Source(path, path.name, project, "directive", root) for path in paths if _stays_within(path, root)]
    return found, refused


def key_prefix(path: Path) -> str:
    """How the keys of a file's sections start, whichever link it was reached by."""
    return digest(clean(os.path.realpath(path))) + ":"


def read(path: Path) -> str:
    try:
        return decode(path, read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"{path} does not exist. Write it first.") from None


def read_bytes(path: Path) -> bytes:
    check_readable(path, path.stat())
    return path.read_bytes()


def check_readable(path: Path, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput(f"{path} is not a file. Move it aside.")
    check_size(path, status.st_size)


def check_size(path: Path, size: int) -> None:
    if size > LARGEST_MARKDOWN:
        raise InvalidInput(f"{path} comes to {size:,} bytes, over the limit of 8 MiB for a Markdown file. Split it.")


def decode(path: Path, data: bytes) -> str:
    """The text, with `\\n` line ends and no byte-order mark."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _stays_within(path: Path, root: str) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(root)
