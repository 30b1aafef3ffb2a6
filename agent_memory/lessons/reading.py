"""From a lesson's plain sentences to the rules for when it applies."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agent_memory.lessons.commands import Command, named, options
from agent_memory.lessons.mentions import LONGEST_READ, Kind, read_words
from agent_memory.lessons.packages import rules_by_name
from agent_memory.lessons.places import globs_of, is_place_of, placed, section_of, used_in
from agent_memory.lessons.qualifiers import (
    is_modifier,
    is_target,
    is_unread,
    narrowed,
    only_for,
    takes_nothing,
    targets,
    uses_of,
)
from agent_memory.lessons.roles import Part, Role, assign, is_given
from agent_memory.lessons.rules import CommandRule, ContentRule, FileRule, Rule
from agent_memory.lessons.settings import branches_in, exceptions_in, stages_in
from agent_memory.lessons.shell import program_name
from agent_memory.lessons.symptoms import error_rules
from agent_memory.lessons.vocabulary import RIVALS, SHELL_WORDS, SQL_VERBS

MOST_PARTS = 24

_COMMANDS = (Kind.COMMAND, Kind.ACTIVITY)
_FILES = (Kind.FILE, Kind.FILE_KIND)
_EDITS = re.compile(
    r"\b(?:edit|modif|chang|touch|updat|writ|rewrit|alter|patch|add|creat|overwrit|put|hand-edit|regen)"
)
_DELETES = re.compile(r"\b(?:delet|remov|wip|clear)")
_READS = re.compile(r"\b(?:read(?!-only)|print|cat|open|dump|show)\b")
_THROUGH = ("from", "in", "with", "via", "through")
_WITHOUT = re.compile(r"\bwithout (?:an? )?(where|limit|timeout|concurrently)\b")
_SCRIPTED = re.compile(r"(?:Docker|Make|Jenkins)file|\.(?:sh|ya?ml)$|workflows")
_ONE_THING_IN = re.compile(r"\b(?:use|call|import|remove the|add \w+ to the) (?!any|files?\b|#)\S.* (?:in|from)\b")
_PROGRAM_NAME = re.compile(r"[a-z][a-z0-9-]{2,}")
_FIGURATIVE = re.compile(  # what is merged, pushed or committed to here is nothing of git's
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
    for part in parts:  # a command with the option that it needs holds whatever else is said
        if part.role is Role.ADVISED and part.kind is Kind.COMMAND and re.search(r"\b(?:pass|add) # to$", part.lead):
            rules += _rules_for(part, parts, text)
    return list(dict.fromkeys([*rules, *by_name]))


def _counts(part: Part) -> bool:
    """An everyday word stands for commands or files only where the grammar bears it out."""
    if part.kind is Kind.ACTIVITY:
        if _FIGURATIVE.match(part.trail):
            return False
        return part.role is not Role.REASON and not re.search(r"\b(?:the|a|an|our|of|its|that)$", part.lead)
    if part.kind is Kind.FILE_KIND:
        edited = part.role in (Role.FORBIDDEN, Role.OCCASION) and _EDITS.search(f"{part.lead} {part.trail}")
        described = part.role is Role.SUBJECT and re.match(r"(?:must|should|needs?)\b", part.trail)
        placed = re.search(r"\bin$", part.lead)
        return bool(edited or described or placed) or part.role in (Role.PLACE, Role.EXCEPTION)
    return True


def _is_vague(part: Part, parts: list[Part]) -> bool:
    """A tool's bare name, or an activity, gives way to a full command in the same role."""
    if part.kind is Kind.FILE_KIND:
        return any(other.kind is Kind.FILE and other.role in (part.role, Role.PLACE) for other in parts)
    if part.kind is Kind.COMMAND and part.mention.texts[0].isalpha() and part.role is Role.SUBJECT:
        return not re.search(r"^(?:the|our|)$|\b(?:run|running|with|using|plain|bare|that|every|each)$", part.lead)
    if part.kind is Kind.COMMAND and part.role is Role.SUBJECT and not part.lead and not part.trail:
        return any(other.kind is Kind.ACTIVITY and other.sentence == part.sentence for other in parts)
    if part.kind is Kind.COMMAND and part.role is Role.ADVISED:
        return any(
            other.kind is Kind.ACTIVITY
            and other.role in (Role.ADVISED, Role.SUBJECT)
            and other.trail[:4] in ("with", "via ", "thro", "usin")
            for other in parts
        )
    return (
        part.kind is Kind.ACTIVITY
        and part.role is Role.SUBJECT
        and bool(part.lead)
        and not part.lead.endswith(("you", "every", "each", "all"))
    )


