"""Remembers and recalls."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.recall.memories import Memories
from agent_memory.recall.search import Search
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    memories = Memories(hub, team, conversations.sessions.of)
    search = Search(hub, conversations.has_read)
    return Daemon(
        "context_recall",
        components=[memories, search],
        routes=[
            serve(Operations.remember, memories.remember),
            serve(Operations.remember_many, memories.remember_many),
            serve(Operations.list_memories, memories.list_memories),
            serve(Operations.get, memories.get),
            serve(Operations.history, memories.history),
            serve(Operations.revise, memories.revise),
            serve(Operations.retire, memories.retire),
            serve(Operations.confirm, memories.confirm),
            serve(Operations.mute, memories.mute),
            serve(Operations.forget, memories.forget),
            serve(Operations.erase_preview, memories.erase_preview),
            serve(Operations.erase, memories.erase),
            serve(Operations.decide, memories.decide),
            serve(Operations.recall, search.recall),
            serve(Operations.list_projects, memories.list_projects),
        ],
        loops=[search.keep_embedding, memories.run],
    )
