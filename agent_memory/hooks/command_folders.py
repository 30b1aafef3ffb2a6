"""Where each program of a shell command works, and how the call reads from a project's root."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agent_memory.platform.paths import as_text, is_within, on_disk
from agent_memory.shell import Call, calls
from agent_memory.shell.effects import written
from agent_memory.text import globs

# Options by which git, make, npm, uv, terraform and their like are told to work in another folder.
_FOLDER_OPTIONS = frozenset(
    """-C --directory --dir --cwd --chdir -chdir --prefix --project --project-dir --project-directory
    --working-directory --work-tree --git-dir --manifest-path""".split()  # noqa: SIM905
)
_LONGEST_PATH = 4096
_MOST_MATCHES = 50
_PWD = re.compile(r"^\$(?:PWD|\{PWD\})(?=/|$)")
_HOME = re.compile(r"(?:.*/)?\$(?:HOME|\{HOME\})(?=/|$)")


class Program(NamedTuple):
    """One program being run. Paths are absolute."""

    call: Call
    folder: str
    files: dict[str, str]  # the script that it is and what it writes, by the word that names each
    folders: list[str]  # all that it touches

    def seen_from(self, root: str | None) -> Call:
        """The call as it would be written in a line that starts at `root`."""
        if root is None:
            return self.call
        if not any(is_within(folder, root) for folder in self.folders):
            return self.call._replace(folder=self.folder)
        base = self.folder if is_within(self.folder, root) else root

        def moved(word: str) -> str:
            file = self.files.get(word.removeprefix("./"))
            is_from_outside = file and is_within(file, root) and (base != self.folder or word[0] in "/~$")
            return os.path.relpath(file, base) if file and is_from_outside else word

        return self.call._replace(
            folder="" if base == root else os.path.relpath(base, root),
            args=tuple(map(moved, self.call.args)),
            redirects=tuple(map(moved, self.call.redirects)),
        )


def programs(command: str, cwd: str, tool_folder: str) -> list[Program]:
    """Each program that a command line runs. The line starts in `tool_folder`, or else in `cwd`. It reads the disk."""
    start = _absolute(tool_folder, cwd)
    return [_program(run, start) for call in dict.fromkeys(calls(command)) for run in _in_each_folder(call, start)]


def _in_each_folder(call: Call, start: str) -> list[Call]:
    """The call once for each folder that a loop or a glob leads it to."""
    folders = _matching(call.folder, start)
    if "-C" not in call.args[:-1]:
        return [call._replace(folder=folder) for folder in folders]
    index = call.args.index("-C") + 1
    return [
        call._replace(folder=folder, args=(*call.args[:index], option, *call.args[index + 1 :]))
        for folder in folders
        for option in _matching(call.args[index], _absolute(folder, start))
    ][:_MOST_MATCHES]


def _matching(word: str, folder: str) -> list[str]:
    """The folders that the shell would put in a word's place; the word itself if there are none."""
    if not globs.is_glob(word) or "$" in word:
        return [word]
    patterns = (os.path.expanduser(as_text(choice)) + "/" for choice in globs.choices(word)[:_MOST_MATCHES])
    matches = (match for pattern in patterns for match in glob.iglob(pattern, root_dir=on_disk(folder)))
    return [as_text(match.rstrip("/")) for match in islice(matches, _MOST_MATCHES)] or [word]


def _program(call: Call, start: str) -> Program:
    shell_folder = _absolute(call.folder, start)
    if "$" in shell_folder.removeprefix(start):  # only the shell knows where that is
        shell_folder = start
    folder = shell_folder
    for word in _folder_arguments(call):
        path = _absolute(word, folder)
        if os.path.exists(on_disk(path)):
            folder = _nearest_folder(path)
    words = written(call._replace(folder=""))
    if "/" in call.spelled and not call.spelled.startswith(("/bin/", "/usr/")):
        words.append(call.spelled)
    files = {word: _absolute(word, shell_folder) for word in words}
    return Program(call, folder, files, [*dict.fromkeys([folder, *map(_nearest_folder, files.values())])])


def _nearest_folder(path: str) -> str:
    return path if os.path.isdir(on_disk(path)) else os.path.dirname(path)


def _folder_arguments(call: Call) -> Iterator[str]:
    """The folders that its options name. A wrapper's come first, as in `env -C app make`."""
    if call.outer:
        yield from _folder_arguments(call.outer._replace(args=_own_arguments(call.outer, call)))
    for word, following in zip(call.args, (*call.args[1:], ""), strict=False):
        option, _, attached = word.partition("=")
        if option in _FOLDER_OPTIONS:
            yield attached or following
        elif word.startswith("-C"):
            yield word.removeprefix("-C")


def _own_arguments(wrapper: Call, wrapped: Call) -> tuple[str, ...]:
    return wrapper.args[: wrapper.args.index(wrapped.spelled)] if wrapped.spelled in wrapper.args else wrapper.args


def _absolute(word: str, folder: str) -> str:
    word = as_text(word[:_LONGEST_PATH])
    word = _PWD.sub(".", word)
    if home := _HOME.match(word):
        word = "~" + word[home.end() :]
    return as_text(os.path.realpath(on_disk(os.path.join(folder, os.path.expanduser(word)))))
