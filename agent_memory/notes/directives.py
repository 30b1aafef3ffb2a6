"""Directive files: the instructions that users write for their clients, such as CLAUDE.md and AGENTS.md.

`find` gives those to index. `loaded_by` gives those that a client shows its model by itself, which a brief need not
repeat. All of it reads the disk, so call it in a thread.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents.wiring.json_text import JsonText
from agent_memory.config import Settings
from agent_memory.errors import AtlasError
from agent_memory.notes import files
from agent_memory.notes.files import Source
from agent_memory.platform.paths import on_disk
from agent_memory.projects.exclusion import is_excluded
from agent_memory.text import markdown
from agent_memory.text.patterns import regex
from cortexdb.model import GLOBAL
from cortexdb.redact import clean

# In the folder of each client's settings.
_USER_FILES = {"gemini": ("GEMINI.md",), "claude-code": ("CLAUDE.md",), "codex": ("AGENTS.md", "AGENTS.override.md")}
# At the root of a checkout.
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
_CHECKOUT_FILES = ("GEMINI.md", *_CLAUDE_FILES, *_AGENTS_FILES, "AGENTS.override.md")
_CHECKOUT_RULES = ".claude/rules"

_MOST_IMPORTS = 500  # that are followed from one file, nested ones included
_MENTION = regex(rf"(?<!\S)[*_]{{0,3}}@((?:\\ |[^\s\0{markdown.CODE}]){{1,1000}})")
_LONE_MENTION = regex(r"[ \t]*(?:[-*+][ \t]+)?@((?:\\ |\S)+)[ \t]*")
# Clients import code and settings too. Those are not rules, and may hold secrets.
_PROSE_NAME = regex(r".+\.(?:md|markdown|mdc|mdx|txt|rst|adoc)|[^.]+|\.\w+rules", re.IGNORECASE)


# The files to index


def find(settings: Settings, work_trees: Mapping[str, str]) -> Iterator[Source]:
    """Also those that are missing, so that they can be watched for. `work_trees` gives each root's project."""
    home = settings.home
    user_files = settings.directive or [file for client in _USER_FILES for file in _user_files(settings, client)]
    for path, followed in _indexed_with_imports(settings, user_files, None, work_trees).items():
        label = f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
        yield Source(path, clean(label), GLOBAL, "directive", imports=followed)
    if settings.directive:
        return
    for tree, project in work_trees.items():
        root = Path(on_disk(tree))
        paths = [*(root / name for name in _CHECKOUT_FILES), *_rule_files(root / _CHECKOUT_RULES, root)]
        paths = [path for path in paths if path not in user_files]  # the home folder may be a project
        for path, followed in _indexed_with_imports(settings, paths, root, work_trees).items():
            yield Source(path, clean(os.path.relpath(path, root)), project, "directive", tree, followed)


def rule_folders(settings: Settings, work_trees: Iterable[str]) -> Iterator[Path]:
    """The folders in which any new file may be a directive. They need not exist."""
    if settings.directive:
        return
    roots = [Path(on_disk(tree)) for tree in work_trees]
    boundaries: dict[Path, Path | None] = {root / _CHECKOUT_RULES: root for root in roots}
    boundaries |= dict.fromkeys(_user_rule_folders(settings))
    for rules, boundary in boundaries.items():
        yield rules
        yield from (folder for folder, _ in _walk_rules(rules, boundary))


def connections_file(settings: Settings) -> Path:
    """The record of connected clients. When it changes, the user's directive files may be somewhere else."""
    from agent_memory.agents.wiring import ledger

    return ledger.path(settings)


def _indexed_with_imports(
    settings: Settings, paths: Iterable[Path], root: Path | None, work_trees: Iterable[str]
) -> dict[Path, frozenset[str]]:
    """The files and all that they import, each with those of its `@` mentions that led to a file.

    Anyone may have written a repository, so neither its links nor its imports may bring in a file from outside it.
    """

    def is_wanted(path: Path) -> bool:
        names = (str(path), os.path.realpath(path)) if settings.exclude else ()
        return _is_within(path, root) and not any(is_excluded(settings.exclude, name) for name in names)

    def may_import(importer: Path, path: Path) -> bool:
        around = () if importer in wanted else (tree for tree in work_trees if importer.is_relative_to(tree))
        return is_wanted(path) and all(_is_within(path, Path(tree)) for tree in around)

    wanted = list(filter(is_wanted, paths))
    found: dict[Path, set[str]] = {file: set() for file in wanted}
    for file in filter(os.path.isfile, wanted):
        for syntax in (_CLAUDE_CODE_IMPORTS, _GEMINI_IMPORTS):
            for imported in _follow_imports(file, syntax, settings.home, may_import):
                found.setdefault(imported.path, set())
                if os.path.isfile(imported.path):
                    found[imported.importer].add(imported.mention)
    return {path: frozenset(mentions) for path, mentions in found.items()}


