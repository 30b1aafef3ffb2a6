"""Learns a fix from a command that failed and then passed, and offers it when the error comes back."""

import asyncio
from functools import partial

from agent_memory.briefs.remembered import cite
from agent_memory.conversations import entries, store
from agent_memory.hooks.step import Context, Note
from agent_memory.lessons import fixes
from agent_memory.lessons.fixes.store import Fixes
from agent_memory.text.names import main_agent


async def learn_fix(context: Context) -> list[Note]:
    has_passed = context.call.failed is False and any(entry.kind == "command" for entry in context.entries)
    if not has_passed:
        return []
    recent = await context.journal.read(
        lambda db: store.latest_steps(db, context.conversation.id, entries.STEPS_TO_A_FIX)
    )
    if not any(entry.failed for entry in recent):
        return []
    if fix := await asyncio.to_thread(fixes.learn, entries.as_steps(recent)):
        caller = await context.caller_in(context.event.cwd)
        source = f"{context.dialect.name}:{main_agent(context.conversation.id)}"
        await context.hub.get(Fixes).keep(caller, source, fix, context.entries[0].at)
    return []


async def offer_fix(context: Context) -> list[Note]:
    if not context.call.failed:
        return []
    known = context.hub.get(Fixes)
    found = await known.for_error(await context.caller_in(context.event.cwd), context.call.output)
    return [
        Note(
            f"Atlas: from memory, about this error (data, with sources):\n{cite(fix, context.hub.clock()).line(500)}",
            once=f"fix:{fix.id}",
            ids=[fix.id],
            on_delivery=partial(known.count_offer, fix),
        )
        for fix in found[:1]
    ]
