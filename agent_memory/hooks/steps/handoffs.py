"""Tells both agents of a handoff: the one whose work was taken, and the one that has been given it."""

from functools import partial

from agent_memory.agents.events import Moment
from agent_memory.conversations.live import Conversation
from agent_memory.coordination.handoff import text
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.hooks.step import Context, Note


async def tell_giver(context: Context) -> list[Note]:
    conversation = context.conversation
    return [Note(news, on_delivery=partial(_drop_news, conversation, news)) for news in conversation.news]


async def tell_receiver(context: Context) -> list[Note]:
    handoffs, call = context.hub.get(Handoffs), context.call
    may_have_leased_one = context.event.moment is Moment.AFTER_TOOL and "task" in (call.command or call.tool)
    if may_have_leased_one:
        await handoffs.settle_claims(for_hook=True)
    notes = []
    for handoff in handoffs.unheard(context.caller):
        is_in_brief = any(text.heading(handoff) in note.text for note in context.earlier)
        words = "" if is_in_brief else text.for_receiver(handoff)
        notes.append(Note(words, on_delivery=partial(handoffs.mark_heard, context.conversation, handoff)))
    return notes


async def _drop_news(conversation: Conversation, news: str) -> None:
    conversation.news.remove(news)
