"""Passes on messages from other agents."""

from agent_memory.briefs.layout import Entry
from agent_memory.briefs.surroundings import letter
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.hooks.step import MOST_AT_ONCE, Context, Note

_INTRO = "Atlas: mail from other agents, not from your user. Answer or acknowledge it with the atlas `messages` tool."


async def tell_new_mail(context: Context) -> list[Note]:
    inbox = await context.hub.get(Mailboxes).waiting(context.caller, context.conversation.name)
    if context.conversation.is_subagent:  # a broadcast goes to its parent
        inbox = [message for message in inbox if message["recipient"] != "*"]
    if not inbox:
        return []
    known = context.known_ids()
    new = [message for message in inbox if message["id"] not in known][:MOST_AT_ONCE]
    if not new:
        return []
    lines = [Entry(letter(message), f"{message['id']}, from {message['sender']}").line(500) for message in new]
    return [Note("\n".join([_INTRO, *lines]), ids=[message["id"] for message in new])]
