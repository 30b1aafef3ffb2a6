"""Conditions such as "on main" and "in production", and what a call shows of them."""

import re
from collections.abc import Sequence

from agent_memory.lessons.rules import CommandRule
from agent_memory.lessons.shell.usage import Usage
from agent_memory.text import globs
from agent_memory.text.patterns import regex

_BRANCH = regex(r"\b(?:on|to|into|onto|against|from|or|and)(?: the)? (main|master|develop|trunk|release)\b")
_NAMED_BRANCH = regex(
    r"\b(?:on|to) (?:the|our) (?!(?:wrong|current|default|same|shared|feature|base|remote|protected) )([\w./-]+) branch"
)
_STAGES = {
    **dict.fromkeys(["prod", "production", "prd", "live"], "production"),
    **dict.fromkeys(["staging", "stage", "stg"], "staging"),
    **dict.fromkeys(["dev", "development", "local", "localhost"], "development"),
}
_STAGE = regex(r"\b(?:on|in|to|against|for|at|or|and|from)(?: the| a| our| any)? (prod|production|staging|dev)\b")
_LETTERS = regex(r"[a-z]+")


def branches_in(words: str) -> frozenset[str]:
    return frozenset(_BRANCH.findall(words) + _NAMED_BRANCH.findall(words))


def exceptions_in(words: str) -> frozenset[str]:
    return branches_in(words) | stages_in(words) | frozenset(["venv"] if re.search(r"venv|virtual ?env", words) else [])


def stages_in(words: str) -> frozenset[str]:
    return frozenset(_STAGES[name] for name in _STAGE.findall(words))


def holds_for(rule: CommandRule, used: Usage, line: Sequence[Usage]) -> bool | None:
    """None where the command line does not show whether the rule's conditions hold."""
    if not (rule.stages or rule.branches or rule.except_in or rule.folders):
        return True
    if "venv" in rule.except_in and any("venv" in f"{one.call.spelled} {one.call.args[:1]}" for one in line[:16]):
        return False
    stages, branches = _stages(used, line), _branches(used, line)
    if rule.except_in & (stages | branches):
        return False
    if rule.stages and not rule.stages & stages:  # production is hardly ever the default
        return None if "development" in rule.stages and not stages else False
    if rule.branches and not rule.branches & branches:
        return False if branches else None
    if rule.folders:
        places = [used.call.folder, *used.values]
        if not any(globs.covers_anywhere(folder, place) for folder in rule.folders for place in places):
            return False if used.call.folder or any("/" in value for value in used.values) else None
    return True


def _stages(used: Usage, line: Sequence[Usage]) -> set[str]:
    related = [used, *(other for other in line[:16] if other.call.wraps or {"use-context", "select"} & other.values)]
    words = [word for one in related for word in (*one.call.args[:64], *one.call.env, one.call.folder)]
    return {_STAGES[word] for word in _LETTERS.findall(" ".join(words)[:4000].lower()) if word in _STAGES}


def _branches(used: Usage, line: Sequence[Usage]) -> set[str]:
    names = list(used.operands[2:]) if used.operands[:1] == ("push",) else []
    if not set(names) - {"HEAD"}:
        moves = [other for other in line[:16] if other.operands[:1] in (("checkout",), ("switch",))]
        names = [moves[-1].operands[1]] if moves and len(moves[-1].operands) > 1 else []
    names = [name.rpartition(":")[2].removeprefix("refs/heads/") for name in names]
    return {*names, *("release" for name in names if name.startswith("release/"))}
