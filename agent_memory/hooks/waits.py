"""Tracks whether an agent is waiting for its user: for a permission, or for the answer to a question."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from agent_memory.agents.events import Call, Event, Moment, WaitKind
from agent_memory.conversations.entries import reduced, screened_event
from agent_memory.conversations.live import WaitListener
from agent_memory.conversations.prompts import question_in
from agent_memory.conversations.withholding import WITHHELD, Withheld
from agent_memory.hooks.step import Context
from agent_memory.hub.bus import Topic
from agent_memory.text.markdown import one_line
from agent_memory.text.names import main_agent
from cortexdb.model import digest
from cortexdb.redact import clean

_STALE = 60  # seconds after which a spooled event is no reason to call the user
_LONGEST_REASON = 300


async def track(context: Context, *, is_stopped: bool = False) -> None:
    """A wait begins with the event that reports it, and usually ends with the conversation's next event."""
    conversation, state, hub = context.conversation, context.state, context.hub
    event = replace(context.event, call=None) if is_stopped else context.event  # a stopped call asks nothing
    at = context.caller.spooled_at or hub.clock()
    if at < state.latest_event_at:
        return
    state.latest_event_at = at
    kind, reason = await _wait_in(event, context.withheld(), hub.settings.exclude)
    if _changes_nothing(context):
        return
    state.closed_with_question = event.moment is Moment.CLOSING and kind is not None
    asks_its_parent = conversation.is_subagent and event.moment is not Moment.WAITING and not event.call
    if kind and not asks_its_parent:
        _begin_wait(context, event, kind, one_line(reason, _LONGEST_REASON))
    elif conversation.waits_for:
        conversation.waits_for, conversation.wait_reason = None, ""
        hub.bus.wake(Topic.CLAIMS)


def _begin_wait(context: Context, event: Event, kind: WaitKind, reason: str) -> None:
    conversation = context.conversation
    conversation.waits_for, conversation.wait_reason = kind, reason
    conversation.waits_on = _fingerprint(_subject(event.call) if event.call else event.waits_on)
    if context.hub.clock() - context.state.latest_event_at < _STALE:
        context.hub.peek(WaitListener).on_wait(context.caller, kind, reason)


def _changes_nothing(context: Context) -> bool:
    conversation, event = context.conversation, context.event
    match event.moment:
        case Moment.WAITING:
            return _is_already_waiting(context)
        case Moment.AFTER_TOOL | Moment.EDITED if event.call and conversation.waits_for:
            # A call has finished that ran in parallel with the one that is waiting.
            return conversation.waits_on not in ("", _fingerprint(_subject(event.call)))
        case Moment.TURN_END:  # Cursor reports the closing message first, and then the end of the turn
            return context.state.closed_with_question
    return False


def _is_already_waiting(context: Context) -> bool:
    """Clients report one prompt in up to three ways, and a notification does not say which subagent it is about."""
    conversation = context.conversation
    if conversation.waits_for:
        return True
    if context.event.call:
        return False
    return any(
        other.waits_for for other in context.conversations.live.values() if main_agent(other.id) == conversation.id
    )


def _subject(call: Call) -> str:
    """What tells a call from those in parallel. Permission prompts lack its id, and an answer changes its arguments."""
    for subject in (call.command, "\n".join(call.paths), call.question):
        if subject:
            return subject
    return f"{call.tool} {call.arguments}"


def _fingerprint(subject: str) -> str:
    return digest(clean(subject)) if subject else ""


async def _wait_in(event: Event, withheld: Withheld, excluded: Sequence[str] | None) -> tuple[WaitKind | None, str]:
    """What the event makes the agent wait for, and why. The reason is stored, so it comes from the redacted event."""
    is_asking = bool(event.call and event.call.question)
    may_wait = event.moment in (Moment.WAITING, Moment.CLOSING, Moment.TURN_END)
    if not (may_wait or (is_asking and event.moment is Moment.BEFORE_TOOL)):
        return None, ""
    redacted = await asyncio.to_thread(reduced, event, excluded)
    kept = await asyncio.to_thread(screened_event, redacted, withheld, excluded)
    call = kept.call
    if call and is_asking:
        return "question", call.question
    if event.moment is Moment.WAITING:
        return event.waits_for, f"{call.tool} {call.command or ', '.join(call.paths)}" if call else kept.text
    question = question_in(redacted.text)
    reason = WITHHELD if kept.text == WITHHELD else question[-_LONGEST_REASON:]
    return ("question", reason) if question else (None, "")
