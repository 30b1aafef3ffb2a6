"""The forms that a lesson takes once it has been read."""

import re
from dataclasses import dataclass

from agent_memory.lessons.commands import Command

WORD = re.compile(r"[a-z_][a-z0-9_]*")


@dataclass(frozen=True)
class CommandRule:
    command: Command
    prohibits: bool = False
    unless: tuple[Command, ...] = ()  # the call is one of these
    unless_with: tuple[Command, ...] = ()  # the command line also runs one of these
    branches: frozenset[str] = frozenset()
    stages: frozenset[str] = frozenset()  # production, staging, ...
    except_in: frozenset[str] = frozenset()  # branches and stages
    folders: tuple[str, ...] = ()
    piped_to: str = ""


@dataclass(frozen=True)
class FileRule:
    glob: str
    prohibits: bool = False
    outside: tuple[str, ...] = ()


@dataclass(frozen=True)
class ContentRule:
    code: str
    prohibits: bool = False
    within: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()
    imported: bool = False  # it is a library, and counts only where it is imported
    unless: tuple[str, ...] = ()  # longer code that holds it and is right
    languages: tuple[str, ...] = ()  # globs by extension, which must fit as well as `within`
    lacking: tuple[str, ...] = ()  # it is right where one of these is written too
    keyed: bool = False  # it is a key of a settings file, in any case and quoted or not
    logged: bool = False  # it is wrong only in a line that logs or prints


@dataclass(frozen=True)
class ErrorRule:
    phrases: tuple[str, ...]  # in lower case; all must be there
    told: bool = False  # they are the user's own words, so any form of each will do


Rule = CommandRule | FileRule | ContentRule | ErrorRule
