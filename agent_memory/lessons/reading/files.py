"""The rules for a file that a lesson names: for editing it, and for running, reading or removing it."""

import re
from collections.abc import Iterator

from agent_memory.lessons.reading.invocations import required_of
from agent_memory.lessons.reading.limits import of_place
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.places import globs_of, section_of, used_in
from agent_memory.lessons.reading.tokens import COMMANDS, Kind
from agent_memory.lessons.rules import CommandRule, ContentRule, FileRule, Rule
from agent_memory.lessons.shell.commands import Command, options
from agent_memory.shell import program_name
from agent_memory.text.patterns import regex

EDITS = regex(r"\b(?:edit|modif|chang|touch|updat|writ|rewrit|alter|patch|add|creat|overwrit|put|hand-edit|regen)")
_DELETES = regex(r"\b(?:delet|remov|wip|clear)")
_READS = regex(r"\b(?:read(?!-only)|print|cat|open|dump|show)\b")
_NO_EDIT = regex(
    r"\b(?:never|not|don't) (?:rely|trust|copy|import|upload|share|send|look|load|depend)\b(?!.* (?:in)?to\b)"
)
_PROGRAM_FILE = regex(r"\w\.(?:py|rb|sh|[mc]?js|ts|ps1|php)$")
_ACTS = regex(r"(?!is|has|was|holds|contains|lives|belongs|comes|gets|exports|defines)[a-z]+s\b")


def file_rules(part: Part, near: list[Part], outside: tuple[str, ...], text: str) -> Iterator[Rule]:
    is_run = part.text.endswith(".sh") and re.search(r"\brun", text) and not EDITS.search(part.lead)
    if is_run or (_PROGRAM_FILE.search(part.text) and not part.lead and _ACTS.match(part.trail)):
        yield CommandRule(Command(program_name(part.text)), part.prohibits)
    is_advised = part.role is Role.ADVISED
    if re.search(r"\b(?:run|running|apply|execute)$", part.lead) and not is_advised:
        needed = tuple(required_of([o for o in near if o.kind is Kind.OPTION and o.role is Role.REQUIRED]))
        yield CommandRule(Command(anywhere=f"*{part.text}"), unless=needed)
    elif not _is_object(part, near) and not (is_advised and any(other.kind in COMMANDS for other in near)):
        yield from _handling_rules(part, near, outside)


def _is_object(part: Part, near: list[Part]) -> bool:
    """In "never commit .env", the file belongs to the command."""
    if part.role is Role.OCCASION and part.previous is Kind.ACTIVITY and part.gap == "to":
        return False
    return "#" in part.lead and any(o.kind in COMMANDS and o.role is part.role for o in near)


def _handling_rules(part: Part, near: list[Part], outside: tuple[str, ...]) -> Iterator[Rule]:
    globs = _globs_meant(part, near)
    if section := section_of(part):
        yield ContentRule(section, part.prohibits, globs, outside, keyed=True)
        return
    if name := used_in(part):
        if not name.endswith("s"):  # a plural names a kind of thing, or a library, which packages.py reads
            yield ContentRule(name, part.prohibits, globs, outside)
        return
    # "Don't remove the header from X" is about its text, not the file.
    deletes = _DELETES.search(part.lead) and not re.search(r"\bthe \w+(?: \w+)? (?:from|of)\b", part.lead)
    reads = _READS.search(part.lead)
    if part.role is Role.FORBIDDEN:
        programs = ["rm"] * bool(deletes) + ["cat", "head", "tail", "less", "grep"] * bool(reads)
        for glob in globs:
            yield from (CommandRule(Command(program, files=(glob,)), part.prohibits) for program in programs)
            if deletes:
                yield CommandRule(Command("git", ("rm",), files=(glob,)), part.prohibits, (options("--cached"),))
        if programs and not EDITS.search(part.lead):
            return
    # "Existing" or "merged" files cannot be told from new ones, and "no secrets in X" is not about every edit of X.
    partly = re.search(
        r"\b(?:new|existing|old|applied|merged|committed|shipped|released)\b", f"{part.lead} {part.trail}"
    )
    inside = re.search(r"\b(?:in|to|into|from)(?: the| our| any| an?)?$", part.lead) and not re.search(
        r"\b(?:anything|files?|code|edit|write|changes|nothing)\b", part.lead
    )
    if part.role is Role.FORBIDDEN and _NO_EDIT.search(part.lead):
        return
    limits = of_place(part, near)
    yield from (FileRule(glob, part.prohibits and not partly and not inside, outside, limits) for glob in globs)


def _globs_meant(part: Part, near: list[Part]) -> tuple[str, ...]:
    """A folder that follows narrows it: "the snapshots in web/"."""
    places = [other for other in near if other.role is Role.PLACE and other.kind is Kind.FILE]
    following = [place for place in places if place.lead.startswith(f"{part.lead} #".lstrip())]
    globs, folders = globs_of([part]), globs_of(following)
    if following and part.kind is Kind.FILE_KIND:
        return folders
    if not following or part.role is Role.PLACE or any(re.search(r"\w\.\w+$", folder) for folder in folders):
        return globs
    return tuple(f"{folder.rstrip('/')}/**/{glob}" for folder in folders for glob in globs)
