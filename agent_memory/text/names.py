"""Names of projects, agents, notes and settings: comparing them, and matching a typed one to those that exist."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import zip_longest

SUBAGENT_MARK = "~"  # between a conversation's name or id and its subagent's

_LIKENESS = 0.6  # the least share of characters that a near name has in common
_LONGEST_COMPARED = 256  # difflib takes quadratic time
_SHORTEST_WITH_TYPOS = 4
_SERIAL = re.compile(r"\d+|(?<![^\W_])\w(?![^\W_])")  # what tells `shop-2` or `shop-b` from its siblings


def main_agent(name: str) -> str:
    """An agent's name or a conversation's id without the subagent's part: `ana` for both `ana` and `ana~3f9c`."""
    return name.partition(SUBAGENT_MARK)[0]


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


def slip_for(typed: str, known: Iterable[str]) -> str | None:
    """The known name that `typed` misses by one wrong, missing or extra character, or by two that changed places."""
    return next((name for name in known if _is_typo(fold(typed), fold(name))), None)


def _is_typo(typed: str, name: str) -> bool:
    if max(len(typed), len(name)) < _SHORTEST_WITH_TYPOS or _SERIAL.sub("", typed) == _SERIAL.sub("", name):
        return False
    alike = next(index for index, (one, other) in enumerate(zip_longest(typed, name)) if one != other)
    typed, name = typed[alike:], name[alike:]
    is_swap = typed[:2] == name[:2][::-1] and typed[2:] == name[2:]
    return is_swap or typed[1:] in (name, name[1:]) or typed == name[1:]
