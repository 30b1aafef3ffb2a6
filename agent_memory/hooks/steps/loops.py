"""Shows each call to the loop detector, and passes on its mayday."""

import asyncio
import re

from agent_memory.agents.events import Call, Moment
from agent_memory.conversations.entries import subject_of
from agent_memory.conversations.loops import LoopDetector, is_polling
from agent_memory.conversations.recurrence import Recurrences
from agent_memory.conversations.transcripts import issued_together
from agent_memory.conversations.withholding import WITHHELD
from agent_memory.hooks.step import Context, Note
from agent_memory.hooks.steps.pause import current_pause
from agent_memory.lessons.fixes.outcomes import never_ran
from cortexdb.model import digest
from cortexdb.redact import clean, scrub_name

_DURATION = re.compile(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds)\b")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:_.]{8,15}")
_LONG_CALL = 4096  # characters from which a call is digested in a thread


async def count_call(context: Context) -> list[Note]:
    if current_pause(context):  # some clients report a stopped call as one that failed
        return []
    return await _count(context)


async def count_recurring_error(context: Context) -> list[Note]:
    """It comes after `count_call`, whose mayday says more if the calls were identical."""
    call = context.call
    if context.event.moment is Moment.PROMPT:
        context.state.recurrences = Recurrences()
        return []
    if current_pause(context) or never_ran(call.output) or is_polling(call.tool, call.command):
        return []
    attempts = await (_attempts_at_command(context) if call.command else _attempts_with_tool(context))
    has_mayday = any(note.text.startswith("MAYDAY:") for note in context.earlier)
    if attempts != max(2, context.hub.settings.loop_threshold) or has_mayday:
        return []
    subject = await _subject(context)
    shown = subject if call.command else f"{scrub_name(call.tool[:60])} {subject}"
    return [Note(context.hub.get(LoopDetector).raise_for_error(context.caller, shown, attempts), urgent=True)]


async def count_repeated_edit(context: Context) -> list[Note]:
    """Codex reports nothing after a patch that fails. The only sign is that the same patch is announced again."""
    call, state = context.call, context.state
    if not (call.paths and context.dialect.outcomes_in_transcript):
        return []
    previous, state.unreported_edit = state.unreported_edit, call.arguments
    return await _count(context) if previous == call.arguments else []


async def _count(context: Context) -> list[Note]:
    call = context.call
    is_short = len(call.command or call.arguments) + len(call.output) < _LONG_CALL
    action, outcome = _digests(call) if is_short else await asyncio.to_thread(_digests, call)
    tool, subject = scrub_name(call.tool[:200]), await _subject(context)
    shown = subject if call.command else f"{tool[:60]} {subject}"
    loop = await context.hub.get(LoopDetector).record_call(context.caller, tool, action, outcome, None, shown)
    return [Note(loop["mayday"], urgent=True)] if loop.get("new") else []


async def _attempts_at_command(context: Context) -> int:
    recurrences = context.state.recurrences
    for entry in context.entries:
        if entry.failed:
            return await asyncio.to_thread(recurrences.command_failed, entry.text, entry.output)
        if entry.failed is False and recurrences:
            await asyncio.to_thread(recurrences.command_passed, entry.text)
    return 0


async def _attempts_with_tool(context: Context) -> int:
    call, recurrences = context.call, context.state.recurrences
    if not (call.failed or recurrences):
        return 0
    subject = call.paths[0] if call.paths else f"{call.tool} {await asyncio.to_thread(subject_of, call.arguments)}"
    if not call.failed:
        recurrences.tool_passed(subject, is_change=bool(call.paths))
        return 0
    # Calls that the model sent together are one attempt: it had yet to read the first error.
    previous, recurrences.last_failed_call = recurrences.last_failed_call, call.id
    if previous and call.id:
        is_same_attempt = await asyncio.to_thread(issued_together, context.event.transcript, previous, call.id)
        if is_same_attempt:
            return 0
    return recurrences.tool_failed(subject, call.output)


def _digests(call: Call) -> tuple[str, str]:
    """A command is known by its text alone, and its output without how long it took or when it failed."""
    output = _TIMESTAMP.sub("", call.output) if call.failed else call.output
    return digest(clean(call.command or call.arguments)), digest(clean(_DURATION.sub("", output)))


async def _subject(context: Context) -> str:
    """What a mayday may quote of the call."""
    if context.withheld() == "this turn":
        return WITHHELD
    if context.entries:
        return context.entries[0].text[:2000]
    if context.hub.settings.exclude:  # its arguments might name an excluded path
        return ""
    return await asyncio.to_thread(subject_of, context.call.arguments)
