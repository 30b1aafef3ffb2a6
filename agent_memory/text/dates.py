"""Days, weeks and months by their names or numbers: "friday", "last week", "dec 3", "2026/3/5".

Words come in lower case, with single spaces and no commas. `times` is the reader to call.
"""

import calendar
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from agent_memory.text.patterns import regex

# The standard library's names follow the locale.
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FROM_TODAY = {"day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "day after tomorrow": 2}
_STEPS = {"last": -1, "this": 0, "next": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_YEARS_TO_A_LEAP_DAY = 8  # at most

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:[-/ ](?P<year>\d{4}))?"
_FORMS = (
    regex(rf"(?P<month>[a-z]+)(?:[-/ ]?{_DAY})?{_YEAR}"),
    regex(rf"{_DAY}(?: of)?[-/ ]?(?P<month>[a-z]+){_YEAR}"),
    regex(r"(?P<year>\d{4})(?:[-/._ 年] ?(?P<month>\d\d?|[a-z]+)(?:[-/._ 月] ?(?P<day>\d\d?)[.日]?)?)?"),
    regex(r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})"),  # with dots, the day comes first
)
_EITHER_ORDER = regex(r"(\d\d?)[-/](\d\d?)[-/](\d{4})")


class AmbiguousDate(ValueError):
    """Its day and month could be either way round."""


class Days(NamedTuple):
    first: date
    last: date


def written(words: str) -> Days | None:
    """A date that has its year, and so means the same whenever it is read."""
    year, month, day = _numbers(words) or (None, None, None)
    return _days(year, month, day) if year else None


def spoken(words: str, today: date, *, ahead: bool) -> Days | None:
    """Any date. One that recurs is the nearest from today on if `ahead`, and else the nearest up to today."""
    if words in _FROM_TODAY:
        return _one(today + timedelta(_FROM_TODAY[words]))
    which, _, name = words.partition(" ")
    if which not in _STEPS:
        return _recurring(words, today, ahead)
    step = _STEPS[which]
    if name == "week":
        monday = today + timedelta(7 * step - today.weekday())
        return Days(monday, monday + timedelta(6))
    if months := _MONTHS_IN.get(name):
        first = add_months(today.replace(day=1), months * step - (today.month - 1) % months)
        return Days(first, add_months(first, months) - timedelta(1))
    return _recurring(name, today + timedelta(step), step > 0 if step else ahead)


def is_weekday(word: str) -> bool:
    return _index_of(word, _WEEKDAYS) is not None


def add_months(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _recurring(words: str, today: date, ahead: bool) -> Days | None:
    weekday = _index_of("saturday" if words == "weekend" else words, _WEEKDAYS)
    if weekday is not None:
        if ahead:
            day = today + timedelta((weekday - today.weekday()) % 7)
        else:
            day = today - timedelta((today.weekday() - weekday) % 7)
        return Days(day, day + timedelta(1 if words == "weekend" else 0))
    if not (numbers := _numbers(words)):
        return None
    if numbers[0]:
        return written(words)
    yearly = _each_year(*numbers[1:], start=today.year, step=1 if ahead else -1)
    return next((days for days in yearly if (days.last >= today if ahead else days.first <= today)), None)


def _each_year(month: int | None, day: int | None, *, start: int, step: int) -> Iterator[Days]:
    for count in range(_YEARS_TO_A_LEAP_DAY + 1):
        with suppress(ValueError):
            yield _days(start + count * step, month, day)


def _numbers(words: str) -> tuple[int | None, int | None, int | None] | None:
    """The year, month and day, as far as they are given."""
    with suppress(ValueError):
        return date.fromisoformat(words.upper()).timetuple()[:3]
    words = " ".join(word for word in words.split() if not is_weekday(word))  # as in "Fri 18 Dec"
    if found := _EITHER_ORDER.fullmatch(words):
        one, other, year = map(int, found.groups())
        if one != other and max(one, other) <= 12:
            raise AmbiguousDate
        return year, min(one, other), max(one, other)
    if not (found := next(filter(None, (form.fullmatch(words) for form in _FORMS)), None)):
        return None
    month = found["month"]
    if month and month.isalpha():
        if (index := _index_of(month, _MONTHS)) is None:
            return None
        month = str(index + 1)
    return _number(found["year"]), _number(month), _number(found["day"])


def _number(digits: str | None) -> int | None:
    return int(digits) if digits else None


def _days(year: int, month: int | None, day: int | None) -> Days:
    if month is None:
        return Days(date(year, 1, 1), date(year, 12, 31))
    if day is None:
        return Days(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))
    return _one(date(year, month, day))


def _one(day: date) -> Days:
    return Days(day, day)


def _index_of(word: str, names: Sequence[str]) -> int | None:
    return next((index for index, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)
