"""A lesson's words and mentions cut into clauses, each with the role that its small words give it."""

from dataclasses import dataclass, field

from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import Mention
from agent_memory.text.words import wordlist

_NEGATIONS = wordlist("never don't dont avoid mustn't shouldn't no not stop nobody")
_DESCRIBES = wordlist("is are does will was did has have it's there's if may")
_ADVISES = wordlist(
    """use uses prefix run prefer always pass call add set try go do make remember just only change edit update
    regenerate put give install rerun re-run write start include keep export bump log create open check delete clear"""
)
_OCCASIONS = wordlist("before after when whenever if while until once during")
_REASONS = wordlist("because since otherwise which as cause")
_EXCEPTIONS = wordlist("unless except outside besides")
_BREAKS = wordlist("( , ; : . but so then")


@dataclass
class Clause:
    role: Role
    sentence: int
    words: list[str] = field(default_factory=list)
    parts: list[tuple[int, Part]] = field(default_factory=list)


def clauses_in(words: list[str | Mention]) -> list[Clause]:
    clauses = [Clause(Role.SUBJECT, 0)]
    plain = [word if isinstance(word, str) else "#" for word in words]
    for index, word in enumerate(words):
        clause = clauses[-1]
        if isinstance(word, Mention):
            clause.parts.append((len(clause.words), Part(word, clause.role, clause.sentence, "")))
        elif word in _BREAKS:
            if not _continues_list(clause, word, plain[index + 1 : index + 4]):
                clauses.append(Clause(Role.SUBJECT, clause.sentence + (word == ".")))
            continue
        elif (role := _cue(clause, word, plain[index + 1 : index + 3])) is not None:
            if clause.parts or clause.role is not Role.SUBJECT:
                clauses.append(Clause(role, clause.sentence))
            clauses[-1].role = role
        clauses[-1].words.append(plain[index])
    return [clause for clause in clauses if clause.words]


def _continues_list(clause: Clause, mark: str, following: list[str]) -> bool:
    if clause.words in (["never"], ["never", "ever"], ["don't"], ["do", "not"]):
        return mark != "."
    if mark == "(":  # "Don't merge (`gh pr merge`)" spells out what was just said
        return following[:1] == ["#"] and following[1:2] in ([], [","], ["."], ["or"]) and bool(clause.words)
    if mark == ":":
        return following[:1] == ["#"] and not clause.parts and clause.role is not Role.OCCASION
    if mark != "," or clause.words[-1:] != ["#"] or not following:
        return False
    ends = following[1:2] in ([], [","], ["("], ["or"], ["and"], ["."])
    return following[0] in ("or", "nor") or following[:2] == ["and", "#"] or (following[0] == "#" and ends)


def _cue(clause: Clause, word: str, following: list[str]) -> Role | None:
    last = clause.words[-1] if clause.words else ""
    after = following[0] if following else ""
    if word in _NEGATIONS:
        if after in ("forget", "hesitate") or following == ["skip", "#"] or (word == "not" and after == "only"):
            return Role.ADVISED
        describes = last in _DESCRIBES or clause.role in (Role.OCCASION, Role.REASON, Role.EXCEPTION)
        passive = after == "be" or (clause.role is Role.SUBJECT and clause.parts and last in ("must", "should"))
        mid_clause = word in ("no", "stop") and last not in ("", "and", "please", "absolutely", "under")
        if word == "stop" and after != "#" and not after.endswith("ing"):
            return None
        if (
            word in ("never", "don't")
            and clause.role is Role.OCCASION
            and (clause.parts or last == "and")
            and last != "you"
        ):
            return Role.FORBIDDEN
        return None if describes or passive or mid_clause or after in ("work", "works") else Role.FORBIDDEN
    if (word, after) in (("instead", "of"), ("rather", "than")) or (word == "over" and "prefer" in clause.words):
        return Role.FORBIDDEN
    if word == "leave" and after == "#" and following[1:] in (["alone"], ["untouched"]):
        return Role.FORBIDDEN
    if word in _EXCEPTIONS or (word, after) in (("other", "than"), ("apart", "from")):
        return Role.EXCEPTION
    if word == "without":
        return Role.REQUIRED
    if word in _OCCASIONS or (word in ("every", "each", "any") and after in ("time", "change", "changes")):
        return Role.OCCASION
    if word in ("for", "to") and (not last or (clause.role is Role.ADVISED and word == "for" and clause.parts)):
        return Role.OCCASION
    if word == "it's" and not last and after == "#":
        return Role.ADVISED
    if word in _REASONS or (word in ("it", "they", "that", "it's") and not last):
        return Role.REASON if word != "as" or after in ("it", "they", "the") else None
    if word in _ADVISES:
        if clause.role is Role.SUBJECT and not clause.parts:
            return Role.ADVISED
        if clause.role is not Role.ADVISED and word in ("use", "run", "always") and clause.parts:
            return Role.ADVISED if last == "and" or (clause.role is Role.OCCASION and last != "or") else None
    return None
