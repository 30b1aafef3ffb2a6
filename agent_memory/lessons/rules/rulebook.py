"""The rules read from lessons. They are consulted before every tool call, so they are found by key, never by a scan."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent_memory.lessons.gist import Gist
from agent_memory.lessons.gist.vetoes import is_other_runtime
from agent_memory.lessons.language.tools import SCRIPT_TYPES, SQL_CLIENTS
from agent_memory.lessons.rules import (
    LONGEST_PATH,
    WORD,
    CommandRule,
    ContentRule,
    ErrorRule,
    FileRule,
    Rule,
    content,
    judging,
)
from agent_memory.lessons.shell.usage import Usage
from agent_memory.shell import emitted
from agent_memory.shell.effects import written
from agent_memory.text import globs

LONGEST_TEXT = 128_000
MOST_WRITES = 32

Key = tuple[str, str]
Hit = tuple[str, bool]  # a lesson, and whether it stops the action


class Rulebook:
    def __init__(self) -> None:
        self._index: dict[Key, dict[str, list[Rule]]] = {}
        self._keys: dict[str, set[Key]] = {}
        self._gists: dict[str, Gist] = {}

    def add(self, id: str, rules: Iterable[Rule], gist: Gist | None = None) -> None:
        """Without a gist, the rules are the user's own, and nothing in the lesson's words overrules them."""
        self._keys[id] = set()
        if gist:
            self._gists[id] = gist
        for rule in rules:
            key = _key(rule)
            self._index.setdefault(key, {}).setdefault(id, []).append(rule)
            self._keys[id].add(key)

    def remove(self, id: str) -> None:
        self._gists.pop(id, None)
        for key in self._keys.pop(id, ()):
            del self._index[key][id]
            if not self._index[key]:
                del self._index[key]

    def on_command(self, line: Sequence[Usage]) -> Iterator[Hit]:
        for used in line:
            if "--help" in used.flags or used.call.args == ("--version",):
                continue
            verbs = ("", *used.verbs, *(flag[2:] for flag in used.flags))
            keys = [(f"run {program}", verb) for program in (used.program, "") for verb in verbs]
            for id, rule in self._under([*keys, *(("flag", flag) for flag in used.flags)]):
                if not isinstance(rule, CommandRule):
                    continue
                if (stops := judging.of_call(rule, self._gists.get(id), used, line)) is not None:
                    yield id, stops
            yield from self._on_script(used, LONGEST_TEXT // len(line))
        writes = [(path, used.call) for used in line for path in written(used.call)]
        for path, call in writes[:MOST_WRITES]:
            for id, stops in self.on_edit(path, emitted(call)[: LONGEST_TEXT // len(writes)]):
                # Removing a generated file is how it gets made afresh.
                if call.program != "rm" or (id in self._gists and self._gists[id].guards):
                    # A redirect from any other program may well be the generator at work.
                    yield id, stops and (path not in call.redirects or call.program in ("echo", "printf", "cat", ""))

    def on_edit(self, path: str, text: str) -> Iterator[Hit]:
        path = path[-LONGEST_PATH:]
        segments = path.split("/")
        keys = [("file", key) for key in ("", *segments, "." + segments[-1].rpartition(".")[2])] if path else []
        code = content.Code(text[:LONGEST_TEXT], path)
        for id, rule in self._under([*keys, *(("code", word) for word in code.words)]):
            if not isinstance(rule, FileRule | ContentRule):
                continue
            if any(globs.covers_anywhere(glob, path) for glob in rule.outside):
                continue
            if isinstance(rule, FileRule):
                stops = judging.of_file(rule, self._gists.get(id), path, code)
            else:
                stops = judging.of_edit(rule, self._gists[id], path, code)
            if stops is not None:
                yield id, stops

    def on_error(self, error: str) -> Iterator[Hit]:
        if len(error) > LONGEST_TEXT:
            error = error[: LONGEST_TEXT // 2] + error[-LONGEST_TEXT // 2 :]
        text = content.searchable(error)
        words = {"", *WORD.findall(text)}
        for id, rule in self._under([*(("error", word) for word in words), *(("told", word[:4]) for word in words)]):
            if not isinstance(rule, ErrorRule):
                continue
            is_said = all((content.tells if rule.told else content.says)(text, phrase) for phrase in rule.phrases)
            if is_said and not is_other_runtime(self._gists[id], error):
                yield id, False

    def _on_script(self, used: Usage, longest: int) -> Iterator[Hit]:
        args = used.call.args
        if used.program in SQL_CLIENTS:
            path, texts = ".sql", [word for word in args[:32] if " " in word]
        elif used.program in SCRIPT_TYPES and args[:1] in (("-c",), ("-e",), ("-r",), ("-",)):
            path, texts = SCRIPT_TYPES[used.program], list(args[1:2])
        else:
            return
        code = content.Code("\n".join([*texts, used.call.stdin])[:longest], path)
        for id, rule in self._under(("code", word) for word in code.words):
            if isinstance(rule, ContentRule) and judging.in_script(rule, self._gists[id], used, path, code):
                yield id, False

    def _under(self, keys: Iterable[Key]) -> Iterator[tuple[str, Rule]]:
        for key in self._index.keys() & set(keys):
            for id, rules in self._index[key].items():
                for rule in rules:
                    yield id, rule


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
        if literal := [segment for segment in segments if not re.search(r"[*?\[\\]|^[.~]$", segment)]:
            return "file", literal[-1]
        extension = re.search(r"\.\w+$", segments[-1])
        return "file", extension[0] if extension else ""
    if isinstance(rule, ContentRule):
        return "code", max(WORD.findall(content.needle(rule.code).lower()), key=len, default="")
    longest = max(WORD.findall(content.plain(" ".join(rule.phrases))), key=len, default="")
    return ("told", longest[:4]) if rule.told else ("error", longest)
