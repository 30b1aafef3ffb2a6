"""A call in one spelling, so that `npm i -g` and `npm install --global` are the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent_memory.lessons.language.tools import LONG_FLAGS, NODE_MANAGERS, TAKES_MANY_TASKS, VERB_ALIASES
from agent_memory.shell import Call
from agent_memory.shell.wrappers import VALUED_OPTIONS
from agent_memory.text import globs
from agent_memory.text.words import wordlist

MOST_ARGUMENTS = 200

_SINGLE_DASH_PROGRAMS = wordlist("go terraform tofu find xcodebuild java mvn gradle cmake")
# The subcommand proper may come after one of these.
_GROUPS = {"docker": ("buildx", "container"), "fastlane": ("ios", "android", "mac")}
_SILENT_PREFIXES = {
    **dict.fromkeys(NODE_MANAGERS, ("run", "run-script")),
    "gcloud": ("alpha", "beta"),
    "symfony": ("console",),
}


@dataclass(frozen=True)
class Usage:
    """A call with its aliases resolved and its options told from its operands."""

    call: Call
    program: str
    operands: tuple[str, ...]
    verbs: tuple[str, ...]  # the operands that could be the subcommand
    flags: frozenset[str]
    values: frozenset[str]  # operands and options' values alike

    def has_flag(self, flag: str) -> bool:
        if "*" in flag:
            return any(globs.matches_word(flag, given) for given in self.flags)
        return flag in self.flags or all(
            _long(self.program, self.operands, part) in self.flags for part in _separate(self.program, flag)
        )


def usage(call: Call) -> Usage:
    program = call.program
    valued = VALUED_OPTIONS.get(program, frozenset())
    operands: list[str] = []
    verbs: list[str] = []
    flags: list[str] = []
    values: list[str] = []
    verb_seen = False
    for before, word in zip(("", *call.args), call.args[:MOST_ARGUMENTS], strict=False):
        if (before in valued and not word.startswith("-")) or (program == "git" and before == "-am"):
            values.append(word)
        elif word.startswith("-") and " " not in word.partition("=")[0]:
            flag, _, value = word.partition("=")
            flags += _separate(program, flag)
            values += [value] if value else []
        elif word.startswith("+") and program in ("git", "cargo"):
            if program == "git":  # `+main` is a forced push
                flags.append("--force")
                operands.append(word[1:])
        elif operands or word not in _SILENT_PREFIXES.get(program, ()):
            operands.append(VERB_ALIASES.get((program, word), word))
            if not verb_seen or program in TAKES_MANY_TASKS or program in ("rm", "cat", "chmod", "gcloud", "az"):
                verbs.append(operands[-1].rpartition(":")[2] if program == "gradle" else operands[-1])
            if not verb_seen and word in _GROUPS.get(program, ()):
                continue
            verb_seen = verb_seen or not before.startswith("-") or "=" in before or program == "git"
    if program == "rake" and operands and ":" in operands[0]:
        program = "rails"
    if program == "yarn" and not call.args:
        operands = verbs = ["install"]
    if program == "redis-cli":
        operands, verbs = [word.lower() for word in operands], [word.lower() for word in verbs]
    if program == "chmod":
        operands = verbs = [word[1:] if re.fullmatch(r"0\d{3}", word) else word for word in operands]
    if program == "gradle":
        operands = verbs
    flags = [_long(program, operands, flag) for flag in flags if flag != "--"]
    return Usage(call, program, tuple(operands), tuple(verbs), frozenset(flags), frozenset([*operands, *values]))


def _separate(program: str, flag: str) -> list[str]:
    if flag[:2] == "--" or program in _SINGLE_DASH_PROGRAMS or len(flag) > 6:
        return [flag]
    if not flag[1:].isalpha():
        return [flag[:2]] if flag[1:2].isalpha() else [flag]
    return [f"-{letter}" for letter in flag[1:]]


def _long(program: str, operands: Sequence[str], flag: str) -> str:
    if program in _SINGLE_DASH_PROGRAMS:
        return LONG_FLAGS.get(program, {}).get(flag, flag).replace("--", "-", 1)
    for tool in (f"{program} {operands[0]}" if operands else program, program, ""):
        if long := LONG_FLAGS.get(tool, {}).get(flag):
            return long
    return flag
