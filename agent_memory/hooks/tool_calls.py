"""Around a tool call: lessons, claims, fixes and loops. Notes for the agent join its conversation's `waiting`."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from agent_memory.agents.events import Call, Moment
from agent_memory.conversations import entries, scope, store, transcripts
from agent_memory.conversations.loops import LoopDetector
from agent_memory.conversations.reduction import subject_of
from agent_memory.hooks import advice, claims, steering, targets
from agent_memory.hooks.occasion import MOST_AT_ONCE, Occasion
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import suppress_outages
from agent_memory.lessons.engine import LessonEngine
from agent_memory.lessons.fixes import learn
from agent_memory.projects.lookup import Place
from cortexdb.model import GLOBAL, Memory, digest
from cortexdb.redact import clean, scrub_name

_DURATION = re.compile(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds)\b")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:_.]{8,15}")
_OFF_THE_LOOP = 4096  # characters from which a call is digested in a thread

Matches = Sequence[tuple[Memory, bool]]  # each lesson, with whether it forbids the call


async def before(now: Occasion, call: Call) -> str:
    """Why the call must not run, if it must not."""
    conversation = now.conversation
    files = await targets.files(now, call)
    matches = await _lessons(now, call, files, error=None)
    first_stops = [lesson for lesson, forbids in matches if forbids and lesson.id not in conversation.stopped_by]
    blocking = [lesson for lesson, _ in matches if lesson.details.get("block") and lesson not in first_stops]
    unheard = [m for m, forbids in matches if forbids and m not in blocking and await _is_unheard(now, call, m)]
    if (blocking or first_stops or unheard) and not now.is_late():
        conversation.stopped_by += [lesson.id for lesson in first_stops]
        conversation.heard.said += [f"stop:{lesson.id}:{call.id[:200]}" for lesson in first_stops if call.id]
        reasons = (blocking + first_stops + unheard)[:MOST_AT_ONCE]
        await _mark_fired(now, reasons)
        return advice.stop(reasons, now.hub.clock())
    clashes = await _claim(now, files)
    if stops := [clash.message for clash in clashes if clash.stops]:
        return "\n".join(stops[:MOST_AT_ONCE])
    for clash in clashes[:MOST_AT_ONCE]:
        if clash.key not in conversation.heard.said:
            conversation.heard.said.append(clash.key)
            conversation.waiting.append(clash.message)
    await _advise(now, matches)
    if call.paths and now.dialect.outcomes_in_transcript:  # such a client says nothing at all of a patch that fails
        if conversation.unanswered == call.arguments:
            await _count(now, call)
        conversation.unanswered = call.arguments
    return ""


async def after(now: Occasion, call: Call) -> None:
    if call.paths:
        now.conversation.unanswered = ""
    if call.failed is False and any(entry.kind == "command" for entry in now.kept):
        await _learn_fix(now)
    if now.is_late():
        return
    files = await targets.files(now, call)
    claimed = [] if call.failed else files  # each is renewed, or taken if the client gave no word beforehand
    if now.event.moment is not Moment.AFTER_TOOL:
        await _claim(now, claimed)
        return
    matching = _lessons(now, call, files, error=call.output if call.failed else None)
    if claimed:  # lessons are matched while the claim waits for the disk
        _, matches = await asyncio.gather(_claim(now, claimed), matching)
    else:
        matches = await matching
    await _advise(now, matches)
    if not steering.pause(now):  # some clients report a stopped call as one that failed
        await _count(now, call)


async def _is_unheard(now: Occasion, call: Call, lesson: Memory) -> bool:
    """Whether the lesson stopped another call of the same turn of the model, which has yet to read the reason."""
    prefix = f"stop:{lesson.id}:"
    stopped = next((said.removeprefix(prefix) for said in now.conversation.heard.said if said.startswith(prefix)), "")
    if not stopped or call.id in ("", stopped):
        return False
    return await asyncio.to_thread(transcripts.issued_together, now.event.transcript, stopped, call.id)


async def _learn_fix(now: Occasion) -> None:
    steps = await now.journal.read(lambda db: store.latest_steps(db, now.conversation.id, entries.STEPS_TO_A_FIX))
    if any(step.failed for step in steps) and (fix := await asyncio.to_thread(learn, entries.as_steps(steps))):
        with suppress_outages():
            caller = await now.caller_in(now.event.cwd)
            await now.hub.get(LessonEngine).keep_fix(caller, now.source, fix, now.kept[0].at)


async def _count(now: Occasion, call: Call) -> None:
    """Show the call to the loop detector."""
    is_short = len(call.command or call.arguments) + len(call.output) < _OFF_THE_LOOP
    action, outcome = _digests(call) if is_short else await asyncio.to_thread(_digests, call)
    if now.kept:
        shown = now.kept[0].text[:2000]
    elif now.hub.settings.exclude:  # its arguments might name an excluded path
        shown = ""
    else:
        shown = await asyncio.to_thread(subject_of, call.arguments)
    tool = scrub_name(call.tool[:200])
    command = shown if call.command else f"{tool[:60]} {shown}"
    with suppress_outages():
        detector = now.hub.get(LoopDetector)
        loop = await detector.record_call(now.caller, tool, action, outcome, None, command)
        if loop.get("new"):
            now.conversation.waiting.insert(0, loop["mayday"])


def _digests(call: Call) -> tuple[str, str]:
    """A command is known by its text alone, and its output without how long it took or when it failed."""
    output = _DURATION.sub("", _TIMESTAMP.sub("", call.output) if call.failed else call.output)
    return digest(clean(call.command or call.arguments)), digest(clean(output))


async def _claim(now: Occasion, files: Sequence[targets.File]) -> list[claims.Clash]:
    edits = await targets.edits(now, files)
    reason = scope.claim_reason(now.hub.team, now.conversation, {edit.caller.project for edit in edits})
    edits = [edit._replace(caller=_claimant(now, edit.caller, edit.path)) for edit in edits]
    with suppress_outages():
        return await claims.claim(now.hub, replace(now.conversation, work=reason), edits) if edits else []
    return []


def _claimant(now: Occasion, caller: Caller, path: str) -> Caller:
    """A file outside a shared project is claimed globally, which holds on this machine and tells the team nothing."""
    if os.path.isabs(path) and now.hub.team.shared(caller.project):
        caller = caller.moved(now.hub.projects, Place(GLOBAL, caller.root))
    return replace(caller, agent=now.hub.conversations.claimant(now.hub.projects, now.conversation, caller.project))


async def _lessons(now: Occasion, call: Call, files: Sequence[targets.File], error: str | None) -> Matches:
    found: dict[str, tuple[Memory, bool]] = {}
    with suppress_outages():
        for caller, action in await targets.actions(now, call, files, error):
            for lesson, forbids in await now.hub.get(LessonEngine).applying(caller, action):
                found[lesson.id] = (lesson, forbids or (lesson.id in found and found[lesson.id][1]))
    return list(found.values())


async def _advise(now: Occasion, matches: Matches) -> None:
    new = [lesson for lesson, _ in matches if lesson.id not in now.conversation.heard.fired][:MOST_AT_ONCE]
    if new and not now.is_late():
        now.conversation.waiting.append(advice.lessons(new, now.hub.clock()))
        await _mark_fired(now, new)


async def _mark_fired(now: Occasion, lessons: Sequence[Memory]) -> None:
    heard = now.conversation.heard
    new = [lesson.id for lesson in lessons if lesson.id not in heard.fired]
    heard.fired += new
    heard.said += new
    with suppress_outages():
        await now.hub.get(LessonEngine).count_firing(lessons)
