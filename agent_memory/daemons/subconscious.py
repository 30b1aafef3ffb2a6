"""Watches Markdown, directives and the spool, and wakes whoever looks after them; consolidates, and backs up."""

from agent_memory.backups.scheduler import BackupScheduler
from agent_memory.client.operations import Operations
from agent_memory.consolidation.consolidator import Consolidator
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.notes.watcher import FileWatcher
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    backups = BackupScheduler(hub, endings=lambda: hub.get(Journal).endings())
    consolidator = Consolidator(hub, conversations)
    watcher = FileWatcher(hub)
    return Daemon(
        "subconscious",
        components=[backups, consolidator, watcher],
        routes=[
            serve(Operations.backup, backups.backup),
            serve(Operations.consolidate, consolidator.consolidate),
            serve(Operations.consolidate_findings, consolidator.consolidate_findings),
            serve(Operations.consolidate_settle, consolidator.consolidate_settle),
            serve(Operations.consolidate_undo, consolidator.consolidate_undo),
            serve(Operations.consolidate_log, consolidator.consolidate_log),
            serve(Operations.watched_folders, watcher.watched_folders),
        ],
        loops=[backups.keep_backing_up, consolidator.gauges.keep_saving, watcher.keep_watching],
    )
