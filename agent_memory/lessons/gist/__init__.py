"""The words of a lesson that tell something, weighed, and with what else they may be called."""

import re
from dataclasses import dataclass

from agent_memory.lessons.gist.clauses import TRIGGERS, Stance, clauses_of
from agent_memory.lessons.language.ecosystems import FILES_OF, NAMES_OF, PROGRAMS_OF
from agent_memory.lessons.language.english import NO_NAMES, THINGS
from agent_memory.lessons.language.tools import PROGRAMS
from agent_memory.lessons.language.words import phrase, pieces, rarity
from agent_memory.shell import program_name
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

LONGEST_GIST = 600
_SHAPED = regex(r"\w[_./:=@]\w|[a-z][A-Z]|^[-.@!%#$*/~]\S|[(!/_*]$|\(|^[A-Z]{4,}$|[A-Za-z]\d\d")
_SIGNS = regex(r"^[.@!%#$]\S|\w!$")
_NAMED = regex(rf"\b(?:the|our) `?([a-z][\w./-]+)`? (?:{THINGS})\b")
_FLAG = regex(r"--?[A-Za-z]")
_WHERE = wordlist("for in inside within on against under")
_UNLIMITS = wordlist("with to this my parallel place")
_VERDICT = regex(
    r"\b(?:banned|forbidden|prohibited|deprecated|off[- ]limits|not (?:allowed|permitted)"
    r"|(?:must|should) (?:not|never) be|frozen|read-only|immutable"
    r"|(?:never|don't|do not|shouldn't)(?: ever)?(?: \w+)?(?: (?:it|them|that|this|those|there)\b|\W*$))"
)
_TROUBLE = regex(
    r"\b(?:means?|errors?|fail\w*|crash\w*|complain\w*|say(?:s|ing)|warn\w*|harmless|flak\w+|time[sd]? ?outs?|oom\w*"
    r"|mismatch\w*|not found|can't|cannot|could not|unable|denied|refused|unsupported|undefined|missing|invalid"
    r"|too many|exceeded|out of|comes? from|caused?|go(?:es)? away|you (?:see|get|hit|forgot)"
    r"|dies|throws?|hangs?|segfaults?"
    r"|deadlocks?|retry|re-?run|expired|stale|usually|wrong)\b|\w(?:error|exception)\b| = | -> |→"
)
_EDITING = regex(r"\b(?:edit|modif|chang|touch|hand-|generated|frozen|read-only|immutable|overwrit|alone|vendored)")


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    pieces: tuple[str, ...]
    phrase: str  # the pieces, with a space around each
    weight: float
    stance: Stance
    clause: int
    shaped: bool  # it is spelled as code is
    leads: bool  # it opens its clause, or follows "or"
    limits: str  # the preposition, if it says where its clause holds: "in the handlers"
    kin: tuple[str, ...]  # phrases that say the same
    programs: frozenset[str]

    @property
    def is_flag(self) -> bool:
        return bool(_FLAG.match(self.text))

    @property
    def names_tool(self) -> bool:
        return self.text.lower() in PROGRAMS or (self.weight > 0.9 and self.pieces in PROGRAMS_OF)

    @property
    def has_signs(self) -> bool:
        """Its punctuation is what matters, as in `try!` and `%v`."""
        return self.shaped and bool(_SIGNS.search(self.text))


@dataclass(frozen=True, slots=True)
class Gist:
    terms: tuple[Term, ...]
    extensions: frozenset[str]  # of the files of the technologies that it names
    sentences: tuple[tuple[str, str], ...]  # of each, the phrase of its triggers and that of all but its reasons
    advice: str  # the phrase of what it says to do
    names: tuple[str, ...]  # the phrases of the things that it picks out by name
    forbids: bool
    tells_of_trouble: bool
    tells_of_editing: bool
    guards: bool  # its files must not be removed either
    is_technical: bool  # it names a tool, a technology or some code


def gist_of(text: str) -> Gist:
    text = text[:LONGEST_GIST].replace("C#", "csharp").replace("C++", "cpp").replace(" .NET", " dotnet")
    text = re.sub(r"(?<=\w )Go\b", "golang", text)
    lower = text.lower()
    terms: list[Term] = []
    extensions: set[str] = set()
    sentences, advice = [["", ""]], ""
    for clause, (stance, words) in enumerate(clauses_of(text)):
        if words[0][0] == ".":
            sentences.append(["", ""])
            continue
        if stance is Stance.SUBJECT and _VERDICT.search(lower):
            stance = Stance.FORBIDDEN
        said = phrase(tuple(piece for word, _ in words for piece in pieces(word)))
        sentences[-1][0] += said * (stance in TRIGGERS)
        sentences[-1][1] += said * (stance is not Stance.REASON)
        advice += said * (stance is Stance.REMEDY)
        leads, limits = True, ""
        before: tuple[str, ...] = ()
        for word, quoted in words:
            own = pieces(word)
            limits = word if word in _WHERE else "" if word in _UNLIMITS else limits
            shaped = bool(_SHAPED.search(word)) or (quoted and len(words) < 12 and not word.isalpha())
            weight = 1.0 if shaped else min(1.0, sum(map(rarity, own)))
            names, before = (own, (*before, *own)), own
            if (stance is not Stance.REMEDY and not shaped) or word[0].isupper():
                extensions.update(end for name in names for end in FILES_OF.get(name, ()))
            kin = tuple(phrase(pieces(other)) for name in names for other in NAMES_OF.get(name, ()))
            if (weight and (own or _SIGNS.search(word))) or kin:
                programs = frozenset([program_name(word), *(p for name in names for p in PROGRAMS_OF.get(name, ()))])
                weight = weight or 0.35
                terms.append(Term(word, own, phrase(own), weight, stance, clause, shaped, leads, limits, kin, programs))
                leads = leads and weight < 0.5
            leads = leads or word in ("or", "and", "nor")
    forbids = any(term.stance is Stance.FORBIDDEN for term in terms)
    named = set(_NAMED.findall(text)) - NO_NAMES
    return Gist(
        tuple(terms),
        frozenset(extensions),
        tuple((trigger, whole) for trigger, whole in sentences if whole),
        advice,
        tuple(term.phrase for term in terms if term.stance in TRIGGERS and term.text in named),
        forbids,
        tells_of_trouble=bool(_TROUBLE.search(lower)),
        tells_of_editing=bool(_EDITING.search(lower)),
        guards=bool(re.search(r"\b(?:immutable|delet|remov)", lower)) and "generat" not in lower,
        is_technical=bool(extensions or re.search(r"[a-z,] [A-Z]\w", text))
        or any(term.shaped or term.programs & PROGRAMS for term in terms),
    )
