"""Watches Markdown, directives and the spool, and wakes whoever looks after them; consolidates, and backs up."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.notes.watcher import FileWatcher
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    watcher = FileWatcher(hub)
    return Daemon(
        "subconscious",
        components=[watcher],
        routes=[
            serve(Operations.backup, watcher.backup),
            serve(Operations.consolidate, watcher.consolidate),
            serve(Operations.consolidate_findings, watcher.consolidate_findings),
            serve(Operations.consolidate_settle, watcher.consolidate_settle),
            serve(Operations.consolidate_undo, watcher.consolidate_undo),
            serve(Operations.consolidate_log, watcher.consolidate_log),
            serve(Operations.watched_folders, watcher.watched_folders),
        ],
        loops=[watcher.run],
    )
