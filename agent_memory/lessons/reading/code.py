"""The rules for a piece of code that a lesson names: where it is written, and where a call is given it."""

import re
from collections.abc import Iterator

from agent_memory.lessons.language.sources import SHELL_WORDS, SQL_VERBS
from agent_memory.lessons.language.words import rarity, stem
from agent_memory.lessons.reading.invocations import commands_in
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.places import is_place_of, placed
from agent_memory.lessons.reading.qualifiers import targets
from agent_memory.lessons.reading.tokens import FILES, Kind
from agent_memory.lessons.rules import CommandRule, ContentRule, Rule
from agent_memory.lessons.rules.conditions import stages_in
from agent_memory.lessons.shell.commands import Command
from agent_memory.text.patterns import regex

_RESOURCE = regex(r"(?:# )?(?:namespace|bucket|cluster|deployment|branch|context|profile|volume|stack|database)\b")
_THROUGH = ("from", "in", "with", "via", "through")
_WITHOUT = regex(r"\bwithout (?:an? )?(where|limit|timeout|concurrently)\b")
_PROGRAM_NAME = regex(r"[a-z][a-z0-9-]{2,}")


def code_rules(part: Part, parts: list[Part], near: list[Part], outside: tuple[str, ...], text: str) -> Iterator[Rule]:
    if not part.text or _RESOURCE.match(part.trail):
        return  # "it fails with all of them" names no code, and nor does "the `ledger` deployment"
    code = part.text
    lacking = tuple(other.text for other in near if other.kind is Kind.CODE and other.role is Role.REQUIRED)
    lacking += tuple(_WITHOUT.findall(text.lower())[:2])
    if part.role is Role.FORBIDDEN or not code.isalpha() or not code.islower() or rarity(stem(code)) == 1:
        advised = [other.text for other in parts if other.kind is Kind.CODE and other.role is not Role.FORBIDDEN]
        for spelling in part.mention.texts:
            rule = ContentRule(
                spelling,
                part.prohibits,
                outside=outside,
                imported=part.lead.endswith("import") and bool(re.fullmatch(r"[a-z][a-z0-9_-]*", spelling)),
                unless=tuple(right for right in advised if code in right and code != right),
                lacking=lacking,
                keyed=bool(re.match(r"(?:section|block|field|key|table|setting)\b", part.trail)),
                logged=bool(re.search(r"\b(?:log|print)(?: the| # or)?$", part.lead)),
            )
            yield placed(rule, part, near, text)
    yield from _call_rules(part, near, lacking)


def _call_rules(part: Part, near: list[Part], lacking: tuple[str, ...]) -> Iterator[Rule]:
    code, stages = part.text, stages_in(part.trail)
    if _PROGRAM_NAME.fullmatch(code) and code not in SHELL_WORDS and _is_free_standing(part, near):
        yield CommandRule(Command(code), part.prohibits, guessed=True)
    # "Don't call dropDatabase from mongosh"
    for client in commands_in(
        o for o in near if o.kind is Kind.COMMAND and o.clause == part.clause and o.gap in _THROUGH
    ):
        yield CommandRule(
            Command(client.program, anywhere=f"*{code.removesuffix('()')}*"), part.prohibits, stages=stages
        )
    if code.partition(" ")[0] in SQL_VERBS and not any(o.kind in FILES and is_place_of(o, part) for o in near):
        right = tuple(Command(anywhere=f"*{word.upper()}*") for word in lacking)
        yield CommandRule(
            Command(anywhere=f"*{code}*", targets=targets(part, [])), part.prohibits, right, stages=stages
        )


def _is_free_standing(part: Part, near: list[Part]) -> bool:
    """Nothing in the clause ties the name to a file, a command or a purpose."""
    tied = any(other.clause == part.clause and other.kind is not Kind.CODE for other in near)
    return not tied and (part.role is not Role.FORBIDDEN or bool(re.match(r"$|\w+ly\b|or #|here|by hand", part.trail)))
