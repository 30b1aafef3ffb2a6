"""Notices an agent that repeats a call, or a short cycle of calls, while nothing changes."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.conversations.loops import LoopDetector
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    detector = LoopDetector(hub, conversations)
    return Daemon(
        "loop_detector",
        components=[detector],
        routes=[
            serve(Operations.record_call, detector.record_call),
        ],
        loops=[detector.gauges.keep_saving],
    )
