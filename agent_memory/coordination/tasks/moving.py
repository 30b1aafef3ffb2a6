"""SQLite's part in moving tasks to the team and back. Each function works inside its caller's transaction."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection

from agent_memory.coordination.tasks import store
from agent_memory.coordination.tasks.rules import Changes, Task

OPEN = ("pending", "leased", "dead")

_TIMES = ("created_at", "run_at", "scheduled_at", "lease_until", "ended_at")
_LEFT = "It was left in the team's queue, where a teammate may run it. To run it here, use `agent-memory task retry`."
_ORPHANED = "It waited for a task that stayed with the team. To run it all the same, use `agent-memory task retry`."


def movable(db: Connection, project: str) -> list[Task]:
    """The project's open tasks with those that they name, but none that is linked to another project's open task."""
    tasks = {task["id"]: task for task in store.listed(db, None, None)}
    linked = defaultdict(list)
    for task in tasks.values():
        for need in task["unmet"] if task["status"] in OPEN else ():
            linked[need].append(task["id"])
            linked[task["id"]].append(need)
    staying = {id for id, task in tasks.items() if task["project"] != project}
    frontier = list(staying)
    while frontier:
        found = set(linked[frontier.pop()]) - staying
        staying |= found
        frontier += found
    going = {id for id, task in tasks.items() if task["status"] in OPEN} - staying
    going |= {need for id in going for need in tasks[id]["needs"]} - staying
    return [tasks[id] for id in going]


def freeze(db: Connection, project: str) -> None:
    """From here on nothing is decided about them on this machine, so none can run both here and there."""
    db.executemany("UPDATE tasks SET moving = 1 WHERE id = ?", [(task["id"],) for task in movable(db, project)])


def frozen_projects(db: Connection) -> set[str]:
    return {project for (project,) in db.execute("SELECT DISTINCT project FROM tasks WHERE moving")}


def count_frozen(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM tasks WHERE moving").fetchone()[0])


def team_projects(db: Connection) -> set[str]:
    return frozen_projects(db) | {project for (project,) in db.execute("SELECT DISTINCT project FROM team_tasks")}


def frozen(db: Connection, project: str) -> list[tuple[Task, list[str]]]:
    """Each with the requests that it answered, after all that it needs."""
    tasks = sorted((task for task in store.listed(db, [project], None) if task["moving"]), key=lambda task: task["seq"])
    ids = {task["id"] for task in tasks}
    requests = defaultdict(list)
    for request, outcome in db.execute("SELECT request, outcome FROM receipts"):
        requests[json.loads(outcome)].append(request)
    return [({**task, "needs": [id for id in task["needs"] if id in ids]}, requests[task["id"]]) for task in tasks]


def departed(db: Connection, project: str, tasks: Sequence[Task]) -> None:
    db.executemany("DELETE FROM tasks WHERE id = ?", [(task["id"],) for task in tasks])
    keep_copies(db, project, (task for task in tasks if task["status"] in OPEN))


def shifted(task: Task, seconds: float) -> Changes:
    """The task by a clock that is so far ahead. A cron line names a time of day, which stays."""
    fixed = ("run_at", "scheduled_at") if task["cron"] else ()
    return {**task, **{name: task[name] + seconds for name in _TIMES if task[name] is not None and name not in fixed}}


def keep_copies(db: Connection, project: str, tasks: Iterable[Task]) -> None:
    for task in tasks:
        db.execute("REPLACE INTO team_tasks VALUES (?, ?, ?)", (task["id"], project, json.dumps(task)))
        db.execute("DELETE FROM tasks WHERE id = ? AND status = 'dead' AND error = ?", (task["id"], _LEFT))  # rejoined


def copied(db: Connection, project: str) -> set[str]:
    return {id for (id,) in db.execute("SELECT id FROM team_tasks WHERE project = ?", (project,))}


def drop_copies(db: Connection, ids: Collection[str]) -> None:
    db.executemany("DELETE FROM team_tasks WHERE id = ?", [(id,) for id in ids])


def take_back(db: Connection, project: str, tasks: Sequence[Task]) -> None:
    """Tasks that the team no longer has go on here."""
    ids = {task["id"] for task in tasks}
    for task in tasks:
        blocked = not ids.issuperset(task["unmet"])
        _restore(db, project, {**task, **_held_back(_ORPHANED)} if blocked else task)
    drop_copies(db, ids)


def hold_back(db: Connection, project: str) -> None:
    """Tasks that the team may still run are kept as dead, which runs only if the user says so."""
    for (id,) in db.execute(
        "SELECT id FROM tasks WHERE project = ? AND moving AND status != 'done'", (project,)
    ).fetchall():
        store.change(db, id, _held_back(_LEFT))
    db.execute("UPDATE tasks SET moving = 0 WHERE project = ? AND moving", (project,))
    for (copy,) in db.execute("DELETE FROM team_tasks WHERE project = ? RETURNING task", (project,)).fetchall():
        _restore(db, project, {**json.loads(copy), **_held_back(_LEFT), "needs": []})


def _held_back(why: str) -> Changes:
    return {"status": "dead", "lease_until": None, "error": why}


def _restore(db: Connection, project: str, task: Task) -> None:
    if store.find(db, task["id"], None):
        return
    columns = {name for (name,) in db.execute("SELECT name FROM pragma_table_info('tasks')")} - {"seq", "moving"}
    row = {**{name: task[name] for name in columns}, "project": project}
    if task.get("agent_member"):
        row["lease_until"] = None  # so that an agent of that name here does not pass for its holder
    store.push(db, row, [id for id in task["needs"] if store.find(db, id, None)], None)
