"""Counts the tokens that each session has taken in, and says when to flush."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    pressure = ContextPressure(hub, conversations)
    return Daemon(
        "context_pressure",
        components=[pressure],
        routes=[
            serve(Operations.pressure_tick, pressure.pressure_tick),
            serve(Operations.pressure_flush, pressure.pressure_flush),
        ],
        loops=[pressure.gauges.keep_saving],
    )
