"""Which projects a folder lies in. An action there answers to all of them, each by the path from its own root."""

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
    """What the disk says of a path."""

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
    found = [Enclosing((await projects.of_checkout(each)).project, as_text(each.root), True) for each in checkouts]
    found += [Enclosing(known.id, root, False) for root in and_parents(folder) if (known := projects.once_at(root))]
    innermost: dict[str, Enclosing] = {}  # a worktree may lie inside another of the same project
    for each in sorted(found, key=lambda each: -len(each.root)):
        innermost.setdefault(each.project, each)
    return list(innermost.values())


def governing(around: list[Enclosing], own_project: str) -> list[Enclosing]:
    """Those whose lessons apply there, for a conversation of `own_project`.

    What was said in a plain folder stops at the repositories beneath it. What was said in the home folder, or another
    that holds all sorts of work, stays there. Neither limit holds for the conversations of that folder itself.
    """
    found, is_in_repository = [], False
    for each in around:
        if each.is_repository:
            applies = not (is_in_repository and _holds_everything(each.root))
        else:
            applies = not (is_in_repository or _holds_everything(each.root))
        if applies or each.project == own_project:
            found.append(each)
        is_in_repository = is_in_repository or each.is_repository
    return found


def _holds_everything(root: str) -> bool:
    return root in ("/tmp", tempfile.gettempdir()) or is_within(os.path.expanduser("~"), root)


def _checkouts_around(folder: str) -> list[Checkout]:
    found = []
    while checkout := locate(folder):
        found.append(checkout)
        if checkout.root == "/":
            break
        folder = os.path.dirname(checkout.root)
    return found
