"""What a hook has to do with steering: stopping a paused agent, noticing one that waits, and telling of handoffs."""

import asyncio
from collections.abc import Sequence

from agent_memory.agents.events import Call, Event, Moment, WaitKind
from agent_memory.conversations.live import WaitListener
from agent_memory.conversations.prompts import question_in
from agent_memory.conversations.reduction import reduced
from agent_memory.coordination.handoff import text
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.store import Handoff
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.store import Pause
from agent_memory.hooks.occasion import Occasion
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import suppress_outages
from agent_memory.text.markdown import one_line
from agent_memory.text.names import main_agent
from cortexdb.model import digest
from cortexdb.redact import clean

RESUMED = "Atlas: you are no longer paused, and your tools work again."

_STALE = 60  # seconds after which a spooled event is no reason to call the user
_LONGEST_REASON = 300


def pause(now: Occasion) -> Pause | None:
    return now.hub.peek(Pauses).find(now.caller.project, now.conversation.name)


def stop(now: Occasion, pause: Pause) -> str:
    now.conversation.heard.paused = True
    why = f" The reason: {one_line(pause.reason, 2000)}" if pause.reason.strip() else ""
    return (
        f"Atlas: {one_line(pause.author, 80)} has paused you, so this call did not run.{why}\n"
        "Every tool is stopped until you are resumed. Do not try again: say where you are, and end your turn."
    )


async def notice_waiting(now: Occasion) -> None:
    """Record whether the agent waits for its user. Its next event ends a wait, unless a parallel call has finished."""
    conversation, event, hub = now.conversation, now.event, now.hub
    at = now.caller.spooled_at or hub.clock()
    if at < conversation.moved_at:
        return
    conversation.moved_at = at
    kind, reason = await _wait(event, hub.settings.exclude)
    if event.moment is Moment.WAITING and _is_known(now):
        return
    has_ended = event.call and event.moment in (Moment.AFTER_TOOL, Moment.EDITED) and _subject(event.call)
    if has_ended and conversation.waits_for and conversation.waits_on not in ("", _mark(has_ended)):
        return
    if event.moment is Moment.TURN_END and conversation.closed_with_question:
        return  # Cursor gives the closing message before the turn's end
    conversation.closed_with_question = event.moment is Moment.CLOSING and kind is not None
    if kind and not (conversation.is_subagent and event.moment is not Moment.WAITING and not event.call):
        reason = one_line(reason, _LONGEST_REASON)
        conversation.waits_for, conversation.wait_reason = kind, reason
        conversation.waits_on = _mark(_subject(event.call) if event.call else event.waits_on)
        if hub.clock() - at < _STALE:
            hub.peek(WaitListener).on_wait(now.caller, kind, reason)
    elif conversation.waits_for:
        conversation.waits_for, conversation.wait_reason = None, ""
        hub.bus.wake(Topic.CLAIMS)


async def handoffs(now: Occasion) -> list[Handoff]:
    """Those that the conversation has yet to hear of."""
    with suppress_outages():
        tracker, call = now.hub.get(Handoffs), now.event.call
        if now.event.moment is Moment.AFTER_TOOL and call and "task" in (call.command or call.tool):
            await tracker.settle_claims(for_hook=True)
        return tracker.unheard(now.caller)
    return []


async def tell(now: Occasion, due: list[Handoff], notes: list[str]) -> list[str]:
    """What steering adds to the notes that are about to be said."""
    conversation, news = now.conversation, list(now.conversation.news)
    conversation.news.clear()
    if conversation.heard.paused and not pause(now):
        conversation.heard.paused = False
        news.append(RESUMED)
    for handoff in due:
        if not any(text.heading(handoff) in note for note in notes):
            news.append(text.for_receiver(handoff))
        with suppress_outages():
            await now.hub.get(Handoffs).mark_heard(conversation, handoff)
    return news


def _is_known(now: Occasion) -> bool:
    """Clients report one prompt in up to three ways, and a notification does not name the subagent."""
    own = now.conversation
    kin = [own] if now.event.call else [c for c in now.hub.conversations.live.values() if main_agent(c.id) == own.id]
    return any(each.waits_for for each in [own, *kin])


def _subject(call: Call) -> str:
    """What tells a call from those beside it. A permission prompt has no call's id, and an answer joins its input."""
    return call.command or "\n".join(call.paths) or call.question or f"{call.tool} {call.arguments}"


def _mark(subject: str) -> str:
    return subject and digest(clean(subject))


async def _wait(event: Event, excluded: Sequence[str] | None) -> tuple[WaitKind | None, str]:
    """What the event makes the agent wait for, and why. The reason is stored, so it comes from the reduced event."""
    is_asking = event.moment is Moment.BEFORE_TOOL and event.call and event.call.question
    if not (is_asking or event.moment in (Moment.WAITING, Moment.CLOSING, Moment.TURN_END)):
        return None, ""
    kept = await asyncio.to_thread(reduced, event, excluded)
    call = kept.call
    if call and event.call and event.call.question:
        return "question", call.question
    if event.moment is Moment.WAITING:
        return event.waits_for, f"{call.tool} {call.command or ', '.join(call.paths)}" if call else kept.text
    question = question_in(kept.text)
    return ("question", question[-_LONGEST_REASON:]) if question else (None, "")
