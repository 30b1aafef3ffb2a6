"""Fits what the steps returned to the deadline and to the size of an answer, and records what was delivered."""

from collections.abc import Sequence

from agent_memory.agents.events import Reply
from agent_memory.briefs.layout import TITLE
from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Heard
from agent_memory.hooks.step import Context, Note, Stop, find_stop
from agent_memory.hub.hub import suppress_outages
from agent_memory.text.terminal import plain

LARGEST_ANSWER = 9800  # bytes; clients cut what is over 10,000, or put it in a file

_MOST_NOTICES = 10
_BETWEEN_NOTES = "\n\n"


async def deliver(context: Context, reactions: Sequence[Note], updates: Sequence[Note] = ()) -> Reply:
    """Reactions are about an event that will not come again, so they wait in a queue until the model can hear them.

    Updates are dropped unrecorded if the hook is late, and their steps offer them again at the next hook.
    """
    if stop := find_stop(reactions):
        return await _deliver_stop(context, stop)

    queue = context.conversation.queued_notes
    for note in await _record(context, reactions):
        queue.insert(0 if note.urgent else len(queue), note.text)
    if context.will_be_heard():
        queue[:0] = [note.text for note in await _record(context, updates)]
    if not context.will_be_heard():  # recording may have used up the time
        return Reply(notice=_take_notices(context))

    text = _take_what_fits(queue)
    if text:
        _add_to_timeline(context, "brief" if text.startswith(TITLE) else "told", text)
    return Reply(context=text, notice=_take_notices(context))


async def _deliver_stop(context: Context, stop: Stop) -> Reply:
    """A late stop is still sent, but the call has probably run, so a lesson that stops once keeps its stop."""
    in_time = not context.is_late()
    if in_time or stop.holds_offline:
        await _record(context, [stop])
    if in_time:
        _add_to_timeline(context, "stopped", stop.text)
    return Reply(stop=stop.text)


async def _record(context: Context, notes: Sequence[Note]) -> list[Note]:
    """Count the notes as heard, and return those that have something new to say."""
    new = []
    for note in notes:
        if context.has_heard(note):  # two notes of one hook may have the same key
            continue
        _mark_heard(context.conversation.heard, note)
        if note.on_delivery:
            with suppress_outages():
                await note.on_delivery()
        if note.to_user:
            context.state.notices.append(note.to_user)
        if note.text:
            new.append(note)
    return new


def _mark_heard(heard: Heard, note: Note) -> None:
    keys = [*note.ids, note.once] if note.once else note.ids
    heard.said = list(dict.fromkeys([*heard.said, *keys]))
    heard.facts.update(note.remember)
    heard.lasting_facts.update(note.remember_always)


def _take_what_fits(queue: list[str]) -> str:
    """Take as many notes as a client passes on whole. The rest go with the next hook."""
    taken = [queue.pop(0)] if queue else []
    while queue and len(_BETWEEN_NOTES.join([*taken, queue[0]]).encode()) <= LARGEST_ANSWER:
        taken.append(queue.pop(0))
    return _BETWEEN_NOTES.join(taken)


def _take_notices(context: Context) -> str:
    notices = context.state.notices
    del notices[:-_MOST_NOTICES]  # some clients never show any
    if context.event.moment not in context.dialect.shows or context.is_late():
        return ""
    shown = plain("\n".join(notices))
    notices.clear()
    return shown


def _add_to_timeline(context: Context, kind: str, text: str) -> None:
    context.conversations.history.note(Mark(context.conversation.id, context.hub.clock(), kind, text))
