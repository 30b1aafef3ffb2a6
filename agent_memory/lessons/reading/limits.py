"""What else a clause says of the thing that it names ("on the shared stack"), as limits to its rule."""

import re
from collections.abc import Iterator, Sequence

from agent_memory.lessons.language.ecosystems import FILES_OF, NAMES_OF, PROGRAMS_OF
from agent_memory.lessons.language.english import ASIDES, NO_NAMES, PROSE, THINGS, TOOL_NOUNS
from agent_memory.lessons.language.tools import RIVALS, SUBCOMMANDS
from agent_memory.lessons.language.words import is_anywhere, phrase, pieces, rarity
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import BRANCHES_AND_STAGES, FILES, Kind, Mention
from agent_memory.lessons.rules import Limit, Unmet
from agent_memory.text.patterns import regex

_WRITTEN = (Kind.CODE, Kind.COMMAND)
_LISTS = ("", "or", "nor")
_LINK = regex(r"(?:in|inside|within|on|against|under|at|from|to|into|onto|for|with|during)$")
_ENDS = regex(
    r"(?:is|are|was|were|has|must|should|may|will|can|can't|only|needs?|that|which|even|by|as|instead|no|not|like|you)$"
)
_VERB = regex(r"[a-z]{2}(?:[^s]s|ed)$|^(?:broke|rewrote|took|hit|ate|got|cost|made|left|lost)$")
_THING = regex(rf"((?:the|our) )?(\S+) ({THINGS})s?\b")
_HERE = regex(r"\b(?:my|your|this) (?!\S+'s|\S+ branch)")
_ORDER = regex(r".*\b(?:never|not|don't|no|avoid|stop|instead of|rather than|over)\b([^#]*)")
_MEANS = regex(r"\b(?:with|via|using|through|by(?: \w+ing)?|as|like)(?: an?| the)?$")
_MODE = regex(r" (global|recursive|interactive|privileged|production|staging)$")  # a call would spell it out
_EDITS_ALL = regex(r"\b(?:edit|modify|change|touch|files|code)\b")
_TAKES_NAME = regex(r" (?:(?:un)?install|upgrade|update|restart|stop)$")
_HOLDS = regex(r"\b(?:in|inside|into|to|from|of|under)(?: the| our| any| an?)?$")
# To do one of these to a thing is to use it, or to edit it.
_PLAIN = frozenset(
    pieces(
        """run execute invoke launch start try add introduce import reach resort fall rely depend commit ship merge
        push type pass set enable install create edit modify change touch update alter patch overwrite rewrite mess
        regenerate reformat delete remove raw old legacy deprecated direct manual stray leftover single blanket
        sprinkle declare define make apply issue read access existing content line hand pipe combine print ending entry
        two another tweak tamper fiddle fix bring mix switch fire kick think full ad-hoc"""
    )
)
_VISIBLE = frozenset(map(pieces, ["password", "token", "secret", "credential", "price", "money", "id", "fetch"]))
_DONE_TO_CODE = regex(r" (?:catch|throw|raise|return|extend|mock|await|override|rename|change|remove|delete) ")


def limits_of(part: Part) -> tuple[Limit, ...]:
    limits = [_of_phrase(part, link, words) for link, words in _phrases(part)] if part.role is not Role.ADVISED else []
    if part.setting.startswith("the "):
        limits.append(_of_phrase(part, "in", list(part.setting.split())))
    elif part.lead == "not" and not any(part.text in rivals for rivals in RIVALS):
        limits.append(_limit(part.setting.split(), Unmet.PURPOSE))  # "use jq, not grep, to parse JSON"
    limits += [_limit(words, Unmet.EXCEPTED) for words in part.provisos]
    return tuple(filter(None, [*limits, _of_deed(part)]))


def of_place(file: Part, near: list[Part]) -> tuple[Limit, ...]:
    """ "When you change `version` in X" is not about every edit of X."""
    held = [o for o in near if o.clause == file.clause and file.mention in o.later and o.kind in _WRITTEN]
    names = [o.text for o in held if file.role is Role.PLACE and o.role in (Role.FORBIDDEN, Role.OCCASION)]
    return tuple(filter(None, [Limit(_signs(names), Unmet.SILENT) if names else _of_deed(file)]))


