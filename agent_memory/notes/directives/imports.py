"""`@path` imports, by which one directive file brings in another."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_memory.errors import AtlasError
from agent_memory.notes import files
from agent_memory.notes.vault import prose
from agent_memory.text.patterns import regex

_MOST_IMPORTS = 500  # that are followed from one file, nested ones included
_MENTION = regex(rf"(?<!\S)[*_]{{0,3}}@((?:\\ |[^\s\0{prose.CODE}]){{1,1000}})")
_LONE_MENTION = regex(r"[ \t]*(?:[-*+][ \t]+)?@((?:\\ |\S)+)[ \t]*")
# Clients import code and settings too. Those are no rules, and may hold secrets.
_PROSE_NAME = regex(r".+\.(?:md|markdown|mdc|mdx|txt|rst|adoc)|[^.]+|\.\w+rules", re.IGNORECASE)


class Import(NamedTuple):
    importer: Path
    mention: str  # as written, after the @
    path: Path  # which need not exist


class Syntax(NamedTuple):
    """How one client reads imports."""

    depth: int
    resolve: Callable[[str, Path, Path], Path]  # from a mention, the file that holds it, and the home folder


def _as_claude_code(mention: str, importer: Path, home: Path) -> Path:
    name = mention.partition("#")[0].rstrip(".,;:!?)*_").replace("\\ ", " ")
    return home / name[2:] if name.startswith("~/") else Path(os.path.realpath(importer)).parent / name


def _as_gemini(mention: str, importer: Path, home: Path) -> Path:
    return importer.parent / mention


CLAUDE_CODE = Syntax(4, _as_claude_code)
GEMINI = Syntax(5, _as_gemini)


def follow(file: Path, syntax: Syntax, home: Path, is_allowed: Callable[[Path, Path], bool]) -> Iterator[Import]:
    """What `file` imports, at any depth. `is_allowed` is asked about the importer and the file that it names."""
    pending, seen = deque([(file, 0)]), {os.path.realpath(file)}
    while pending:
        importer, depth = pending.popleft()
        for mention in _mentions(importer):
            path = Path(os.path.normpath(syntax.resolve(mention, importer, home)))
            real = Path(os.path.realpath(path))
            if not _is_prose(real) or not is_allowed(importer, path):
                continue
            yield Import(importer, mention, path)
            if str(real) not in seen and depth + 1 < syntax.depth:
                pending.append((path, depth + 1))
            seen.add(str(real))
            if len(seen) > _MOST_IMPORTS:
                return


def is_only_an_import(line: str, followed: frozenset[str]) -> bool:
    return bool((lone := _LONE_MENTION.fullmatch(line)) and lone[1] in followed)


def _is_prose(path: Path) -> bool:
    return bool(_PROSE_NAME.fullmatch(path.name)) and ".git" not in path.parts and not os.path.isdir(path)


def _mentions(path: Path) -> tuple[str, ...]:
    try:
        return _read_mentions(path, files.version(path.stat()))
    except (AtlasError, OSError):  # the indexer says why a file cannot be read
        return ()


@lru_cache(maxsize=4096)
def _read_mentions(path: Path, version: files.Version) -> tuple[str, ...]:
    """Those outside code, comments and what is private."""
    text = files.read(path)
    found = _MENTION.findall(prose.mask(text)) if "@" in text else ()
    return tuple(dict.fromkeys(found))[:_MOST_IMPORTS]
