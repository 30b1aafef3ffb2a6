"""Whether a call is an instance of a command that a pattern names, however its options are spelled and ordered."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from agent_memory.shell import Call, calls
from agent_memory.shell.wrappers import VALUED_OPTIONS
from agent_memory.text import globs
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist
from agent_memory.triggers.vocabulary import INSPECTING_SUBCOMMANDS, OPTION_ALIASES, PROGRAMS, SUBCOMMAND_ALIASES

_MOST_ARGUMENTS = 200
_ANY_PROGRAM = "_"

_PLACEHOLDER = regex(r"<[\w -]{1,30}>|(?<!/)\.\.\.|…|(?<!\$)\{\w+\}")
_VARIABLE = regex(r"\$\w+")
_HOME = regex(r"^\$(?:HOME\b|\{HOME\})")
_SINGLE_DASH_PROGRAMS = wordlist("go terraform tofu find xcodebuild java mvn gradle cmake")
_MANY_VERBS = wordlist("make rake rails gradle mvn sbt just rm cat chmod chown gcloud az ssh curl pkill killall")
_RUNNERS = wordlist("sudo npx bunx uvx python node ruby php bash sh bundle uv poetry pipenv")
_NODE_MANAGERS = wordlist("npm pnpm yarn bun")
_SEARCHES = wordlist("echo printf grep rg ag man")
# Words that may stand before the subcommand proper.
_SKIPPED_WORDS = {
    **dict.fromkeys(_NODE_MANAGERS, ("run", "run-script")),
    "docker": ("container", "buildx"),
    "gcloud": ("alpha", "beta"),
    "fastlane": ("ios", "android"),
}


class Command(NamedTuple):
    """A call in one spelling, so that `npm i -g` and `npm install --global` are the same."""

    call: Call
    program: str
    operands: tuple[str, ...]
    verbs: tuple[str, ...]  # the operands that could be the subcommand
    options: frozenset[str]
    values: frozenset[str]  # operands and options' values alike

    @property
    def inspects(self) -> bool:
        return "--help" in self.options or self.call.args == ("--version",) or "--list" in self.options


def command_of(call: Call) -> Command:
    program = "rails" if call.program == "rake" else call.program
    valued, aliases = VALUED_OPTIONS.get(program, frozenset()), SUBCOMMAND_ALIASES.get(program, {})
    operands: list[str] = []
    verbs: list[str] = []
    options: list[str] = []
    values: list[str] = []
    is_verb_known = False
    for before, word in zip(("", *call.args), call.args[:_MOST_ARGUMENTS], strict=False):
        if word.startswith("-") and " " not in word.partition("=")[0]:
            option, _, value = word.partition("=")
            options += _separate(program, option)
            values += [value] if value else []
        elif before in valued or (program == "git" and before == "-am"):
            values.append(word)
        elif program == "git" and word.startswith("+"):  # `+main` is a forced push
            options.append("--force")
            operands.append(word[1:])
        elif operands or not _precedes_subcommand(word, call):
            operands.append(word.lower() if program == "redis-cli" else aliases.get(word, word))
            if not is_verb_known or program in _MANY_VERBS:
                verbs.append(operands[-1])
            # After an unknown option, the word may be that option's value.
            is_verb_known = is_verb_known or not before.startswith("-") or "=" in before or program == "git"
    long_options = frozenset(_long(program, operands, option) for option in options if option != "--")
    return Command(call, program, tuple(operands), tuple(verbs), long_options, frozenset([*operands, *values]))


@lru_cache(maxsize=4096)
def named(text: str) -> Command | None:
    """The command that a pattern spells, without runners such as `npx`."""
    return next((command_of(call) for call in _calls_in(text) if not _only_runs(call)), None)


@lru_cache(maxsize=4096)
def innermost(text: str) -> Command | None:
    """Of `fvm flutter test`, `flutter test`, which knows its wrapper."""
    return next(map(command_of, reversed(_calls_in(_VARIABLE.sub("", text)))), None)


@lru_cache(maxsize=4096)
def leading(text: str) -> tuple[Command, ...]:
    """What a pattern runs ahead of its last command. Of what feeds a pipe only the program counts, not its example."""
    found = [call for call in calls(_PLACEHOLDER.sub("", text)) if call.program and call.outer is None]
    return tuple(
        command_of(call._replace(args=()) if following.piped else call)
        for call, following in pairwise(found)
        if call.program != "cd" and not text.startswith(("|", "-"))
    )


def is_instance(used: Command, wanted: Command) -> bool:
    if wanted.program == _ANY_PROGRAM:
        if used.program in _SEARCHES or used.verbs[:1] in (("grep",), ("log",)):
            return False  # to search for an option is not to pass it
    elif not globs.matches_word(wanted.program, used.program) or (used.program == "env" and used.call.wraps):
        return False
    if wanted.call.spelled == "docker-compose" != used.call.spelled and len(wanted.operands) == 1:
        return False  # the old program is meant, and not what it does
    if used.inspects and not wanted.inspects:
        return False
    if wanted.operands and {*used.operands[len(wanted.operands) :][:1]} & {"list", "show", "ls"}:
        return False  # `git stash list` stashes nothing
    return (
        _has_operands(used, wanted)
        and all(has_option(used, option) for option in wanted.options)
        and all(_has_variable(used.call, variable) for variable in wanted.call.env)
        and _has_values(used, wanted)
        and ("sudo" not in _wrappers(wanted.call) or "sudo" in _wrappers(used.call))
        and (used.call.piped or not wanted.call.piped)
        and ("--" in used.call.args or wanted.call.args[-1:] != ("--",))
        and all(any(_same(file, given) for given in used.call.redirects) for file in wanted.call.redirects)
        and (not wanted.call.folder or f"/{wanted.call.folder.strip('/')}/" in f"/{used.call.folder}/")
    )


def is_spelled_as(used: Command, wanted: Command) -> bool:
    """Stricter, to tell `uv run pytest` from `pytest` and `./gradlew` from `gradle`."""
    spelled = wanted.call.spelled.removeprefix("./")
    is_same_name = wanted.program == _ANY_PROGRAM or f"/{used.call.spelled}".endswith(f"/{spelled}")
    return is_same_name and {*_wrappers(wanted.call)} <= {*_wrappers(used.call)} and is_instance(used, wanted)


def has_stars(used: Command, wanted: Command) -> bool:
    """Whether the call has the pattern's wildcards themselves."""
    given = {value.removeprefix("./") for value in used.values}
    return all(value.removeprefix("./") in given for value in wanted.values if "*" in value)


