"""When open tasks are due after the clock has been set."""

import math
from contextlib import suppress
from sqlite3 import Connection

from agent_memory.coordination.tasks import schedule, store
from agent_memory.coordination.tasks.rules import Changes, Task
from agent_memory.errors import InvalidInput
from agent_memory.storage.timeline import Shift


def follow(db: Connection, shift: Shift) -> None:
    for row in db.execute("SELECT * FROM tasks WHERE status NOT IN ('done', 'cancelled')").fetchall():
        with suppress(InvalidInput):  # a schedule that cannot be read here must not hold up the whole queue
            if changes := _rescheduled(dict(row), shift):
                store.change(db, row["id"], changes)


def _rescheduled(task: Task, shift: Shift) -> Changes:
    """What was due stays so, a retry keeps the wait that it had left, and a time that the user named stays."""
    waits = task["run_at"] > shift.before
    if _has_named_time(task):
        came_due = task["created_at"] <= task["run_at"] and not waits
        return _moved(task, shift.of(task["created_at"])) if came_due else {}
    if waits and not task["attempts"] and (moment := _next_run(task, shift)) is not None:
        return {"run_at": moment, "scheduled_at": moment}
    return _moved(task, shift.of(task["run_at"]))


def _has_named_time(task: Task) -> bool:
    if task["runs"] or task["error"] or task["run_at"] != task["scheduled_at"]:
        return False
    pushed = task["created_at"]
    by_default = schedule.next_cron(task["cron"], task["timezone"], pushed) if task["cron"] else pushed
    return not math.isclose(task["run_at"], by_default, rel_tol=0, abs_tol=1e-3)


def _next_run(task: Task, shift: Shift) -> float | None:
    """Of a recurring task: at most one period away."""
    if task["cron"]:
        return schedule.next_cron(task["cron"], task["timezone"], shift.after)
    if task["interval"]:
        last_run = task["run_at"] - task["interval"]
        moment: float = task["run_at"] + shift.of(last_run)
        return min(moment, shift.after + float(task["interval"]))
    return None


def _moved(task: Task, seconds: float) -> Changes:
    return {"run_at": task["run_at"] + seconds, "scheduled_at": task["scheduled_at"] + seconds} if seconds else {}
