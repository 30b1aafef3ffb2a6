"""The tasks that an agent had leased when its work was handed off.

Each stays leased, so that nobody else takes it, and ends as the handoff's task does. Cancelling it instead would lose
its schedule and strand the tasks that wait for it.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from agent_memory.client.operations.tasks import HANDED_OFF, Task
from agent_memory.coordination.tasks import rules
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.errors import Conflict, NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.text import names
from agent_memory.text.names import main_agent
from cortexdb.model import new_id

_LEASE = 60 * 86_400


def holder_for(carrier: str) -> str:
    """The name that holds a handoff's tasks, and its claims until somebody takes it."""
    return f"handoff:{carrier}"


async def leased_to(hub: Hub, agent: Caller) -> list[Task]:
    """The tasks that the agent and its subagents have leased."""
    visible = {hub.projects.name(project) for project in agent.visible}
    tasks = await hub.get(TaskQueue).task_list(agent, "leased")
    own = (task for task in tasks if not task["agent_member"] and task["project"] in visible)
    return [task for task in own if names.same(main_agent(task["agent"] or ""), agent.agent)]


async def hold(hub: Hub, caller: Caller, leases: Mapping[str, int], carrier: str) -> Collection[str]:
    """Keep these leases, by task and token, for the task `carrier`. Gives the tasks whose lease had not ended."""

    def rule(task: rules.Task, now: float) -> rules.Changes:
        return {"agent": holder_for(carrier), "lease_until": now + _LEASE, "error": f"{HANDED_OFF}{carrier}."}

    held = await _still_leased(hub, caller, leases)
    for task in held:
        left = datetime.fromisoformat(str(task["lease_until"])).timestamp() - hub.clock()
        if task["error"] != f"{HANDED_OFF}{carrier}." or left < _LEASE / 2:
            await _change(hub, caller, task, rule)
    return [task["id"] for task in held]


async def settle(hub: Hub, caller: Caller, leases: Mapping[str, int], carrier: Task) -> None:
    """End these leases as `carrier` has ended. If it was cancelled they return to the queue, with no attempt spent."""

    def rule(task: rules.Task, now: float) -> rules.Changes:
        if carrier["status"] == "done":
            return rules.finish(task, carrier["result"], now)
        if carrier["status"] == "dead":
            return rules.fail(task, carrier["error"], now)
        return rules.release(task) | {"error": ""}

    for task in await _still_leased(hub, caller, leases):
        await _change(hub, caller, task, rule)


async def _still_leased(hub: Hub, caller: Caller, leases: Mapping[str, int]) -> list[Task]:
    tasks = []
    for id in leases:
        with suppress(NotFound):
            tasks.append(await hub.get(TaskQueue).task_get(caller, id))
    return [task for task in tasks if (task["status"], task["token"]) == ("leased", leases[task["id"]])]


async def _change(hub: Hub, caller: Caller, seen: Task, rule: rules.Rule) -> None:
    def if_still_held(task: rules.Task, now: float) -> rules.Changes:
        return {"status": "leased", **rule(rules.held(task, task["agent"], seen["token"]), now)}

    with suppress(Conflict):
        await hub.get(TaskQueue).apply_rule(replace(caller, request=new_id()), seen["id"], if_still_held)
