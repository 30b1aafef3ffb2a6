"""Tasks in SQLite. Each function works inside its caller's transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, TypeVar

from agent_memory.coordination.tasks import rules
from agent_memory.coordination.tasks.rules import Changes, Task
from agent_memory.errors import InvalidInput
from agent_memory.storage.store import among, drop_old_receipts, insert
from agent_memory.storage.timeline import Shift
from agent_memory.team.erased_copies import TeamCopies, Texts, changes_to

T = TypeVar("T")

ENDED_LIFE = 30 * 86_400
MOST_DUE = 20
OPEN = ("pending", "leased", "dead")

_LEFT = "It was left in the team's queue, where a teammate may run it. To run it here, use `agent-memory task retry`."
_ORPHANED = "It waited for a task that stayed with the team. To run it all the same, use `agent-memory task retry`."

_UNMET = "FROM dependencies JOIN tasks AS needed ON needed.id = needs WHERE task = tasks.id AND needed.runs = 0"
_SELECT = f"""SELECT *, (SELECT group_concat(needs) FROM dependencies WHERE task = tasks.id) AS needs,
                        (SELECT group_concat(needs) {_UNMET}) AS unmet FROM tasks"""
_TAKEABLE = f"""status = 'pending' AND NOT moving AND (owner IS NULL OR owner = ? COLLATE name)
                AND NOT EXISTS (SELECT 1 {_UNMET})"""


class TaskDatabase(TeamCopies):
    database = "taskqueue.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("tasks.created_at", "tasks.lease_until", "tasks.ended_at", "output.at", "conversation_leases.at")
    team_table = "tasks"

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        """Tasks are rescheduled first, since that goes by the times as they were."""
        for row in db.execute("SELECT * FROM tasks WHERE status NOT IN ('done', 'cancelled')").fetchall():
            with suppress(InvalidInput):  # a schedule that cannot be read here must not hold up the whole queue
                if changes := rules.after_clock_change(dict(row), shift):
                    change(db, row["id"], changes)
        super().move_timestamps(db, shift)

    def erase_from_copy(self, db: Connection, project: str, id: str, texts: Texts) -> bool:
        row = db.execute("SELECT task FROM team_tasks WHERE id = ? AND project = ?", (id, project)).fetchone()
        if not row:
            return False
        copy = json.loads(row["task"])
        changes = changes_to(copy, texts)
        db.execute("UPDATE team_tasks SET task = ? WHERE id = ?", (json.dumps(copy | changes), id))
        return bool(changes)

    def prune(self, db: Connection, now: float) -> None:
        """Tasks that are done or cancelled go after 30 days, unless an open one depends on them. Dead ones stay."""
        oldest = now - ENDED_LIFE
        db.execute(
            """DELETE FROM tasks WHERE status IN ('done', 'cancelled') AND ended_at < ? AND NOT EXISTS (
                   SELECT 1 FROM dependencies JOIN tasks AS waiting ON waiting.id = task
                   WHERE needs = tasks.id AND waiting.status NOT IN ('done', 'cancelled'))""",
            (oldest,),
        )
        db.execute("DELETE FROM output WHERE at < ?", (oldest,))
        db.execute("DELETE FROM conversation_leases WHERE at < ?", (oldest,))
        drop_old_receipts(db, now)

    async def transact(self, work: Callable[[Connection, float], T]) -> T:
        """Return the tasks whose lease has run out to the queue, then do `work(db, now)` in the same transaction."""

        def transaction(db: Connection) -> T:
            now = self.hub.clock()
            lapse(db, now, self.hub.clock.skipped)
            return work(db, now)

        return await self.store.write(transaction)


def find(db: Connection, id: str, projects: Sequence[str] | None) -> Task | None:
    """It leaves out a task that is on its way to the team, since the team decides about that."""
    where, values = among(projects)
    row = db.execute(f"{_SELECT} WHERE id = ? AND {where} AND NOT moving", (id, *values)).fetchone()
    return _task(row) if row else None


def get(db: Connection, id: str, projects: Sequence[str] | None) -> Task:
    if task := find(db, id, projects):
        return task
    raise rules.missing(id)


def listed(
    db: Connection, projects: Sequence[str] | None, status: str | None, limit: int | None = None, offset: int = 0
) -> list[Task]:
    where, values = among(projects)
    query = (
        f"{_SELECT} WHERE {where} AND status = coalesce(?, status) ORDER BY {rules.order_by(status)} LIMIT ? OFFSET ?"
    )
    return [_task(row) for row in db.execute(query, (*values, status, limit or -1, offset))]


def due(db: Connection, projects: Sequence[str], agent: str, now: float) -> tuple[list[Task], int]:
    """The first tasks that `agent` could take now, and how many there are."""
    where, values = among(projects)
    condition, arguments = f"{where} AND {_TAKEABLE} AND run_at <= ?", (*values, agent, now)
    rows = db.execute(f"{_SELECT} WHERE {condition} ORDER BY priority, run_at, seq LIMIT {MOST_DUE}", arguments)
    tasks = [_task(row) for row in rows]
    return tasks, db.execute(f"SELECT count(*) FROM tasks WHERE {condition}", arguments).fetchone()[0]


def open_projects(db: Connection) -> set[str]:
    query = """SELECT DISTINCT project FROM tasks WHERE status = 'pending'
               UNION SELECT project FROM tasks WHERE status = 'leased'"""
    return {project for (project,) in db.execute(query)}


def push(db: Connection, task: dict[str, Any], after: Sequence[str], projects: Sequence[str] | None) -> str:
    for id in after:
        get(db, id, projects)
    insert(db, "tasks", task)
    db.executemany("INSERT OR IGNORE INTO dependencies VALUES (?, ?)", [(task["id"], id) for id in after])
    return str(task["id"])


def first_due(db: Connection, projects: Sequence[str], agent: str, now: float) -> Task | None:
    where, values = among(projects)
    row = db.execute(
        f"""SELECT id, priority, run_at, token, attempts FROM tasks WHERE {where} AND {_TAKEABLE} AND run_at <= ?
            ORDER BY priority, run_at, seq LIMIT 1""",
        (*values, agent, now),
    ).fetchone()
    return dict(row) if row else None


def lease(db: Connection, projects: Sequence[str], agent: str, seconds: float, now: float) -> str | None:
    if (task := first_due(db, projects, agent, now)) is None:
        return None
    counts = {"token": task["token"] + 1, "attempts": task["attempts"] + 1}
    return change(db, task["id"], {"status": "leased", "agent": agent, "lease_until": now + seconds, **counts})


def next_change(db: Connection, projects: Sequence[str], agent: str) -> float | None:
    """The earliest time at which `agent` might get a task without anyone doing anything."""
    where, values = among(projects)
    moment: float | None = db.execute(
        f"""SELECT min(moment) FROM (
                SELECT min(run_at) AS moment FROM tasks WHERE {where} AND {_TAKEABLE}
                UNION ALL SELECT min(lease_until) FROM tasks WHERE status = 'leased' AND NOT moving)""",
        (*values, agent),
    ).fetchone()[0]
    return moment


def lapse(db: Connection, now: float, was_skipped: Callable[[float], bool]) -> None:
    """Return the tasks whose lease has run out. If the clock only stepped over its end, the task does not die of it."""
    query = "SELECT * FROM tasks WHERE status = 'leased' AND lease_until <= ? AND NOT moving"
    for row in db.execute(query, (now,)).fetchall():
        spare = {"max_attempts": row["attempts"] + 1} if was_skipped(row["lease_until"]) else {}
        change(db, row["id"], rules.lapse(dict(row) | spare, now))


def change(db: Connection, id: str, changes: Changes) -> str:
    db.execute(f"UPDATE tasks SET {' = ?, '.join(changes)} = ? WHERE id = ?", (*changes.values(), id))
    return id


# What the runs of a task printed.


def output_received(db: Connection, id: str, token: int) -> int:
    """How many characters of this run's output have been taken in, counted before redaction."""
    return db.execute("SELECT max(received) FROM output WHERE task = ? AND token = ?", (id, token)).fetchone()[0] or 0