def _rules_for(part: Part, parts: list[Part], text: str) -> Iterator[Rule]:
    prohibits = part.role is Role.FORBIDDEN and not part.hedged
    near = [other for other in parts if other.sentence == part.sentence and other is not part]
    outside = globs_of([other for other in parts if other.role is Role.EXCEPTION])
    if is_modifier(part, near) or is_target(part, near):
        return
    scripts = globs_of([other for other in near if is_place_of(other, part) and other.gap.startswith("in")])
    if part.kind is Kind.COMMAND and part.role is Role.FORBIDDEN and scripts and all(map(_SCRIPTED.search, scripts)):
        yield ContentRule(part.mention.texts[0], prohibits, scripts, outside)  # "no `sudo` in Dockerfiles"
    elif part.kind in _COMMANDS:
        yield from _command_rules(part, parts, near, text)
    elif part.kind is Kind.OPTION:
        if part.role is Role.FORBIDDEN and not _hosts(part, near):
            option = options(part.mention.texts[0])
            hosts = [
                c
                for other in parts
                if other.kind is Kind.COMMAND and other.role is Role.ADVISED
                for c in _commands(other)
            ]
            occasions = [o for o in near if o.kind in _COMMANDS and o.role is Role.OCCASION]
            if occasions:  # "When pushing, never use --mirror"
                yield from (CommandRule(_loose(c).joined(option), prohibits) for o in occasions for c in _commands(o))
            elif hosts or option.env or len(part.mention.texts[0]) > 3:
                program = hosts[0].program if hosts and len(part.mention.texts[0]) <= 3 else ""
                yield CommandRule(replace(option, program=program), prohibits)
    elif part.kind in _FILES:
        if part.mention.texts[0].endswith(".sh") and re.search(r"\brun", text) and not _EDITS.search(part.lead):
            yield CommandRule(Command(program_name(part.mention.texts[0])), prohibits)
        if not _is_object(part, near) and (part.role is not Role.ADVISED or not any(o.kind in _COMMANDS for o in near)):
            yield from _file_rules(part, near, prohibits, outside)
    elif part.role is Role.FORBIDDEN or (part.kind is Kind.CODE and part.role in (Role.SUBJECT, Role.OCCASION)):
        code = part.mention.texts[0]
        lacking = tuple(o.mention.texts[0] for o in near if o.kind is Kind.CODE and o.role is Role.REQUIRED)
        lacking += tuple(_WITHOUT.findall(text.lower())[:2])
        if part.role is Role.FORBIDDEN or not code.isalpha() or not code.islower():
            advised = [o.mention.texts[0] for o in parts if o.kind is Kind.CODE and o.role is not Role.FORBIDDEN]
            unless = tuple(right for right in advised if code in right and code != right)
            for one in part.mention.texts:
                imported = part.lead.endswith("import") and bool(re.fullmatch(r"[a-z][a-z0-9_-]*", one))
                rule = ContentRule(one, prohibits, outside=outside, imported=imported, unless=unless, lacking=lacking)
                rule = replace(rule, keyed=bool(re.match(r"(?:section|block|field|key|table|setting)\b", part.trail)))
                rule = replace(rule, logged=bool(re.search(r"\b(?:log|print)(?: the| # or)?$", part.lead)))
                yield placed(rule, part, near, text)
        if _PROGRAM_NAME.fullmatch(code) and code not in SHELL_WORDS and _is_free_standing(part, near):
            yield CommandRule(Command(code), prohibits)  # harmless if there is no such program
        for client in near:  # "Don't call dropDatabase from mongosh"
            if client.kind is Kind.COMMAND and client.clause == part.clause and client.gap in _THROUGH:
                for command in _commands(client):
                    given = Command(command.program, anywhere=f"*{code.removesuffix('()')}*")
                    yield CommandRule(given, prohibits, stages=stages_in(part.trail))
        if code.partition(" ")[0] in SQL_VERBS and not any(o.kind in _FILES and is_place_of(o, part) for o in near):
            right = tuple(Command(anywhere=f"*{word.upper()}*") for word in lacking)
            statement = Command(anywhere=f"*{code}*", targets=targets(part, []))
            yield CommandRule(statement, prohibits, right, stages=stages_in(part.trail))


