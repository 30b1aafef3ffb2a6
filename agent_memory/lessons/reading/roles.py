"""What a lesson says of each thing that it mentions: not to do it, to do it instead, to take care when doing it."""

import re

from agent_memory.lessons.reading.grammar import Clause, clauses_in
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import FILES, Kind, Mention
from agent_memory.text.patterns import regex

_IN_PLACE = regex(
    r"\b(?:in|inside|under|within|into|to|from)(?: the| any| our| all| a)?(?: \w+ files(?= #|$))?(?: #(?: or| and)?)*$"
)
_IN_KIND = regex(r"\b(?:in|inside)(?: the| any| our)? (?!#)\S+$")  # "in Go tests"
_USED_IN = regex(r"\b(?:use|call|import) (?:it|them) (?:anywhere )?(?:in|under|inside)\b")
_BANNED = regex(
    r"\b(?:forbidden|banned|prohibited|disallowed|off[- ]limits|read-only|frozen|immutable|a no-go"
    r"|not an option|not (?:allowed|permitted|to be)"
    r"|(?:must|should|may) (?:never|not)|never be|(?:hands off))\b"
)
_GENERATED = regex(r"\b(?:is|are|gets?|it's|they're) (?:all )?(?:auto-?|re|code-?)?(?:generated|vendored|overwritten)")
_ALLOWED = regex(r"\b(?:is|are) (?:fine|ok|okay|safe|allowed|harmless|exempt)\b")
_POINTS_BACK = regex(
    r"\b(?:it|them|that|this|these|those|there|by hand|manually|hand-edit|directly)\b"
    r"|(?:edit|touch|modify|^don't|^never)$"
)
_DONE_TO_IT = regex(r"\b(?:restart|kill|upgrade|update|uninstall|disable|remove) it\b")
_DOUBTS = regex(r"\b(?:trust|rely|expect|worry|panic|assume|believe|surprised|interrupt|cancel|wait)\b")
_PROVISO = regex(r"(?:without|except|outside|other than)\b(?! \w+ing\b)")
_SETTING = regex(r"(?:in|inside|for|(?:when|while) working (?:on|in)) (the [^#]+)|(?:for|to) ([^#]+)")
_MILD = regex(r"\b(?:avoid|try|prefer|ideally|usually|generally|rather not|no need|need to|have to|bother)\b")
_ASKING = regex(r"\b(?:ask|approv|permission|confirm|told|tell|say|explicit|checking with)")


def assign(words: list[str | Mention]) -> list[Part]:
    clauses = clauses_in(words)
    parts: list[Part] = []
    for index, clause in enumerate(clauses):
        text = " ".join(clause.words)
        previous = None
        for position, part in clause.parts:
            part.clause, part.previous, previous = index, previous, part.kind
            part.lead, part.trail = " ".join(clause.words[:position]), " ".join(clause.words[position + 1 :])
            part.later = tuple(other.mention for place, other in clause.parts if place > position)
            part.is_subject = clause.role is Role.SUBJECT
            _refine(part)
        own = [part for _, part in clause.parts]
        if not own and _PROVISO.match(text) and not _ASKING.search(text):
            for part in [p for p in parts if p.clause == index - 1 and p.sentence == clause.sentence]:
                part.provisos += (clause.words[1:],)
        forbids = clause.role is Role.FORBIDDEN and _POINTS_BACK.search(text) and not _DOUBTS.search(text)
        if (forbids or _GENERATED.search(text) or _BANNED.search(text)) and all(_USED_IN.search(p.lead) for p in own):
            _forbid_earlier(parts, text)
        for part in own:
            part.setting = _setting(clauses[max(0, index - 2) : index + 2], clause)
        parts += own
        if clause.role is Role.FORBIDDEN:
            _hedge(own, text, [c for c in clauses[max(0, index - 2) : index + 3] if c.sentence == clause.sentence])
    return parts


def _forbid_earlier(parts: list[Part], text: str) -> None:
    """In "X wipes the database. Never run it", a clause that names nothing forbids what was named before."""
    meant = [part for part in parts if part.role in (Role.SUBJECT, Role.PLACE) and part.kind is not Kind.ERROR]
    if re.search(r"edit|there|touch|modify|by hand", text):  # only files are edited
        meant = [part for part in meant if part.kind is Kind.FILE] or meant
    for part in meant[:4]:
        is_command = part.kind is Kind.COMMAND
        is_about_other = any(other.role is Role.FORBIDDEN and other.kind is not part.kind for other in parts)
        if is_about_other or (is_command and _DONE_TO_IT.search(text)):
            continue
        part.role, part.lead, part.hedged = Role.FORBIDDEN, text, bool(_MILD.search(text))
        if is_command and re.match(r"[a-z]{3,}s\b(?<!unless)", part.trail):
            part.trail = ""  # it tells what the command does, and does not narrow it