def add_output(db: Connection, id: str, token: int, received: int, text: str, now: float, most_kept: int) -> None:
    start = db.execute("SELECT max(stop) FROM output WHERE task = ?", (id,)).fetchone()[0] or 0
    stop = start + len(text)
    db.execute("INSERT INTO output VALUES (?, ?, ?, ?, ?, ?, ?)", (id, start, stop, token, received, text, now))
    db.execute("DELETE FROM output WHERE task = ? AND stop <= ?", (id, stop - most_kept))


def output_after(db: Connection, id: str, offset: int) -> Iterable[Row]:
    return db.execute("SELECT start, stop, text FROM output WHERE task = ? AND stop > ? ORDER BY stop", (id, offset))


# The leases that conversations have taken, which are given back when those end.


def note_lease(db: Connection, conversation: str, task: Task, now: float) -> None:
    row = (task["id"], task["token"], task["agent"], task["project"], conversation, now)
    db.execute("REPLACE INTO conversation_leases VALUES (?, ?, ?, ?, ?, ?)", row)


def leases_of(db: Connection, conversation: str) -> list[Row]:
    return db.execute("SELECT * FROM conversation_leases WHERE conversation = ?", (conversation,)).fetchall()


def drop_leases(db: Connection, conversation: str) -> None:
    db.execute("DELETE FROM conversation_leases WHERE conversation = ?", (conversation,))


# Moving tasks to the team and back.


