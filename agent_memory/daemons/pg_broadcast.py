"""The event feed, and the team: its operations and the link to its Postgres."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.events.feed import EventFeed
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.manager import TeamManager
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    feed = EventFeed(hub, team)
    manager = TeamManager(hub, team)
    return Daemon(
        "pg_broadcast",
        components=[feed, manager],
        routes=[
            serve(Operations.publish, feed.publish),
            serve(Operations.events, feed.events),
            serve(Operations.team_init, manager.team_init),
            serve(Operations.team_share, manager.team_share),
            serve(Operations.team_unshare, manager.team_unshare),
            serve(Operations.team_invite, manager.team_invite),
            serve(Operations.team_grant, manager.team_grant),
            serve(Operations.team_join, manager.team_join),
            serve(Operations.team_revoke, manager.team_revoke),
            serve(Operations.team_leave, manager.team_leave),
            serve(Operations.team_status, manager.team_status),
        ],
        loops=[manager.keep_linked, feed.follow_team, feed.run_bridge],
    )
