"""At a prompt, gives the memories that answer it."""

import asyncio

from agent_memory.briefs.answers import Answers, Known
from agent_memory.briefs.quotes import quoted
from agent_memory.hooks.step import Context, Note


async def recall_for_prompt(context: Context) -> list[Note]:
    if not context.entries:
        return []
    prompt = context.entries[0]
    known = Known(context.client, context.known_ids(), context.conversation.heard.since)
    found = await context.hub.get(Answers).to(context.caller, prompt.text, prompt.at, known)
    if not found:
        return []
    text = await asyncio.to_thread(quoted, found, prompt.text, context.hub.clock())
    return [Note(text, ids=[memory.id for memory in found])]
