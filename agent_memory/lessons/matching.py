"""Which lessons apply to an action. This runs before every tool call, so rules are found by key, never by a scan."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agent_memory.lessons import content
from agent_memory.lessons.commands import Usage, usage
from agent_memory.lessons.patterns import commands_of
from agent_memory.lessons.reading import rules_of
from agent_memory.lessons.rules import WORD, CommandRule, ContentRule, ErrorRule, FileRule, Rule
from agent_memory.lessons.settings import holds_for
from agent_memory.lessons.shell import calls, emitted, written
from agent_memory.lessons.wildcards import alternatives, holds

LONGEST_TEXT = 128_000
LONGEST_PATH = 1_000
MOST_WRITES = 32

_FORBIDS = re.compile(
    r"\W*(?:please |you must )?(?:never|do not|don't|must not|no)\b(?! forget| need)|.*\b(?:forbidden|banned)", re.I
)
_CONDITION = re.compile(r"\b(?:unless|except|without|if|when|while|until|before|after)\b", re.IGNORECASE)
_REHEARSALS = frozenset(["--dry-run", "--dryrun", "-dry-run"])
_RESUMPTIONS = frozenset(["--continue", "--skip", "--quit"])
_INSPECTIONS = (("list",), ("show",), ("status",), ("ls",))

Key = tuple[str, str]


@dataclass(frozen=True)
class Action:
    command: str | None = None
    path: str | None = None
    content: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Match:
    id: str
    prohibited: bool


class Matcher:
    def __init__(self) -> None:
        self._index: dict[Key, dict[str, list[Rule]]] = {}
        self._keys: dict[str, set[Key]] = {}

    def add(self, id: str, text: str, when: str | None = None, files: Sequence[str] = ()) -> None:
        """`when` and `files` replace what would be worked out from the text. A known id is replaced."""
        self.remove(id)
        self._keys[id] = set()
        for rule in _given_rules(text, when, files) if when or files else rules_of(text):
            key = _key(rule)
            self._index.setdefault(key, {}).setdefault(id, []).append(rule)
            self._keys[id].add(key)

    def remove(self, id: str) -> None:
        for key in self._keys.pop(id, ()):
            del self._index[key][id]
            if not self._index[key]:
                del self._index[key]

    def match(self, action: Action) -> list[Match]:
        """Each lesson once, prohibitions first."""
        hits: list[tuple[str, bool]] = []
        if action.command:
            hits += self._on_command(action.command[:LONGEST_TEXT])
        if action.path or action.content:
            hits += self._on_edit(action.path or "", action.content or "")
        if action.error:
            hits += self._on_error(action.error)
        prohibited = {id for id, stops in hits if stops}
        ids = sorted({id for id, _ in hits}, key=lambda id: (id not in prohibited, id))
        return [Match(id, id in prohibited) for id in ids]

    def _on_command(self, command: str) -> Iterator[tuple[str, bool]]:
        line = [usage(call) for call in dict.fromkeys(calls(command))]
        for used in line:
            if "--help" in used.flags or used.call.args == ("--version",):
                continue
            keys = [(f"run {program}", verb) for program in (used.program, "") for verb in ("", *used.verbs)]
            for id, rule in self._under([*keys, *(("flag", flag) for flag in used.flags)]):
                if isinstance(rule, CommandRule) and (stops := _judge(rule, used, line)) is not None:
                    yield id, stops
        writes = [(path, used.call) for used in line for path in written(used.call)]
        for path, call in writes[:MOST_WRITES]:
            for id, stops in self._on_edit(path, emitted(call)[: LONGEST_TEXT // len(writes)]):
                if call.program != "rm":  # removing a generated file is how it gets made afresh
                    # A redirect from any other program may well be the generator at work.
                    yield id, stops and (path not in call.redirects or call.program in ("echo", "printf", "cat", ""))

    def _on_edit(self, path: str, text: str) -> Iterator[tuple[str, bool]]:
        path = path[-LONGEST_PATH:]
        segments = path.split("/")
        keys = [("file", key) for key in ("", *segments, "." + segments[-1].rpartition(".")[2])] if path else []
        code = content.Code(text[:LONGEST_TEXT], path)
        for id, rule in self._under([*keys, *(("code", word) for word in code.words)]):
            if not isinstance(rule, FileRule | ContentRule) or any(holds(glob, path) for glob in rule.outside):
                continue
            if isinstance(rule, FileRule):
                if holds(rule.glob, path):
                    yield id, rule.prohibits
            elif _lies_in(path, rule.within) and _lies_in(path, rule.languages) and code.breaks(rule):
                yield id, rule.prohibits

    def _on_error(self, error: str) -> Iterator[tuple[str, bool]]:
        if len(error) > LONGEST_TEXT:
            error = error[: LONGEST_TEXT // 2] + error[-LONGEST_TEXT // 2 :]
        text = content.searchable(error)
        words = {"", *WORD.findall(text)}
        for id, rule in self._under([*(("error", word) for word in words), *(("told", word[:4]) for word in words)]):
            if not isinstance(rule, ErrorRule):
                continue
            if all((content.tells if rule.told else content.says)(text, phrase) for phrase in rule.phrases):
                yield id, False

    def _under(self, keys: Iterable[Key]) -> Iterator[tuple[str, Rule]]:
        for key in self._index.keys() & set(keys):
            for id, rules in self._index[key].items():
                for rule in rules:
                    yield id, rule


def _lies_in(path: str, globs: tuple[str, ...]) -> bool:
    return not globs or any(holds(glob, path) for glob in globs)


def _judge(rule: CommandRule, used: Usage, line: list[Usage]) -> bool | None:
    """Whether to stop the call, or None where the rule does not apply."""
    if not rule.command.covers(used):
        return None
    if rule.prohibits and (used.flags & _REHEARSALS) - rule.command.flags:
        return None
    if used.program == "git" and (used.flags & _RESUMPTIONS) - rule.command.flags and not rule.prohibits:
        return None  # advice on how to start it comes too late
    if "--abort" in used.flags - rule.command.flags:
        return None
    if rule.command.words and used.operands[len(rule.command.words) :][:1] in _INSPECTIONS:
        return None  # `git stash list` is not `git stash`
    if rule.piped_to and not any(other.call.piped and other.program.endswith(rule.piped_to) for other in line):
        return None
    if rule.unless:
        layers = [used]
        while outer := layers[-1].call.outer:
            layers.append(usage(outer))
        if any(other.covers(layer) for other in rule.unless for layer in layers):
            return None
    if any(other.covers(one) for other in rule.unless_with for one in line[:32]):
        return None
    setting = holds_for(rule, used, line)
    return None if setting is False else rule.prohibits and bool(setting)


def _given_rules(text: str, when: str | None, files: Sequence[str]) -> list[Rule]:
    sentences = re.split(r"[.;:]\s", text[:1_000].replace("’", "'"))
    prohibits = any(_FORBIDS.match(sentence) and not _CONDITION.search(sentence) for sentence in sentences)
    read = rules_of(text)
    # "Never use floats here" forbids something in the files, not every edit of them.
    no_edits = prohibits and bool(re.search(r"(?i)\b(?:edit|modify|touch|change|hand-edit|overwrite)\b", text[:1_000]))
    no_calls = prohibits or any(isinstance(rule, CommandRule) and rule.prohibits for rule in read)
    return [
        *(CommandRule(command, no_calls) for command in commands_of(when or "")),
        *(FileRule(glob, no_edits) for pattern in files if pattern for glob in alternatives(pattern[:LONGEST_PATH])),
    ]


def _key(rule: Rule) -> Key:
    if isinstance(rule, CommandRule):
        command = rule.command
        long_flags = sorted(flag for flag in command.flags if flag.startswith("--") and "*" not in flag)
        if not command.program and long_flags:
            return "flag", long_flags[0]
        verb = command.words[0] if command.words else ""
        return f"run {command.program}", verb if re.fullmatch(r"[\w:-]+", verb) and command.program != "rm" else ""
    if isinstance(rule, FileRule):
        segments = rule.glob.strip("/").split("/")
        if literal := [segment for segment in segments if not re.search(r"[*?\[]|^[.~]$", segment)]:
            return "file", literal[-1]
        extension = re.search(r"\.\w+$", segments[-1])
        return "file", extension[0] if extension else ""
    if isinstance(rule, ContentRule):
        return "code", max(WORD.findall(content.needle(rule.code).lower()), key=len, default="")
    longest = max(WORD.findall(content.plain(" ".join(rule.phrases))), key=len, default="")
    return ("told", longest[:4]) if rule.told else ("error", longest)