def _of_deed(part: Part) -> Limit | None:
    """ "Never use X" forbids X. "Never rename X" and "never put Y in X" forbid much less."""
    order = _ORDER.match(part.lead)
    if not order or part.role is not Role.FORBIDDEN or part.is_subject or (part.previous and part.gap not in _LISTS):
        return None
    deed = order[1].rstrip()
    words = [word for word in deed.split() if not _PLAIN.issuperset(pieces(word))]
    if part.kind in FILES:
        return _of_deed_to_file(part, deed, words)
    if _MEANS.search(deed):
        return None
    if part.kind is Kind.CODE:
        done = _DONE_TO_CODE.match(f"{deed} ")
        return _limit([done[0].strip()], Unmet.SILENT) if done and " or " not in deed else None
    is_tool = part.kind is Kind.COMMAND and " " not in part.text
    if (mode := _MODE.search(deed)) and not is_tool:
        return Limit(_signs([mode[1]]), Unmet.SILENT)
    words = [word for word in words if word not in SUBCOMMANDS and f"the {word}" not in deed]  # "the slow X" is X
    return _limit(words, Unmet.SILENT if is_tool and len(deed.split()) == 1 else Unmet.HEARD)


def _of_deed_to_file(part: Part, deed: str, words: list[str]) -> Limit | None:
    held = [word for word in words if word != deed.split()[0] or part.lead.startswith("no ")]
    is_folder = part.kind is Kind.FILE and re.search(r"/[^.]*$", part.text)
    if is_folder and _EDITS_ALL.search(deed):
        return None  # "the stubs under api/" are all that is there
    limit = _limit(held, Unmet.HEARD if is_folder else Unmet.SILENT) if _HOLDS.search(deed) else None
    return limit or _limit([word for word in words if word not in held], Unmet.HEARD)


def _phrases(part: Part) -> Iterator[tuple[str, list[str | Mention]]]:
    """The words after it, parted at each preposition, up to the clause's verb."""
    later = iter(part.later)
    link, last = "", "#"
    words: list[str | Mention] = []
    for word in part.trail.split():
        is_verb = last not in PROSE and _VERB.search(word) and (not link or words)
        if _ENDS.match(word) or (part.is_subject and (is_verb or word in ("and", "also"))):
            break
        if _LINK.match(word) and not (link == "to" and words and words[0] not in ("the", "our")):
            yield link, words
            link, words = word, []
        else:
            words.append(next(later, word) if word == "#" else word)
        last = word
    yield link, words


def _of_phrase(part: Part, link: str, said: list[str | Mention]) -> Limit | None:
    plain = " ".join(word if isinstance(word, str) else "#" for word in said)
    mentions = [word for word in said if isinstance(word, Mention)]
    thing = _THING.match(plain)
    if any(one.kind is not Kind.CODE for one in mentions) or (mentions and not link and not thing):
        return None  # it has a rule of its own, or is part of this one
    kind = thing[3] if thing and thing[2] not in PROSE else ""
    words = [word if isinstance(word, str) else word.texts[0] for word in said]
    words = [word for word in words if word.removesuffix("s") != kind]
    is_branch = link in ("on", "to") and kind == "branch" and bool(thing and thing[1])
    if (
        is_branch
        or _HERE.match(plain)
        or any(word in BRANCHES_AND_STAGES or (link and pieces(word) in FILES_OF) for word in words)
    ):
        return None  # the agent is there anyway, or the rule has it as a branch, a stage or a language
    is_named = thing and thing[2] not in NO_NAMES and (thing[1] or thing[2] == "#")
    is_purpose = link == "to" and not plain.startswith(("the ", "our "))
    if part.kind is Kind.CODE:
        is_visible = (link == "for" and any(pieces(word) in _VISIBLE for word in words)) or words[-1:] == ["loop"]
        is_sure = is_visible or (is_named and kind != "app")
        return None if is_purpose or not link else _limit(words, Unmet.SILENT if is_sure else Unmet.HEARD, kind)
    is_word = " " not in plain and (not _VERB.search(plain) or pieces(plain) in PROGRAMS_OF)
    is_operand = not link and " " in part.text and (part.is_subject or _TAKES_NAME.search(part.text))
    if is_named or (is_word and (link == "against" or is_operand)):
        return _limit(words, Unmet.ELSEWHERE, kind)
    if is_purpose:
        return _limit(words, Unmet.PURPOSE)
    kind = kind or ("folder" if link in ("in", "inside") and plain.startswith("the ") else "")
    return _limit(words, Unmet.HEARD, kind) if kind or link not in ("", "from", "for") else None


def _limit(words: Sequence[str], unmet: Unmet, kind: str = "") -> Limit | None:
    words = [word for word in words if _is_telling(word) and word not in ASIDES and not is_anywhere(word)]
    return Limit(_signs(words), unmet, kind) if words else None


def _signs(words: Sequence[str]) -> tuple[str, ...]:
    names = list(map(pieces, words))
    kin = [pieces(other) for name in names for table in (NAMES_OF, PROGRAMS_OF) for other in table.get(name, ())]
    return tuple(phrase(name).rstrip() for name in (*names, *kin))


def _is_telling(word: str) -> bool:
    return word not in PROSE and word not in TOOL_NOUNS and not word.endswith("ly") and any(map(rarity, pieces(word)))
