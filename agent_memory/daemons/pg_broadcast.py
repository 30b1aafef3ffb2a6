"""The event feed: local always, and shared with the team, or through the Postgres of AGENT_PG_DSN."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.events.feed import EventFeed
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    feed = EventFeed(hub)
    return Daemon(
        "pg_broadcast",
        components=[feed],
        routes=[
            serve(Operations.publish, feed.publish),
            serve(Operations.events, feed.events),
            serve(Operations.team_init, feed.team_init),
            serve(Operations.team_share, feed.team_share),
            serve(Operations.team_unshare, feed.team_unshare),
            serve(Operations.team_invite, feed.team_invite),
            serve(Operations.team_grant, feed.team_grant),
            serve(Operations.team_join, feed.team_join),
            serve(Operations.team_revoke, feed.team_revoke),
            serve(Operations.team_leave, feed.team_leave),
            serve(Operations.team_status, feed.team_status),
        ],
        loops=[feed.run],
    )