def has_option(used: Command, option: str) -> bool:
    if "*" in option:
        return any(globs.matches_word(option, given) for given in used.options)
    parts = _separate(used.program, option)
    return option in used.options or all(_long(used.program, used.operands, part) in used.options for part in parts)


def only_inspects(used: Command) -> bool:
    return used.inspects or not INSPECTING_SUBCOMMANDS.isdisjoint(used.operands[:3])


def _precedes_subcommand(word: str, call: Call) -> bool:
    is_script = call.program == "bun" and call.args[1:2] in (("test",), ("build",))  # `bun test` is bun's own
    return word.startswith("+") or (word in _SKIPPED_WORDS.get(call.program, ()) and not is_script)


def _calls_in(text: str) -> list[Call]:
    """Of `cd app && npx jest`, the calls `npx` and `jest`. Options or variables alone fit any program."""
    text = _PLACEHOLDER.sub("", text).strip()
    if text.startswith(("|", "-")):
        text = f"{_ANY_PROGRAM} {text}"
    elif text and all("=" in word for word in text.split()):
        text = f"{text} {_ANY_PROGRAM}"
    found = [call for call in calls(text) if call.program]
    starts = [index for index, call in enumerate(found) if call.outer is None]
    return found[starts[-1] :] if starts else []


def _only_runs(call: Call) -> bool:
    is_other_program = call.program in _NODE_MANAGERS and not PROGRAMS.isdisjoint(call.args[:2])
    return call.wraps and (call.program in _RUNNERS or is_other_program)


def _leading_operands(wanted: Command) -> tuple[str, ...]:
    """Those before its first option, which are a subcommand. A later one may be an option's value."""
    args = wanted.call.args
    count = next((i for i, word in enumerate(args) if word.startswith("-") or (word == "*" and not i)), len(args))
    return wanted.operands[:count]


def _has_values(used: Command, wanted: Command) -> bool:
    subcommand = _leading_operands(wanted)
    values = used.values.difference(subcommand)
    return all(any(_same(value, given) for given in values) for value in wanted.values.difference(subcommand))


def _has_operands(used: Command, wanted: Command) -> bool:
    if not (words := _leading_operands(wanted)):
        return True
    if words[0].startswith("*"):
        return all(any(_same(word, given) for given in used.values) for word in words)
    rest = iter(used.operands)
    is_in_order = all(any(_same(word, given) for given in rest) for word in words)
    return is_in_order and any(_same(words[0], verb) for verb in used.verbs)


def _same(word: str, given: str) -> bool:
    if "*" in word:
        return globs.matches_word(word, given)
    if " " in word:  # a statement or a message, which the call may go on from
        return word.lower() in given.lower()
    word, given = _as_path(word), _as_path(given)
    if word in ("/", ".", "..", "~"):  # everything is within these
        return given in (word, posixpath.join(word, "*"))
    is_within = given.startswith(tuple(word + mark for mark in ("/", "@", "==", ">=", "[")))
    return word == given or is_within or given.endswith((f":{word}", f"/{word}") if "_" in word else f":{word}")


def _as_path(word: str) -> str:
    """One spelling for `./a/` and `a`, and for `$HOME` and `~`."""
    return _HOME.sub("~", word).removeprefix("./").rstrip("/") or word[:1]


def _has_variable(call: Call, variable: str) -> bool:
    return any(globs.matches_word(variable, given) for given in (*call.env, *call.args[:32]))


def _wrappers(call: Call) -> tuple[str, ...]:
    return (*_wrappers(call.outer), call.outer.program) if call.outer else ()


def _separate(program: str, option: str) -> list[str]:
    """`-rf` is `-r` and `-f`."""
    if option[:2] == "--" or program in _SINGLE_DASH_PROGRAMS or program == _ANY_PROGRAM or len(option) > 6:
        return [option]
    if not option[1:].isalpha():
        return [option[:2]] if option[1:2].isalpha() else [option]
    return [f"-{letter}" for letter in option[1:]]


def _long(program: str, operands: Sequence[str], option: str) -> str:
    if program in _SINGLE_DASH_PROGRAMS:
        return OPTION_ALIASES.get(program, {}).get(option, option).replace("--", "-", 1)
    if program == _ANY_PROGRAM:
        return option
    for command in (" ".join([program, *operands[:1]]), program, ""):
        if long := OPTION_ALIASES.get(command, {}).get(option):
            return long
    return option
