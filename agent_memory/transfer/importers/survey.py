"""An importer's view of the machine. It notes what was looked at, so that a few stats tell whether to look again."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_LARGEST_SETTINGS = 1 << 20
_MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
_NAME_IT = "Give it as PATH to import it"


class Known(NamedTuple):
    """A project that Atlas has seen."""

    id: str
    folders: Sequence[str]  # its work trees, past and present
    origins: Sequence[str]  # the URLs of its `origin`


@dataclass(slots=True)
class Survey:
    environ: Mapping[str, str]  # the caller's
    now: float
    folder: str | None = None  # the root of the caller's project
    projects: Sequence[Known] = ()
    seen: dict[Path, str] = field(default_factory=dict)
    unreadable: list[Path] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # files and folders that are not read, and why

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
                    self.passed_over[path] = reason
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
    if not Path(os.path.realpath(path)).is_relative_to(top):  # a repository is anyone's work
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
