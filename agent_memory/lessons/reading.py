"""From a lesson's plain sentences to the rules for when it applies."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agent_memory.lessons.commands import Command, named, options
from agent_memory.lessons.mentions import LONGEST_READ, Kind, read_words
from agent_memory.lessons.roles import Part, Role, assign
from agent_memory.lessons.rules import CommandRule, ContentRule, ErrorRule, FileRule, Rule
from agent_memory.lessons.settings import branches_in, exceptions_in, stages_in
from agent_memory.lessons.shell import program_name
from agent_memory.lessons.vocabulary import AMBIGUOUS_PROGRAMS, EXTENSIONS, PROGRAMS, PROSE, RIVALS, SUBCOMMANDS
from agent_memory.lessons.wildcards import alternatives

MOST_PARTS = 24

_COMMANDS = (Kind.COMMAND, Kind.ACTIVITY)
_FILES = (Kind.FILE, Kind.FILE_KIND)
_EDITS = re.compile(
    r"\b(?:edit|modif|chang|touch|updat|writ|rewrit|alter|patch|add|creat|overwrit|put|hand-edit|regen)"
)
_DELETES = re.compile(r"\b(?:delet|remov|wip|clear)")
_READS = re.compile(r"\b(?:read(?!-only)|print|cat|open|dump|show)\b")
_WHOLE = re.compile(r"\b(?:whole|full|entire)\b|\bwithout (?:a |any )?(?:path|file|arg|target)")
_VARYING = re.compile(r"<[^<>]*>|\.\.\.|…|\*|\b[XN]\b")
_NAMED_SCOPE = re.compile(
    r"\b(?:in|on|against) the (?!prod|stag|dev|shared|wrong)([\w-]+) (?:namespace|bucket|context)\b"
)
_REJECTED = re.compile(
    r"(?:instead of|rather than|, not|, never|(?:never|don't|do not) (?:use|import|add)|avoid"
    r"|stop using) `?([a-z][\w-]{2,30})`?"
    r"(?=[,.;!](?!\w)|$| (?:in|here|for|anywhere|anymore|library|package|or|and)\b)"
)
_MILD = re.compile(r"\b(?:avoid|prefer|unless|if|when|try)\b")
_SQL = re.compile(r"(?:DROP|TRUNCATE|DELETE|ALTER|UPDATE|FLUSH\w+)\b")


def rules_of(text: str) -> list[Rule]:
    text = text[:LONGEST_READ]
    parts = [part for part in assign(read_words(text)) if _counts(part)][:MOST_PARTS]
    errors = [part for part in parts if part.kind is Kind.ERROR and part.role is not Role.FORBIDDEN]
    rules: list[Rule] = [rule for part in errors if (rule := _error_rule(part))]
    forbidden = [part for part in parts if part.role is Role.FORBIDDEN]
    for part in forbidden:
        rules += _rules_for(part, parts, text)
    if errors and any(part.role is not Role.REASON for part in errors):
        return rules  # the remedy, and the command that may fail, matter only once the error has come
    taken = {part.sentence for part in forbidden} if rules else set()
    for part in parts:
        if part.role is Role.OCCASION and part.sentence not in taken and not _is_vague(part, parts):
            rules += _rules_for(part, parts, text)
    for role in (Role.SUBJECT, Role.ADVISED, Role.PLACE):
        if not rules:
            chosen = [part for part in parts if part.role is role and not _is_vague(part, parts)]
            rules += [rule for part in chosen for rule in _rules_for(part, parts, text)]
    for part in parts:  # a command with the option that it needs holds whatever else is said
        if part.role is Role.ADVISED and part.kind is Kind.COMMAND and re.search(r"\b(?:pass|add) # to$", part.lead):
            rules += _rules_for(part, parts, text)
    return list(dict.fromkeys([*rules, *_rejected_names(text, parts)]))


def _rejected_names(text: str, parts: list[Part]) -> Iterator[Rule]:
    """ "Use httpx, not requests": an unknown name may be a library or a program, and is harmless if it is neither."""
    places = _globs([part for part in parts if part.role is Role.PLACE])
    outside = _globs([part for part in parts if part.role is Role.EXCEPTION])
    for found in list(_REJECTED.finditer(text[:LONGEST_READ].lower()))[:4]:
        name = found[1]
        if name not in PROSE and name not in PROGRAMS and name not in AMBIGUOUS_PROGRAMS and name not in SUBCOMMANDS:
            prohibits = not _MILD.search(text[:LONGEST_READ].lower())
            yield ContentRule(name, prohibits, places, outside, imported=True)
            yield CommandRule(Command(name), prohibits)


def _counts(part: Part) -> bool:
    """An everyday word stands for commands or files only where the grammar bears it out."""
    if part.kind is Kind.ACTIVITY:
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
        return part.lead not in ("", "the", "our") and not re.search(r"\b(?:run|running|with|using)$", part.lead)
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
    outside = _globs([other for other in parts if other.role is Role.EXCEPTION])
    places = _globs([other for other in near if other.role in (Role.PLACE, Role.OCCASION)])
    if part.kind in _COMMANDS:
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
            if hosts or option.env or len(part.mention.texts[0]) > 3:
                program = hosts[0].program if hosts and len(part.mention.texts[0]) <= 3 else ""
                yield CommandRule(replace(option, program=program), prohibits)
    elif part.kind in _FILES:
        if part.mention.texts[0].endswith(".sh") and re.search(r"\brun", text) and not _EDITS.search(part.lead):
            yield CommandRule(Command(program_name(part.mention.texts[0])), prohibits)
        if not _is_object(part, near) and (part.role is not Role.ADVISED or not any(o.kind in _COMMANDS for o in near)):
            yield from _file_rules(part, near, prohibits, outside)
    elif part.role is Role.FORBIDDEN or (part.kind is Kind.CODE and part.role in (Role.SUBJECT, Role.OCCASION)):
        code = part.mention.texts[0]
        if part.role is Role.FORBIDDEN or not code.isalpha() or not code.islower():
            advised = [o.mention.texts[0] for o in parts if o.kind is Kind.CODE and o.role is not Role.FORBIDDEN]
            unless = tuple(right for right in advised if code in right and code != right)
            yield from (ContentRule(one, prohibits, places, outside, unless=unless) for one in part.mention.texts)
        if _SQL.match(code):
            yield CommandRule(Command(anywhere=f"*{code}*"), prohibits, stages=stages_in(part.trail))


def _is_object(part: Part, near: list[Part]) -> bool:
    """In "never commit .env", the file belongs to the command."""
    return "#" in part.lead and any(o.kind in _COMMANDS and o.role is part.role for o in near)


def _file_rules(part: Part, near: list[Part], prohibits: bool, outside: tuple[str, ...]) -> Iterator[Rule]:
    globs = _globs([part])
    places = [other for other in near if other.role is Role.PLACE and other.kind is Kind.FILE]
    if folders := [place for place in places if place.lead.startswith(f"{part.lead} #".lstrip())]:
        if part.kind is Kind.FILE_KIND:
            globs = _globs(folders)
        elif part.role is not Role.PLACE:
            globs = tuple(f"{folder.rstrip('/')}/**/{glob}" for folder in _globs(folders) for glob in globs)
    deletes, reads = _DELETES.search(part.lead), _READS.search(part.lead)
    if part.role is Role.FORBIDDEN:
        programs = ["rm"] * bool(deletes) + ["cat", "head", "tail", "less", "grep"] * bool(reads)
        for glob in globs:
            yield from (CommandRule(_given(Command(program), glob), prohibits) for program in programs)
        if programs and not _EDITS.search(part.lead):
            return
    # "Existing" or "merged" files cannot be told from new ones, and "no secrets in X" is not about every edit of X.
    partly = re.search(r"\b(?:existing|old|applied|merged|committed|shipped|released)\b", f"{part.lead} {part.trail}")
    inside = re.search(r"\b(?:in|to|into|from)(?: the)?$", part.lead) and not re.search(
        r"\b(?:anything|files?|code|edit|write|changes|nothing)\b", part.lead
    )
    yield from (FileRule(glob, prohibits and not partly and not inside, outside) for glob in globs)


def _command_rules(part: Part, parts: list[Part], near: list[Part], text: str) -> Iterator[Rule]:
    forbidden = part.role is Role.FORBIDDEN
    attached = [
        o for o in near if o.kind is Kind.OPTION and o.role is Role.FORBIDDEN and part in _hosts(o, [part, *near])
    ]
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
    objects = _globs([o for o in near if o.kind in _FILES and o.role is part.role and "#" in o.lead])
    setting = " ".join([part.lead, part.trail, *re.findall(r"^(?:on|in|against) [\w ]{1,30},", text.lower())])
    excepted = " ".join(re.findall(r"\b(?:unless|except|outside|other than)\b[^.;]{0,60}", text[:1500].lower()))
    template = CommandRule(
        Command(),
        prohibits=forbidden and not part.hedged,
        branches=branches_in(setting),
        stages=stages_in(setting),
        except_in=exceptions_in(excepted),
        folders=_globs([o for o in near if o.role is Role.PLACE and o.kind is Kind.FILE]),
        piped_to="sh"
        if re.search(r"\| *(?:sudo )?(?:ba|z)?sh\b|\bpip(?:e|ing) ", f"{part.mention.texts[0]} {part.lead} ")
        else "",
    )
    narrowed = attached or objects or template.branches or template.stages
    if forbidden and part.kind is Kind.ACTIVITY and not narrowed and _has_unread_object(part):
        return  # "never commit secrets" is not about every commit
    for command in _commands(part):
        unless = [_required(wanted)] if wanted else []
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
        if subject == Command(subject.program) and re.search(
            r"\w.* .*\b(?:with|from|via|using|through|in)$", part.lead
        ):
            # "Never delete pods with kubectl" is about one use of the tool.
            if any(other.kind in (Kind.CODE, Kind.ACTIVITY) and other.role is part.role for other in near):
                continue
            verbs = [word for word in part.lead.split() if word in SUBCOMMANDS and word != "run"]
            subject = replace(subject, words=tuple(verbs[:1]))
        if scope := _NAMED_SCOPE.search(setting):
            subject = replace(subject, values=subject.values | {f"*{scope[1]}*"})
        if forbidden and _WHOLE.search(text[:300]):
            subject = replace(subject, bare=True)
        subjects = [subject.joined(options(o.mention.texts[0])) for o in attached] or [subject]
        if objects:
            stagers = [subject, replace(subject, words=("add",))] if subject.words == ("commit",) else [subject]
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
    rivals = [name for group in RIVALS if advised.program in group for name in sorted(group - {advised.program})]
    if rivals and not advised.words and not advised.flags:
        allowed = {other.program for other in others}
        yield from (
            replace(template, command=Command(name), unless=(advised,)) for name in rivals if name not in allowed
        )
        return
    base = Command(advised.program, advised.words[:1] if advised.flags or advised.via else advised.words)
    exact = _distinct(advised, replace(base, spelled=advised.program))
    yield replace(template, command=base, unless=() if _includes(exact, base) else (exact,))


def _hosts(option: Part, near: list[Part]) -> list[Part]:
    """The commands that a forbidden option belongs to."""
    commands = [other for other in near if other.kind in _COMMANDS]
    return (
        [
            other
            for other in commands
            if other.role is Role.FORBIDDEN and not re.search(r"# (?:or|and)$", f"{option.lead}")
        ]
        if any(other.role is Role.FORBIDDEN for other in commands)
        else []
    )


def _required(wanted: list[Part]) -> Command:
    required = Command()
    for part in wanted:
        if not part.lead.endswith("# or"):
            required = required.joined(options(part.mention.texts[0]))
    return required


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


def _globs(parts: list[Part]) -> tuple[str, ...]:
    texts = [text for part in parts if part.kind in _FILES for text in part.mention.texts]
    suffixes = [
        f"*{text}"
        if text[0] == "."
        and text != ".env"
        and "/" not in text
        and text.rpartition(".")[2] in EXTENSIONS
        and (text[1:] in EXTENSIONS or len(text.split(".")[1]) <= 2)
        else text
        for text in texts
    ]
    return tuple(glob for text in suffixes for glob in alternatives(text))[:32]


def _error_rule(part: Part) -> ErrorRule | None:
    phrases = tuple(piece.strip(" .:'\"") for piece in _VARYING.split(part.mention.texts[0]))
    phrases = tuple(" ".join(phrase.lower().split()) for phrase in phrases if phrase)
    return ErrorRule(phrases) if sum(map(len, phrases)) >= 3 else None
