"""Brings in what was written elsewhere: spooled writes, exports, other tools' memory, and the team's."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hooks.hook_input import for_spool
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.hub.spool_replay import SpoolReplay
from agent_memory.recall.replication import Replication
from agent_memory.team.team import Team
from agent_memory.transfer.export import Exporter
from agent_memory.transfer.export_importer import ExportImporter
from agent_memory.transfer.tool_imports.jobs import ToolImports


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    spool = SpoolReplay(hub, for_spool)
    imports = ToolImports(hub, team)
    replication = Replication(hub, team)
    return Daemon(
        "memory_sync",
        components=[spool, imports, replication],
        routes=[
            serve(Operations.export_page, Exporter(hub).export_page),
            serve(Operations.import_records, ExportImporter(hub).import_records),
            serve(Operations.import_source, imports.import_source),
            serve(Operations.import_progress, imports.import_progress),
            serve(Operations.import_status, imports.import_status),
            serve(Operations.import_disable, imports.import_disable),
            serve(Operations.drain_spool, spool.drain_spool),
        ],
        loops=[
            spool.keep_replaying,
            imports.run_imports,
            imports.poll_followed,
            replication.follow_shares,
            replication.replicate,
        ],
    )
