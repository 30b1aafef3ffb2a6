"""For `doctor`: the entries of AGENT_EXCLUDE that cannot be doing what their author meant."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from agent_memory.client.operations.service import Project
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput
from agent_memory.projects.exclusion import is_excluded
from agent_memory.text import globs, names

_MOST_PATHS = 50_000
_NOT_ENTERED = frozenset({".git", ".cache", ".venv", "node_modules", "__pycache__"})


def too_large(settings: Settings) -> Iterator[str]:
    for entry in settings.exclude or ():
        try:
            globs.expand(entry)
        except InvalidInput as error:
            yield f"AGENT_EXCLUDE: {error} Until then they count as `*`."


def unmatched(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    """An excluded project is never registered, so the disk is searched as well as the projects' names."""
    waiting = list(settings.exclude or ())
    project_names = [project["name"] for project in projects]
    for path in chain(project_names, _paths(settings, projects)):
        if not (waiting := [entry for entry in waiting if not is_excluded([entry], path)]):
            return
    for entry in waiting:
        yield (
            f"{entry!r} in AGENT_EXCLUDE matches nothing: no project, and no path that was found in the projects or "
            f"near the top of your home folder.{names.did_you_mean(entry, project_names)}"
        )


def too_shallow(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    """`*` stops at a slash, so `secrets/*.txt` leaves `secrets/a/b.txt` in sight, which few would intend."""
    entries = settings.exclude or ()
    waiting = {entry: deep for entry in entries if (deep := _at_any_depth(entry)) != entry}
    for path in _paths(settings, projects):
        if not waiting:
            return
        for entry, deep in list(waiting.items()):
            if is_excluded([deep], path) and not is_excluded(entries, path):
                del waiting[entry]
                yield (
                    f"{entry!r} in AGENT_EXCLUDE does not cover {path}, because `*` does not match a slash. "
                    f"To exclude that too, write {deep!r} and run `agent-memory restart`."
                )


def _at_any_depth(entry: str) -> str:
    """With `**/` before each name, but the first, that holds a `*`."""
    return re.sub(r"(?<!\*\*)/(?!\*\*)(?=[^/]*\*)", "/**/", entry)


def _paths(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    named = map(_fixed_part, filter(os.path.isabs, settings.exclude or ()))
    tops = [*named, *(project["root"] or "" for project in projects), os.path.abspath(os.curdir), str(settings.home)]
    return islice(_breadth_first(tops), _MOST_PATHS)


def _fixed_part(entry: str) -> str:
    while globs.is_glob(entry):
        entry = os.path.dirname(entry)
    return entry


def _breadth_first(tops: Iterable[str]) -> Iterator[str]:
    folders = deque(dict.fromkeys(filter(os.path.exists, tops)))
    seen = set(folders)
    yield from tuple(folders)
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as listing:
            for child in listing:
                yield child.path
                if child.is_dir(follow_symlinks=False) and child.name not in _NOT_ENTERED and child.path not in seen:
                    folders.append(child.path)
