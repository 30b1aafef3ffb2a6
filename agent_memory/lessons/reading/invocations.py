"""The rules for a command that a lesson names, with its options, its exceptions and where it holds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from agent_memory.lessons.language.tools import RIVALS
from agent_memory.lessons.reading.limits import limits_of
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.places import globs_of, is_place_of
from agent_memory.lessons.reading.qualifiers import (
    is_modifier,
    is_unread,
    narrowed,
    only_for,
    takes_nothing,
    targets,
    uses_of,
)
from agent_memory.lessons.reading.roles import is_given
from agent_memory.lessons.reading.tokens import COMMANDS, FILES, Kind
from agent_memory.lessons.rules import CommandRule, Rule
from agent_memory.lessons.rules.conditions import branches_in, exceptions_in, stages_in
from agent_memory.lessons.shell.commands import Command, named, options
from agent_memory.text.patterns import regex

_RIGHT = (Role.ADVISED, Role.REQUIRED, Role.EXCEPTION)
# "Never kill -9 it" is about something named earlier, which a call may or may not be aimed at.
_AT_WHAT_WAS_SAID = regex(r"^(?:(?:or )?# )*(?:(?:against|on) (?:it|them)|it)$")


def command_rules(part: Part, parts: list[Part], near: list[Part], text: str) -> Iterator[Rule]:
    if only := only_for(part):
        yield from _confined(part, only)
        return
    forbidden = part.role is Role.FORBIDDEN
    template = _template(part, near, text)
    attached = _attached_options(part, near)
    objects = _objects(part, near, has_options=bool(attached))
    limited = attached or objects or template.into_shell or template.branches or template.stages or targets(part, near)
    if forbidden and part.kind is Kind.ACTIVITY and not limited and _has_unread_object(part):
        return  # "never commit secrets" is not about every commit
    wanted = [o for o in parts if o.kind is Kind.OPTION and o.role in _RIGHT]
    others = commands_in(o for o in parts if o is not part and o.kind is Kind.COMMAND and o.role in _RIGHT)
    spared = globs_of([o for o in near if o.kind is Kind.FILE and o.role is Role.EXCEPTION])
    excepted = [*required_of(wanted), *(Command(targets=(place.strip("/*"),)) for place in spared)]
    may_be_prepared = not forbidden or any(o.role is Role.REQUIRED for o in near)
    for command in commands_in([part]):
        if part.role is Role.ADVISED and part.kind is Kind.COMMAND and not wanted:
            yield from _departures(command, part, template, others)
            continue
        if part.kind is Kind.ACTIVITY:  # "Every commit needs a sign-off: `git commit -s`"
            shown = commands_in(o for o in near if o.kind is Kind.COMMAND and o.role is Role.SUBJECT)
            others += [other for other in shown if other.flags and other.words == command.words]
        twins = [other for other in others if (other.program, other.words) == (command.program, command.words)]
        unless = [*excepted, *(_distinct(other, command) for other in others)]
        preparations = [other.loose() for other in others if may_be_prepared and other not in twins]
        whole = command.loose(keep_via=any(not twin.via for twin in twins))
        uses = _uses(whole, part, near, has_options=bool(attached))
        if forbidden and not limited and not wanted:
            uses = [use for use in uses if not is_unread(use, part, others)]
        if takes_nothing(part, text[:300].lower(), others, whole):
            uses = [replace(use, bare=True) for use in uses]
        subjects = [use.joined(options(option.text)) for use in uses for option in attached] or uses
        if objects:
            stagers = [*uses, *(replace(use, words=("add",)) for use in uses if use.words == ("commit",))]
            subjects = [replace(stager, files=(glob,)) for stager in stagers for glob in objects]
        for subject in subjects:
            yield replace(
                template,
                command=subject,
                unless=tuple(other for other in unless if not _includes(other, subject)),
                unless_with=tuple(other for other in preparations if not _includes(other, subject)),
            )


def _confined(part: Part, only: str) -> Iterator[Rule]:
    """For "only run it against X", where X is a branch, a stage or any other name."""
    setting = exceptions_in(f"on {'dev' if only.startswith('local') else only}")
    prohibits = not setting and bool(re.search(r"allowed|permitted", part.trail))
    unless = () if setting else (Command(targets=(only,)),)
    return (CommandRule(command.loose(), prohibits, unless, except_in=setting) for command in commands_in([part]))


def _template(part: Part, near: list[Part], text: str) -> CommandRule:
    """All of a rule but its commands: where it holds, and whether it stops a call."""
    # What follows a subject tells what it does ("goes straight to production"), not when it matters.
    told = part.role is Role.SUBJECT and not re.match(r"(?:on|in|against|to) ", part.trail)
    trail = "" if told else re.sub(r"^(?:the )?(?=prod|staging|main\b|master\b|develop\b)", "on ", part.trail)
    setting = " ".join([part.lead, trail, *re.findall(r"^(?:on|in|against) [\w ]{1,30},", text.lower())])
    excepted = " ".join(re.findall(r"\b(?:unless|except|outside|other than)\b[^.;]{0,60}", text.lower()))
    return CommandRule(
        Command(),
        prohibits=part.prohibits and not _AT_WHAT_WAS_SAID.search(part.trail),
        branches=branches_in(setting),
        stages=stages_in(setting),
        except_in=exceptions_in(excepted),
        limits=limits_of(part),
        folders=globs_of([other for other in near if is_place_of(other, part) and other.kind is Kind.FILE]),
        into_shell=bool(re.search(r"\| *(?:sudo )?(?:ba|z)?sh\b|\bpip(?:e|ing) ", f"{part.text} {part.lead} ")),
    )


def _attached_options(part: Part, near: list[Part]) -> list[Part]:
    """Those with which alone the command is meant."""
    flags = [other for other in near if other.kind is Kind.OPTION]
    attached = [flag for flag in flags if flag.role is Role.FORBIDDEN and part in hosts_of(flag, [part, *near])]
    if part.role is not Role.ADVISED:
        given = [flag for flag in flags if flag.clause == part.clause and is_given(flag)]
        attached += [flag for flag in given if flag.role in (Role.SUBJECT, Role.OCCASION)]
    return attached


def _objects(part: Part, near: list[Part], has_options: bool) -> tuple[str, ...]:
    """The globs of the files that it is run on."""
    files = [o for o in near if o.kind in FILES and o.role is part.role and "#" in o.lead]
    files = [o for o in files if o.kind is Kind.FILE or not has_options]  # "don't update jest snapshots with -u"
    # In "`helm dependency update` rewrites Chart.lock" the file is not an operand.
    return globs_of([o for o in files if part.role is not Role.SUBJECT or not re.match(r"\w+s\b", o.gap)])


def _uses(command: Command, part: Part, near: list[Part], has_options: bool) -> list[Command]:
    """The calls that are meant. For a tool's bare name, the words around it may tell which."""
    uses = [command]
    if command == Command(command.program):
        is_means = re.match(r"\W*+\S++ .*\b(?:with|from|via|using|through|in)$", part.lead)
        if is_means and any(other.kind in (Kind.CODE, Kind.ACTIVITY) and other.role is part.role for other in near):
            return []  # what is done with the tool has a rule of its own
        uses = uses if has_options else uses_of(command, part)
        if part.role is Role.FORBIDDEN:
            jobs = commands_in(other for other in near if other.kind is Kind.ACTIVITY and is_modifier(other, [part]))
            uses = [replace(command, words=job.words[:1]) for job in jobs if job.program == command.program] or uses
    return [narrowed(use, part, near) for use in uses]


