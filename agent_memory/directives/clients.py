"""Which directive files each client gives its model by itself, so that a brief need not."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_memory.directives import imports, places


class Client(NamedTuple):
    name: str  # its dialect's
    cwd: str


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
    for folder in filter(None, (at.home / ".gemini", at.root)):
        boundary = Path(os.path.realpath(folder))
        yield from _with_imports([folder / "GEMINI.md"], imports.GEMINI, at.home, boundary)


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
