"""Stops every call of a paused agent, and tells it when it has been resumed."""

from agent_memory.agents.events import Moment
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.store import Pause
from agent_memory.hooks.step import Context, Note, Stop
from agent_memory.text.markdown import one_line

_PAUSED = "paused"


def stop_if_paused(context: Context) -> Stop | None:
    if context.event.moment is not Moment.BEFORE_TOOL or context.caller.spooled_at:
        return None
    pause = current_pause(context)
    if pause is None:
        return None
    why = f" The reason: {one_line(pause.reason, 2000)}" if pause.reason.strip() else ""
    text = (
        f"Atlas: {one_line(pause.author, 80)} has paused you, so this call did not run.{why}\n"
        "Every tool is stopped until you are resumed. Do not try again: say where you are, and end your turn."
    )
    return Stop(text, remember={_PAUSED: True}, holds_offline=True)


async def tell_resumed(context: Context) -> list[Note]:
    if context.remembered(_PAUSED) and not current_pause(context):
        return [Note("Atlas: you are no longer paused, and your tools work again.", remember={_PAUSED: False})]
    return []


def current_pause(context: Context) -> Pause | None:
    """A pause holds even while the daemon that keeps it is down."""
    return context.hub.peek(Pauses).find(context.caller.project, context.conversation.name)
