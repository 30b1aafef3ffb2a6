"""Keeps each section of the Markdown and directive files in CortexDB, as a memory that follows its file."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.notes.indexer import NoteIndexer
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    indexer = NoteIndexer(hub)
    return Daemon(
        "md_indexer",
        components=[indexer],
        routes=[
            serve(Operations.reindex, indexer.reindex),
        ],
        loops=[indexer.index_all_files, indexer.index_changed_notes],
    )
