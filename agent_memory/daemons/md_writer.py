"""Writes the Markdown files: one at a time, atomically, and around whatever the user has written there."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.notes.erasure import NoteEraser
from agent_memory.notes.writer import NoteWriter
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    writer = NoteWriter(hub)
    return Daemon(
        "md_writer",
        components=[writer, NoteEraser(hub, writer)],
        routes=[
            serve(Operations.write_warm, writer.write_warm),
            serve(Operations.write_knowledge, writer.write_knowledge),
        ],
        loops=[writer.keep_hot_files_current],
    )
