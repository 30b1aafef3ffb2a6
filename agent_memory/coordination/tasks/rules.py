"""What becomes of a task, on either back end. Each rule gives the columns to change, or refuses."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from agent_memory.client.operations.coordination import address
from agent_memory.coordination.tasks import schedule
from agent_memory.errors import Conflict, InvalidInput, NotFound
from agent_memory.storage.timeline import Shift
from agent_memory.text import names
from agent_memory.text.ids import unknown_id

LONGEST_BACKOFF = 3600.0
ENDED = ("done", "dead", "cancelled")

Task = Mapping[str, Any]  # its columns; a `member` is None, or absent, for one's own
Changes = dict[str, Any]
Rule = Callable[[Task, float], Changes]


def missing(id: str) -> NotFound:
    return unknown_id(id, f"No task of this project has the id {id!r}. `agent-memory task list` shows them.")


def queue_order(task: Task) -> tuple[int, float]:
    return task["priority"], task["run_at"]


def order_by(status: str | None) -> str:
    """The order of a list, in SQL. Tasks that have ended come latest first."""
    return "ended_at DESC, seq DESC" if status in ENDED else "priority, run_at, seq"


def list_order(status: str | None, task: Task) -> tuple[float, float]:
    """The same order as a sort key, for merging this machine's tasks with the team's."""
    return (-(task["ended_at"] or 0), 0) if status in ENDED else queue_order(task)


def held(task: Task, agent: str, token: int | None) -> Task:
    """The task, if its last lease is this agent's and has not been ended."""
    is_holder = names.same(task["agent"] or "", agent) and not task.get("agent_member")
    if is_holder and task["lease_until"] is not None and token in (None, task["token"]):
        return task
    if task["status"] == "leased":
        raise Conflict(f"Task {task['id']} is leased to {holder(task)}, with token {task['token']}. Take another.")
    raise Conflict(f"Task {task['id']} is {task['status']}, and not leased to {agent}. Lease one with `task next`.")


def holder(task: Task) -> str:
    return address(task["agent"], task.get("agent_member"))


def lapse(task: Task, now: float) -> Changes:
    """A lease that has run out counts as an attempt, and the task is due again at once."""
    if task["status"] != "leased" or task["lease_until"] > now:
        return {}
    error = f"The lease of {task['agent']} ran out."
    try:
        return {"error": error, **_after_failure(task, now, task["run_at"])}
    except InvalidInput:  # a schedule that cannot be read here must not hold up the whole queue
        return {"error": error, "status": "dead", "ended_at": now}


def finish(task: Task, result: str, now: float) -> Changes:
    ending = _next_run(task, now) or {"status": "done", "ended_at": now}
    return {"lease_until": None, "runs": task["runs"] + 1, "result": result, "error": "", **ending}


def fail(task: Task, error: str, now: float) -> Changes:
    doublings = min(max(task["attempts"] - 1, 0), 30)
    delay = min(task["backoff"] * 2**doublings, max(LONGEST_BACKOFF, task["backoff"]))
    return {"error": error, "lease_until": None, **_after_failure(task, now, now + delay)}


def renew(task: Task, seconds: float, now: float) -> Changes:
    return {"status": "leased", "lease_until": now + seconds, "ended_at": None}


def release(task: Task) -> Changes:
    """It is due at once, and the attempt does not count."""
    return {"status": "pending", "lease_until": None, "ended_at": None, "attempts": max(task["attempts"] - 1, 0)}


def abandon(task: Task, now: float, *, agent: str, token: int) -> Changes:
    """Its holder has gone. A lease that had run out by then has had its effect."""
    if task["status"] != "leased":
        raise Conflict(f"Task {task['id']} is {task['status']}, so there is no lease to give back.")
    return release(held(task, agent, token))


def cancel(task: Task, now: float) -> Changes:
    if task["status"] == "done":
        raise Conflict(f"Task {task['id']} is done, so there is nothing to cancel.")
    if task["status"] == "leased" and task.get("agent_member") and task.get("member"):
        raise Conflict(
            f"Task {task['id']} is leased to {holder(task)}. Ask them or {task['member']}, who pushed it, to cancel it."
        )
    return {"status": "cancelled", "lease_until": None, "ended_at": now}


def retry(task: Task, now: float) -> Changes:
    if task["status"] == "leased":
        raise Conflict(f"Task {task['id']} is leased to {holder(task)}. Cancel it first, or wait for the lease.")
    return {"status": "pending", "run_at": now, "attempts": 0, "lease_until": None, "ended_at": None}


def after_clock_change(task: Task, shift: Shift) -> Changes:
    """What was due stays due, a retry keeps the wait that it had left, and a time that the user named stays."""
    is_waiting = task["run_at"] > shift.before
    if _has_named_time(task):
        came_due = task["created_at"] <= task["run_at"] and not is_waiting
        return _moved(task, shift.of(task["created_at"])) if came_due else {}
    if is_waiting and not task["attempts"] and (moment := _next_run_by_new_clock(task, shift)) is not None:
        return {"run_at": moment, "scheduled_at": moment}
    return _moved(task, shift.of(task["run_at"]))


def on_other_clock(task: Task, seconds: float) -> Changes:
    """The whole task, with its times by a clock that is `seconds` ahead. A cron line's time of day stays."""
    times = ["created_at", "lease_until", "ended_at"]
    if not task["cron"]:
        times += ["run_at", "scheduled_at"]
    return {**task, **{name: task[name] + seconds for name in times if task[name] is not None}}


def _after_failure(task: Task, now: float, run_at: float) -> Changes:
    if task["attempts"] < task["max_attempts"]:
        return {"status": "pending", "run_at": run_at}
    return _next_run(task, now) or {"status": "dead", "ended_at": now}


def _next_run(task: Task, now: float) -> Changes | None:
    if task["cron"] is not None:
        moment = schedule.next_cron(task["cron"], task["timezone"], now)
    elif task["interval"] is not None:
        early = task["scheduled_at"] > now  # it was run ahead of its time, by `retry`
        moment = task["scheduled_at"] if early else schedule.next_interval(task["scheduled_at"], task["interval"], now)
    else:
        return None
    return {"status": "pending", "run_at": moment, "scheduled_at": moment, "attempts": 0}


def _has_named_time(task: Task) -> bool:
    """Whether it still waits for the `run_at` that it was pushed with."""
    if task["runs"] or task["error"] or task["run_at"] != task["scheduled_at"]:
        return False
    pushed = task["created_at"]
    by_default = schedule.next_cron(task["cron"], task["timezone"], pushed) if task["cron"] else pushed
    return not math.isclose(task["run_at"], by_default, rel_tol=0, abs_tol=1e-3)


def _next_run_by_new_clock(task: Task, shift: Shift) -> float | None:
    """A recurring task's next run, which is at most one period away."""
    if task["cron"]:
        return schedule.next_cron(task["cron"], task["timezone"], shift.after)
    if task["interval"]:
        last_run = task["run_at"] - task["interval"]
        moment: float = task["run_at"] + shift.of(last_run)
        return min(moment, shift.after + float(task["interval"]))
    return None


def _moved(task: Task, seconds: float) -> Changes:
    return {"run_at": task["run_at"] + seconds, "scheduled_at": task["scheduled_at"] + seconds} if seconds else {}
