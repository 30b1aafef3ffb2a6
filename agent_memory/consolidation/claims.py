"""What a short statement asserts, so that two which cannot both hold are found by what they share."""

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
_TELLING = _EMPHASIS.union(
    ("not", "never", "no", "longer", "avoid", "off", "be"), v.OPPOSITES, v.PLAIN_VERB, v.PROGRESSIVE, v.SAME_THING
)
_NOUNS_TOO = frozenset({"default", "deploy", "retry", "run"})
_NUMBERED = frozenset({*v.ATTRIBUTES, *v.FAMILY, *v.PLATFORMS})


class Claim(NamedTuple):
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


def read(wording: Wording) -> Claim | None:
    words = wording.words
    if not 2 <= len(words) <= _MOST_WORDS or words[-1].endswith("?") or not _HEDGES.isdisjoint(words):
        return None
    if words[0] in ("it", "this", "that", "they"):  # two of these need not be about one thing
        return None
    core: list[str] = []
    denials = 0
    for place, word in enumerate(words):
        if word not in _TELLING:
            core.append(word)
        elif word in ("not", "never", "no") or (word == "avoid" and not core):
            denials += 1
            core += ["use"] if word == "avoid" and words[1] not in v.PROGRESSIVE else []
        elif word in v.OPPOSITES or (word == "off" and core[-1:] == ["is"]):
            denials += 1
            core.append(v.OPPOSITES.get(word, "on"))
        elif word not in _EMPHASIS and words[max(place - 1, 0) : place + 1] != ("no", "longer"):
            plain = v.PLAIN_VERB.get(word) or v.PROGRESSIVE.get(word) or v.SAME_THING.get(word, word)
            core.append("is" if word == "be" else plain)
    if denials > 1 or len(core) < 2:
        return None
    return Claim(tuple(core), affirms=False) if denials else _with_value(tuple(core))


def disagreement(one: Claim, other: Claim) -> str | None:
    """Why the two are unlikely both to hold."""
    if one.core == other.core:
        return "One denies what the other says." if one.affirms != other.affirms else None
    if not one.slot or one.slot != other.slot or one.value.lower() == other.value.lower():
        return None
    if _NUMBER.fullmatch(one.value):
        shorter, longer = sorted((claim.value.lstrip("v").replace(",", "") for claim in (one, other)), key=len)
        rivals = not f"{longer}.".startswith(f"{shorter}.") if "." in shorter else longer != shorter  # 3.11.4 is a 3.11
    else:
        rivals = len({v.FAMILY.get(one.value), v.FAMILY.get(other.value)} - {None}) < 2
    return f"They give different values: {one.value} and {other.value}." if rivals else None


def _with_value(core: tuple[str, ...]) -> Claim:
    verbs = [place for place, word in enumerate(core[:-1]) if word in _VERBS]
    if not verbs:
        return Claim(core, affirms=True)
    start = next(
        (place for place in verbs if core[place] not in _NOUNS_TOO or core[place + 1] in v.PREPOSITIONS), verbs[-1]
    )
    verb, place = core[start], start + 1
    while place < len(core) - 1 and (core[place] in v.PREPOSITIONS or core[place] in v.PLACED):
        place += 1
    between = core[start + 1 : place]
    if place + 1 < len(core) and _NUMBER.fullmatch(core[place + 1]):
        place += core[place] in _NUMBERED or "." in core[place + 1]  # "port 8080" is a value, and "issue 12" is not
    value, tail = core[place], core[place + 1 :]
    if verb in _MEASURING and not (_NUMBER.fullmatch(value) or value in v.FAMILY):
        return Claim(core, affirms=True)
    if verb in _CHOOSING:
        exclusive = len(tail) > 1 and tail[0] in ("for", "as")
    elif verb in ("is", "="):
        has_one = verb == "=" or not v.ATTRIBUTES.isdisjoint(core[max(start - 1, 0) : start])
        exclusive = (has_one and not tail and not _describes(value)) or not v.PLACED.isdisjoint(between)
    else:
        exclusive = bool(between) and verb in ("default", "live", "listen")
    return Claim(core, True, (*core[:place], "", *tail), value, exclusive)


def _describes(word: str) -> bool:
    """As in "the database is slow", which does not say which database it is."""
    return word in v.QUALITIES or (word.isalpha() and word.endswith(("ed", "ing", "ble", "al", "ive", "ous")))
