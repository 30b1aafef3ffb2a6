"""An order with an end ("never push until I have reviewed it"): when its time is up, and which words release it."""

from collections.abc import Sequence
from datetime import datetime, time
from itertools import dropwhile

from agent_memory.lessons.orders import cues
from agent_memory.lessons.orders.sentences import LASTING, asks, normalised, telling_words
from agent_memory.text import dates, segments
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

# An end that Atlas cannot see, such as a review, may never be mentioned again.
UNTIL_RELEASED = 24 * 3600.0

_WEEK = 7 * 86_400.0
_CLAUSE_END = regex(r"[,;，、]| - |[–—:] |\b(?:and|but|so)\b")
_WORDS_OF_A_DATE = 3
_STEM = 4  # letters, so that "reviewed" meets "review"
_OPENERS = wordlist("ok okay yes now please just then let's")
_RUNNERS = wordlist("run use make git npm pnpm yarn hagas hacer")  # which do not say what is done
_UNSPACED = regex(r"[\u3040-\ud7af]")
_THE_WORK = wordlist("pr mr bran pull requ")  # stems that say no more than "it"
_A_CHECK = regex(r"\b(?:tests?|ci|checks?|build|lint\w*)\b(?<!\bi check)(?<!\bi test)")
_OTHER_WORK = regex(r"(?:fix|check|change|look|see|keep|tell|think|help)\b")
_STATEMENT = regex(r"\b(?:is|was|has|fail\w*|broke\w*|hangs|takes|seems|looks|works)\b")
_DONE = regex(r"\b(?:done|finished|completed?|passed|green|over|granted|given|fertig)\b")
_PAST_OR_OWN = regex(r"\wed\b|^i (?!will|want|need)|\bge\w+t\b")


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


def may_end(order: str) -> bool:
    """Whether it could be for this once, as "never merge before QA is done" could. Such a one does not expire."""
    words = normalised(order)
    is_for_good = LASTING.search(words) or cues.FROM_NOW_ON.search(words)
    return bool(cues.CONDITION.search(words) and cues.FORBIDS.search(words) and not is_for_good)


def go_aheads(sentences: Sequence[str]) -> list[str]:
    """The clauses that could release an order: those of the sentences that neither ask, deny nor put off."""
    plain = (words for words in map(_unquoted, sentences) if not asks(words) and not cues.NOT_YET.search(words))
    return [clause.strip(" .!") for words in plain for clause in _CLAUSE_END.split(words) if clause.strip(" .!")]


def releases(clauses: Sequence[str], order: str, *, same_conversation: bool) -> bool:
    """Whether they allow what the order forbade. In its own conversation, they may also say that its end has come."""
    forbidden, end = _parts(order)
    if any(cues.PERMISSION.search(clause) and _names(clause, forbidden) for clause in clauses):
        return True
    if not same_conversation:
        return False
    # To ask for it is to approve of it, but does not say that the tests have passed.
    is_users_call = not _A_CHECK.search(end) or "go ahead" in clauses
    if is_users_call and any(_asks_for(clause, forbidden) for clause in clauses):
        return True
    others = [clause for clause in clauses if not _has_come(clause, end, "go ahead" in clauses)]
    # "I have reviewed it, fix the typo" is no approval.
    goes_elsewhere = any(
        (_stems(clause) or _OTHER_WORK.match(_action(clause))) and not _asks_for(clause, forbidden) for clause in others
    )
    return len(others) < len(clauses) and not goes_elsewhere


def _parts(order: str) -> tuple[set[str], str]:
    """The stems of what it forbids, and the words of its end."""
    words = _unquoted(order)
    if not (found := cues.CONDITION.search(words) or cues.UNTIL.search(words)):
        return set(_stems(words)), ""
    before, end = words[: found.start()], words[found.start() :]
    if _UNSPACED.search(words):  # where the end has no fixed place
        return set(_stems(words)), end
    if not _stems(before):  # "Until I approve, never deploy"
        end, _, before = end.partition(",")
    return set(_stems(before or words)), end


def _names(clause: str, forbidden: set[str]) -> bool:
    """If "deploy to production" is forbidden, "deploy" names it, and "deploy to staging" does not."""
    if _UNSPACED.search(clause):
        return not forbidden.isdisjoint(_stems(clause))
    named = [stem for stem in _stems(_action(clause) or clause) if stem in forbidden or stem not in _THE_WORK]
    is_other_work = _OTHER_WORK.match(_action(clause))
    is_same = forbidden <= set(named) or set(named) <= forbidden
    return bool(named) and named[0] in forbidden and is_same and not is_other_work


def _asks_for(clause: str, forbidden: set[str]) -> bool:
    verb = _action(clause).partition(" ")[0]
    is_imperative = verb in _RUNNERS or (verb[:_STEM] in forbidden and not verb.endswith(("ed", "ing")))
    return is_imperative and _names(clause, forbidden) and not _STATEMENT.search(clause)


def _has_come(clause: str, end: str, with_go_ahead: bool) -> bool:
    """As "approved" says of "before I approve", and "QA is done" of "before QA is done"."""
    awaited, said = set(_stems(_DONE.sub(" ", end))), set(_stems(_DONE.sub(" ", clause)))
    if with_go_ahead:
        return bool(awaited & said)
    is_done = _DONE.search(clause) or _PAST_OR_OWN.search(clause)
    return bool(said and said <= awaited and is_done and _stems(end)[0] in said) and "ing " not in f"{clause} "


def _action(clause: str) -> str:
    words = segments.words(cues.PERMISSION.split(clause)[-1])
    return " ".join(dropwhile(lambda word: word in _OPENERS, words))


def _unquoted(sentence: str) -> str:
    return normalised(sentence.replace("`", "").replace('"', ""))


def _stems(text: str) -> list[str]:
    words = telling_words(cues.CONDITION.sub(" ", cues.FORBIDS.sub(" ", cues.PERMISSION.sub(" ", text))))
    return [word[:_STEM] for word in words if word not in _RUNNERS and word not in ("always", "ever")]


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
