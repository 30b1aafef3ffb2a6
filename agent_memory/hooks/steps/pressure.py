"""Tells the agent to save its work when its context is filling up, once at each level."""

from agent_memory.client.operations.conversations import Pressure
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.hooks.step import Context, Note

_LEVEL = "pressure"


async def warn(context: Context) -> list[Note]:
    reading = context.hub.get(ContextPressure).reading(context.caller)
    if reading is None or _is_limit_a_guess(context):
        return []
    level = reading["action"]
    if level == (context.remembered(_LEVEL) or "ok"):
        return []
    if level == "ok":
        return [Note(remember={_LEVEL: level})]
    await context.lifecycle.summarise(context.conversation)
    return [Note(_warning(reading), remember={_LEVEL: level})]


def _warning(reading: Pressure) -> str:
    full = f"Atlas: your context is {min(reading['tokens'] / reading['limit'], 1):.0%} full"
    if reading["action"] == "urgent_flush":
        advice = "Flush now: save your next steps with the atlas `close_session` tool."
        return f"{full}, and will soon be compacted. {advice}"
    return f"{full}. At the next good moment, flush decisions and lessons to memory with the atlas tools."


def _is_limit_a_guess(context: Context) -> bool:
    """Claude Code gives the size of its window only around tools, and the default limit could be a sixth of it."""
    is_default = context.hub.settings.origins["AGENT_PRESSURE_LIMIT"] == "default"
    return is_default and not (context.event.call or context.event.window)