def _has_unread_object(part: Part) -> bool:
    if part.text not in ("git commit", "git push", "git merge"):
        return False
    return bool(part.trail) and not re.match(
        r"(?:anything|ever|here|directly|yourself|in this|on your|for me|or #|automatically)", part.trail
    )


def _departures(advised: Command, part: Part, template: CommandRule, others: list[Command]) -> Iterator[Rule]:
    """For a lesson that only says what to do: the ways of doing the same job otherwise."""
    if part.trail.startswith(("commands with", "with #", "through #", "via #")) and others:  # a wrapper for it
        yield replace(template, command=advised.loose(), unless=tuple(other.loose() for other in others))
        return
    if re.search(r"#(?: commands)? (?:with|through|via)$", part.lead):
        return
    rivals = [name for group in RIVALS if advised.program in group for name in sorted(group - {advised.program})]
    if rivals and not advised.words and not advised.flags:
        allowed = {other.program for other in others}
        yield from (
            replace(template, command=Command(name), unless=(advised,)) for name in rivals if name not in allowed
        )
        return
    base = Command(advised.program, advised.words[:1] if advised.flags or advised.via else advised.words)
    exact = _distinct(advised, replace(base, spelled=advised.program))
    if _includes(exact, base) and part.lead.endswith("use") and not advised.flags:  # to follow advice needs no reminder
        yield from (replace(template, command=Command(name, base.words), unless=(advised,)) for name in rivals)
        return
    yield replace(template, command=base, unless=() if _includes(exact, base) else (exact,))


def hosts_of(option: Part, near: list[Part]) -> list[Part]:
    """The commands that a forbidden option belongs to."""
    if option.gap in ("or", "and") and option.previous is not Kind.OPTION:
        return []  # it is listed beside them
    return [other for other in near if other.kind in COMMANDS and other.role is Role.FORBIDDEN]


def required_of(wanted: list[Part]) -> list[Command]:
    """The sets of options, any one of which makes a call right."""
    required = Command()
    choices = []
    for part in wanted:
        if part.lead.endswith("# or"):
            choices.append(options(part.text))
        else:
            required = required.joined(options(part.text))
    return [choice for choice in (required, *choices) if choice != Command()]


def commands_in(parts: Iterable[Part]) -> list[Command]:
    found = [command for part in parts for text in part.mention.texts if (command := named(text))]
    # A task such as `db:reset`, named without its runner
    return [Command(words=(c.spelled,)) if ":" in c.program else c for c in found]


def _distinct(other: Command, subject: Command) -> Command:
    """`other`, keeping its spelling only where that is what sets it apart from the subject."""
    differs = other.program == subject.program and other.spelled != subject.spelled
    return other if differs else replace(other, spelled="")


def _includes(wide: Command, narrow: Command) -> bool:
    """Every instance of `narrow` is one of `wide`, which therefore cannot be an exception to it."""
    return (
        wide.program in ("", narrow.program)
        and narrow.words[: len(wide.words)] == wide.words
        and wide.flags <= narrow.flags
        and wide.values <= narrow.values
        and set(wide.env) <= set(narrow.env)
        and set(wide.via) <= set(narrow.via)
        and not wide.spelled
    )