# Where clients look for them


def _user_files(settings: Settings, client: str) -> list[Path]:
    """Those that apply to every project. They need not exist."""
    paths = [folder / name for folder in _settings_folders(settings, client) for name in _USER_FILES[client]]
    if client == "claude-code":
        paths += [file for folder in _user_rule_folders(settings) for file in _rule_files(folder, None)]
    return paths


def _user_rule_folders(settings: Settings) -> list[Path]:
    return [folder / "rules" for folder in _settings_folders(settings, "claude-code")]


def _settings_folders(settings: Settings, client: str) -> list[Path]:
    """A variable such as CODEX_HOME moves it. A service may not see that variable, but `connect` noted its value."""
    from agent_memory.agents.wiring import clients, ledger  # not at the service's start, which it would slow

    found = [each for each in ledger.load(settings).connected if each.name == client]
    if (here := clients.locate(client, settings)).moved or not found:
        found.append(here)
    return list(dict.fromkeys(each.layout.folder for each in found))


def _rule_files(rules: Path, boundary: Path | None) -> list[Path]:
    found = (folder / name for folder, names in _walk_rules(rules, boundary) for name in names)
    return [path for path in found if path.suffix.lower() == ".md"]


def _walk_rules(rules: Path, boundary: Path | None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder of rules with its files' names. Links are followed, each once, unless they leave `boundary`."""
    seen = set()
    for folder, subfolders, names in os.walk(rules, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or not _is_within(Path(folder), boundary):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        yield Path(folder), sorted(names)


def _is_within(path: Path, boundary: Path | None) -> bool:
    return boundary is None or Path(os.path.realpath(path)).is_relative_to(boundary)


# `@path` imports, by which one directive file brings in another


class _Import(NamedTuple):
    importer: Path
    mention: str  # as written, after the @
    path: Path  # which need not exist


class _ImportSyntax(NamedTuple):
    """How one client reads imports."""

    depth: int
    resolve: Callable[[str, Path, Path], Path]  # from a mention, the file that holds it, and the home folder


def _resolve_as_claude_code(mention: str, importer: Path, home: Path) -> Path:
    name = mention.partition("#")[0].rstrip(".,;:!?)*_").replace("\\ ", " ")
    return home / name[2:] if name.startswith("~/") else Path(os.path.realpath(importer)).parent / name


def _resolve_as_gemini(mention: str, importer: Path, home: Path) -> Path:
    return importer.parent / mention


_CLAUDE_CODE_IMPORTS = _ImportSyntax(4, _resolve_as_claude_code)
_GEMINI_IMPORTS = _ImportSyntax(5, _resolve_as_gemini)


def is_only_an_import(line: str, followed: frozenset[str]) -> bool:
    lone = _LONE_MENTION.fullmatch(line)
    return lone is not None and lone[1] in followed


def _follow_imports(
    file: Path, syntax: _ImportSyntax, home: Path, is_allowed: Callable[[Path, Path], bool]
) -> Iterator[_Import]:
    """What `file` imports, at any depth. `is_allowed` is asked about the importer and the file that it names."""
    pending, seen = deque([(file, 0)]), {os.path.realpath(file)}
    while pending:
        importer, depth = pending.popleft()
        for mention in _mentions(importer):
            path = Path(os.path.normpath(syntax.resolve(mention, importer, home)))
            real = Path(os.path.realpath(path))
            if not _is_prose(real) or not is_allowed(importer, path):
                continue
            yield _Import(importer, mention, path)
            if str(real) not in seen and depth + 1 < syntax.depth:
                pending.append((path, depth + 1))
            seen.add(str(real))
            if len(seen) > _MOST_IMPORTS:
                return


def _is_prose(path: Path) -> bool:
    return bool(_PROSE_NAME.fullmatch(path.name)) and ".git" not in path.parts and not os.path.isdir(path)


def _mentions(path: Path) -> tuple[str, ...]:
    try:
        return _read_mentions(path, files.version(path.stat()))
    except (AtlasError, OSError):  # the indexer says why a file cannot be read
        return ()


@lru_cache(maxsize=4096)
def _read_mentions(path: Path, version: files.Version) -> tuple[str, ...]:
    """Those outside code, comments and what is private. `version` is only the cache's key."""
    text = files.read(path)
    found = _MENTION.findall(markdown.mask(text)) if "@" in text else ()
    return tuple(dict.fromkeys(found))[:_MOST_IMPORTS]


# The files that each client loads by itself


class Client(NamedTuple):
    name: str  # its dialect's
    cwd: str  # where it was started


class _Launch(NamedTuple):
    """Where a client was started, which decides what it loads."""

    home: Path
    user_files: list[Path]
    root: Path | None  # of the checkout
    cwd: Path


def loaded_by(client: Client, settings: Settings, root: str | None) -> set[Path]:
    """With several sets of a client's settings, the files of all count: the user has kept them apart on purpose."""
    if client.name not in _LOADERS:
        return set()
    user_files = _user_files(settings, client.name) if client.name in _USER_FILES else []
    launch = _Launch(settings.home, user_files, Path(root) if root else None, Path(client.cwd or root or settings.home))
    return set(_LOADERS[client.name](launch))


def _loaded_by_claude_code(launch: _Launch) -> Iterator[Path]:
    """A rule with `paths` counts too: it is loaded when the agent comes to such a file."""
    yield from _loaded_with_imports(launch.user_files, _CLAUDE_CODE_IMPORTS, launch.home, None)
    above = dict.fromkeys(filter(None, [launch.cwd, *launch.cwd.parents, launch.root]))
    named = (folder / name for folder in above for name in _CLAUDE_FILES)
    paths = [path for path in named if path not in launch.user_files and _has_text(path)]
    if not paths:
        paths = [folder / name for folder in above for name in _AGENTS_FILES]
    if launch.root:
        paths += _rule_files(launch.root / _CHECKOUT_RULES, launch.root)
    # An import from outside the folder in which it started waits for the user's approval.
    yield from _loaded_with_imports(paths, _CLAUDE_CODE_IMPORTS, launch.home, Path(os.path.realpath(launch.cwd)))


def _loaded_by_gemini(launch: _Launch) -> Iterator[Path]:
    """Its setting `context.fileName` adds names, and a project's setting takes the place of the user's."""
    user_folders = [file.parent for file in launch.user_files]
    added = next(filter(None, map(_gemini_file_names, (launch.cwd / ".gemini", *user_folders))), [])
    for folder in filter(None, (*user_folders, launch.root)):
        paths = [folder / name for name in ("GEMINI.md", *added)]
        yield from _loaded_with_imports(paths, _GEMINI_IMPORTS, launch.home, Path(os.path.realpath(folder)))


def _gemini_file_names(folder: Path) -> list[str]:
    try:
        named = JsonText(files.read(folder / "settings.json"), comments=True).get(("context", "fileName"))
    except (AtlasError, OSError, ValueError, TypeError, RecursionError):
        return []
    names = named if isinstance(named, list) else [named]
    return [name.strip() for name in names if isinstance(name, str) and name.isprintable()]


def _loaded_by_codex(launch: _Launch) -> Iterator[Path]:
    """An AGENTS.md beside an override is not loaded. It counts all the same: the user wants it kept from Codex."""
    yield from launch.user_files
    if launch.root:
        yield from (launch.root / "AGENTS.override.md", launch.root / "AGENTS.md")


def _loaded_by_cursor(launch: _Launch) -> Iterator[Path]:
    if launch.root:
        yield launch.root / "AGENTS.md"


def _loaded_with_imports(
    paths: Iterable[Path], syntax: _ImportSyntax, home: Path, boundary: Path | None
) -> Iterator[Path]:
    for file in paths:
        yield file
        for imported in _follow_imports(file, syntax, home, lambda _, path: _is_within(path, boundary)):
            yield imported.path


def _has_text(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


_LOADERS: dict[str, Callable[[_Launch], Iterable[Path]]] = {
    "claude-code": _loaded_by_claude_code,
    "gemini": _loaded_by_gemini,
    "codex": _loaded_by_codex,
    "cursor": _loaded_by_cursor,
}
