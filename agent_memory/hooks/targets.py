"""What a tool call touches: its files and folders, as each project around them sees them."""

import asyncio
import os
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from agent_memory import shell
from agent_memory.coordination.claims.claims import Edit
from agent_memory.hooks import command_folders
from agent_memory.hooks.step import Context
from agent_memory.hub.caller import Caller
from agent_memory.platform import paths
from agent_memory.projects import nesting
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.lookup import Place
from agent_memory.triggers.patterns import Action
from cortexdb.redact import scrub_name

_MOST_FILES = 50  # of one patch
_MOST_FOLDERS = 50  # of one command
_LONGEST_MATCHED = 64_000

Actions = list[tuple[Caller, Action]]


class File(NamedTuple):
    """A file that the call edits."""

    path: str
    location: nesting.Location | None  # `None` if it is excluded
    names: dict[str | None, str]  # its path from the root of each repository around it

    async def name_from(self, root: str | None) -> str:
        return scrub_name(self.names.get(root) or await asyncio.to_thread(paths.relative, self.path, root))


async def edited_files(context: Context) -> list[File]:
    return await context.cached(_look_up_files) if context.call.paths else []


async def edits(context: Context) -> list[Edit]:
    """Each edited file that is not excluded, in its innermost repository or else in the conversation's project."""
    projects, found = context.hub.projects, []
    for file in await edited_files(context):
        if file.location is None:
            continue
        if checkouts := file.location.checkouts:
            caller = context.caller.moved(projects, await projects.of_checkout(checkouts[0]))
            name = await file.name_from(caller.root)
        else:
            caller = await context.caller_in(os.path.dirname(file.path))
            name = scrub_name(await asyncio.to_thread(caller.relative, file.path))
        found.append(Edit(caller, name, await nesting.projects_at(projects, file.location)))
    return found


async def actions(context: Context, error: str | None) -> Actions:
    """What to match against the lessons of each project, with the conversation as a caller in that project."""
    if error:
        error = error[-_LONGEST_MATCHED:]
    if context.call.command:
        return await _actions_of_command(context, error)
    if context.call.paths:
        return await _actions_of_edit(context, error)
    if not error:
        return []
    places = await _places(context, await asyncio.to_thread(_location, context, context.event.cwd))
    return [(context.caller.moved(context.hub.projects, place), Action(error=error)) for place in places]


async def _look_up_files(context: Context) -> list[File]:
    def look_up(path: str) -> File:
        location = _location(context, path)
        roots = [checkout.root for checkout in location.checkouts] if location else []
        return File(path, location, {paths.as_text(root): paths.relative(path, root) for root in roots})

    return await asyncio.to_thread(lambda: [look_up(path) for path in context.call.paths[:_MOST_FILES]])


async def _actions_of_edit(context: Context, error: str | None) -> Actions:
    content, found = context.call.content[:_LONGEST_MATCHED], []
    for file in await edited_files(context):
        for place in await _places(context, file.location):
            action = Action(path=await file.name_from(place.root), content=content, error=error)
            found.append((context.caller.moved(context.hub.projects, place), action))
    return found


async def _actions_of_command(context: Context, error: str | None) -> Actions:
    command = context.call.command[:_LONGEST_MATCHED]
    programs, locations = await asyncio.to_thread(_look_up_command, context, command)
    places = {folder: await _places(context, location) for folder, location in locations.items()}
    own = [Place(context.caller.project, context.caller.root)]
    calls: defaultdict[Place, list[shell.Call]] = defaultdict(list)
    for program in programs:
        for place in dict.fromkeys(place for folder in program.folders for place in places.get(folder, own)):
            calls[place].append(program.seen_from(place.root))
    return [
        (context.caller.moved(context.hub.projects, place), Action(command=command, calls=tuple(made), error=error))
        for place, made in calls.items()
    ]


def _look_up_command(
    context: Context, command: str
) -> tuple[list[command_folders.Program], dict[str, nesting.Location | None]]:
    """The command's programs, and where each of their folders is. It blocks."""
    programs = command_folders.programs(command, context.event.cwd, context.call.folder)
    # The folders that its programs run in come first, in case it writes to more than are looked up.
    folders = [program.folder for program in programs] + [folder for program in programs for folder in program.folders]
    return programs, {folder: _location(context, folder) for folder in islice(dict.fromkeys(folders), _MOST_FOLDERS)}


def _location(context: Context, path: str) -> nesting.Location | None:
    """The repository of an excluded path is not looked up. It blocks."""
    return None if is_excluded(context.hub.settings.exclude, path) else nesting.location_of(path)


async def _places(context: Context, location: nesting.Location | None) -> list[Place]:
    """The projects whose lessons apply at a path. Outside any repository, the conversation's own do too."""
    own = Place(context.caller.project, context.caller.root)
    if location is None:  # a lesson still guards what is excluded
        return [own]
    around = nesting.governing(await nesting.projects_at(context.hub.projects, location), own.project)
    places = [Place(found.project, found.root) for found in around]
    is_covered = any(found.is_repository or found.project == own.project for found in around)
    return places if is_covered else [*places, own]
