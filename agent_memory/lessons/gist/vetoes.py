"""Reasons to keep quiet about an action that has a lesson's words, whichever way it was found."""

import re

from agent_memory.lessons.gist import Gist, Term
from agent_memory.lessons.gist.clauses import TRIGGERS, Stance
from agent_memory.lessons.language.ecosystems import FILES_OF
from agent_memory.lessons.language.tools import ALL_PROGRAMS, INSPECTING, NODE_MANAGERS, RUNS_TASKS
from agent_memory.lessons.language.words import is_anywhere, occurs, phrase, pieces, rarity, stem
from agent_memory.lessons.shell.usage import Usage
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_RUN_OTHERS = RUNS_TASKS.union(NODE_MANAGERS)
_NUMBER = regex(r"\b\d{3,5}\b")
_RUNTIME = regex(r"\b(?:java|javascript|python|cuda|php|ruby|goroutine)\b")
_ASIDE = regex(r"(?:^|/)(?:tests?|spec|scripts|tools|examples|\w+Tests)/|[._](?:test|spec)\.")
_FOLDERS = wordlist("src lib pkg internal")
_HANDLING = frozenset(
    map(pieces, ["entry", "key", "store", "save", "commit", "place", "live", "belong", "define", "include"])
)
_SOURCES = regex(r"\.(py|[jt]sx?|rb|php|go|rs|java|kt|swift|cs|c|cpp|exs?|dart|scala|css)$")


def only_inspects(gist: Gist, used: Usage) -> bool:
    """`heroku logs` changes nothing, so it matters only to a lesson that speaks of logs."""
    words = [word.rpartition(":")[2].partition("-")[0] for word in used.operands[:4] if not re.search(r"[./]", word)]
    verbs = [word for word in (*words, *(flag[2:] for flag in sorted(used.flags))) if word in INSPECTING]
    if not verbs:
        return used.call.args in (("-v",), ("-V",), ("-h",), ("-version",)) and used.program != "pytest"
    return not any(term.stance in TRIGGERS and set(pieces(verbs[0])) <= set(term.pieces) for term in gist.terms)


def takes_away(gist: Gist, used: Usage) -> bool:
    """To uninstall a package is not to use it."""
    removes = used.verbs[:1] in (("uninstall",), ("remove",))
    return removes and not any(
        term.stance in TRIGGERS and (" remov " in term.kin or "install" in term.text[2:]) for term in gist.terms
    )


def call_complies(gist: Gist, used: Usage) -> bool:
    """It has every option that the lesson asks for."""
    asked = [term for term in _remedies(gist) if term.is_flag or re.match(r"[A-Z_]+=", term.text)]
    given = {*used.flags, *used.call.args, *used.call.env}
    if asked:
        return all(term.text in given or term.text.partition("=")[0] in given for term in asked)
    long_flags = {pieces(flag) for flag in used.flags if flag.startswith("--")}
    return any(term.pieces in long_flags and not term.shaped for term in _remedies(gist))


def is_only_advised(gist: Gist, program: str) -> bool:
    """The program is the remedy, and no part of the trouble."""
    stances = {term.stance for term in gist.terms if program in term.programs}
    return stances == {Stance.REMEDY} and any(term.stance in TRIGGERS for term in gist.terms)


def code_complies(gist: Gist, text: str) -> bool:
    """It has the name that the lesson asks for."""
    names = [term.text for term in _remedies(gist) if len(term.text) > 3 and (term.shaped or "-" in term.text)]
    return any(occurs(text, name.removesuffix(")")) for name in names)


def is_other_tool(gist: Gist, used: Usage) -> bool:
    """An option that is named beside one tool means something else to another."""
    return used.program in ALL_PROGRAMS and used.program not in _RUN_OTHERS and names_other_tool(gist, used)


def names_other_tool(gist: Gist, used: Usage) -> bool:
    names_one = any(term.stance in TRIGGERS and term.names_tool for term in gist.terms)
    return names_one and not any(used.program in term.programs for term in gist.terms)


def is_other_language(gist: Gist, path: str) -> bool:
    source = _SOURCES.search(path)
    return bool(source and source[1] not in gist.extensions and any(_SOURCES.match(f".{e}") for e in gist.extensions))


def is_other_error(gist: Gist, error: str) -> bool:
    """A port, a status or a runtime tells apart errors that are otherwise worded alike."""
    numbers = {term.text for term in gist.terms if term.stance in TRIGGERS and _NUMBER.fullmatch(term.text)}
    shown = set(_NUMBER.findall(error))
    return is_other_runtime(gist, error) or bool(numbers and shown and not numbers & shown)


def is_other_runtime(gist: Gist, error: str) -> bool:
    """Java running out of memory is nothing to a lesson about CUDA."""
    shown = {end for name in _RUNTIME.findall(error[:2_000].lower()) for end in FILES_OF[pieces(name)]}
    return bool(shown and gist.extensions) and not shown & gist.extensions


def names_other_thing(gist: Gist, shown: str) -> bool:
    """The lesson is about "the `gh-pages` branch", and the call is not."""
    said = phrase(pieces(shown)) if gist.names else ""
    return bool(gist.names) and not any(name in said for name in gist.names)


def may_be_namesake(gist: Gist, code: str, shown: str) -> bool:
    """Many libraries have a `collect()`. The lesson says whose it means, and the edit shows nothing of that."""
    name = re.fullmatch(r"\.?([a-z]+)\(\)", code)
    if not name or rarity(stem(name[1])) == 1:
        return False
    owners = [term for term in gist.terms if term.stance in TRIGGERS and term.weight == 1 and term.text.isalpha()]
    said = phrase(pieces(shown))
    return bool(owners) and not any(term.phrase in said for term in owners)


def lacks_object(gist: Gist, holder: str, text: str) -> bool:
    """ "No tokens in localStorage" and "a new permission in the manifest" are about one thing that may go there."""
    places = [term for term in gist.terms if term.limits == "in" and term.stance in TRIGGERS and term.text in holder]
    things = [term for term in gist.terms if places and term.clause == places[0].clause and not term.limits]
    things = [term for term in things if term.pieces not in _HANDLING and term.weight > 0.5 and term.text[-3:] != "ing"]
    things = [term for term in things if term.pieces not in FILES_OF]
    if not things or not text or gist.tells_of_editing or places[0].stance is Stance.OCCASION:
        return False
    said = phrase(pieces(text[:4_000]))
    return not any(
        term.phrase in said or (term.has_signs and term.text in text) or any(other in said for other in term.kin)
        for term in things
    )


def is_other_place(gist: Gist, path: str) -> bool:
    """The lesson holds in some folder, or for some part of the product, and this file is elsewhere."""
    limits = [term for term in gist.terms if term.limits and term.stance is Stance.FORBIDDEN]
    limits = [term for term in limits if not is_anywhere(term.text)]
    said = phrase(pieces(path))
    if any(term.pieces in FILES_OF or any(sign in said for sign in (term.phrase, *term.kin)) for term in limits):
        return False
    return any(_ASIDE.search(path) or "/" in term.text or term.text in _FOLDERS for term in limits)


def _remedies(gist: Gist) -> list[Term]:
    forbidden = {term.text for term in gist.terms if term.stance is Stance.FORBIDDEN}
    return [term for term in gist.terms if term.stance is Stance.REMEDY and term.text not in forbidden]
