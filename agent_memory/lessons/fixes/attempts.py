"""Whether two commands are attempts at one job, and whether one does all that the other did."""

import re
from difflib import SequenceMatcher

from agent_memory.shell import Call, calls
from agent_memory.shell.effects import looks
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

LONGEST_COMMAND = 8_000

Work = tuple[str, ...]  # a program and its arguments

_INCIDENTAL = wordlist("tee export source . set")
_VERBOSITY = regex(r"-[vq]+|-[sx]|--(?:verbose|quiet|silent|no-color|color=.*|tb=.*)")
_NARROWING = regex(r"--(?:dry-run|collect-only|no-verify|ignore|deselect|skip|exclude|passWithNoTests)|-k$|-Dskip")
# Tools that check everything unless told what to check.
_CHECKER = regex(
    r"(?:pytest|jest|vitest(?: run)?|mocha|rspec|phpunit|mypy|ruff check|eslint|rubocop|tsc|playwright test"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? test|(?:cargo|go|mvn|gradle|dotnet|mix|rails) test|cargo (?:check|clippy))(?= |$)"
)
_SELECTS = regex(
    r"(?:-[kmtgep]|-run|--(?:lf|last-failed|grep|filter|tests?|testNamePattern|package|lib|only\w*|shard)|-Dtest)(?:=|$)"
)


def work_of(command: str) -> list[Work]:
    """The calls that do something, without their wrappers and the `| tail` that comes and goes between attempts."""
    return [
        (call.program, *(word for word in call.args[:64] if not _VERBOSITY.fullmatch(word)))
        for call in calls(command[:LONGEST_COMMAND])
        if works(call)
    ]


def works(call: Call) -> bool:
    return not call.wraps and call.program not in _INCIDENTAL and not looks(call)


def setting_of(command: str) -> list[object]:
    """All that could make one attempt differ from another."""
    return [
        (call.spelled, call.env, call.folder, [word for word in call.args if not _VERBOSITY.fullmatch(word)])
        for call in calls(command)
        if call.program != "tee" and (call.wraps or not looks(call))
    ]


def corrects(new: list[Work], old: list[Work]) -> bool:
    if not new or not old:
        return False
    if new[-len(old) :] == old:  # something was put in front
        return True
    if len(new) != len(old) or new[:-1] != old[:-1]:
        return False
    now, then = new[-1], old[-1]
    added, dropped = [w for w in now if w not in then], [w for w in then if w not in now]
    if any(_NARROWING.match(word) for word in added):  # doing less is not mending
        return False
    if now[0] != then[0]:
        rivals = {now[0], then[0]} <= {"npm", "pnpm", "yarn", "bun"}
        return now[1:] == then[1:] and (rivals or _misspelt(then[0], now[0]))
    if all(word.startswith("-") for word in [*added[:1], *dropped]):
        return all(word.startswith("-") or now[now.index(word) - 1].startswith("-") for word in added)
    # Another file or test is another job, however like its name.
    return len(added) == len(dropped) == 1 and not re.search(r"[./\d]", added[0]) and _misspelt(dropped[0], added[0])


def covers(now: Work, then: Work) -> bool:
    tool, old_tool = (_CHECKER.match(" ".join(words[:3])) for words in (now, then))
    if not tool or not old_tool or tool[0] != old_tool[0]:
        return corrects([now], [then])
    start = len(tool[0].split())
    if any((_NARROWING.match(word) or _SELECTS.match(word)) and word not in then for word in now[start:]):
        return False
    if any(_SELECTS.match(word) for word in now[start:]):
        return set(now) <= set(then)
    targets, old_targets = _targets(now[start:]), _targets(then[start:])
    if not targets or "" in targets:
        return True
    within = tuple(target + mark for target in targets for mark in "/:")
    return bool(old_targets) and all(old in targets or old.startswith(within) for old in old_targets)


def _targets(args: tuple[str, ...]) -> list[str]:
    """The files and folders that a checker was given, with "" for all of them."""
    return [
        word.removeprefix("./").rstrip("./")
        for before, word in zip(("", *args), args, strict=False)
        if not word.startswith("-") and not word.isdigit() and not _SELECTS.fullmatch(before) and before != "-n"
    ]


def _misspelt(wrong: str, right: str) -> bool:
    return sorted(wrong) == sorted(right) or SequenceMatcher(None, wrong[:40], right[:40]).ratio() >= 0.8
