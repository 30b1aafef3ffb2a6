"""Gives the brief at the first chance after a conversation starts, resumes or is compacted."""

from functools import partial

from agent_memory.briefs.brief import Briefs
from agent_memory.conversations.live import BRIEFED
from agent_memory.hooks.step import Context, Note


async def give_brief(context: Context) -> list[Note]:
    if context.remembered(BRIEFED):
        return []
    briefs, conversation = context.hub.get(Briefs), context.conversation
    await context.lifecycle.catch_up(conversation.project)
    brief = await briefs.brief(context.caller, context.client, context.known_ids(), conversation.is_subagent)
    on_delivery = partial(briefs.delivered, brief) if brief.notices else None
    return [Note(brief.text, ids=brief.ids, remember={BRIEFED: True}, on_delivery=on_delivery)]
