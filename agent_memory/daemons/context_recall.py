"""Remembers, recalls and forgets."""

from functools import partial

from agent_memory.backups.ledger import Ledger
from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.events.erasure import BridgeEraser
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.privacy.forgetting import Forgetting
from agent_memory.recall.memories import Memories
from agent_memory.recall.search import Search
from agent_memory.recall.store import present_written
from agent_memory.team.erased_copies import ErasureFollower
from agent_memory.team.erasure import SharedText
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    memories = Memories(hub, team, conversations.sessions.of)
    search = Search(hub, conversations.has_read)
    dsn = hub.settings.pg_dsn
    forgetting = Forgetting(
        hub,
        team=SharedText(hub, team, BridgeEraser(dsn) if dsn else None),
        ledger=Ledger(hub.settings, hub.cortex),
        erase_from_conversations=conversations.erase,
        present=partial(present_written, hub, team),
    )
    return Daemon(
        "context_recall",
        components=[memories, search, forgetting],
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
            serve(Operations.forget, forgetting.forget),
            serve(Operations.erase_preview, forgetting.erase_preview),
            serve(Operations.erase, forgetting.erase),
            serve(Operations.decide, memories.decide),
            serve(Operations.recall, search.recall),
            serve(Operations.list_projects, memories.list_projects),
        ],
        loops=[
            search.keep_embedding,
            search.keep_keyword_index,
            forgetting.finish_pending_erasures,
            ErasureFollower(hub, team).follow,
        ],
    )
