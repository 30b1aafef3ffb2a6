"""What a short statement asserts, in a form in which two that contradict each other can be matched."""

from typing import NamedTuple

from agent_memory.consolidation import vocabulary as v
from agent_memory.consolidation.wording import Wording
from agent_memory.text.patterns import regex

_MOST_WORDS = 30
_NUMBER = regex(r"[v$€£]?-?\d[\d.,:]*[A-Za-z%]{0,3}")
_EMPHASIS = frozenset({"always", "do", "must", "should", "ever", "now", "currently", "still", "anymore", "we"})
_HEDGES = frozenset({"sometimes", "may", "might", "could", "also", "either", "some", "often", "was", "were", "did"})
_CHOOSING = frozenset({"use", "prefer"})
_PLACING = frozenset({"default", "deploy", "listen", "live", "run", "happen"})
_MEASURING = frozenset({"allow", "expire", "have", "hold", "keep", "need", "require", "retry", "take"})
_VERBS = _CHOOSING | _PLACING | _MEASURING | {"is", "="}
_BASE_FORMS = {**v.SAME_THING, **v.PROGRESSIVE, **v.PLAIN_VERB, "be": "is"}
_REWRITTEN = frozenset({"not", "never", "no", "longer", "avoid", "off", *_EMPHASIS, *v.OPPOSITES, *_BASE_FORMS})
_BEFORE_A_VALUE = v.PREPOSITIONS | v.PLACED
_NOUNS_TOO = frozenset({"default", "deploy", "retry", "run"})
_NUMBERED = frozenset({*v.ATTRIBUTES, *v.FAMILY, *v.PLATFORMS})


class Assertion(NamedTuple):
    core: tuple[str, ...]  # its words, with the negations taken out
    affirms: bool
    frame: tuple[str, ...] = ()  # the core with a gap where its value was, if it has one
    value: str = ""
    exclusive: bool = False  # the frame has room for only one value, whatever that is

    @property
    def slot(self) -> tuple[str, ...]:
        """What it shares with any statement that gives a rival value; nothing if it can have none."""
        if _NUMBER.fullmatch(self.value):
            return (*self.frame, "number")
        if self.exclusive:
            return self.frame
        return (*self.frame, str(v.FAMILY[self.value])) if self.value in v.FAMILY else ()


def read(wording: Wording) -> Assertion | None:
    """`None` for a statement that is too long, vague or involved to judge."""
    if not _is_definite(wording.words):
        return None
    core, negations = _core(wording.words)
    if negations > 1 or len(core) < 2:
        return None
    return Assertion(core, affirms=False) if negations else _with_value(core)


def disagreement(one: Assertion, other: Assertion) -> str | None:
    """Why the two are unlikely both to hold."""
    if one.core == other.core:
        return "One denies what the other says." if one.affirms != other.affirms else None
    if not one.slot or one.slot != other.slot or one.value.lower() == other.value.lower():
        return None
    if _NUMBER.fullmatch(one.value):
        shorter, longer = sorted((assertion.value.lstrip("v").replace(",", "") for assertion in (one, other)), key=len)
        rivals = not f"{longer}.".startswith(f"{shorter}.") if "." in shorter else longer != shorter  # 3.11.4 is a 3.11
    else:
        rivals = len({v.FAMILY.get(one.value), v.FAMILY.get(other.value)} - {None}) < 2
    return f"They give different values: {one.value} and {other.value}." if rivals else None


def _is_definite(words: tuple[str, ...]) -> bool:
    if not 2 <= len(words) <= _MOST_WORDS or words[-1].endswith("?") or not _HEDGES.isdisjoint(words):
        return False
    return words[0] not in ("it", "this", "that", "they")  # two of these need not be about one thing


def _core(words: tuple[str, ...]) -> tuple[tuple[str, ...], int]:
    """The words in their base forms, without emphasis or negation, and how many negations there were."""
    core: list[str] = []
    negations = 0
    for place, word in enumerate(words):
        if word not in _REWRITTEN:
            core.append(word)
        elif (affirmative := _without_negation(word, core, words)) is not None:
            negations += 1
            core += affirmative
        elif word not in _EMPHASIS and words[max(place - 1, 0) : place + 1] != ("no", "longer"):
            core.append(_BASE_FORMS.get(word, word))
    return tuple(core), negations


def _without_negation(word: str, before: list[str], words: tuple[str, ...]) -> list[str] | None:
    """The words that take a negating word's place, or `None` if it negates nothing."""
    if word in ("not", "never", "no"):
        return []
    if word == "avoid" and not before:  # "avoid Redis" denies "use Redis", and "avoid calling it" denies "call it"
        return [] if words[1] in v.PROGRESSIVE else ["use"]
    if word in v.OPPOSITES:
        return [v.OPPOSITES[word]]
    if word == "off" and before[-1:] == ["is"]:
        return ["on"]
    return None


def _with_value(core: tuple[str, ...]) -> Assertion:
    """Find the value that the statement gives, such as the 30 of "timeout is 30 seconds"."""
    if (verb := _main_verb(core)) is None:
        return Assertion(core, affirms=True)
    after_prepositions = verb + 1
    while after_prepositions < len(core) - 1 and core[after_prepositions] in _BEFORE_A_VALUE:
        after_prepositions += 1
    place = after_prepositions + 1 if _labels_a_number(core, after_prepositions) else after_prepositions
    value, tail = core[place], core[place + 1 :]
    if core[verb] in _MEASURING and not (_NUMBER.fullmatch(value) or value in v.FAMILY):
        return Assertion(core, affirms=True)
    exclusive = _allows_one_value(core[:verb], core[verb], core[verb + 1 : after_prepositions], value, tail)
    return Assertion(core, True, (*core[:place], "", *tail), value, exclusive)


def _main_verb(core: tuple[str, ...]) -> int | None:
    """Its index. A word such as "deploy" may be a noun, unless a preposition follows or no other verb does."""
    verbs = [place for place, word in enumerate(core[:-1]) if word in _VERBS]
    for place in verbs:
        if core[place] not in _NOUNS_TOO or core[place + 1] in v.PREPOSITIONS:
            return place
    return verbs[-1] if verbs else None


def _labels_a_number(core: tuple[str, ...], place: int) -> bool:
    """In "port 8080" the number is the value. In "issue 12" it is not."""
    if place + 1 == len(core) or not _NUMBER.fullmatch(core[place + 1]):
        return False
    return core[place] in _NUMBERED or "." in core[place + 1]


def _allows_one_value(
    subject: tuple[str, ...], verb: str, between: tuple[str, ...], value: str, tail: tuple[str, ...]
) -> bool:
    """As in "use X for tests", "the port is X" or "it listens on X", where another X would contradict it."""
    if verb in _CHOOSING:
        return len(tail) > 1 and tail[0] in ("for", "as")
    if verb not in ("is", "="):
        return bool(between) and verb in ("default", "live", "listen")
    if not v.PLACED.isdisjoint(between):
        return True
    has_one = verb == "=" or not v.ATTRIBUTES.isdisjoint(subject[-1:])
    return has_one and not tail and not _describes(value)


def _describes(word: str) -> bool:
    """As in "the database is slow", which does not say which database it is."""
    return word in v.QUALITIES or (word.isalpha() and word.endswith(("ed", "ing", "ble", "al", "ive", "ous")))
