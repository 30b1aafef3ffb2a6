"""Where a command that is written without quotes gives way to the sentence again."""

import re

from agent_memory.lessons.language.english import PROSE, TELLING_VERBS, TOOL_NOUNS
from agent_memory.lessons.language.tools import (
    ALL_PROGRAMS,
    AMBIGUOUS_PROGRAMS,
    CLOUD_PROGRAMS,
    RUNS_TASKS,
    SELDOM_ENGLISH,
    SUBCOMMANDS,
)
from agent_memory.lessons.reading.tokens import BRANCHES_AND_STAGES, Token, is_name
from agent_memory.shell import program_name
from agent_memory.text.words import wordlist

_RESOURCE_VERBS = wordlist("set get list create delete destroy rm update put instances")
_DETERMINERS = wordlist("the a an all every everyone's everyones everything our your my")


def command_end(tokens: list[Token], start: int, is_run: bool) -> int:
    position = start + 1
    while position < len(tokens) and position - start < 10:
        token, previous = tokens[position], tokens[position - 1].text
        word = token.text
        if token.quote == "argument":
            return position + 1
        if token.quote or word in PROSE or word in ",.;:(":
            break
        is_first = position == start + 1
        is_english = is_first and previous.lower() in AMBIGUOUS_PROGRAMS - SELDOM_ENGLISH
        if not (
            word in SUBCOMMANDS
            or word.startswith("-")
            or (re.search(r"[/:=.*@~\d_]", word) and not (is_english and word[0].isdigit()))
            or (word in ALL_PROGRAMS and not is_english)
            or (program_name(previous) in RUNS_TASKS and _is_task(tokens, position, is_run or not is_english))
            or (is_first and is_run and not word.endswith(("ly", "s")))
            or previous in ("-n", "-p", "-m", "-e", "--profile", "--context", "--env", "--filter", "origin")
            or word == "origin"
            or (
                word in BRANCHES_AND_STAGES
                and any(one.text in SUBCOMMANDS for one in tokens[position + 1 : position + 2])
            )
            or (tokens[start].text in CLOUD_PROGRAMS and "-" in word)
            or (position - start < 3 and not is_english and _closes_command(tokens, position, is_first))
            or (position - start < 3 and not is_english and _comes_before_verb(tokens, start, position))
            or (position - start < 3 and _is_unknown_subcommand(tokens, position, is_english or not is_first))
        ):
            break
        position += 1
    return position


def _is_task(tokens: list[Token], position: int, is_expected: bool) -> bool:
    word = tokens[position].text
    is_verb = word in TELLING_VERBS and position + 1 < len(tokens)
    return "-" in word or (is_expected and not is_verb)


def _closes_command(tokens: list[Token], position: int, is_first: bool) -> bool:
    """A word that no sentence needs, just before the clause ends or its verb comes: "never gh issue close."."""
    word, following, third, *_ = [token.text for token in tokens[position : position + 3]] + [".", "."]
    if not is_name(word) or tokens[position - 1].text[0] == "-":
        return False
    if is_first and is_name(following) and (third in ",.;:(" or third in TELLING_VERBS):
        return True
    return following in ",.;:(" or following in TELLING_VERBS


def _comes_before_verb(tokens: list[Token], start: int, position: int) -> bool:
    """In "fastlane match nuke revokes the certs", the command is the sentence's subject, and runs up to its verb."""
    words = [token.text for token in tokens[position : start + 5]]
    verb = next((index for index, word in enumerate(words) if not is_name(word)), 0)
    is_verb = words[verb].isalpha() and words[verb].endswith("s") and words[verb] not in PROSE
    has_object = position + verb + 1 < len(tokens) and tokens[position + verb + 1].text in _DETERMINERS
    return start == 0 and verb > 0 and is_verb and has_object


def _is_unknown_subcommand(tokens: list[Token], position: int, is_english: bool) -> bool:
    word = tokens[position].text
    following = tokens[position + 1].text if position + 1 < len(tokens) else "."
    if word.islower() and following in _RESOURCE_VERBS and not is_english:  # `flyctl secrets set`
        return True
    if not word.islower() or word.endswith(("s", "ly", "ing", "ed")) or word in TOOL_NOUNS:
        return False
    return following.startswith("-") or (not is_english and "-" in word)
