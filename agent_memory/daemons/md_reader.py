"""Reads the hot, session, project and knowledge files, and keeps the vault's generated pages in step with its notes."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.hub.monitor import Monitor
from agent_memory.notes.reader import NoteReader
from agent_memory.recall.browser import MemoryBrowser
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    reader = NoteReader(hub)
    browser = MemoryBrowser(hub)
    monitor = Monitor(hub)
    return Daemon(
        "md_reader",
        components=[reader],
        routes=[
            serve(Operations.browse_memories, browser.browse_memories),
            serve(Operations.browse_lessons, browser.browse_lessons),
            serve(Operations.wait_for_change, monitor.wait_for_change),
            serve(Operations.overview, monitor.overview),
            serve(Operations.log_tail, monitor.log_tail),
            serve(Operations.get_hot, reader.get_hot),
            serve(Operations.get_session_file, reader.get_session_file),
            serve(Operations.get_warm, reader.get_warm),
            serve(Operations.get_knowledge, reader.get_knowledge),
            serve(Operations.list_knowledge, reader.list_knowledge),
            serve(Operations.read_knowledge, reader.read_knowledge),
            serve(Operations.knowledge_backlinks, reader.knowledge_backlinks),
            serve(Operations.knowledge_broken_links, reader.knowledge_broken_links),
            serve(Operations.knowledge_graph, reader.knowledge_graph),
            serve(Operations.rebuild_knowledge, reader.rebuild_knowledge),
        ],
        loops=[reader.keep_pages_current, reader.schedule_pages_after_edits],
    )
