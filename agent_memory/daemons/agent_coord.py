"""Who is here, leased claims on paths, folders, globs and names, and the steering of agents."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.coordination.directory import AgentDirectory
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.notifier import Notifier
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.presence import Presence
from agent_memory.coordination.store import CoordDatabase
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    database = CoordDatabase(hub)
    shared = SharedClaims(hub, team, database)
    pauses = Pauses(hub, conversations, database)
    presence = Presence(hub, conversations, database, shared, pauses)
    directory = AgentDirectory(hub, team, conversations, presence, pauses)
    claims = Claims(hub, team, database, shared)
    handoffs = Handoffs(hub, conversations, database, claims)
    notifier = Notifier(hub, conversations)
    return Daemon(
        "agent_coord",
        components=[database, pauses, presence, directory, claims, handoffs, notifier],
        routes=[
            serve(Operations.coord_presence, directory.coord_presence),
            serve(Operations.coord_who, directory.coord_who),
            serve(Operations.coord_leave, claims.coord_leave),
            serve(Operations.coord_claim, claims.coord_claim),
            serve(Operations.coord_release, claims.coord_release),
            serve(Operations.coord_claims, claims.coord_claims),
            serve(Operations.agent_pause, directory.agent_pause),
            serve(Operations.agent_resume, directory.agent_resume),
        ],
        loops=[shared.follow, notifier.run_notify_command, handoffs.follow_tasks],
    )
