"""Which directive files each client gives its model by itself, so that a brief need not."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents.wiring.json_text import JsonText
from agent_memory.core import notes
from agent_memory.directives import imports, places
from agent_memory.errors import AtlasError


class Client(NamedTuple):
    name: str  # its dialect's
    cwd: str  # where it was started


class _Folders(NamedTuple):
    home: Path
    root: Path | None  # of the checkout
    cwd: Path


def loaded_by(client: Client, home: Path, root: str | None) -> set[Path]:
    folders = _Folders(home, Path(root) if root else None, Path(client.cwd or root or home))
    return set(_LOADERS[client.name](folders)) if client.name in _LOADERS else set()


def _claude_code(at: _Folders) -> Iterator[Path]:
    """A rule with `paths` counts too: it is loaded when the agent comes to such a file."""
    users = at.home / ".claude/CLAUDE.md"
    yield from _with_imports([users, *places.rule_files(at.home, None)], imports.CLAUDE_CODE, at.home, None)
    above = dict.fromkeys([at.cwd, *at.cwd.parents, *filter(None, [at.root])])
    files = [path for folder in above for name in places.CLAUDE if (path := folder / name) != users and _has_text(path)]
    files = files or [folder / name for folder in above for name in places.AGENTS]
    files += places.rule_files(at.root, at.root) if at.root else []
    # An import from outside the folder in which it started waits for the user's approval.
    yield from _with_imports(files, imports.CLAUDE_CODE, at.home, Path(os.path.realpath(at.cwd)))


def _gemini(at: _Folders) -> Iterator[Path]:
    """Its setting `context.fileName` adds names, and a project's setting takes the place of the user's."""
    names = ["GEMINI.md", *(_gemini_file_names(at.cwd) or _gemini_file_names(at.home))]
    for folder in filter(None, (at.home / ".gemini", at.root)):
        boundary = Path(os.path.realpath(folder))
        yield from _with_imports([folder / name for name in names], imports.GEMINI, at.home, boundary)


def _gemini_file_names(folder: Path) -> list[str]:
    try:
        named = JsonText(notes.read(folder / ".gemini/settings.json"), comments=True).get(("context", "fileName"))
    except (AtlasError, OSError, ValueError, TypeError, RecursionError):
        return []
    names = named if isinstance(named, list) else [named]
    return [name.strip() for name in names if isinstance(name, str) and name.isprintable()]


def _codex(at: _Folders) -> Iterator[Path]:
    """An AGENTS.md beside an override is not loaded, but the user has asked that Codex be spared it."""
    for folder in filter(None, (at.home / ".codex", at.root)):
        yield from (folder / "AGENTS.override.md", folder / "AGENTS.md")


def _cursor(at: _Folders) -> Iterator[Path]:
    if at.root:
        yield at.root / "AGENTS.md"


def _with_imports(files: Iterable[Path], syntax: imports.Syntax, home: Path, boundary: Path | None) -> Iterator[Path]:
    for file in files:
        yield file
        for each in imports.follow(file, syntax, home, lambda _, path: places.is_within(path, boundary)):
            yield each.path


def _has_text(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


_LOADERS: dict[str, Callable[[_Folders], Iterable[Path]]] = {
    "claude-code": _claude_code,
    "gemini": _gemini,
    "codex": _codex,
    "cursor": _cursor,
}
