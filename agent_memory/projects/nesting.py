"""The nested projects that a folder lies in. The lessons and claims of each apply there, by paths from its root."""

import asyncio
import os
import tempfile
from typing import NamedTuple

from agent_memory.platform.paths import as_text, is_within, on_disk
from agent_memory.projects.checkout import Checkout, and_parents, locate
from agent_memory.projects.lookup import Projects


class Enclosing(NamedTuple):
    project: str
    root: str
    is_repository: bool


class Location(NamedTuple):
    """A path, with the repositories around it."""

    path: str
    checkouts: list[Checkout]  # innermost first


def location_of(path: str) -> Location:
    """It blocks, so call it in a thread."""
    return Location(as_text(on_disk(path)), _checkouts_around(path))


async def enclosing(projects: Projects, folder: str) -> list[Enclosing]:
    return await projects_at(projects, await asyncio.to_thread(location_of, folder))


async def projects_at(projects: Projects, location: Location) -> list[Enclosing]:
    """Innermost first: a submodule or nested repository, those around it, and plain folders that are projects."""
    folder, checkouts = location
    found = []
    for checkout in checkouts:
        place = await projects.of_checkout(checkout)
        found.append(Enclosing(place.project, as_text(checkout.root), is_repository=True))
    for root in and_parents(folder):
        if known := projects.once_at(root):
            found.append(Enclosing(known.id, root, is_repository=False))
    innermost: dict[str, Enclosing] = {}  # a worktree may lie inside another of the same project
    for candidate in sorted(found, key=lambda candidate: -len(candidate.root)):
        innermost.setdefault(candidate.project, candidate)
    return list(innermost.values())


def governing(around: list[Enclosing], own_project: str) -> list[Enclosing]:
    """Those whose lessons apply there, for a conversation of `own_project`.

    A plain folder's lessons do not reach into the repositories beneath it. Those of the home folder, or of another
    that holds unrelated work, reach no other project. Neither limit holds for that folder's own conversations.
    """
    found, is_in_repository = [], False
    for candidate in around:
        if candidate.is_repository:
            applies = not (is_in_repository and _holds_unrelated_work(candidate.root))
        else:
            applies = not (is_in_repository or _holds_unrelated_work(candidate.root))
        if applies or candidate.project == own_project:
            found.append(candidate)
        is_in_repository = is_in_repository or candidate.is_repository
    return found


def _holds_unrelated_work(root: str) -> bool:
    return root in ("/tmp", tempfile.gettempdir()) or is_within(os.path.expanduser("~"), root)


def _checkouts_around(folder: str) -> list[Checkout]:
    found = []
    while checkout := locate(folder):
        found.append(checkout)
        if checkout.root == "/":
            break
        folder = os.path.dirname(checkout.root)
    return found