def _is_free_standing(part: Part, near: list[Part]) -> bool:
    """Nothing in the clause ties the name to a file, a command or a purpose."""
    tied = any(other.clause == part.clause and other.kind is not Kind.CODE for other in near)
    return not tied and (part.role is not Role.FORBIDDEN or bool(re.match(r"$|\w+ly\b|or #|here|by hand", part.trail)))


def _is_object(part: Part, near: list[Part]) -> bool:
    """In "never commit .env", the file belongs to the command."""
    if part.role is Role.OCCASION and part.previous is Kind.ACTIVITY and part.gap == "to":
        return False
    return "#" in part.lead and any(o.kind in _COMMANDS and o.role is part.role for o in near)


def _file_rules(part: Part, near: list[Part], prohibits: bool, outside: tuple[str, ...]) -> Iterator[Rule]:
    globs = globs_of([part])
    places = [other for other in near if other.role is Role.PLACE and other.kind is Kind.FILE]
    if folders := [place for place in places if place.lead.startswith(f"{part.lead} #".lstrip())]:
        if part.kind is Kind.FILE_KIND:
            globs = globs_of(folders)
        elif part.role is not Role.PLACE:
            globs = tuple(f"{folder.rstrip('/')}/**/{glob}" for folder in globs_of(folders) for glob in globs)
    if section := section_of(part):
        yield ContentRule(section, prohibits, globs, outside, keyed=True)
        return
    if name := used_in(part):
        if not name.endswith("s"):  # a plural names a kind of thing, or a library, which packages.py reads
            yield ContentRule(name, prohibits, globs, outside)
        return
    # "Don't remove the header from X" is about its text, not the file.
    deletes = _DELETES.search(part.lead) and not re.search(r"\bthe \w+(?: \w+)? (?:from|of)\b", part.lead)
    reads = _READS.search(part.lead)
    if part.role is Role.FORBIDDEN:
        programs = ["rm"] * bool(deletes) + ["cat", "head", "tail", "less", "grep"] * bool(reads)
        for glob in globs:
            yield from (CommandRule(_given(Command(program), glob), prohibits) for program in programs)
        if programs and not _EDITS.search(part.lead):
            return
    # "Existing" or "merged" files cannot be told from new ones, and "no secrets in X" is not about every edit of X.
    partly = re.search(r"\b(?:existing|old|applied|merged|committed|shipped|released)\b", f"{part.lead} {part.trail}")
    inside = re.search(r"\b(?:in|to|into|from)(?: the| our| any)?$", part.lead) and not re.search(
        r"\b(?:anything|files?|code|edit|write|changes|nothing)\b", part.lead
    )
    if part.role is Role.FORBIDDEN and _ONE_THING_IN.search(part.lead):
        return  # the thing was not understood, and most edits of the file do not hold it
    yield from (FileRule(glob, prohibits and not partly and not inside, outside) for glob in globs)


