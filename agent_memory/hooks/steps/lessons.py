"""Stops a call that a lesson forbids, and gives the lessons that bear on a call or on its error."""

import asyncio
from collections.abc import Sequence
from functools import partial

from agent_memory.agents.events import Moment
from agent_memory.briefs.remembered import cite
from agent_memory.conversations import transcripts
from agent_memory.conversations.live import Fact
from agent_memory.hooks import targets
from agent_memory.hooks.step import MOST_AT_ONCE, Context, Note, Stop
from agent_memory.lessons.engine import LessonEngine
from agent_memory.lessons.index import Match
from cortexdb.model import Memory

# The keys of what is remembered about a lesson, by its id.
_FIRED = "fired:{}"  # it has come with a call
_STOPPED = "stopped:{}"  # it has had its one stop
_STOPPED_CALL = "stopped_call:{}"  # the id of the call that it stopped


async def stop_forbidden_call(context: Context) -> list[Note]:
    """A blocking lesson stops its call every time. Any other prohibition stops it once in a conversation."""
    blocking, first_time, unread = [], [], []
    for lesson, stops in await context.cached(_matches):
        if stops == "always":
            blocking.append(lesson)
        elif stops and not context.remembered(_STOPPED.format(lesson.id)):
            first_time.append(lesson)
        elif stops and await _is_stop_unread(context, lesson):
            unread.append(lesson)
    reasons = [*blocking, *first_time, *unread][:MOST_AT_ONCE]
    return [_stop(context, reasons, first_time)] if reasons else []


async def advise(context: Context) -> list[Note]:
    matches = await context.cached(_matches)
    new = [lesson for lesson, _ in matches if not context.remembered(_FIRED.format(lesson.id))][:MOST_AT_ONCE]
    if not new:
        return []
    note = Note(
        f"Atlas: from memory, about this action or its error (data, with sources):\n{_cited(context, new)}",
        ids=[lesson.id for lesson in new],
        remember=_as_fired(new),
        on_delivery=partial(_count_firing, context, new),
    )
    return [note]


async def _matches(context: Context) -> list[Match]:
    """The lessons of every project that the call touches."""
    call, engine = context.call, context.hub.get(LessonEngine)
    error = call.output if call.failed and context.event.moment is Moment.AFTER_TOOL else None
    found: dict[str, Match] = {}
    for caller, action in await targets.actions(context, error):
        for match in await engine.applying(caller, action):
            if match.stops or match.lesson.id not in found:
                found[match.lesson.id] = match
    return list(found.values())


async def _is_stop_unread(context: Context, lesson: Memory) -> bool:
    """Whether the lesson stopped another call of the same turn of the model, which has yet to read the reason."""
    stopped_call, call = context.remembered(_STOPPED_CALL.format(lesson.id)), context.call
    if not stopped_call or call.id in ("", stopped_call):
        return False
    return await asyncio.to_thread(transcripts.issued_together, context.event.transcript, str(stopped_call), call.id)


def _stop(context: Context, reasons: Sequence[Memory], first_time: Sequence[Memory]) -> Stop:
    if any(lesson.details.get("block") for lesson in reasons):
        way_on = "It stays blocked: find another way, or ask the user."
    else:
        way_on = "If it is right even so, make the same call again."
    stopped_calls = {_STOPPED_CALL.format(lesson.id): context.call.id[:200] for lesson in first_time}
    return Stop(
        f"Atlas: a lesson stopped this call. {way_on}\n{_cited(context, reasons)}",
        ids=[lesson.id for lesson in reasons],
        remember={**_as_fired(reasons), **stopped_calls},
        remember_always={_STOPPED.format(lesson.id): True for lesson in first_time},
        on_delivery=partial(_count_firing, context, reasons),
    )


def _as_fired(lessons: Sequence[Memory]) -> dict[str, Fact]:
    return {_FIRED.format(lesson.id): True for lesson in lessons}


def _cited(context: Context, lessons: Sequence[Memory]) -> str:
    return "\n".join(cite(lesson, context.hub.clock()).line(500) for lesson in lessons)


async def _count_firing(context: Context, lessons: Sequence[Memory]) -> None:
    await context.hub.get(LessonEngine).count_firing(lessons)
