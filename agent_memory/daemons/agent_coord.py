"""Who is here, leased claims on paths, folders, globs and names, and the steering of agents."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.claims.coordinator import Coordinator
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    coordinator = Coordinator(hub)
    return Daemon(
        "agent_coord",
        components=[coordinator],
        routes=[
            serve(Operations.coord_presence, coordinator.coord_presence),
            serve(Operations.coord_who, coordinator.coord_who),
            serve(Operations.coord_leave, coordinator.coord_leave),
            serve(Operations.coord_claim, coordinator.coord_claim),
            serve(Operations.coord_release, coordinator.coord_release),
            serve(Operations.coord_claims, coordinator.coord_claims),
            serve(Operations.agent_pause, coordinator.agent_pause),
            serve(Operations.agent_resume, coordinator.agent_resume),
        ],
        loops=[coordinator.run],
    )
