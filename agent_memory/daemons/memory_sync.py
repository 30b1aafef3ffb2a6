"""Brings in what was written elsewhere: spooled writes, exports, other tools' memory, and the team's."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hooks.hook_input import for_spool
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.hub.spool_replay import SpoolReplay
from agent_memory.recall.replication import Replication
from agent_memory.team.team import Team
from agent_memory.transfer.sync import MemorySync


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    spool = SpoolReplay(hub, for_spool)
    sync = MemorySync(hub)
    replication = Replication(hub, team)
    return Daemon(
        "memory_sync",
        components=[spool, sync, replication],
        routes=[
            serve(Operations.export_page, sync.export_page),
            serve(Operations.import_records, sync.import_records),
            serve(Operations.import_source, sync.import_source),
            serve(Operations.import_progress, sync.import_progress),
            serve(Operations.import_status, sync.import_status),
            serve(Operations.import_disable, sync.import_disable),
            serve(Operations.drain_spool, spool.drain_spool),
        ],
        loops=[spool.keep_replaying, sync.run, replication.follow_shares, replication.replicate],
    )
