"""Learns a fix from a command that failed and then passed, offers it at that error, and sees if it is followed."""

import asyncio
from functools import partial

from agent_memory.briefs.remembered import cite
from agent_memory.conversations import entries, store
from agent_memory.hooks.step import Context, Note
from agent_memory.lessons import fixes
from agent_memory.lessons.fixes.store import Fixes, job_digests, record_of

# The keys of what is remembered about a fix.
_MET = "fix_met:{}"  # by its id: the conversation has met its error
_AWAITED = "fix_awaited"  # the id and the remedy of the latest, until the agent runs that


async def learn_fix(context: Context) -> list[Note]:
    has_passed = context.call.failed is False and any(entry.kind == "command" for entry in context.entries)
    if not has_passed:
        return []
    recent = await context.journal.read(
        lambda db: store.latest_steps(db, context.conversation.id, entries.STEPS_TO_A_FIX)
    )
    if not any(entry.failed for entry in recent):
        return []
    caller = await context.caller_in(context.event.cwd)
    if fix := await asyncio.to_thread(fixes.learn, entries.as_steps(recent), caller.root):
        await context.hub.get(Fixes).keep(caller, context.source, fix, context.entries[0].at)
    return []


async def see_fix_followed(context: Context) -> list[Note]:
    id, _, remedy = str(context.remembered(_AWAITED) or "").partition(" ")
    command = context.call.command
    if not (id and command) or remedy not in await asyncio.to_thread(job_digests, command):
        return []
    await context.hub.get(Fixes).follow(id)
    return [Note(remember_always={_AWAITED: False})]


async def offer_fix(context: Context) -> list[Note]:
    """Once in a conversation, and not at all if its brief has named the fix."""
    if not (context.call.failed and context.call.command):
        return []
    known = context.hub.get(Fixes)
    for fix in await known.for_error(await context.caller_in(context.event.cwd), context.call.output):
        if not (record := record_of(fix)):
            continue
        if context.remembered(_MET.format(fix.id)) or not await known.meet(fix, context.source):
            return []
        awaited = Note(remember={_MET.format(fix.id): True}, remember_always={_AWAITED: f"{fix.id} {record.remedy}"})
        if fix.id in context.known_ids():
            return [awaited]
        text = f"Atlas: from memory, about this error (data, with sources):\n{cite(fix, context.hub.clock()).line(500)}"
        return [awaited, Note(text, ids=[fix.id], on_delivery=partial(known.count_offer, fix))]
    return []
