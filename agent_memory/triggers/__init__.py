"""When a lesson fires. Its text becomes a trigger, a list of patterns, and one function matches those with actions.

    patterns           what a pattern and an action hold
    mentions, clauses  the commands, paths and code that a text names, and what it says of them
    languages          plain prohibitions that are not in English
    reading            clauses to patterns; `command_patterns` for commands, `given` for `when` and `files`
    matching           whether a pattern matches; `commands` compares two commands
    vocabulary         the tables in words.toml and meanings.toml, which are the first place to teach it something

A trigger is worked out when it is needed and never stored, so every lesson gains from a change here.
"""

from functools import lru_cache

from agent_memory.client.operations.memory import Stops, Trigger, TriggerPattern
from agent_memory.errors import InvalidInput
from agent_memory.triggers.patterns import Pattern
from cortexdb.model import Memory
from cortexdb.outbox import LOOP_SOURCE

LONGEST_READ = 1_500
_MOST_DESCRIBED = 4
_VERBS: dict[Stops, str] = {"always": "Stops every time", "once": "Stops once in a conversation", None: "Advises"}


def patterns_of(lesson: Memory) -> tuple[Pattern, ...]:
    if lesson.source == LOOP_SOURCE:  # it names a command that is fine to run once
        return ()
    return patterns_for(lesson.text[:LONGEST_READ], lesson.details.get("when") or "", tuple(lesson.files))


@lru_cache(maxsize=4096)
def patterns_for(text: str, when: str = "", files: tuple[str, ...] = ()) -> tuple[Pattern, ...]:
    """`when` and `files` replace what would be read from the text."""
    from agent_memory.triggers import given, reading  # their tables are slow to load, so not at the service's start

    text = text[:LONGEST_READ]
    return tuple(given.given(text, when, files) if when or files else reading.read(text))


def check_when(when: str) -> None:
    """For a `when` that is being given. One that is stored or imported is taken as it is."""
    if when.strip() and not patterns_for("", when):
        raise InvalidInput(
            f"`when` is {when.strip()[:80]!r}, which names no program or option, so it would match no command. "
            "Give a command such as 'git push --force' or 'terraform * -auto-approve', or give a path as `files`."
        )


def stops(lesson: Memory, pattern: Pattern) -> Stops:
    """Only an exact pattern stops a call, and only in a lesson that the user stands behind."""
    if not pattern.exact or not lesson.accepted:
        return None
    if lesson.details.get("block"):
        return "always"
    return "once" if pattern.forbidden and not lesson.details.get("advisory") else None


def trigger_of(lesson: Memory) -> Trigger:
    """The trigger as results show it."""
    patterns = patterns_of(lesson)
    by_force = {force: [each for each in patterns if stops(lesson, each) == force] for force in _VERBS}
    sentences = [f"{_VERBS[force]} at {_listed(found)}." for force, found in by_force.items() if found]
    if not patterns:
        sentences.append("It has no trigger, so it comes only in briefs and searches.")
    if lesson.details.get("block") and not any(pattern.exact for pattern in patterns):
        sentences.append("It blocks nothing until it is given a command or a path.")
    return {
        "summary": " ".join(sentences),
        "stops": next((force for force, found in by_force.items() if found), None),
        "given": bool(lesson.details.get("when") or lesson.files),
        "patterns": [_shown(lesson, pattern) for pattern in patterns],
    }


def _listed(patterns: list[Pattern]) -> str:
    more = len(patterns) - _MOST_DESCRIBED
    return "; ".join(pattern.describe() for pattern in patterns[:_MOST_DESCRIBED]) + f"; and {more} more" * (more > 0)


def _shown(lesson: Memory, pattern: Pattern) -> TriggerPattern:
    return {
        "on": pattern.on,
        "command": pattern.command or None,
        "files": list(pattern.files),
        "text": pattern.text or None,
        "words": [list(words) for words in pattern.words],
        "unless": list(pattern.unless),
        "exact": pattern.exact,
        "stops": stops(lesson, pattern),
    }
