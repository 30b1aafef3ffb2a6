"""The forms that a lesson takes once it has been read."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from agent_memory.lessons.shell.commands import Command
from agent_memory.text.patterns import regex

LONGEST_PATH = 1_000

WORD = regex(r"[a-z_][a-z0-9_]*")


class Unmet(Enum):
    """What becomes of a rule where the action does not show its limit."""

    SILENT = auto()
    ELSEWHERE = auto()  # it is silent if the call names something else, and otherwise heard
    HEARD = auto()  # but it does not stop the action
    PURPOSE = auto()  # the same, unless the command is spelled out in full, and so wrong whatever it is for
    EXCEPTED = auto()  # it holds; it is silent where the action does show it


@dataclass(frozen=True)
class Limit:
    """Words that narrow a rule, as "on the shared stack" does."""

    signs: tuple[str, ...]  # phrases, any one of which shows it
    unmet: Unmet
    kind: str = ""  # of the thing that it picks out, such as a stack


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
    into_shell: bool = False  # its output is piped into one
    guessed: bool = False  # the word may name no program or package at all
    limits: tuple[Limit, ...] = ()

    @property
    def is_vague(self) -> bool:
        """All that was understood is the name of a tool."""
        limits = {limit.unmet for limit in self.limits}
        is_whole = (self.prohibits or Unmet.EXCEPTED in limits) and Unmet.SILENT not in limits
        return not is_whole and not self.unless and self.command == Command(self.command.program)


@dataclass(frozen=True)
class FileRule:
    glob: str
    prohibits: bool = False
    outside: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()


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
    limits: tuple[Limit, ...] = ()


@dataclass(frozen=True)
class ErrorRule:
    phrases: tuple[str, ...]  # in lower case; all must be there
    told: bool = False  # they are the user's own words, so any form of each will do


Rule = CommandRule | FileRule | ContentRule | ErrorRule


def subjects_of(rules: Iterable[Rule]) -> frozenset[str]:
    """What the rules speak of. Where they speak of an action's subject and do not apply, that tells against it."""
    subjects: set[str] = set()
    for rule in rules:
        if isinstance(rule, CommandRule):
            if not rule.guessed and not rule.is_vague:
                subjects.add("command")
        elif isinstance(rule, ErrorRule):
            subjects.add("error")
        elif isinstance(rule, FileRule):
            subjects |= {"edit", "file"}
        elif not rule.imported:
            subjects |= {"edit", "code", "code in files"} if rule.within or rule.languages else {"edit", "code"}
    return frozenset(subjects)
