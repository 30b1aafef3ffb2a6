"""What an importer implements, what it is given, and what it returns."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from agent_memory.client.arguments import Kind

Row = Mapping[str, Any]
Category = Literal["note", "lesson", "decision", "session"]
Ending = Literal["retired", "deleted"]

_LARGEST_SETTINGS = 1 << 20
_MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
_NAME_IT = "Give it as PATH to import it"


class Importer(Protocol):
    def locate(self, context: "Context") -> Path | None:
        """Where the tool keeps its memory, which need not exist yet."""

    def find_files(self, root: Path, context: "Context") -> Iterable["FileGroup"]:
        """The files at `root`, which exists. It is the path that `locate` gave, or any that the user did."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One item in another tool's file, which becomes a memory."""

    key: str  # its identity in its file. Of those that share one the latest `at` wins, and among equals the first
    text: str
    title: str = ""  # shown before the text
    category: Category = "note"
    kind: Kind = "semantic"
    at: float | None = None  # by default when the file was changed
    at_is_last_edit: bool = True  # `at` also changes when another section of its note is edited
    importance: float = 0.5
    tags: Sequence[str] = ()
    files: Sequence[str] = ()
    commit: str | None = None
    session: str | None = None
    next_steps: Sequence[str] = ()
    user_stated: bool = False  # only then may a lesson stop a tool call
    ends: Ending | None = None  # if set, this is not a memory but an event that ends the entry with this key
    line: int = 0


@dataclass(frozen=True, slots=True)
class Skip:
    reason: str  # it is saved, so it never quotes the file
    line: int = 0


Entries = Iterable[Entry | Skip]


class Log(NamedTuple):
    """A file of JSON Lines, and the reader of one row."""

    path: Path
    read: Callable[[Row], Entries]
    # Only for a log whose events end one another: the keys of the entries that the tool has moved out of it as history.
    # Any other entry that leaves such a log was expunged.
    archived: Callable[[], Iterable[str]] | None = None


class Document(NamedTuple):
    """A Markdown file, and the reader of its text."""

    path: Path
    read: Callable[[str], Entries]


class KnownProject(NamedTuple):
    """A project that Atlas has seen."""

    id: str
    folders: Sequence[str]  # its work trees, past and present
    origins: Sequence[str]  # the URLs of its `origin`


class FileGroup(NamedTuple):
    """The files of one project."""

    path: Path
    files: Sequence[Log | Document]
    # The caller's project, global memory, or a function that lists the folders and projects that these may be from.
    project: Literal["caller", "global"] | Callable[[], Iterable[str | KnownProject]] = "caller"
    defaults_to_caller: bool = False  # if that function finds no project, as for files outside the tool's own folders


@dataclass(slots=True)
class Context:
    """An importer's access to the machine.

    It records each path that is looked at, so that a few `stat` calls tell later whether anything has changed.
    """

    environ: Mapping[str, str]  # the caller's environment
    now: float
    folder: str | None = None  # the root of the caller's project
    projects: Sequence[KnownProject] = ()
    seen: dict[Path, str] = field(default_factory=dict)  # the version of each path that was looked at
    unreadable: list[Path] = field(default_factory=list)
    ignored: dict[Path, str] = field(default_factory=dict)  # files and folders that are not read, and why

    @property
    def home(self) -> Path:
        return Path(self.environ["HOME"])

    def expand(self, path: str) -> Path:
        return Path(self.folder or self.home, re.sub(r"^~(?=/|$)", lambda _: str(self.home), path))

    def variable(self, name: str, default: Path) -> Path:
        return self.expand(self.environ[name]) if self.environ.get(name) else default

    def version(self, path: Path) -> str:
        """Changes when the file or folder does; empty if there is none."""
        return self.seen.setdefault(path, version_of(path))

    def children(self, folder: Path, *, hidden: bool = False) -> list[Path]:
        """In the order of their names."""
        self.version(folder)
        try:
            return [folder / name for name in sorted(os.listdir(folder)) if hidden or not name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.unreadable.append(folder)
            return []

    def markdown_in(self, folder: Path) -> Iterator[Path]:
        """At any depth."""
        top, pending = os.path.realpath(folder), [folder]
        while pending:
            for path in self.children(pending.pop(), hidden=True):
                if reason := _why_not_searched(path, top):
                    self.ignored[path] = reason
                elif os.path.isdir(path):
                    pending.append(path)
                else:
                    yield path

    def small_text(self, path: Path) -> str:
        """The text of a settings file or the like; empty if it cannot be had. It is not noted as seen."""
        try:
            status = path.stat()
            fits = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SETTINGS
            return path.read_text(encoding="utf-8-sig", errors="replace") if fits else ""
        except OSError:
            return ""


def _why_not_searched(path: Path, top: str) -> str | None:
    is_folder = os.path.isdir(path)
    if not is_folder and path.suffix.lower() not in _MARKDOWN:
        return f"its name does not end in {', '.join(_MARKDOWN[:-1])} or {_MARKDOWN[-1]}"
    if path.name.startswith("."):
        return f"it is hidden. {_NAME_IT}"
    if path.name == "node_modules":
        return f"it holds other people's packages. {_NAME_IT}"
    if not Path(os.path.realpath(path)).is_relative_to(top):  # a repository cannot be trusted
        return f"it is a link that leads out of the folder. {_NAME_IT}"
    if is_folder and path.is_symlink():
        return "it is a link to another place in the folder"
    return None


def version_of(path: Path) -> str:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_unchanged(seen: Mapping[Path, str]) -> bool:
    return all(version_of(path) == version for path, version in seen.items())


def unflatten(name: str, flatten: Callable[[str], str]) -> Iterator[str]:
    """The existing folders that a flattened name such as `-home-ana-my-app` may stand for."""
    separator = flatten("/")
    pending = ["/"]
    while pending:
        parent = pending.pop()
        try:
            children = os.listdir(parent)
        except OSError:
            continue
        for child in children:
            path = os.path.join(parent, child)
            flat = flatten(path)
            if flat == name and os.path.isdir(path):
                yield path
            elif name.startswith(flat + separator):
                pending.append(path)
