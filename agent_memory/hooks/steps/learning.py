"""Learns standing orders from the user's prompts."""

from agent_memory.hooks.step import Context, Note
from agent_memory.hub.caller import Caller
from agent_memory.lessons.orders.learner import OrderLearner
from agent_memory.text.names import main_agent


async def learn_orders(context: Context) -> list[Note]:
    conversation = context.conversation
    if conversation.is_subagent or conversation.delegated or not context.event.by_user:
        return []  # a model or a program wrote the prompt
    learned = []
    for prompt in context.entries:
        caller = await _caller_elsewhere(context) if prompt.elsewhere else context.caller
        if caller:
            learned += await context.hub.get(OrderLearner).learn(caller, _source(context), prompt.text, prompt.at)
    # The agent has just read them in the prompt.
    return [Note(ids=[lesson.id for lesson in learned])] if learned else []


async def _caller_elsewhere(context: Context) -> Caller | None:
    """An order that is given outside the conversation's project holds in the project there, if there is one."""
    caller = await context.caller_in(context.event.cwd)
    is_excluded = context.hub.projects.is_excluded(caller.project, context.hub.settings.exclude)
    return None if caller is context.caller or is_excluded else caller


def _source(context: Context) -> str:
    """How what is learned here is cited."""
    return f"{context.dialect.name}:{main_agent(context.conversation.id)}"
