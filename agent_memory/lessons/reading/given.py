"""The rules that a user gives outright: `files`, and `when`, which is words with wildcards or a regular expression."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent_memory.lessons.reading import rules_of
from agent_memory.lessons.rules import LONGEST_PATH, CommandRule, FileRule, Rule
from agent_memory.lessons.shell.commands import Command, named, options
from agent_memory.text import globs
from agent_memory.text.patterns import regex

LONGEST_PATTERN = 500
MOST_EXPANSIONS = 64

_FORBIDS = regex(
    r"\W*(?:please |you must )?(?:never|do not|don't|must not|no)\b(?! forget| need)|.*\b(?:forbidden|banned)", re.I
)
_CONDITION = regex(r"\b(?:unless|except|without|if|when|while|until|before|after)\b", re.IGNORECASE)
_IS_REGEX = regex(r"\\[sSbwd.]|^\^|\$$|\.[*+]|\([^()]*\||\)\?|\w\|\w")
_GROUP = regex(r"\((?:\?:)?([^()]*)\)([?*+]?)")
_ANYTHING = regex(r"(?:(?<!\\)\.|\\[Swd]|\[[^\[\]]*\])[*+]\??|\\[Swd]|\[[^\[\]]*\]")


def given_rules(text: str, when: str | None, files: Sequence[str]) -> list[Rule]:
    sentences = re.split(r"[.;:]\s", text[:1_000].replace("’", "'"))
    prohibits = any(_FORBIDS.match(sentence) and not _CONDITION.search(sentence) for sentence in sentences)
    # "Never use floats here" forbids something in the files, not every edit of them.
    no_edits = prohibits and bool(re.search(r"(?i)\b(?:edit|modify|touch|change|hand-edit|overwrite)\b", text[:1_000]))
    no_calls = prohibits or any(isinstance(rule, CommandRule) and rule.prohibits for rule in rules_of(text))
    return [
        *(CommandRule(command, no_calls) for command in _commands_of(when or "")),
        *(FileRule(glob, no_edits) for pattern in files if pattern for glob in globs.choices(pattern[:LONGEST_PATH])),
    ]


def _commands_of(pattern: str) -> list[Command]:
    """A regular expression is rewritten as words and never run, so none can be slow, and quoted text stays data."""
    pattern = pattern.strip()[:LONGEST_PATTERN]
    texts = [_as_words(text) for text in _expanded(pattern)] if _IS_REGEX.search(pattern) else [pattern]
    return [command for text in texts if (command := _command(text))]


def _command(text: str) -> Command | None:
    words = [word for word in text.split() if word.strip("*")]
    if not words:
        return None
    if words[0].startswith("*") and not words[0].startswith("*/"):
        words[0] = words[0].lstrip("*")
        if len(words) == 1 and words[0][0] != "-":
            return Command(anywhere=f"*{words[0]}")
    words = [word.removeprefix("*") if word.startswith("*-") else word for word in words]
    if words[0].startswith("-"):
        return options(" ".join(words))
    if words[0].isupper() and "=" not in words[0]:
        return Command(anywhere=f"*{' '.join(words)}*")
    words[0] = words[0].rstrip("*")
    words = [word.rstrip("*") if re.fullmatch(r"-[a-zA-Z]{1,4}\*", word) else word for word in words]
    if not (command := named(" ".join(words))):
        return None
    if ":" in command.program:
        return Command(words=(command.spelled,))
    if "*" in text.split()[1:2]:  # the subcommand is left open
        command = replace(command, words=(), values=command.values | set(command.words))
    return command.loose()


def _expanded(pattern: str) -> list[str]:
    done: list[str] = []
    waiting = [pattern]
    for _ in range(4 * MOST_EXPANSIONS):
        if not waiting:
            break
        text = waiting.pop()
        if group := _GROUP.search(text):
            choices = group[1].split("|") + [""] * (group[2] in ("?", "*"))
            waiting += [text[: group.start()] + choice + text[group.end() :] for choice in choices]
        elif optional := re.search(r"(?<!\\)(\w)\?", text):
            waiting += [text[: optional.start()] + choice + text[optional.end() :] for choice in (optional[1], "")]
        else:
            done += re.split(r"(?<!\\)\|", text)
    return done[:MOST_EXPANSIONS]


def _as_words(text: str) -> str:
    text = re.sub(r"(?:\\s| )[*+?]?", " ", text).replace("\\b", "")
    text = re.sub(r"(?<=\w)\.[*+](?=[\w-])", " ", text)
    return _ANYTHING.sub("*", text).replace("\\", "").replace("^", "").replace("$", "")
