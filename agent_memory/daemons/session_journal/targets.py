"""A tool call as each project that it touches sees it."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from agent_memory.agents.events import Call
from agent_memory.core.caller import Caller
from agent_memory.core.projects import Place
from agent_memory.daemons.session_journal.occasion import Occasion
from agent_memory.lessons import shell
from agent_memory.lessons.action import Action
from agent_memory.privacy.exclusion import is_excluded
from agent_memory.projects import commands, paths, reach
from cortexdb.redact import scrub_name

_MOST_FILES = 50  # of one patch
_MOST_FOLDERS = 50  # of one command
_LONGEST_MATCHED = 64_000

Actions = Sequence[tuple[Caller, Action]]


async def files(now: Occasion, call: Call) -> list[tuple[Caller, str]]:
    """Each file that the call edits, in its innermost repository or else the conversation's project."""
    found = []
    for path in call.paths[:_MOST_FILES]:
        if not is_excluded(now.hub.settings.exclude, path):
            caller = await now.caller_in(os.path.dirname(path))
            found.append((caller, scrub_name(await asyncio.to_thread(caller.relative, path))))
    return found


async def actions(now: Occasion, call: Call, error: str | None) -> Actions:
    """What to match against each project's lessons."""
    error = error and error[-_LONGEST_MATCHED:]
    if call.command:
        return await _of_command(now, call, error)
    if call.paths:
        return await _of_edit(now, call, error)
    places = await _places(now, now.event.cwd) if error else []
    return [(now.caller.moved(now.hub.projects, place), Action(error=error)) for place in places]


async def _of_edit(now: Occasion, call: Call, error: str | None) -> Actions:
    found = []
    for path in call.paths[:_MOST_FILES]:
        for place in await _places(now, path):
            relative = await asyncio.to_thread(paths.relative, path, place.root)
            action = Action(path=scrub_name(relative), content=call.content[:_LONGEST_MATCHED], error=error)
            found.append((now.caller.moved(now.hub.projects, place), action))
    return found


async def _of_command(now: Occasion, call: Call, error: str | None) -> Actions:
    command = call.command[:_LONGEST_MATCHED]
    steps = await asyncio.to_thread(commands.steps, command, now.event.cwd, call.folder)
    # Where its programs run comes first, in case it writes to more folders than are looked up.
    folders = dict.fromkeys([*(step.folder for step in steps), *(each for step in steps for each in step.folders)])
    places = {folder: await _places(now, folder) for folder in islice(folders, _MOST_FOLDERS)}
    own = [Place(now.caller.project, now.caller.root)]
    seen: defaultdict[Place, list[shell.Call]] = defaultdict(list)
    for step in steps:
        for place in dict.fromkeys(place for folder in step.folders for place in places.get(folder, own)):
            seen[place].append(step.seen_from(place.root))
    return [
        (now.caller.moved(now.hub.projects, place), Action(command=command, calls=tuple(calls), error=error))
        for place, calls in seen.items()
    ]


async def _places(now: Occasion, path: str) -> list[Place]:
    """The projects whose lessons apply at a path. Outside any repository, the conversation's own do too."""
    own = Place(now.caller.project, now.caller.root)
    if is_excluded(now.hub.settings.exclude, path):  # a lesson still guards it, but its repository is not looked up
        return [own]
    around = reach.governing(await reach.enclosing(now.hub.projects, path), own.project)
    places = [Place(each.project, each.root) for each in around]
    is_covered = any(each.is_repository or each.project == own.project for each in around)
    return places if is_covered else [*places, own]
