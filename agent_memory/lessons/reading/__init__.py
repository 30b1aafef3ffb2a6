"""From a lesson's plain sentences to the rules for when it applies.

`tokens` cuts the text, `mentions` picks out what it names, and `roles` finds what it says of each. Then each kind of
mention has a module that makes its rules: `invocations`, `flags`, `files`, `code`, `symptoms` and `packages`.
"""

import re
from collections.abc import Iterator

from agent_memory.lessons.reading.code import code_rules
from agent_memory.lessons.reading.files import EDITS, file_rules
from agent_memory.lessons.reading.flags import option_rules
from agent_memory.lessons.reading.invocations import command_rules
from agent_memory.lessons.reading.mentions import read_words
from agent_memory.lessons.reading.packages import rules_by_name
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.places import globs_of, is_place_of
from agent_memory.lessons.reading.qualifiers import is_modifier, is_target
from agent_memory.lessons.reading.roles import assign
from agent_memory.lessons.reading.symptoms import error_rules
from agent_memory.lessons.reading.tokens import COMMANDS, FILES, LONGEST_READ, Kind
from agent_memory.lessons.rules import ContentRule, Rule
from agent_memory.text.patterns import regex

MOST_PARTS = 24
_HOME = regex(r"\b(?:go through|use the .* (?:in|from)|lives? in|is in|belongs? in|it from)$")
_SCRIPTED = regex(r"(?:Docker|Make|Jenkins)file|\.(?:sh|ya?ml)$|workflows")
_FIGURATIVE = regex(  # what is merged, pushed or committed to here is nothing of git's
    r"(?:to |on |into )?(?:\S+ ){0,3}?(?:functions?|helpers|classes|designs?|ideas?|approach|plans?|deadlines?|logic"
    r"|sentences|paragraphs|opinions?|answers?|decisions?|memory|limits)$"
)


def rules_of(text: str) -> list[Rule]:
    text = text[:LONGEST_READ]
    parts = [part for part in assign(read_words(text)) if _counts(part)][:MOST_PARTS]
    errors = [part for part in parts if part.kind is Kind.ERROR and part.role is not Role.FORBIDDEN]
    rules: list[Rule] = [*error_rules(errors, parts)]
    forbidden = [part for part in parts if part.role is Role.FORBIDDEN]
    for part in forbidden:
        rules += _rules_for(part, parts, text)
    if errors and any(part.role is not Role.REASON for part in errors):
        return rules  # the remedy, and the command that may fail, matter only once the error has come
    taken = {part.sentence for part in forbidden} if rules else set()
    for part in parts:
        if part.role is Role.OCCASION and part.sentence not in taken and not _is_vague(part, parts):
            rules += _rules_for(part, parts, text)
    by_name = list(rules_by_name(text, parts))
    for role in (Role.SUBJECT, Role.ADVISED, Role.PLACE):
        if not rules and not (by_name and role is Role.PLACE):  # the place then only limits the named library
            chosen = [part for part in parts if part.role is role and not _is_vague(part, parts)]
            rules += [rule for part in chosen for rule in _rules_for(part, parts, text)]
    if not rules and any(part.kind is Kind.OPTION and part.role in (Role.ADVISED, Role.REQUIRED) for part in parts):
        tools = [part for part in parts if part.kind is Kind.COMMAND and part.role is Role.SUBJECT]
        rules += [rule for part in tools[:1] for rule in _rules_for(part, parts, text)]  # whose option it must be
    for part in parts:  # a command with the option that it needs holds whatever else is said
        is_with = part.trail.startswith("with #") and part.later[:1] and part.later[0].kind is Kind.OPTION
        is_given = is_with or re.search(r"\b(?:pass|add) # to$", part.lead)
        if part.role is Role.ADVISED and part.kind is Kind.COMMAND and is_given:
            rules += _rules_for(part, parts, text)
    return list(dict.fromkeys([*rules, *by_name]))


def _counts(part: Part) -> bool:
    """An everyday word stands for commands or files only where the grammar bears it out."""
    if part.kind is Kind.ACTIVITY:
        is_noun = re.search(r"\b(?:the|a|an|our|of|its|that)$", part.lead)
        return part.role is not Role.REASON and not is_noun and not _FIGURATIVE.match(part.trail)
    if part.kind is Kind.FILE_KIND:
        edited = part.role in (Role.FORBIDDEN, Role.OCCASION) and EDITS.search(f"{part.lead} {part.trail}")
        described = part.role is Role.SUBJECT and re.match(r"(?:must|should|needs?)\b", part.trail)
        placed = re.search(r"\bin$", part.lead)
        is_edited = edited and not part.trail.startswith("for ")  # "tests for private methods" are not all tests
        return bool(is_edited or described or placed) or part.role in (Role.PLACE, Role.EXCEPTION)
    return True


def _is_vague(part: Part, parts: list[Part]) -> bool:
    """A tool's bare name, or an activity, gives way to a full command in the same role."""
    if part.kind is Kind.FILE_KIND:
        return any(other.kind is Kind.FILE and other.role in (part.role, Role.PLACE) for other in parts)
    if part.kind is Kind.COMMAND and part.text.isalpha() and part.role is Role.SUBJECT:
        return not re.search(r"^(?:the|our|)$|\b(?:run|running|with|using|plain|bare|that|every|each)$", part.lead)
    if part.kind is Kind.COMMAND and part.role is Role.SUBJECT and not part.lead and not part.trail:
        return any(other.kind is Kind.ACTIVITY and other.sentence == part.sentence for other in parts)
    return (
        part.kind is Kind.ACTIVITY
        and part.role is Role.SUBJECT
        and bool(part.lead)
        and not part.lead.endswith(("you", "every", "each", "all"))
    )


def _rules_for(part: Part, parts: list[Part], text: str) -> Iterator[Rule]:
    near = [other for other in parts if other.sentence == part.sentence and other is not part]
    homes = [o for o in parts if part.kind is Kind.CODE and o.clause != part.clause and _HOME.search(o.lead)]
    outside = globs_of([*homes, *(other for other in parts if other.role is Role.EXCEPTION)])
    if is_modifier(part, near) or is_target(part, near) or _is_spelled_out(part, near):
        return
    scripts = globs_of([other for other in near if is_place_of(other, part) and other.gap.startswith("in")])
    if part.kind is Kind.COMMAND and part.role is Role.FORBIDDEN and scripts and all(map(_SCRIPTED.search, scripts)):
        yield ContentRule(part.text, part.prohibits, scripts, outside)  # "no `sudo` in Dockerfiles"
    elif part.kind in COMMANDS:
        yield from command_rules(part, parts, near, text)
    elif part.kind is Kind.OPTION:
        yield from option_rules(part, parts, near)
    elif part.kind in FILES:
        yield from file_rules(part, near, outside, text)
    elif part.role is Role.FORBIDDEN or (part.kind is Kind.CODE and part.role in (Role.SUBJECT, Role.OCCASION)):
        yield from code_rules(part, parts, near, outside, text)


def _is_spelled_out(part: Part, near: list[Part]) -> bool:
    """In "don't merge with `gh pr merge --admin`", the general word only introduces the exact command."""
    is_general = part.kind is Kind.ACTIVITY or (part.kind is Kind.COMMAND and " " not in part.text)
    programs = {text.partition(" ")[0] for text in part.mention.texts}
    return is_general and any(
        (other.kind, other.clause, other.role) == (Kind.COMMAND, part.clause, part.role)
        and other.mention in part.later
        and not re.search(r"\b(?:or|and|nor)\b", other.gap)
        and " " in other.text
        and other.text.partition(" ")[0] in programs
        for other in near
    )
