"""Lessons that describe a practice without naming its command or code: "don't skip tests" is about `-DskipTests`."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from agent_memory.lessons.gist import Gist, vetoes
from agent_memory.lessons.language.words import phrase, pieces
from agent_memory.lessons.practices.table import IDEAS, TABLE
from agent_memory.lessons.rules.content import is_prose
from agent_memory.lessons.shell.usage import Usage
from agent_memory.shell.effects import looks

LONGEST_SEARCHED = 2_000
LONGEST_LINE = 240

_MEDIA = {"$": "command", "=": "command", "@": "edit", "/": "edit", "&": "command edit", "?": "error"}


@dataclass(eq=False)
class Practice:
    ideas: list[list[str]]
    may_be_advice: bool
    sources: list[tuple[str, str]] = field(default_factory=list)

    @cached_property
    def _signs(self) -> list[tuple[str, Callable[[str], object]]]:
        compiled = ((kind, re.compile(source)) for kind, source in self.sources)
        return [(kind, sign.match if kind == "$" else sign.search) for kind, sign in compiled]

    @cached_property
    def media(self) -> frozenset[str]:
        return frozenset(medium for kind, _ in self.sources for medium in _MEDIA[kind].split())

    def is_described(self, gist: Gist) -> bool:
        """Its ideas come together in one sentence."""
        return any(
            any(word in (whole if self.may_be_advice else trigger) for word in self.ideas[0])
            and all(any(word in whole for word in idea) for idea in self.ideas[1:])
            for trigger, whole in gist.sentences
        )

    def is_forbidden(self, gist: Gist) -> bool:
        orders = [f" {negation}{word}" for negation in ("never", "don t", "not", "no") for word in self.ideas[0]]
        return any(order in trigger.replace("  ", " ") for trigger, _ in gist.sentences for order in orders)

    def shows(self, text: str, kinds: str) -> bool:
        for kind, is_found_in in self._signs:  # noqa: SIM110 (a generator would cost more than most of the searches)
            if kind in kinds and is_found_in(text):
                return True
        return False


class Practices:
    """Each practice is looked for once, however many lessons describe it."""

    def __init__(self) -> None:
        self._lessons: dict[Practice, dict[str, tuple[Gist, frozenset[str]]]] = {}

    def add(self, id: str, gist: Gist, practices: Iterable[Practice], read: frozenset[str]) -> None:
        for practice in practices:
            self._lessons.setdefault(practice, {})[id] = gist, read

    def remove(self, id: str) -> None:
        for practice, lessons in list(self._lessons.items()):
            if lessons.pop(id, None) and not lessons:
                del self._lessons[practice]

    def of_call(self, used: Usage) -> Iterator[str]:
        if "--dry-run" in used.flags or "--help" in used.flags:
            return
        line = _spelled(used)
        whole = " ".join([line, *used.call.env])[: 3 * LONGEST_LINE]
        switches_off = any(variable.endswith("=0") for variable in used.call.env)
        found = [*self._shown(line, "$"), *(() if looks(used.call) else self._shown(whole, "=&"))]
        for id, gist, read in found:
            is_read = "code" in read or ("command" in read and not switches_off)
            is_other = vetoes.names_other_tool(gist, used)
            is_other = is_other or vetoes.names_other_thing(gist, whole) or vetoes.only_inspects(gist, used)
            if not (is_read or is_other or vetoes.call_complies(gist, used)):
                yield id

    def of_edit(self, path: str, text: str) -> Iterator[str]:
        text = "" if is_prose(path) else _shortened(text)
        for id, gist, read in [*self._shown(path, "/"), *self._shown(text, "@&")]:
            is_other = vetoes.is_other_language(gist, path) or vetoes.is_other_place(gist, path)
            if not ("code" in read or is_other or vetoes.code_complies(gist, f"{text} {path}")):
                yield id

    def of_error(self, error: str) -> Iterator[str]:
        text = _shortened(error[-LONGEST_SEARCHED:])
        for id, gist, read in self._shown(text, "?"):
            if "error" not in read and not vetoes.is_other_error(gist, text):
                yield id

    def _shown(self, text: str, kinds: str) -> Iterator[tuple[str, Gist, frozenset[str]]]:
        for practice, lessons in self._lessons.items() if text else ():
            if practice.shows(text, kinds):
                yield from ((id, *lesson) for id, lesson in lessons.items())


def described(gist: Gist, is_read: bool) -> list[Practice]:
    """A lesson that has rules may well name a practice only as their reason: "X drops every table"."""
    found = [practice for practice in _candidates(gist) if practice.is_described(gist)]
    return [practice for practice in found if not is_read or practice.may_be_advice or practice.is_forbidden(gist)]


def _spelled(used: Usage) -> str:
    """The call on one line, without git's leading options and the messages given to it."""
    args = list(used.call.args[:32])
    if used.program in ("git", "gh"):
        start = args.index(used.verbs[0]) if used.verbs and used.verbs[0] in args else 0
        args = [word for word in args[start:] if " " not in word]
    line = " ".join([used.program, *args, *used.call.stdin[:LONGEST_LINE].split()])[: 2 * LONGEST_LINE]
    return f"{line} <pipe" if used.call.piped and used.program.endswith("sh") else line


def _shortened(text: str) -> str:
    """The patterns are run on short lines only, so that none can be slow."""
    return "\n".join(line[:LONGEST_LINE] for line in text[:LONGEST_SEARCHED].splitlines())


def _candidates(gist: Gist) -> dict[Practice, None]:
    words = (word for _, whole in gist.sentences for word in whole.split())
    return {practice: None for word in words for practice in _by_first_word().get(word, ())}


@cache
def _by_first_word() -> dict[str, list[Practice]]:
    index: dict[str, list[Practice]] = {}
    for practice in every_practice():
        for word in {idea.split()[0] for idea in practice.ideas[0]}:
            index.setdefault(word, []).append(practice)
    return index


def every_practice() -> list[Practice]:
    practices: list[Practice] = []
    for line in TABLE.splitlines():
        if line.startswith(" "):
            practices[-1].sources.append((line[2], line[4:]))
        elif line and not line.startswith("#"):
            practices.append(Practice([list(_words(idea)) for idea in line.lstrip("~").split()], line[0] == "~"))
    return practices


def _words(idea: str) -> Iterator[str]:
    for word in idea.split("|"):
        yield from _words(IDEAS[word]) if word.isupper() else [phrase(pieces(word))]
