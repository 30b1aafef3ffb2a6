"""Matching a name that someone typed against the names that exist: of projects, agents, notes and settings."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

_LIKENESS = 0.6  # the least share of characters that a near name has in common
_LONGEST_COMPARED = 256  # difflib takes quadratic time


def fold(name: str) -> str:
    """The form in which names are compared, so that neither case nor Unicode normal form tells two apart."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def same(one: str, other: str) -> bool:
    return fold(one) == fold(other)


def compare(one: str, other: str) -> int:
    """The collation `name` of the service's databases."""
    one, other = fold(one), fold(other)
    return (one > other) - (one < other)


def find(typed: str, known: Iterable[str]) -> str | None:
    """The known name that `typed` means. Of several spellings, its own wins, so each of them can be reached."""
    wanted = fold(typed)
    spellings = [name for name in known if fold(name) == wanted]
    return typed if typed in spellings else min(spellings, default=None)


def nearest(typed: str, known: Iterable[str], limit: int = 5, *, likeness: float = _LIKENESS) -> list[str]:
    """The known names that are spelt much like `typed`, the closest first."""
    by_folded = {fold(name)[:_LONGEST_COMPARED]: name for name in known}
    close = get_close_matches(fold(typed)[:_LONGEST_COMPARED], by_folded, limit, likeness)
    return [by_folded[name] for name in close]


def did_you_mean(typed: str, known: Iterable[str], *, likeness: float = _LIKENESS) -> str:
    """A sentence to append to a message, with its leading space. It is empty if no name is close."""
    return "".join(f" Did you mean {name}?" for name in nearest(typed, known, 1, likeness=likeness))
