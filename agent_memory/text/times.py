"""Reading a time as people type it: "friday", "3 days ago", "tomorrow 9am", "in 2h", "March 5, 2026" or ISO 8601.

It needs only the standard library, so that the client can read a time in its own zone, at the moment of the call.
"""

import io
import os
import re
import struct
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agent_memory.errors import InvalidInput
from agent_memory.text import dates, durations
from agent_memory.text.patterns import regex

# What an argument is for, which settles words such as "friday" and "2h". "past" and "end" look back, and "future"
# ahead. A day or a longer period means its start, except to "end".
Meaning = Literal["past", "end", "future"]

_LONGEST = 100
_EXAMPLES: dict[Meaning, str] = {
    "past": "a past time. Write it like friday, yesterday 2pm, 3 days ago, 2w, last week, dec 3",
    "end": "a time. Write it like friday, yesterday 2pm, 3 days ago, last week, dec 3",
    "future": "a time. Write it like friday, tomorrow 9am, in 2h, next week, dec 3",
}
_LAST_INSTANT = time(23, 59, 59, 999_990)  # clear of midnight even as a float
_NAMED_TIMES: dict[str, dict[Meaning, time]] = {
    "midnight": {"past": time(0), "end": time(0), "future": time(0)},
    "morning": {"past": time(0), "end": time(12), "future": time(9)},
    "noon": {"past": time(12), "end": time(12), "future": time(12)},
    "afternoon": {"past": time(12), "end": time(18), "future": time(12)},
    "evening": {"past": time(18), "end": _LAST_INSTANT, "future": time(18)},
}
_SYNONYMS = {"last night": "yesterday evening", "tonight": "today evening", "night": "evening", "midday": "noon"}
_SYNONYMS |= {"just now": "now", "right now": "now"}

_SYNONYM = regex(rf"\b(?:{'|'.join(_SYNONYMS)})\b")
_FILLER = regex(r"^(?:(?:since|until|till|on|in the|the) )+")
_ISO_DATE_AND_TIME = regex(r"\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?+)\D\d")
_NAMED_TIME = regex(rf"(?:^| )(?P<this>this )?(?:at |in the )?(?P<name>{'|'.join(_NAMED_TIMES)})(?= |$)")
_CLOCK = regex(
    r"(?:^| |(?<=\d)t)(?:at |(?=\d\d?(?::| ?[ap]m)))"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?(?P<half>[ap]m))?(?=[ z+-]|$)"
)
_ZONE = regex(r"(?: ?(?:utc|gmt|z))?(?: ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?= |$)")
_LATER = regex(r"^(?:in |after |\+)| (?:from now|later)$")
_EARLIER = regex(r"^(?:last |past |-)| ago$")
_CALENDAR_PERIOD = regex(r"last (?:week|month|quarter|year)")
_LINK = regex(r"\[\[(?:[^\[\]|]*[^\d\[\]|]/)?([^\[\]|#]*)[^\[\]]*\]\]|[<\[](.*)[>\]]")
_COMPACT = regex(r"((?:19|20)\d{6})[-_]?(\d{4}|\d{6})")
_EPOCH = regex(r"(\d{9,10}(?:\.\d+)?)|(\d{13})")

# zoneinfo reads a rule such as JST-9 only from the end of a zone's file. This is the start of one with no history.
_EMPTY_ZONE_FILE = 2 * struct.pack(">4sc15x6l6x4s", b"TZif", b"2", 0, 0, 0, 0, 1, 4, b"UTC")


class _Clock(NamedTuple):
    date_words: str  # all but the time of day
    time_of_day: time | None = None
    zone: tzinfo | None = None


def read(text: str, now: datetime, meaning: Meaning = "past") -> datetime:
    """The time that `text` means to someone whose clock and zone are those of `now`."""
    with suppress(ValueError, OverflowError):  # also of a day that no calendar has
        if len(text) <= _LONGEST and (moment := _iso(text, now.tzinfo) or _spoken(_words(text), now, meaning)):
            return moment.astimezone(UTC).astimezone(now.tzinfo)  # by way of UTC, since the clocks may skip it
    raise InvalidInput(
        f"Cannot read {text[:_LONGEST]!r} as {_EXAMPLES[meaning]}, or in ISO 8601, such as 2026-03-01T14:30."
    )


def written(text: str) -> float:
    """Seconds since the epoch, from a time in a file. It needs its year, and without a zone it is local.

    Raises `ValueError` if it is no such time, and `AmbiguousDate` if its day and month could be either way round.
    """
    text = text.strip()
    if len(text) > _LONGEST:
        raise ValueError("too long for a time")
    if link := _LINK.fullmatch(text):  # to a daily note
        text = link[1] or link[2] or ""
    if compact := _COMPACT.fullmatch(text):
        text = "T".join(compact.groups())
    elif epoch := _EPOCH.fullmatch(text):
        return float(epoch[1]) if epoch[1] else int(epoch[2]) / 1000
    try:
        return (_iso(text, None) or _dated(_words(text))).timestamp()
    except (OverflowError, OSError) as error:
        raise ValueError(error) from None


