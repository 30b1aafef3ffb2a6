"""Reading a length of time as people type it: 90, "15m", "1h30m", "2 weeks", "half an hour" or "PT1H"."""

import math
from datetime import timedelta
from typing import NamedTuple

from agent_memory.text.patterns import regex

EXAMPLES = "90s, 15m, 1h30m or 2d"
DAY = 86_400


class Length(NamedTuple):
    """In the three units that do not convert exactly: months differ, and so do days when the clocks change."""

    months: float = 0
    days: float = 0
    seconds: float = 0

    def in_seconds(self) -> float:
        years, months = divmod(self.months, 12)
        return (365 * years + 30 * months + self.days) * DAY + self.seconds


_UNITS = {
    spelling: size
    for spellings, size in (
        ("ms msec millisecond", Length(seconds=0.001)),
        ("s sec second", Length(seconds=1)),
        ("m min minute", Length(seconds=60)),
        ("h hr hour", Length(seconds=3600)),
        ("d day", Length(days=1)),
        ("w wk week", Length(days=7)),
        ("fortnight", Length(days=14)),
        ("mo month", Length(months=1)),
        ("quarter", Length(months=3)),
        ("y yr year", Length(months=12)),
    )
    for spelling in spellings.split()
}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNTS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "a couple of": 2, "a few": 3}
_COUNTS |= {word: count for count, word in enumerate(_NUMBERS, 1)}
_ALONE = {"hourly": "1h", "daily": "1d", "weekly": "1w"} | {unit: f"1 {unit}" for unit in _UNITS if len(unit) > 2}

_AMOUNT = regex(
    rf"(?:(\d{{1,9}}(?:\.\d{{1,9}})?|\.\d{{1,9}}) ?|({'|'.join(_COUNTS)}) )({'|'.join(_UNITS)})s?(?![a-z]),?(?: and)? ?"
)
_ISO = regex(r"p([\d.ymwd]*)(?:t([\d.hms]+))?")


def seconds(given: object, *, unit: float = 1) -> float | None:
    """From text, a number or a `timedelta`; `None` if it is no duration. A bare number counts `unit` seconds."""
    if isinstance(given, timedelta):
        return given.total_seconds()
    try:
        total = float(str(given)) * unit
    except ValueError:
        found = length(" ".join(str(given).lower().split()))
        return None if found is None else found.in_seconds()
    return total if math.isfinite(total) else None


def length(words: str) -> Length | None:
    """The sum of amounts with their units. The words are in lower case, with single spaces."""
    if iso := _ISO.fullmatch(words):
        words = iso[1].replace("m", "mo") + (iso[2] or "")
    words = _ALONE.get(words, words)
    if not words or _AMOUNT.sub("", words):
        return None
    months = days = elapsed = 0.0
    for digits, spelled, unit in _AMOUNT.findall(words):
        count, size = float(digits) if digits else _COUNTS[spelled], _UNITS[unit]
        months += count * size.months
        days += count * size.days
        elapsed += count * size.seconds
    return Length(months, days, elapsed)