def _command_rules(part: Part, parts: list[Part], near: list[Part], text: str) -> Iterator[Rule]:
    forbidden = part.role is Role.FORBIDDEN
    attached = [
        o for o in near if o.kind is Kind.OPTION and o.role is Role.FORBIDDEN and part in _hosts(o, [part, *near])
    ]
    if part.role is not Role.ADVISED:
        given = [o for o in near if o.kind is Kind.OPTION and o.clause == part.clause and is_given(o)]
        attached += [o for o in given if o.role in (Role.SUBJECT, Role.OCCASION)]
    wanted = [o for o in parts if o.kind is Kind.OPTION and o.role in (Role.ADVISED, Role.REQUIRED, Role.EXCEPTION)]
    if not forbidden and not attached:
        wanted += [
            o
            for o in near
            if o.kind is Kind.OPTION and o.role is Role.SUBJECT and "#" in o.lead and part.role is Role.ADVISED
        ]
    others = [
        command
        for other in parts
        if other is not part
        and other.kind is Kind.COMMAND
        and other.role in (Role.ADVISED, Role.EXCEPTION, Role.REQUIRED)
        for command in _commands(other)
    ]
    files = [o for o in near if o.kind in _FILES and o.role is part.role and "#" in o.lead]
    # In "`helm dependency update` rewrites Chart.lock" the file is not an operand.
    objects = globs_of([o for o in files if part.role is not Role.SUBJECT or not re.match(r"\w+s\b", o.gap)])
    # What follows a subject tells what it does ("goes straight to production"), not when it matters.
    told = part.role is Role.SUBJECT and not re.match(r"(?:on|in|against|to) ", part.trail)
    trail = "" if told else re.sub(r"^(?:the )?(?=prod|staging|main\b|master\b|develop\b)", "on ", part.trail)
    setting = " ".join([part.lead, trail, *re.findall(r"^(?:on|in|against) [\w ]{1,30},", text.lower())])
    excepted = " ".join(re.findall(r"\b(?:unless|except|outside|other than)\b[^.;]{0,60}", text[:1500].lower()))
    template = CommandRule(
        Command(),
        prohibits=forbidden and not part.hedged,
        branches=branches_in(setting),
        stages=stages_in(setting),
        except_in=exceptions_in(excepted),
        folders=globs_of([o for o in near if is_place_of(o, part) and o.kind is Kind.FILE]),
        piped_to="sh"
        if re.search(r"\| *(?:sudo )?(?:ba|z)?sh\b|\bpip(?:e|ing) ", f"{part.mention.texts[0]} {part.lead} ")
        else "",
    )
    if only := only_for(part):
        named_setting = exceptions_in(f"on {'dev' if only.startswith('local') else only}")
        for command in _commands(part):
            yield CommandRule(
                _loose(command),
                prohibits=not named_setting and bool(re.search(r"allowed|permitted", part.trail)),
                unless=() if named_setting else (Command(targets=(only,)),),
                except_in=named_setting,
            )
        return
    limited = attached or objects or template.piped_to or template.branches or template.stages or targets(part, near)
    if forbidden and part.kind is Kind.ACTIVITY and not limited and _has_unread_object(part):
        return  # "never commit secrets" is not about every commit
    for command in _commands(part):
        unless = _required(wanted)
        if part.role is Role.ADVISED and part.kind is Kind.COMMAND and not wanted:
            yield from _departures(command, part, template, others)
            continue
        if part.kind is Kind.ACTIVITY:  # "Every commit needs a sign-off: `git commit -s`"
            others += [
                c
                for o in near
                if o.kind is Kind.COMMAND and o.role is Role.SUBJECT
                for c in _commands(o)
                if c.flags and c.words == command.words
            ]
        if part.kind is Kind.ACTIVITY and not forbidden and _loose(command) in map(_loose, others):
            continue  # this is the advised way to do it
        twins = [other for other in others if (other.program, other.words) == (command.program, command.words)]
        unless += [_distinct(other, command) for other in others]
        subject = _loose(command, keep_via=any(not twin.via for twin in twins))
        is_tool = subject == Command(subject.program)
        is_means = is_tool and re.search(r"\w.* .*\b(?:with|from|via|using|through|in)$", part.lead)
        if is_means and any(other.kind in (Kind.CODE, Kind.ACTIVITY) and other.role is part.role for other in near):
            continue  # what is done with the tool has a rule of its own
        uses = uses_of(subject, part) if is_tool else [subject]
        jobs = [c for o in near if o.kind is Kind.ACTIVITY and is_modifier(o, [part]) for c in _commands(o)]
        if is_tool and forbidden:
            uses = [replace(subject, words=job.words[:1]) for job in jobs if job.program == subject.program] or uses
        uses = [narrowed(use, part, near) for use in uses]
        if forbidden and not limited and not wanted:
            uses = [use for use in uses if not is_unread(use, part, others)]
        if forbidden and takes_nothing(part, text[:300].lower(), others, subject):
            uses = [replace(use, bare=True) for use in uses]
        subjects = [use.joined(options(o.mention.texts[0])) for use in uses for o in attached] or uses
        if objects:
            stagers = [*uses, *(replace(use, words=("add",)) for use in uses if use.words == ("commit",))]
            subjects = [_given(stager, glob) for stager in stagers for glob in objects]
        first = part.role is Role.OCCASION or any(o.role is Role.REQUIRED for o in near) or not forbidden
        for subject in subjects:
            yield replace(
                template,
                command=subject,
                unless=tuple(other for other in unless if not _includes(other, subject)),
                unless_with=tuple(
                    _loose(o) for o in others if first and o not in twins and not _includes(_loose(o), subject)
                ),
            )


