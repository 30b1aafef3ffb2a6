"""Which folder a shell is in as it goes through a line, as far as the line itself tells."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_memory.text.patterns import regex

_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)\})")
_ASSIGNMENT = regex(r"([A-Za-z_]\w*)=(.*)")
_LONGEST = 300
_MOST_PUSHED = 16


class Position(NamedTuple):
    """Folders are relative to where the line starts, which is "". One that a loop goes through is a glob."""

    folder: str = ""
    previous: str = ""
    pushed: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}

    def after(self, program: str, args: Sequence[str]) -> "Position":
        """Once the shell has run this command."""
        if program == "popd":
            return self._in(self.pushed[-1] if self.pushed else "")._replace(pushed=self.pushed[:-1])
        if program == "pushd":
            pushed = (*self.pushed, self.folder)[-_MOST_PUSHED:]
            return self._in(self._path(args[-1]) if args else "")._replace(pushed=pushed)
        if program == "cd":  # only the shell can follow `cd $(...)`, which most often goes to the project's root
            return self._in(self._path(args[-1].replace("$()/", "")) if args and args[-1] != "$()" else "")
        if program == "for" and len(args) > 2 and args[1] == "in":
            choices = args[2] if len(args) == 3 else f"{{{','.join(args[2:])}}}"
            return self.assigning([f"{args[0]}={choices}"])
        return self.assigning(args) if program == "export" else self

    def assigning(self, words: Sequence[str]) -> "Position":
        assignments = filter(None, map(_ASSIGNMENT.fullmatch, words))
        return self._replace(variables={**self.variables, **{each[1]: self.expand(each[2]) for each in assignments}})

    def expand(self, word: str) -> str:
        """With the variables that the line has set. Others stay as they are written."""

        def value(variable: re.Match[str]) -> str:
            return self.variables.get(variable[1] or variable[2]) or variable[0]

        expanded = _VARIABLE.sub(value, word) if len(word) <= _LONGEST else word
        return expanded if len(expanded) <= _LONGEST else word

    def _path(self, word: str) -> str:
        word = self.expand(word)
        first, slash, rest = word.partition("/")
        base = self.folder
        if first in ("$PWD", "${PWD}"):
            word = f".{slash}{rest}"
        elif word == "-" or first in ("$OLDPWD", "${OLDPWD}"):
            base, word = self.previous, f".{slash}{rest}"
        path = posixpath.normpath(word if word.startswith("~") else posixpath.join(base, word))
        return "" if path == "." else path[-_LONGEST:]

    def _in(self, folder: str) -> "Position":
        return self._replace(folder=folder, previous=self.folder)
