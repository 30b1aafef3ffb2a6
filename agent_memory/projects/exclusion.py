"""Matching AGENT_EXCLUDE, which names the paths and projects that Atlas must not look at.

A miss is a leak, so an entry is read generously: in any case, at any depth unless it is absolute, and through links.
"""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise

from agent_memory.errors import InvalidInput
from agent_memory.text import globs
from agent_memory.text.names import fold
from agent_memory.text.patterns import regex

_LONGEST_PATH = 4096
_SEARCHED = 8000  # characters at each end of a long command, which is more than the journal keeps
_MOST_FOLDERS = 8  # that one command is followed into
_MOST_EXPANDED = 100  # of the files that one wildcard in a command stands for
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--cwd", "--directory", "--prefix")

_SHELL_WORD = regex(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s"'`;|&<>()\\])+""")
_QUOTING = regex(r"""\\(.)|["']""")
_PIECE = regex(r"""[^\s"'`;|&<>()=:,@]+""")
_PROSE_WORDS = (_PIECE, regex(r"(?a)[\w~./-]+"))  # some scripts put no space around a path
_SET_OFF = regex(r"""(?<![\w@])@([\w-]+)|`([^`\n]{1,300})`|"([^"\n/]{0,300}/[^"\n]{0,300})\"""")
# How grep, diff and head say which file a line is from. A tool's result may be JSON, with its line breaks escaped.
_FILE_LABEL = regex(
    r"""(?m)(?:^|\\n|"|: )(?:(?:\+\+\+ b/|--- a/|==> |File: )([^\n\t"\\<]{1,300})|([^\n:"\\]{1,300})(?=:))"""
)
_COMMA = regex(r" ?, ?")


def is_excluded(entries: Sequence[str] | None, path: str) -> bool:
    """Whether an entry covers the absolute path, or the project's name."""
    if not entries:
        return False
    # The setting is split at commas, so the folder `Acme, Inc` is written as the entries `Acme` and `Inc`.
    spellings = {path, fold(path), _COMMA.sub("/", fold(path))}
    return any(_covers(pattern, spelling) for pattern in _patterns(tuple(entries)) for spelling in spellings)


def is_project_excluded(entries: Sequence[str] | None, name: str, root: str | None) -> bool:
    """A project that is excluded by its name or its folder is so in every worktree and clone."""
    return any(is_excluded(entries, label) for label in (name, root) if label)


def real_path(entries: Sequence[str] | None, path: str) -> str:
    """The absolute path with its links resolved, unless that would hide that it is excluded. It reads the disk."""
    given, real = os.path.normpath(path), os.path.realpath(path)
    return given if given != real and is_excluded(entries, given) and not is_excluded(entries, real) else real


def names_excluded(entries: Sequence[str] | None, command: str, cwd: str) -> bool:
    """Whether a shell command that runs in `cwd` names an excluded path. It reads the disk."""
    if len(command) > 2 * _SEARCHED:
        command = f"{command[:_SEARCHED]}\n{command[-_SEARCHED:]}"
    return bool(entries) and any(is_excluded(entries, path) for path in _paths_in(command, cwd))


def mentions_excluded(entries: Sequence[str] | None, prose: str, cwd: str) -> bool:
    """Whether prose names an excluded path. A bare word is no path, since folders have everyday names."""
    if not entries:
        return False
    words = {word.rstrip(".!?") for kind in _PROSE_WORDS for word in kind.findall(prose)}
    set_off = {"".join(groups) for groups in _SET_OFF.findall(prose)}
    return _any_excluded(entries, {*filter(_looks_like_path, words), *set_off}, cwd)


def quotes_excluded(entries: Sequence[str] | None, output: str, cwd: str) -> bool:
    """Whether a tool's output has lines that it says are from an excluded file. A list of names has none."""
    if not entries:
        return False
    labels = {"".join(groups).strip() for groups in _FILE_LABEL.findall(output)}
    return _any_excluded(entries, filter(_looks_like_path, labels), cwd)


def _looks_like_path(word: str) -> bool:
    return "/" in word or "." in word


def _any_excluded(entries: Sequence[str], words: Iterable[str], cwd: str) -> bool:
    paths = (_absolute(word, cwd) for word in words if len(word) <= _LONGEST_PATH and "\0" not in word)
    return any(is_excluded(entries, path) for path in paths)


@lru_cache(maxsize=64)
def _patterns(entries: tuple[str, ...]) -> frozenset[str]:
    """The globs that the entries stand for. The links in them are resolved once, at the first use."""
    found = {os.path.expanduser(choice) for entry in entries for choice in _choices(entry)} - {".", "./"}
    found |= {os.path.realpath(pattern) for pattern in found if os.path.isabs(pattern)}
    return frozenset(found | set(map(fold, found)))


def _choices(entry: str) -> list[str]:
    try:
        return [entry, *globs.expand(_COMMA.sub(",", entry))]
    except InvalidInput:  # `doctor` says so; until it is corrected, excluding too much is the safe mistake
        return [entry[: entry.index("{")] + "*" + entry[entry.rindex("}") + 1 :]]


def _covers(pattern: str, path: str) -> bool:
    return globs.covers(pattern, path) if os.path.isabs(pattern) else globs.covers_anywhere(pattern, path)


def _paths_in(command: str, cwd: str) -> Iterator[str]:
    """Every path that a word of the command could mean, from any folder that the command enters."""
    words = [_QUOTING.sub(r"\1", word) for word in _SHELL_WORD.findall(command)]
    pieces = _PIECE.findall(command)  # as in `--key=a.pem`, `HEAD:a.pem` or `python -c "open('a.pem')"`
    entered = [folder for word, folder in pairwise(words) if word in _CHANGES_FOLDER]
    folders = [cwd]
    for folder in entered[:_MOST_FOLDERS]:
        folders += [_absolute(folder, cwd), _absolute(folder, folders[-1])]
    for word in {word for word in (*words, *pieces) if len(word) <= _LONGEST_PATH and "\0" not in word}:
        for path in {_absolute(word, folder) for folder in folders}:
            yield path
            yield from map(os.path.realpath, _on_disk(path))


def _absolute(word: str, folder: str) -> str:
    word = re.sub(r"^\$(?:HOME|\{HOME\})(?=/|$)", "~", word)
    return os.path.normpath(os.path.join(folder, os.path.expanduser(word)))


def _on_disk(path: str) -> Iterable[str]:
    """What the shell makes of it. Only the last name's wildcards are expanded, so that one folder is read at most."""
    folder, name = os.path.split(path)
    return islice(glob.iglob(os.path.join(glob.escape(folder), name)), _MOST_EXPANDED)
