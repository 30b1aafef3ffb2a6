"""The patterns that an author gives outright: `files`, and `when`, which is a command or a regular expression."""

import re
from collections.abc import Sequence

from agent_memory.text.patterns import regex
from agent_memory.triggers.clauses import EDITING, Role, parse
from agent_memory.triggers.commands import named
from agent_memory.triggers.patterns import Pattern

_LONGEST_WHEN = 500
_MOST_CHOICES = 64

_IS_REGEX = regex(r"\\[sSbwd.]|^\^|\$$|\.[*+]|\([^()]*\||\)\?|\w\|\w")
_GROUP = regex(r"\((?:\?:)?([^()]*)\)([?*+]?)")
_ANYTHING = regex(r"(?:(?<!\\)\.|\\[Swd]|\[[^\[\]]*\])[*+]\??|\\[Swd]|\[[^\[\]]*\]")


def given(text: str, when: str, files: Sequence[str]) -> list[Pattern]:
    """The text says only whether they are forbidden. "Never use floats here" does not forbid every edit."""
    lesson = parse(text)
    bans = [ban for ban in lesson.having(Role.BAN) if ban.is_firm and not lesson.is_conditional(ban)]
    when = when.strip()[:_LONGEST_WHEN]
    # A regular expression is rewritten as words and never run, so none can be slow, and quoted text stays data.
    choices = map(_as_words, _choices(when)) if _IS_REGEX.search(when) else [when]
    patterns = [each._replace(exact=True, forbidden=bool(bans)) for each in map(_of_command, choices) if each]
    if files:
        patterns.append(Pattern("edit", files=tuple(files), exact=True, forbidden=any(b.says(EDITING) for b in bans)))
    return list(dict.fromkeys(patterns))


def _of_command(text: str) -> Pattern | None:
    words = [word.removeprefix("*") if word.startswith("*-") else word for word in text.split()]
    # A call may always have more arguments, so a lone `*` matters only where it leaves the subcommand open.
    words = [word for index, word in enumerate(words) if word.strip("*") or 1 == index < len(words) - 1]
    if not re.search(r"\w", "".join(words)):
        return None
    first = words[0].strip("*")
    if len(words) == 1 and words[0].startswith("*") and not first.startswith(("-", "/")):
        return Pattern("command", text=f"*{first}*")
    if (first.isupper() and "=" not in first and first[0] != "-") or (":" in first and len(words) == 1):
        return Pattern("command", text=" ".join(words))  # SQL, or a task of any runner
    rest = [word.rstrip("*") if re.fullmatch(r"-[a-zA-Z]{1,4}\*", word) else word for word in words[1:]]
    command = " ".join([first, *rest])
    return Pattern("command", command) if named(command) else None


def _choices(expression: str) -> list[str]:
    """The expression once for each of its alternatives."""
    done: list[str] = []
    waiting = [expression]
    for _ in range(4 * _MOST_CHOICES):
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
    return done[:_MOST_CHOICES]


def _as_words(expression: str) -> str:
    text = re.sub(r"(?:\\s| )[*+?]?", " ", expression).replace("\\b", "")
    text = re.sub(r"(?<=\w)\.[*+](?=[\w-])", " ", text)
    return _ANYTHING.sub("*", text).replace("\\", "").replace("^", "").replace("$", "")
