"""Writes the brief: where work stands in one project, within a budget of tokens."""

from agent_memory.briefs.brief import Briefs
from agent_memory.briefs.digests import Digests
from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    briefs = Briefs(hub, conversations)
    digests = Digests(hub, team)
    return Daemon(
        "session_briefing",
        components=[briefs, digests],
        routes=[
            serve(Operations.digest, digests.digest),
            serve(Operations.get_context, briefs.get_context),
            serve(Operations.recall_for_prompt, briefs.recall_for_prompt),
        ],
        loops=[digests.run],
    )