def _setting(neighbours: list[Clause], own: Clause) -> str:
    texts = [" ".join(c.words) for c in neighbours if c.sentence == own.sentence and c is not own]
    found = [said[1] or said[2] for text in texts if (said := _SETTING.fullmatch(text))]
    return found[0] if found and own.role is Role.FORBIDDEN else ""


def _refine(part: Part) -> None:
    is_file = part.kind in FILES
    if is_file and _USED_IN.search(part.lead):
        part.role = Role.PLACE
    elif part.role in (Role.SUBJECT, Role.REASON, Role.ADVISED) and _ALLOWED.search(part.trail):
        part.role = Role.EXCEPTION
    elif part.role is Role.SUBJECT and (_is_banned(part) or (is_file and _GENERATED.search(part.trail))):
        part.role = Role.FORBIDDEN
    elif part.role is Role.SUBJECT and is_file and re.search(r"\b(?:changes?|edits?) (?:to|in|under)$", part.lead):
        part.role = Role.OCCASION
    elif part.role is Role.SUBJECT and part.trail and _describes(part):
        return  # "X with -v wipes the data" describes that call; it does not ask for -v
    elif part.role is Role.SUBJECT and (_GENERATED.search(part.lead) or _BANNED.search(part.lead)):
        part.role = Role.PLACE if is_file and _BANNED.search(part.lead) else Role.REASON
    elif part.role is Role.SUBJECT and re.search(
        r"#.* (?:needs?|requires?|with|always|must|should|takes|via|through|only)\b", part.lead
    ):
        part.role = Role.ADVISED
    elif (part.role is Role.SUBJECT and part.kind is Kind.COMMAND and _is_aside(part)) or (
        part.role is Role.OCCASION and re.search(r"^while .*\b(?:is|are) (?:up|running) \w+", part.lead)
    ):
        part.role = Role.REASON
    elif part.kind is Kind.FILE_KIND and part.previous is Kind.CODE and _IN_KIND.search(part.lead):
        part.role = Role.EXCEPTION if part.role is Role.EXCEPTION else Role.PLACE
    elif is_file and part.role is not Role.EXCEPTION and _IN_PLACE.search(part.lead):
        holds_something = "#" in part.lead.partition(" in ")[0] or part.previous is Kind.CODE
        holds_something = holds_something and "sync" not in part.lead
        if part.role is Role.OCCASION and part.previous is Kind.ACTIVITY and part.gap == "to":
            return  # "after adding a package to X" is an edit of X
        if holds_something or part.role is Role.SUBJECT:
            part.role = Role.PLACE


def is_given(option: Part) -> bool:
    """It directly follows its command."""
    return option.previous is Kind.COMMAND and option.gap in ("with", "with the", "and", "plus", "that has")


def _describes(part: Part) -> bool:
    is_held = part.kind is Kind.CODE and part.previous in FILES and part.gap == "with"
    return is_held or (part.kind is Kind.OPTION and is_given(part))


def _is_banned(part: Part) -> bool:
    """ "X is banned", "it must never be run with --ui", "snapshots must not be updated with `jest -u`"."""
    is_means = part.kind is Kind.OPTION or (part.kind is Kind.COMMAND and part.gap.endswith(("with", "via", "using")))
    is_means = is_means and not re.search(r"\b(?:instead|only)\b", part.gap)
    return bool(_BANNED.search(part.trail) or (is_means and _BANNED.search(part.lead)))


def _is_aside(part: Part) -> bool:
    """ "`make e2e` wipes the database that `make dev` uses" is about the first alone."""
    described = part.previous is Kind.COMMAND and len(part.gap.split()) > 1
    return described or part.lead.endswith("unlike")


def _hedge(parts: list[Part], text: str, neighbours: list[Clause]) -> None:
    conditional = any(
        clause.role in (Role.OCCASION, Role.EXCEPTION, Role.REQUIRED)
        and not _ASKING.search(" ".join(clause.words))
        and clause.words[0] not in ("for", "to")
        and (
            not clause.parts
            or clause.words[0] in ("before", "after", "until", "while")
            or any(part.kind is Kind.COMMAND for _, part in clause.parts)
        )
        for clause in neighbours
    )
    mild = _MILD.search(text) or (
        text.startswith(("over", "rather")) and any(_MILD.search(" ".join(c.words)) for c in neighbours)
    )
    for part in parts:
        part.hedged = conditional or bool(mild)
