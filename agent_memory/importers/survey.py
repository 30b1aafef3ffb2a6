"""An importer's view of the machine. It notes what was looked at, so that a few stats tell whether to look again."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_LARGEST_SETTINGS = 1 << 20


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

    def children(self, folder: Path) -> list[Path]:
        """Those that are not hidden, in the order of their names."""
        self.version(folder)
        try:
            return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.unreadable.append(folder)
            return []

    def markdown_in(self, folder: Path) -> Iterator[Path]:
        """At any depth. A repository is anyone's work, so no link is followed out of the folder."""
        top, pending = os.path.realpath(folder), [folder]
        while pending:
            for path in self.children(pending.pop()):
                if os.path.isdir(path):
                    pending += [] if path.is_symlink() or path.name == "node_modules" else [path]
                elif path.suffix.lower() in (".md", ".markdown") and Path(os.path.realpath(path)).is_relative_to(top):
                    yield path

    def small_text(self, path: Path) -> str:
        """The text of a settings file or the like; empty if it cannot be had. It is not noted as seen."""
        try:
            status = path.stat()
            fits = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SETTINGS
            return path.read_text(encoding="utf-8-sig", errors="replace") if fits else ""
        except OSError:
            return ""


def version_of(path: Path) -> str:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_unchanged(seen: Mapping[Path, str]) -> bool:
    return all(version_of(path) == version for path, version in seen.items())
