"""Deferred and recurring tasks, handed out under leases."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.tasks.output import OutputLog
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.coordination.tasks.store import TaskDatabase
from agent_memory.coordination.tasks.sync import TaskSync
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    database = TaskDatabase(hub)
    sync = TaskSync(hub, team, database)
    queue = TaskQueue(hub, team, conversations, database, sync)
    output = OutputLog(hub, database, queue)
    return Daemon(
        "agent_taskqueue",
        components=[database, sync, queue],
        routes=[
            serve(Operations.task_push, queue.task_push),
            serve(Operations.task_next, queue.task_next),
            serve(Operations.task_done, queue.task_done),
            serve(Operations.task_fail, queue.task_fail),
            serve(Operations.task_renew, queue.task_renew),
            serve(Operations.task_cancel, queue.task_cancel),
            serve(Operations.task_retry, queue.task_retry),
            serve(Operations.task_list, queue.task_list),
            serve(Operations.task_get, queue.task_get),
            serve(Operations.task_output, output.task_output),
            serve(Operations.task_append, output.task_append),
            serve(Operations.task_release, queue.task_release),
        ],
        loops=[sync.follow],
    )