def _has_unread_object(part: Part) -> bool:
    if part.mention.texts[0] not in ("git commit", "git push", "git merge"):
        return False
    return bool(part.trail) and not re.match(
        r"(?:anything|ever|here|directly|yourself|in this|on your|for me|or #|automatically)", part.trail
    )


def _departures(advised: Command, part: Part, template: CommandRule, others: list[Command]) -> Iterator[Rule]:
    """For a lesson that only says what to do: the ways of doing the same job otherwise."""
    if part.trail.startswith(("commands with", "with #", "through #", "via #")) and others:  # a wrapper for it
        yield replace(template, command=_loose(advised), unless=tuple(_loose(other) for other in others))
        return
    if re.search(r"#(?: commands)? (?:with|through|via)$", part.lead):
        return
    if re.match(r"with (?!#)", part.trail) and not advised.flags:
        return  # what it must be run with was not understood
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


def _hosts(option: Part, near: list[Part]) -> list[Part]:
    """The commands that a forbidden option belongs to."""
    commands = [other for other in near if other.kind in _COMMANDS]
    return (
        [
            other
            for other in commands
            if other.role is Role.FORBIDDEN and (option.gap not in ("or", "and") or option.previous is Kind.OPTION)
        ]
        if any(other.role is Role.FORBIDDEN for other in commands)
        else []
    )


def _required(wanted: list[Part]) -> list[Command]:
    """The sets of options, any one of which makes a call right."""
    required = Command()
    choices = []
    for part in wanted:
        if part.lead.endswith("# or"):
            choices.append(options(part.mention.texts[0]))
        else:
            required = required.joined(options(part.mention.texts[0]))
    return [choice for choice in (required, *choices) if choice != Command()]


def _commands(part: Part) -> list[Command]:
    found = [command for text in part.mention.texts if (command := named(text))]
    # A task such as `db:reset`, named without its runner
    return [Command(words=(c.spelled,)) if ":" in c.program else c for c in found]


def _loose(command: Command, keep_via: bool = False) -> Command:
    return replace(command, spelled="", via=command.via if keep_via else tuple(w for w in command.via if w == "sudo"))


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


def _given(command: Command, glob: str) -> Command:
    return replace(command, files=(glob,))
