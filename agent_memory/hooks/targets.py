"""A tool call as each project that it touches sees it."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from agent_memory.agents.events import Call
from agent_memory.conversations import command_folders
from agent_memory.coordination.claims.claims import Edit
from agent_memory.hooks.occasion import Occasion
from agent_memory.hub.caller import Caller
from agent_memory.lessons import shell
from agent_memory.lessons.action import Action
from agent_memory.platform import paths
from agent_memory.projects import nesting
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.lookup import Place
from cortexdb.redact import scrub_name

_MOST_FILES = 50  # of one patch
_MOST_FOLDERS = 50  # of one command
_LONGEST_MATCHED = 64_000

Actions = Sequence[tuple[Caller, Action]]


class File(NamedTuple):
    """One that a call edits. It is looked up once, for both its claim and its lessons."""

    path: str
    location: nesting.Location | None  # `None` if it is excluded
    names: dict[str | None, str]  # its path from the root of each repository around it

    async def name_from(self, root: str | None) -> str:
        return scrub_name(self.names.get(root) or await asyncio.to_thread(paths.relative, self.path, root))


async def files(now: Occasion, call: Call) -> list[File]:
    def look_up(path: str) -> File:
        location = _location(now, path)
        roots = [checkout.root for checkout in location.checkouts] if location else []
        return File(path, location, {paths.as_text(root): paths.relative(path, root) for root in roots})

    edited = call.paths[:_MOST_FILES]
    return await asyncio.to_thread(lambda: [look_up(path) for path in edited]) if edited else []


async def edits(now: Occasion, edited: Sequence[File]) -> list[Edit]:
    """Each file that is not excluded, in its innermost repository or else the conversation's project."""
    projects, found = now.hub.projects, []
    for file in edited:
        if file.location is None:
            continue
        if checkouts := file.location.checkouts:
            caller = now.caller.moved(projects, await projects.of_checkout(checkouts[0]))
            name = await file.name_from(caller.root)
        else:
            caller = await now.caller_in(os.path.dirname(file.path))
            name = scrub_name(await asyncio.to_thread(caller.relative, file.path))
        found.append(Edit(caller, name, await nesting.projects_at(projects, file.location)))
    return found


async def actions(now: Occasion, call: Call, edited: Sequence[File], error: str | None) -> Actions:
    """What to match against each project's lessons."""
    error = error and error[-_LONGEST_MATCHED:]
    if call.command:
        return await _of_command(now, call, error)
    if edited:
        return await _of_edit(now, call, edited, error)
    places = await _places(now, await asyncio.to_thread(_location, now, now.event.cwd)) if error else []
    return [(now.caller.moved(now.hub.projects, place), Action(error=error)) for place in places]


async def _of_edit(now: Occasion, call: Call, edited: Sequence[File], error: str | None) -> Actions:
    found = []
    for file in edited:
        for place in await _places(now, file.location):
            action = Action(path=await file.name_from(place.root), content=call.content[:_LONGEST_MATCHED], error=error)
            found.append((now.caller.moved(now.hub.projects, place), action))
    return found


async def _of_command(now: Occasion, call: Call, error: str | None) -> Actions:
    command = call.command[:_LONGEST_MATCHED]

    def look_up() -> tuple[list[command_folders.Step], dict[str, nesting.Location | None]]:
        steps = command_folders.steps(command, now.event.cwd, call.folder)
        # Where its programs run comes first, in case it writes to more folders than are looked up.
        folders = dict.fromkeys([*(step.folder for step in steps), *(each for step in steps for each in step.folders)])
        return steps, {folder: _location(now, folder) for folder in islice(folders, _MOST_FOLDERS)}

    steps, locations = await asyncio.to_thread(look_up)
    places = {folder: await _places(now, location) for folder, location in locations.items()}
    own = [Place(now.caller.project, now.caller.root)]
    seen: defaultdict[Place, list[shell.Call]] = defaultdict(list)
    for step in steps:
        for place in dict.fromkeys(place for folder in step.folders for place in places.get(folder, own)):
            seen[place].append(step.seen_from(place.root))
    return [
        (now.caller.moved(now.hub.projects, place), Action(command=command, calls=tuple(calls), error=error))
        for place, calls in seen.items()
    ]


def _location(now: Occasion, path: str) -> nesting.Location | None:
    """The repository of an excluded path is not looked up. It blocks."""
    return None if is_excluded(now.hub.settings.exclude, path) else nesting.location_of(path)


async def _places(now: Occasion, location: nesting.Location | None) -> list[Place]:
    """The projects whose lessons apply at a path. Outside any repository, the conversation's own do too."""
    own = Place(now.caller.project, now.caller.root)
    if location is None:  # a lesson still guards what is excluded
        return [own]
    around = nesting.governing(await nesting.projects_at(now.hub.projects, location), own.project)
    places = [Place(each.project, each.root) for each in around]
    is_covered = any(each.is_repository or each.project == own.project for each in around)
    return places if is_covered else [*places, own]
