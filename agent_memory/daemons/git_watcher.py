"""Each commit on a watched repository's branches or their upstreams is one memory. Local ones may make others stale."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.repository.watcher import GitWatcher
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    watcher = GitWatcher(hub, team)
    return Daemon(
        "git_watcher",
        components=[watcher],
        routes=[
            serve(Operations.git_watch, watcher.git_watch),
            serve(Operations.git_unwatch, watcher.git_unwatch),
            serve(Operations.git_status, watcher.git_status),
        ],
        loops=[watcher.keep_polling],
    )