def _words(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"\b([ap])\.m\b|(?<=\d)([ap])\.m\b", r"\1\2m", text)
    text = re.sub(r",|(?<=[a-z])\.|\([a-z ]*\)", " ", text)
    text = re.sub(r"(:\d\d) (\d{4}) ([+-]\d{4})$", r"\1 \3 \2", text)  # git puts the year before the zone
    return _SYNONYM.sub(lambda found: _SYNONYMS[found[0]], _FILLER.sub("", " ".join(text.split())))


def _iso(text: str, zone: tzinfo | None) -> datetime | None:
    """Only with a time of day. A date alone is a whole day, which `dates` reads."""
    text = text.strip().upper()
    with suppress(ValueError):
        if _ISO_DATE_AND_TIME.match(text):
            moment = datetime.fromisoformat(text)
            return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return None


def _dated(words: str) -> datetime:
    clock = _clock(words, "past")
    if not (days := dates.written(clock.date_words)):
        raise ValueError("no date with a year")
    return datetime.combine(days.first, clock.time_of_day or time(), clock.zone)


def _spoken(words: str, now: datetime, meaning: Meaning) -> datetime | None:
    moment = _from_now(words, now, meaning) or _on_a_day(words, now, meaning)
    has_year = re.search(r"\d{4}", words)
    if moment and meaning == "past" and moment > now and not has_year:
        return None
    return moment


def _from_now(words: str, now: datetime, meaning: Meaning) -> datetime | None:
    """Days and longer keep the time on the wall; hours and shorter are time that has passed."""
    if words == "now":
        return now
    if _LATER.search(words):
        sign, amount = 1, _LATER.sub("", words)
    elif _EARLIER.search(words):
        sign, amount = -1, _EARLIER.sub("", words)
    else:
        sign, amount = 1 if meaning == "future" else -1, words
    if _CALENDAR_PERIOD.fullmatch(words) or not (length := durations.length(amount)):
        return None
    months, part = divmod(length.months, 1)
    moment = datetime.combine(dates.add_months(now.date(), sign * int(months)), now.timetz())
    if days := length.days + 30 * part:
        moment += sign * timedelta(days)
    return moment.astimezone(UTC) + sign * timedelta(seconds=length.seconds)


def _on_a_day(words: str, now: datetime, meaning: Meaning) -> datetime | None:
    clock = _clock(words, meaning)
    zone = clock.zone or now.tzinfo
    today = now.astimezone(zone).date()
    time_of_day = clock.time_of_day
    if time_of_day is None:
        time_of_day = _LAST_INSTANT if meaning == "end" else time()
    is_time_alone = clock.time_of_day is not None and not clock.date_words
    if is_time_alone or dates.is_weekday(clock.date_words):
        today += timedelta(_days_to_skip(datetime.combine(today, time_of_day, zone), now, meaning, clock))
    if is_time_alone:
        return datetime.combine(today, time_of_day, zone)
    if moment := _from_now(clock.date_words, now, meaning):  # as in "2 days ago at 9am"
        return datetime.combine(moment.astimezone(zone).date(), time_of_day, zone)
    days = dates.spoken(clock.date_words, today, ahead=meaning == "future")
    if days is None:
        return None
    return datetime.combine(days.last if meaning == "end" else days.first, time_of_day, zone)


def _days_to_skip(today_at: datetime, now: datetime, meaning: Meaning, clock: _Clock) -> int:
    """Whether "9am" or "friday" passes over today: 1 forwards, -1 backwards, or 0."""
    if meaning == "future":
        return 1 if today_at <= now else 0
    if clock.time_of_day is None:  # on a Friday, "since Friday" does not mean today, but "until Friday" does
        return -1 if meaning == "past" else 0
    return -1 if today_at > now else 0


def _clock(words: str, meaning: Meaning) -> _Clock:
    if named := _NAMED_TIME.search(words):
        rest = "today" if named["this"] else words[: named.start()] + words[named.end() :]
        return _Clock(rest.strip(), _NAMED_TIMES[named["name"]][meaning])
    if not (found := _CLOCK.search(words)) or not (zone := _ZONE.match(words, found.end())):
        return _Clock(words)
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("no such hour")
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    rest = (words[: found.start()] + words[zone.end() :]).strip().removeprefix("on ")
    return _Clock(rest, time(hour, int(found["minute"] or 0), int(found["second"] or 0)), _zone(zone))


def _zone(found: re.Match[str]) -> tzinfo | None:
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return timezone(-offset if found["sign"] == "-" else offset) if found[0] else None


def zone_of(variable: str | None) -> tzinfo:
    """From a zone's name, its file or a POSIX rule; `None` is this machine's zone. It reads the disk."""
    name = (variable or "/etc/localtime").removeprefix(":")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        if not name.startswith("/"):
            return ZoneInfo(name)
        if Path(name).is_file():
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
    if variable is None:
        return UTC
    try:
        return ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE_FILE + f"\n{name}\n".encode()))
    except ValueError:
        raise InvalidInput(f"{variable!r} is not a time zone's name. Give one such as America/Denver.") from None


def own_zone() -> tzinfo:
    """This process's zone. With a TZ that means nothing it is UTC, as it is to the C library."""
    try:
        return zone_of(os.environ.get("TZ"))
    except InvalidInput:
        return UTC
