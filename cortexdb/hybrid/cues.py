"""The people and the dates that a query names, which rank memories by their author and their time."""

import calendar
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta

Period = tuple[datetime, datetime]

# Spelled out, since the standard library's names follow the locale.
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"((?:19|20)\d\d)"
_WRITTEN = re.compile(
    rf"(\b(?:in|of|during|since|last|early|mid|late|from)[ -])?(?:\b{_DAY} (?:of )?)?\b({_MONTH})\b\.?"
    rf"(?: {_DAY}\b)?(?:,? ?{_YEAR}\b)?"
)
_ISO = re.compile(rf"\b{_YEAR}-(\d\d)(?:-(\d\d))?(?!\d)")
_WHOLE_YEAR = re.compile(rf"\b(?:in|during|summer|winter|spring|autumn|fall)(?: of)? {_YEAR}\b(?!-)")
_RELATIVE = re.compile(
    r"\b(?:(today|this morning)|(yesterday|last night)|(this|last) (week|month|year)"
    rf"|(\d{{1,3}}|a|two|three) (day|week|month)s? ago|(?:on|last) ({'|'.join(WEEKDAYS)}))\b"
)
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "two": 2, "three": 3}
_YEARS_BACK = 12  # in which a date without its year is looked for

_ASKS_WHEN = re.compile(
    r"^\s*(?:since )?(?:when (?:did|was|were|is|are|will|has|have|does|do)|how long)\b"
    r"|\b(?:what|which) (?:year|month|week|day|date)\b",
    re.IGNORECASE,
)
_TELLS_WHEN = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|the other day|{'|'.join(WEEKDAYS)}|(?:19|20)\d\d"
    r"|(?:last|next|this) (?:night|morning|week|weekend|month|year|summer|winter|sprint|quarter)"
    r"|\w+ (?:days|weeks|months|years))\b",
    re.IGNORECASE,
)
_ASKS_WHAT_HAPPENED = re.compile(r"^\W*(?:what|which|who|where)\b.*\b(?:did|was|were|got|went|\w{3,}ed)\b")


def periods(query: str, now: datetime) -> list[Period]:
    """The stretches of time that a query names, in the zone of `now`.

    "It broke today" and "can I deploy on Friday" ask for nothing that was stored on those days.
    """
    text = query[:1000].lower()
    is_about_then = _ASKS_WHAT_HAPPENED.match(text) or (_RELATIVE.search(text) and len(text.split()) <= 2)
    found = [*_written(text, now), *(_relative(text, now) if is_about_then else ())]
    years = (int(year) for year in _WHOLE_YEAR.findall(text))
    return found or [(_day(now, year, 1, 1), _day(now, year + 1, 1, 1)) for year in years]


def written_dates(query: str) -> list[str]:
    """As the query spells them, in lower case: a memory that says one is about that day too."""
    text = query[:1000].lower()
    spelt = [found[0].removeprefix(found[1] or "") for found in _WRITTEN.finditer(text) if found[2] or found[4]]
    return spelt + [found[0] for found in _ISO.finditer(text)]


def asks_when(query: str) -> bool:
    return bool(_ASKS_WHEN.search(query))


def tells_when(text: str) -> bool:
    return bool(_TELLS_WHEN.search(text))


def person(query: str, people: Mapping[str, int]) -> list[int]:
    """The codes of the first person whom the query names: by the whole name, or by a capitalised part of it."""
    words = re.findall(r"\w[\w.-]*\w", query[:1000])
    lowered = [word.lower() for word in words]
    known = set(lowered)
    places: dict[int, list[int]] = {}
    for name, code in people.items():
        if " " not in name and name.lower() not in known:  # every conversation is an author, so there are thousands
            continue
        parts = [part.lower() for part in name.split() if part.istitle() and part in words]
        if said := [word for word in (name.lower(), *parts) if word in known]:
            places.setdefault(lowered.index(said[0]), []).append(code)
    return places[min(places)] if places else []


def _day(now: datetime, year: int, month: int, day: int) -> datetime:
    return datetime(year, month, day, tzinfo=now.tzinfo)


def _written(text: str, now: datetime) -> Iterator[Period]:
    for year, month, day in _date_parts(text):
        years = [int(year)] if year else range(now.year - _YEARS_BACK, now.year + 1)
        for candidate in years:
            with suppress(ValueError):  # no such day
                start = _day(now, candidate, month, int(day or 1))
                yield start, start + timedelta(days=1 if day else calendar.monthrange(candidate, month)[1])


def _date_parts(text: str) -> list[tuple[str, int, str]]:
    """The year, month and day of each date in the text. The year and the day may be blank."""
    dates = [(year, int(month), day) for year, month, day in _ISO.findall(text)]
    for lead, day_before, name, day_after, year in _WRITTEN.findall(text):
        if lead or day_before or day_after or year:  # "may" and "march" are verbs too
            dates.append((year, [month[:3] for month in MONTHS].index(name[:3]) + 1, day_before or day_after))
    return dates


def _relative(text: str, now: datetime) -> Iterator[Period]:
    midnight = _day(now, now.year, now.month, now.day)
    starts = {
        "week": midnight - timedelta(now.weekday()),
        "month": midnight.replace(day=1),
        "year": _day(now, now.year, 1, 1),
    }
    for _, yesterday, which, span, count, unit, weekday in _RELATIVE.findall(text):
        if which:
            start = starts[span]
            yield (start, now) if which == "this" else (start - timedelta(_DAYS[span]), start)
            continue
        if count:
            back, slack = (_COUNTS.get(count) or int(count)) * _DAYS[unit], _DAYS[unit] // 2
        elif weekday:
            back, slack = (now.weekday() - WEEKDAYS.index(weekday) - 1) % 7 + 1, 0
        else:
            back, slack = (1 if yesterday else 0), 0
        yield midnight - timedelta(back + slack), midnight - timedelta(back - slack - 1)
