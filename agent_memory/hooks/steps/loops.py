"""Shows each call to the loop detector, and passes on its mayday."""

import asyncio
import re

from agent_memory.agents.events import Call
from agent_memory.conversations.entries import subject_of
from agent_memory.conversations.loops import LoopDetector
from agent_memory.hooks.step import Context, Note
from agent_memory.hooks.steps.pause import current_pause
from cortexdb.model import digest
from cortexdb.redact import clean, scrub_name

_DURATION = re.compile(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds)\b")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:_.]{8,15}")
_LONG_CALL = 4096  # characters from which a call is digested in a thread


async def count_call(context: Context) -> list[Note]:
    if current_pause(context):  # some clients report a stopped call as one that failed
        return []
    return await _count(context)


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


def _digests(call: Call) -> tuple[str, str]:
    """A command is known by its text alone, and its output without how long it took or when it failed."""
    output = _TIMESTAMP.sub("", call.output) if call.failed else call.output
    return digest(clean(call.command or call.arguments)), digest(clean(_DURATION.sub("", output)))


async def _subject(context: Context) -> str:
    """What a mayday may quote of the call."""
    if context.entries:
        return context.entries[0].text[:2000]
    if context.hub.settings.exclude:  # its arguments might name an excluded path
        return ""
    return await asyncio.to_thread(subject_of, context.call.arguments)
