"""Whether a pattern matches an action. `matches` decides it; `Matcher` only spares it the patterns that cannot."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from agent_memory.shell import calls, emitted
from agent_memory.shell.effects import looks, written
from agent_memory.text import globs
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist
from agent_memory.triggers.commands import (
    Command,
    command_of,
    has_stars,
    innermost,
    is_instance,
    is_spelled_as,
    leading,
    named,
    only_inspects,
)
from agent_memory.triggers.patterns import Action, Occasion, Pattern
from agent_memory.triggers.vocabulary import PROGRAMS, SYNONYMS, stem, stems

_LONGEST_TEXT = 64_000
_LONGEST_PATH = 1_000
_LONGEST_LINE = 300
_MOST_LINES = 80  # that are searched for words

_PROSE_FILE = regex(r"(?i)\.(?:mdx?|rst|adoc)$|(?<!Lists)(?<!requirements)\.txt$")
_COMMENT = regex(r"(?m)^[ \t]*(?://|# |/\*|\* |-- ).*")
_FOLDERS = regex(r"(?<!\S)[\w./-]{1,300}/")
_TAKE_PROSE = wordlist("git gh glab echo printf cat tee")


class Step:
    """One part of an action: a call, a write to a file, or an error."""

    def __init__(
        self, on: Occasion, text: str, path: str = "", command: Command | None = None, line: Sequence[Command] = ()
    ) -> None:
        self.line = line  # all the calls of its command line
        self.on, self.text, self.path, self.command = on, text[:_LONGEST_TEXT], path[-_LONGEST_PATH:], command

    @cached_property
    def stems(self) -> set[str]:
        return {*stems(" ".join({*self.text.split()})), *stems(self.path)}

    @cached_property
    def lowered(self) -> str:
        return self.text.lower()

    @cached_property
    def code(self) -> str:
        return _COMMENT.sub("", self.text) if self.on == "edit" else self.text

    @cached_property
    def lines(self) -> list[set[str]]:
        """The stems of each line. Words that meet only across a long text do so by chance."""
        text = _FOLDERS.sub("", self.text) if self.on == "command" else self.code
        lines = [line[:_LONGEST_LINE] for line in text.splitlines() if line.strip()]
        if len(lines) <= 4:
            lines = [" ".join(lines)]
        elif len(lines) > _MOST_LINES:
            lines = lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 :]
        in_path = stems(self.path.rpartition("/")[2] if self.on == "edit" else self.path)
        return [{*stems(line), *in_path} for line in lines]


def steps_of(action: Action) -> list[Step]:
    steps = [Step("error", action.error)] if action.error else []
    if action.path or action.content:
        steps.append(Step("edit", action.content or "", action.path or ""))
    found = calls((action.command or "")[:_LONGEST_TEXT]) if action.calls is None else action.calls
    line = [command_of(call) for call in dict.fromkeys(found)]
    for command in line:
        call = command.call
        steps.append(Step("command", _text_of(command), call.folder, command, line))
        steps += [Step("edit", emitted(call), path) for path in written(call)]
    return steps


def _text_of(command: Command) -> str:
    """All that a call says, but for commit messages and the like."""
    call = command.call
    arguments = [*call.args, *command.verbs[:1], *sorted(command.options), call.stdin]
    if call.program in _TAKE_PROSE:
        arguments = [word for before, word in pairwise(["", *arguments[:-1]]) if " " not in word and before != "-m"]
    return " ".join([*call.env, call.outer.program if call.outer else "", call.program, *arguments])


def matches(pattern: Pattern, step: Step) -> bool:
    return (
        pattern.on == step.on
        and _is_command(pattern, step)
        and (not pattern.files or any(_touches(step, glob) for glob in pattern.files))
        and not (step.on == "edit" and not pattern.files and _PROSE_FILE.search(step.path))
        and (not pattern.text or _has_text(step, pattern.text))
        and (not pattern.words or _has_words(step, pattern.words))
        and not any(_is_excused(step, excuse) for excuse in pattern.unless)
    )


class Matcher:
    """The triggers of many lessons, each pattern filed under words without which it cannot match."""

    def __init__(self) -> None:
        self._triggers: dict[str, tuple[Pattern, ...]] = {}
        self._filed: defaultdict[tuple[Occasion, str], dict[str, list[Pattern]]] = defaultdict(dict)

    def add(self, id: str, patterns: Iterable[Pattern]) -> None:
        self.remove(id)
        self._triggers[id] = tuple(patterns)
        for pattern in self._triggers[id]:
            for key in _keys(pattern):
                self._filed[pattern.on, key].setdefault(id, []).append(pattern)

    def remove(self, id: str) -> None:
        for pattern in self._triggers.pop(id, ()):
            for key in _keys(pattern):
                self._filed[pattern.on, key].pop(id, None)

    def match(self, action: Action) -> dict[str, Pattern]:
        """For each lesson that applies, the strongest of its patterns that match."""
        found: dict[str, Pattern] = {}
        for step in steps_of(action):
            for id, pattern in dict.fromkeys(self._candidates(step)):
                if (id not in found or _strength(pattern) > _strength(found[id])) and matches(pattern, step):
                    found[id] = pattern
        return found

    def _candidates(self, step: Step) -> Iterator[tuple[str, Pattern]]:
        for key in ("", f"${step.command.program}" if step.command else "", *sorted(step.stems)):
            for id, patterns in self._filed.get((step.on, key), {}).items():
                yield from ((id, pattern) for pattern in patterns)


def _strength(pattern: Pattern) -> tuple[bool, bool]:
    return pattern.forbidden, pattern.exact


def _keys(pattern: Pattern) -> set[str]:
    """The empty key is tried at every step."""
    command = named(pattern.command) if pattern.command else None
    if command and command.program[0].isalnum() and not globs.is_glob(command.program):
        return {f"${command.program}"}
    if pattern.words:
        return {min(sign) for word in pattern.words[0] for sign in _signs(word)}
    if pattern.on == "edit" and pattern.files:
        return {_plain_name(choice) for glob in pattern.files for choice in globs.choices(glob)}
    return {""}


def _plain_name(glob: str) -> str:
    names = [name for name in re.split(r"[/.]", glob) if re.fullmatch(r"[\w-]+", name) and "[" not in glob]
    return max(stems(" ".join(names)), key=len, default="")


def _is_command(pattern: Pattern, step: Step) -> bool:
    if step.command is None:
        return True
    if not pattern.command:  # words and text do not count in a search for them
        return not (looks(step.command.call) or (pattern.words and only_inspects(step.command)))
    if pattern.command in PROGRAMS and not (pattern.exact or pattern.unless) and only_inspects(step.command):
        return False
    wanted = named(pattern.command)
    return (
        wanted is not None
        and is_instance(step.command, wanted)
        and (not pattern.literal or has_stars(step.command, wanted))
        and all(any(is_instance(used, earlier) for used in step.line) for earlier in leading(pattern.command))
    )


def _touches(step: Step, glob: str) -> bool:
    arguments = step.command.values if step.command else ()
    paths = [step.path, *(posixpath.join(step.path, word) for word in arguments)]
    covers = globs.covers if glob.startswith("/") else globs.covers_anywhere
    return any(covers(glob, path[-_LONGEST_PATH:]) for path in paths)


def _has_text(step: Step, text: str) -> bool:
    if step.on == "error" and " " in text:  # a message is often quoted without its names and numbers
        wanted = {*stems(text)}
        return text in step.text or (bool(wanted) and any(wanted <= line for line in step.lines))
    if _longest_word(text) not in step.lowered:  # which is far quicker to tell
        return False
    is_about_comments = bool(_COMMENT.match(text)) or not re.search(r"[.(]", text)
    return bool(_as_regex(text).search(step.text if is_about_comments else step.code))


@lru_cache(maxsize=4096)
def _longest_word(text: str) -> str:
    return max(re.split(r"[\s*=]", text.lower()), key=len)


@lru_cache(maxsize=4096)
def _as_regex(text: str) -> re.Pattern[str]:
    """It matches whole words, with any spacing. A `*` that touches a word stands for the rest of that word."""
    bare = " ".join(re.sub(r"^\*(?=\w)|(?<=[\w-])\*$", "", text).split())
    # Each further wildcard would multiply the time that a search can take.
    body = re.sub(r"(?<=[\w-])\\\*", r"[\\w-]{0,40}", re.escape(bare), count=1).replace("\\ ", r"\s{0,9}+")
    body = re.sub(r"(?<=\w)=(?=\w)", " ?= ?", body)
    before = r"(?<!\w)" if text[0].isalnum() else ""
    after = r"(?![\w-])" if text[-1].isalnum() else ""
    is_sql = text.isupper() and (" " in text or len(text) > 7) and "_" not in text
    return re.compile(before + body + after, re.IGNORECASE if is_sql else 0)


@lru_cache(maxsize=16_384)
def _signs(word: str) -> tuple[frozenset[str], ...]:
    """Each set of stems that shows a word: its own, such as both of `prod-eu`, and each synonym."""
    own = frozenset(stems(word) or [word])
    return (own, *(frozenset([sign]) for sign in SYNONYMS.get(stem(word), ())))


def _has_words(step: Step, lists: tuple[tuple[str, ...], ...]) -> bool:
    possible = [{sign for word in words for sign in _signs(word) if sign <= step.stems} for words in lists]
    if len(lists) == 1 and step.on == "command":  # a target, which may be a folder
        return bool(possible[0])
    signs = set().union(*possible)
    for line in step.lines if all(possible) and len(signs) >= len(lists) else ():
        shown = {sign for sign in signs if sign <= line}
        if len(shown) >= len(lists) and all(shown & each for each in possible):
            return True
    return False


def _is_excused(step: Step, excuse: str) -> bool:
    if step.command is None:
        return _touches(step, excuse) if "/" in excuse else _has_text(step, excuse)
    if "/" in excuse and " " not in excuse and _touches(step, excuse) and not excuse.startswith("./"):
        return True
    wanted = innermost(excuse)
    return wanted is not None and is_spelled_as(step.command, wanted)
