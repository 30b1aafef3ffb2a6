"""Which lessons apply to an action: by the rules read from them, else by a practice, else by the words they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse

from agent_memory.lessons.action import Action
from agent_memory.lessons.evidence import Evidence, scenes
from agent_memory.lessons.gist import gist_of
from agent_memory.lessons.language.spelling import plainly
from agent_memory.lessons.language.tools import PROGRAMS
from agent_memory.lessons.practices import Practices, described
from agent_memory.lessons.reading import rules_of
from agent_memory.lessons.reading.given import given_rules
from agent_memory.lessons.reading.tokens import LONGEST_READ
from agent_memory.lessons.rules import LONGEST_PATH, CommandRule, Rule, Unmet, subjects_of
from agent_memory.lessons.rules.judging import names_the_remedy
from agent_memory.lessons.rules.rulebook import LONGEST_TEXT, Rulebook
from agent_memory.lessons.shell.usage import Usage, usage
from agent_memory.shell import calls, emitted
from agent_memory.shell.effects import looks, written
from agent_memory.text.patterns import regex

MOST_CALLS_WEIGHED = 16
MOST_WRITES_WEIGHED = 4

_SUBSTITUTION = regex(r"^s/[^/]*/([^/]*)/")


@dataclass(frozen=True)
class Match:
    id: str
    prohibited: bool


class Matcher:
    """Only a rule stops an action. What the other two ways find is heard, since they do not read it exactly."""

    def __init__(self) -> None:
        self._rules = Rulebook()
        self._practices = Practices()
        self._evidence = Evidence()

    def add(self, id: str, text: str, when: str | None = None, files: Sequence[str] = ()) -> None:
        """`when` and `files` replace what would be worked out from the text. A known id is replaced."""
        self.remove(id)
        text = plainly(text[:LONGEST_READ])
        if when or files:
            self._rules.add(id, given_rules(text, when, files))
            return
        gist = gist_of(text)
        rules = [rule for rule in rules_of(text) if not names_the_remedy(rule, gist)]
        practices = described(gist, is_read=bool(subjects_of(filterfalse(_is_too_wide, rules)) - {"edit", "file"}))
        media = {medium for practice in practices for medium in practice.media}
        if gist.forbids and "command" in media:  # a tool's bare name gives way to what is done with it
            rules = list(filterfalse(_is_too_wide, rules))
        read = subjects_of(rules)
        self._practices.add(id, gist, practices, read)
        self._rules.add(id, rules, gist)
        self._evidence.add(id, gist, read, frozenset(media))

    def remove(self, id: str) -> None:
        for index in (self._rules, self._practices, self._evidence):
            index.remove(id)

    def match(self, action: Action) -> list[Match]:
        """Each lesson once, prohibitions first."""
        line = line_of(action)
        stops = self._by_rules(action, line)
        stops = dict.fromkeys(self._by_practice(action, line), False) | stops
        stops |= dict.fromkeys(self._evidence.heard(scenes_of(action, line), stops), False)
        return [Match(id, stops[id]) for id in sorted(stops, key=lambda id: (not stops[id], id))]

    def _by_rules(self, action: Action, line: Sequence[Usage]) -> dict[str, bool]:
        hits = list(self._rules.on_command(line))
        if action.path or action.content:
            hits += self._rules.on_edit(action.path or "", action.content or "")
        if action.error:
            hits += self._rules.on_error(action.error)
        return dict(sorted(hits))  # of a lesson's hits, one that stops comes last

    def _by_practice(self, action: Action, line: Sequence[Usage]) -> Iterator[str]:
        for used in line[:MOST_CALLS_WEIGHED]:
            yield from self._practices.of_call(used)
        for path, text in _edits(action, line):
            yield from self._practices.of_edit(path, text)
        yield from self._practices.of_error(action.error or "")


def line_of(action: Action) -> list[Usage]:
    found = calls((action.command or "")[:LONGEST_TEXT]) if action.calls is None else action.calls
    return [usage(call) for call in dict.fromkeys(found)]


def scenes_of(action: Action, line: Sequence[Usage]) -> Iterator[scenes.Scene]:
    if action.error:  # the command has run, and what matters now is how it failed
        yield from scenes.of_error(action.error)
        return
    for used in line[:MOST_CALLS_WEIGHED]:
        if not used.call.wraps and not looks(used.call) and "--help" not in used.flags:
            yield scenes.of_call(used)
    for path, text in _edits(action, line):
        yield from scenes.of_edit(path, text)


def _is_too_wide(rule: Rule) -> bool:
    if not isinstance(rule, CommandRule) or rule.command.program not in PROGRAMS:
        return False
    has_purpose = any(limit.unmet is Unmet.PURPOSE for limit in rule.limits)
    return rule.is_vague or (has_purpose and not rule.command.flags and len(rule.command.words) < 2)


def _edits(action: Action, line: Sequence[Usage]) -> list[tuple[str, str]]:
    edits = [(action.path or "", action.content or "")] if action.path or action.content else []
    for used in line[:MOST_CALLS_WEIGHED]:
        # Of sed's `s/old/new/`, what gets written is the new.
        news = [
            new for word in used.call.args[:8] for new in _SUBSTITUTION.findall(word[:300]) if used.program == "sed"
        ]
        edits += [(path, "\n".join(news) or emitted(used.call)) for path in written(used.call)]
    return [(path[-LONGEST_PATH:], text) for path, text in edits[:MOST_WRITES_WEIGHED]]
