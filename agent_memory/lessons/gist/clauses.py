"""A lesson cut into clauses by its small words, each with the part that it plays. This needs to know no tool."""

from collections.abc import Iterator
from enum import Enum, auto

from agent_memory.lessons.language.ecosystems import FILES_OF, NAMES_OF, PROGRAMS_OF
from agent_memory.lessons.language.words import pieces
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_TOKEN = regex(r"""`[^`]+`|"[^"]+"|“[^”]+”|[^\s`"“,;(—]+(?:\([^\s()]*\)?)?|[,;(—]""")
_FORBIDS = wordlist("never don't dont avoid mustn't shouldn't nobody")
_OCCASIONS = wordlist("before after when whenever if while until")
_REASONS = wordlist("because since otherwise which means mean so")
_DEMANDS = wordlist("without unless needs need requires require must should through forgot")
_EXCEPTIONS = frozenset(["except", "outside", "besides"])
_PAST = regex(r"ran|wrote|put|used|\w+(?<!ne)(?<!wast)(?<!learn)ed")
_MEANS = wordlist("with as via using")
_GIVES = wordlist("always pass stick instead gets")
_PRONOUNS = wordlist("it it's they they're that that's we i you you'll or there")
_IMPERATIVES = regex(
    r"(?:always|use|run|re-?run|pass|add|set|prefer|put|give|call|keep|make|write|check|try|do|go|take|wrap|pin|read"
    r"|submit|format|import|just|only|remember|ask|fix|change|edit|switch|install|start"
    r"|restart|build|open|create|mark|prefix|bump|wait)$"
)


class Stance(Enum):
    FORBIDDEN = auto()
    OCCASION = auto()
    SUBJECT = auto()
    REMEDY = auto()
    REASON = auto()


TRIGGERS = (Stance.FORBIDDEN, Stance.OCCASION, Stance.SUBJECT)


def _tokens(text: str) -> Iterator[tuple[str, bool]]:
    for token in _TOKEN.findall(text):
        if token[0] in '`"“':
            yield from ((word, True) for word in token[1:-1].split())
        elif token in ("-", "--", "—", "->", "→", "=", ";"):
            yield ";", False
        elif token in ("!!", ",", "("):
            yield token, False
        else:
            word = token.rstrip(".:?" if "(" in token else ".:?)")
            word = word.removesuffix("!") if len(word) > 8 else word
            is_cut = word != token
            is_product = any(pieces(word.lower()) in table for table in (FILES_OF, PROGRAMS_OF, NAMES_OF))
            word = word.capitalize() if is_product and word[:1].isupper() else word  # BigQuery is no identifier
            yield word.strip("'").removesuffix("'s") if word.lower() not in _PRONOUNS else word, False
            if is_cut:
                yield {")": ",", ":": ";"}.get(token[-1], "."), False


def clauses_of(text: str) -> list[tuple[Stance, list[tuple[str, bool]]]]:
    """Each word comes with whether it was quoted. A clause of a full stop alone parts the sentences."""
    tokens = [token for token in _tokens(text) if token[0]]
    plain = ["#" if quoted else word.lower() for word, quoted in tokens]
    clauses: list[tuple[Stance, list[tuple[str, bool]]]] = [(Stance.SUBJECT, [])]
    is_order = False
    for index, word in enumerate(plain):
        stance, words = clauses[-1]
        ahead = [*plain[index + 1 : index + 4], "", "", ""]
        is_list = word == "," and ahead[0] != "or" and ("or" in ahead[:3] or ahead[1] in (",", "and"))
        if words and (is_list or word == "("):
            words.append(("or", False))
        elif word in (",", ";", ".", "(", "but", "then"):
            is_preamble = len(clauses) == 1 and len(words) < 3
            opens = is_preamble or all(not said or role is Stance.OCCASION for role, said in clauses)
            clauses += [(Stance.REASON, [(".", False)])] * (word == "." and not opens)
            clauses.append((Stance.SUBJECT if opens else Stance.REASON, []))
        else:
            last = plain[index - 1] if words else ""
            cue = _cue(word, last, ahead[0], stance)
            if cue is Stance.REMEDY and not any(said for _, said in clauses):
                is_order = True  # "Build the docs with X" names its occasion first
                cue = cue if word in ("use", "prefer", "set", "pass") or ahead[0] == "sure" else None
            elif not cue:
                cue = _stance_within(word, stance, words[0][0] if words else "", is_order)
            if cue:
                clauses.append((cue, []))
            clauses[-1][1].append(tokens[index])
    return [clause for clause in clauses if clause[1]]


def _stance_within(word: str, stance: Stance, opening: str, is_order: bool) -> Stance | None:
    if stance is Stance.SUBJECT and word == "and" and opening in ("I", "We"):
        return Stance.REASON  # "I ran X and it broke Y"
    if stance is Stance.SUBJECT and is_order and word in _MEANS:
        return Stance.REMEDY
    return Stance.REMEDY if word in _GIVES and stance in (Stance.SUBJECT, Stance.REASON) else None


def _cue(word: str, last: str, following: str, stance: Stance) -> Stance | None:
    if word in _FORBIDS or (word, following) in (("instead", "of"), ("rather", "than")):
        return Stance.REMEDY if following == "forget" else Stance.FORBIDDEN
    if word in ("no", "not") and last in ("", "do", "must", "may", "shall", "should", "so", "and", "please", "but"):
        return Stance.FORBIDDEN
    if word in _EXCEPTIONS or (word, following) == ("other", "than"):
        return Stance.REMEDY
    if word in _OCCASIONS:
        return Stance.OCCASION
    if word in ("i", "we") and not last and _PAST.fullmatch(following):
        return Stance.SUBJECT  # what was done once, and went wrong, is what to look out for
    if word in _REASONS or (word in _PRONOUNS and not last and stance is not Stance.SUBJECT):
        return Stance.REASON
    if word == "leave" and following in ("off", "out"):
        return Stance.REMEDY
    if word in _DEMANDS and following not in ("not", "never") and (word != "through" or stance is Stance.SUBJECT):
        return Stance.REMEDY
    if last in ("", "so") and _IMPERATIVES.match(word) and following != "not":
        return Stance.REMEDY
    return None
