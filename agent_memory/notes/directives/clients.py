"""Which directive files each client gives its model by itself, so that a brief need not."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents.wiring.json_text import JsonText
from agent_memory.config import Settings
from agent_memory.errors import AtlasError
from agent_memory.notes import files as notes
from agent_memory.notes.directives import imports, places


class Client(NamedTuple):
    name: str  # its dialect's
    cwd: str  # where it was started


class _Folders(NamedTuple):
    home: Path
    own: list[Path]  # the user's files for this client
    root: Path | None  # of the checkout
    cwd: Path


def loaded_by(client: Client, settings: Settings, root: str | None) -> set[Path]:
    """With several sets of a client's settings, the files of all count: the user has kept them apart on purpose."""
    home, own = settings.home, places.own_files(settings, client.name) if client.name in places.USERS else []
    folders = _Folders(home, own, Path(root) if root else None, Path(client.cwd or root or home))
    return set(_LOADERS[client.name](folders)) if client.name in _LOADERS else set()


def _claude_code(at: _Folders) -> Iterator[Path]:
    """A rule with `paths` counts too: it is loaded when the agent comes to such a file."""
    yield from _with_imports(at.own, imports.CLAUDE_CODE, at.home, None)
    above = dict.fromkeys([at.cwd, *at.cwd.parents, *filter(None, [at.root])])
    named = (folder / name for folder in above for name in places.CLAUDE)
    files = [path for path in named if path not in at.own and _has_text(path)]
    files = files or [folder / name for folder in above for name in places.AGENTS]
    files += places.rule_files(at.root / places.RULES, at.root) if at.root else []
    # An import from outside the folder in which it started waits for the user's approval.
    yield from _with_imports(files, imports.CLAUDE_CODE, at.home, Path(os.path.realpath(at.cwd)))


def _gemini(at: _Folders) -> Iterator[Path]:
    """Its setting `context.fileName` adds names, and a project's setting takes the place of the user's."""
    own = [file.parent for file in at.own]
    names = ["GEMINI.md", *next(filter(None, map(_gemini_file_names, (at.cwd / ".gemini", *own))), [])]
    for folder in filter(None, (*own, at.root)):
        boundary = Path(os.path.realpath(folder))
        yield from _with_imports([folder / name for name in names], imports.GEMINI, at.home, boundary)


def _gemini_file_names(folder: Path) -> list[str]:
    try:
        named = JsonText(notes.read(folder / "settings.json"), comments=True).get(("context", "fileName"))
    except (AtlasError, OSError, ValueError, TypeError, RecursionError):
        return []
    names = named if isinstance(named, list) else [named]
    return [name.strip() for name in names if isinstance(name, str) and name.isprintable()]


def _codex(at: _Folders) -> Iterator[Path]:
    """An AGENTS.md beside an override is not loaded, but the user has asked that Codex be spared it."""
    yield from at.own
    if at.root:
        yield from (at.root / "AGENTS.override.md", at.root / "AGENTS.md")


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
