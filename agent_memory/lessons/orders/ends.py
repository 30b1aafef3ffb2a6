"""An order with an end ("never push until I have reviewed it"): when its time is up, and which words release it."""

from collections.abc import Sequence
from datetime import datetime, time

from agent_memory.lessons.orders import cues
from agent_memory.lessons.orders.sentences import LASTING, asks, normalised, telling_words
from agent_memory.text import dates, segments
from agent_memory.text.patterns import regex

# An end that Atlas cannot see, such as a review, may never be mentioned again.
UNTIL_RELEASED = 24 * 3600.0

_WEEK = 7 * 86_400.0
_CLAUSE_END = regex(r"[,;，、]| - |\b(?:and|but|so)\b")
_WORDS_OF_A_DATE = 3
_STEM = 4  # letters, so that "reviewed" meets "review"


def expiry(order: str, at: float) -> float | None:
    """When an order that was given at this time ends by itself, or `None` if it lasts."""
    words = normalised(order)
    if not (until := cues.UNTIL.search(words)):
        return None
    if until[0] in ("this week", "this sprint"):
        return at + _WEEK
    if named := _end_of_day(words[until.end() :].rstrip(".! ").split(), at):
        return named
    return None if LASTING.search(words) or cues.FROM_NOW_ON.search(words) else at + UNTIL_RELEASED


def go_aheads(sentences: Sequence[str]) -> list[str]:
    """The clauses that could release an order: those of the sentences that neither ask, deny nor put off."""
    said = map(normalised, sentences)
    plain = (words for words in said if not asks(words) and not cues.NOT_YET.search(words))
    return [clause.strip() for words in plain for clause in _CLAUSE_END.split(words) if clause.strip()]


def releases(clauses: Sequence[str], order: str, *, same_conversation: bool) -> bool:
    """Whether they allow what the order forbade. In its own conversation, it is enough to ask for that."""
    words = normalised(order)
    until = cues.UNTIL.search(words)
    # In Chinese, Japanese and Korean the end may come first.
    before, after = (words[: until.start()], words[until.start() :]) if until else (words, "")
    forbidden, end = _stems(before if words.isascii() and _stems(before) else words), _stems(after)
    is_allowed = any(cues.PERMISSION.search(clause) and forbidden & _stems(clause) for clause in clauses)
    if is_allowed or not same_conversation:
        return is_allowed
    is_asked_for = any(forbidden & _stems(_verb(clause)) for clause in clauses)
    has_come = "go ahead" in clauses and any(end & _stems(clause) for clause in clauses)
    return is_asked_for or has_come


def _verb(clause: str) -> str:
    return next((word for word in segments.words(clause) if word not in ("ok", "now", "please", "just", "then")), "")


def _stems(text: str) -> set[str]:
    stems = {word[:_STEM] for word in telling_words(cues.PERMISSION.sub(" ", text))}
    return stems - {"neve", "alwa", "ever", "run", "use"}


def _end_of_day(words: list[str], at: float) -> float | None:
    """The end of the day that the words begin by naming."""
    today = datetime.fromtimestamp(at).date()
    for count in range(_WORDS_OF_A_DATE, 0, -1):
        try:
            days = dates.spoken(" ".join(words[:count]).rstrip(","), today, ahead=True)
        except (ValueError, OverflowError):
            continue
        if days and days.last >= today:
            return datetime.combine(days.last, time.max).timestamp()
    return None
