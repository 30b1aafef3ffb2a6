"""Writes the brief, which says where work stands in a project, and digests of what happened in a period."""

from agent_memory.briefs.answers import Answers
from agent_memory.briefs.brief import Briefs
from agent_memory.briefs.digest_overview import OverviewWriter
from agent_memory.briefs.digests import Digests
from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    briefs = Briefs(hub, conversations)
    answers = Answers(hub)
    overviews = OverviewWriter(hub.llm, hub.bus)
    digests = Digests(hub, team, overviews)
    return Daemon(
        "session_briefing",
        components=[briefs, answers, digests],
        routes=[
            serve(Operations.digest, digests.digest),
            serve(Operations.digest_outline, digests.digest_outline),
            serve(Operations.get_context, briefs.get_context),
            serve(Operations.recall_for_prompt, answers.recall_for_prompt),
        ],
        loops=[overviews.drop_on_forgetting, overviews.keep_writing],
    )
