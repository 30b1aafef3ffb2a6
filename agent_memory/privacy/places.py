"""Where a text was found, and how to say that to a person."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agent_memory.privacy.traces import FORGOTTEN

_CONTEXT = 40  # characters on each side of an excerpt's erasure
_MOST_NAMED = 5


class Place(NamedTuple):
    kind: str  # such as "task" or "journal"
    name: str  # an id, a name or a path; it may be empty
    project: str | None = None
    excerpt: str = ""  # as it reads once the text is erased


def excerpt(erased: str) -> str:
    start = max(erased.find(FORGOTTEN), 0)
    return " ".join(erased[max(start - _CONTEXT, 0) : start + len(FORGOTTEN) + _CONTEXT].split())


def distinct(places: Iterable[Place]) -> list[Place]:
    """A conversation's many entries are one place, and so are a shared row and its copy on this machine."""
    return list({place[:3]: place for place in places}.values())


def described(places: Iterable[Place], name_of: Callable[[str], str | None]) -> Iterator[str]:
    """A phrase for each kind of place in each project, such as "task 1a2b, 3c4d (shop)"."""
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for place in distinct(places):
        groups[place.kind, place.project and name_of(place.project)].append(place.name)
    for (kind, project), names in groups.items():
        more = f"and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        yield " ".join(filter(None, [kind, ", ".join(names[:_MOST_NAMED]), more, project and f"({project})"]))