def movable(db: Connection, project: str) -> list[Task]:
    """The project's open tasks and those that they wait for, but none that is linked to another project's open task."""
    tasks = {task["id"]: task for task in listed(db, None, None)}
    open_tasks = [task for task in tasks.values() if task["status"] in OPEN]
    staying = _with_linked({id for id, task in tasks.items() if task["project"] != project}, open_tasks)
    going = {task["id"] for task in open_tasks} - staying
    going |= {need for id in going for need in tasks[id]["needs"]} - staying
    return [tasks[id] for id in going]


def _with_linked(ids: set[str], open_tasks: Iterable[Task]) -> set[str]:
    """These tasks, and all that a chain of unmet dependencies connects with them, in either direction."""
    links = defaultdict(list)
    for task in open_tasks:
        for need in task["unmet"]:
            links[need].append(task["id"])
            links[task["id"]].append(need)
    reached, frontier = set(ids), list(ids)
    while frontier:
        found = set(links[frontier.pop()]) - reached
        reached |= found
        frontier += found
    return reached


def freeze(db: Connection, project: str) -> None:
    """Stop handing out the tasks that are about to move, so that none can run both here and with the team."""
    db.executemany("UPDATE tasks SET moving = 1 WHERE id = ?", [(task["id"],) for task in movable(db, project)])


def frozen_projects(db: Connection) -> set[str]:
    return {project for (project,) in db.execute("SELECT DISTINCT project FROM tasks WHERE moving")}


def count_frozen(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM tasks WHERE moving").fetchone()[0])


def team_projects(db: Connection) -> set[str]:
    return frozen_projects(db) | {project for (project,) in db.execute("SELECT DISTINCT project FROM team_tasks")}


def frozen_tasks(db: Connection, project: str) -> list[tuple[Task, list[str]]]:
    """Each task with the requests that it answered. A task comes after those that it depends on."""
    tasks = sorted((task for task in listed(db, [project], None) if task["moving"]), key=lambda task: task["seq"])
    ids = {task["id"] for task in tasks}
    requests = defaultdict(list)
    for request, outcome in db.execute("SELECT request, outcome FROM receipts"):
        requests[json.loads(outcome)].append(request)
    return [({**task, "needs": [id for id in task["needs"] if id in ids]}, requests[task["id"]]) for task in tasks]


def replace_with_copies(db: Connection, project: str, tasks: Sequence[Task]) -> None:
    db.executemany("DELETE FROM tasks WHERE id = ?", [(task["id"],) for task in tasks])
    keep_copies(db, project, (task for task in tasks if task["status"] in OPEN))


def keep_copies(db: Connection, project: str, tasks: Iterable[Task]) -> None:
    for task in tasks:
        db.execute("REPLACE INTO team_tasks VALUES (?, ?, ?)", (task["id"], project, json.dumps(task)))
        db.execute("DELETE FROM tasks WHERE id = ? AND status = 'dead' AND error = ?", (task["id"], _LEFT))  # rejoined


def copied_ids(db: Connection, project: str) -> set[str]:
    return {id for (id,) in db.execute("SELECT id FROM team_tasks WHERE project = ?", (project,))}


def drop_copies(db: Connection, ids: Collection[str]) -> None:
    db.executemany("DELETE FROM team_tasks WHERE id = ?", [(id,) for id in ids])


def take_back(db: Connection, project: str, tasks: Sequence[Task]) -> None:
    """Continue here with the tasks that were withdrawn from the team."""
    ids = {task["id"] for task in tasks}
    for task in tasks:
        blocked = not ids.issuperset(task["unmet"])
        _restore(db, project, {**task, **_held_back(_ORPHANED)} if blocked else task)
    drop_copies(db, ids)


def hold_back(db: Connection, project: str) -> None:
    """Tasks that the team may still run are kept as dead, which runs only if the user says so."""
    query = "SELECT id FROM tasks WHERE project = ? AND moving AND status != 'done'"
    for (id,) in db.execute(query, (project,)).fetchall():
        change(db, id, _held_back(_LEFT))
    db.execute("UPDATE tasks SET moving = 0 WHERE project = ? AND moving", (project,))
    for (copy,) in db.execute("DELETE FROM team_tasks WHERE project = ? RETURNING task", (project,)).fetchall():
        _restore(db, project, {**json.loads(copy), **_held_back(_LEFT), "needs": []})


def _held_back(why: str) -> Changes:
    return {"status": "dead", "lease_until": None, "error": why}


def _restore(db: Connection, project: str, task: Task) -> None:
    if find(db, task["id"], None):
        return
    columns = {name for (name,) in db.execute("SELECT name FROM pragma_table_info('tasks')")} - {"seq", "moving"}
    row = {**{name: task[name] for name in columns}, "project": project}
    if task.get("agent_member"):
        row["lease_until"] = None  # so that an agent of that name here does not pass for its holder
    push(db, row, [id for id in task["needs"] if find(db, id, None)], None)


def _task(row: Row) -> Task:
    task = dict(zip(row.keys(), row, strict=True))
    for column in ("needs", "unmet"):
        task[column] = task[column].split(",") if task[column] else []
    return task
