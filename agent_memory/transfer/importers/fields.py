"""Values from rows and front matter, where any may be missing or of another type."""

import math
from collections.abc import Iterator
from contextlib import suppress

from agent_memory.text import times
from agent_memory.text.dates import AmbiguousDate
from agent_memory.transfer.importers.interface import Row, Skip

_REMEDY = "Write the date like 2026-03-05"


def text(row: Row, *keys: str) -> str:
    """The first of these fields that is text or a number, and not blank."""
    for key in keys:
        if type(value := row.get(key)) in (str, int, float) and (said := str(value).strip()):
            return said
    return ""


def texts(row: Row, key: str) -> list[str]:
    value = row.get(key)
    items = value if isinstance(value, list) else [value]
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def number(row: Row, key: str) -> float | None:
    try:
        value = float(text(row, key))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def moment(row: Row, *keys: str) -> float | None:
    """The first of these fields that is a time. One without a zone is local."""
    for key in filter(row.get, keys):
        with suppress(ValueError):
            return _seconds(row[key])
    return None


def unread_dates(properties: Row, *keys: str) -> Iterator[Skip]:
    """A report of each of these properties that `moment` passes over although it has a value."""
    for key in filter(properties.get, keys):
        try:
            _seconds(properties[key])
        except AmbiguousDate:
            yield Skip(f"only its `{key}`, which is ambiguous: the day or the month may be first. {_REMEDY}")
        except ValueError:
            yield Skip(f"only its `{key}`, which cannot be read as a date. {_REMEDY}")
        else:
            return


def _seconds(value: object) -> float:
    if isinstance(value, list) and len(value) == 1:  # as Obsidian keeps a property of the type "list"
        value = value[0]
    if not 0 < (seconds := times.written(str(value))) < 1e11:
        raise ValueError("too long ago, or too far ahead")
    return seconds
