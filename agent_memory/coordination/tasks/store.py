"""Tasks in SQLite. Each function works inside its caller's transaction."""

from collections.abc import Callable, Sequence
from sqlite3 import Connection, Row
from typing import Any

from agent_memory.coordination.tasks import rules
from agent_memory.coordination.tasks.rules import Changes, Task
from agent_memory.storage.store import among, drop_old_receipts, insert

ENDED_LIFE = 30 * 86_400
MOST_DUE = 20

_UNMET = "FROM dependencies JOIN tasks AS needed ON needed.id = needs WHERE task = tasks.id AND needed.runs = 0"
_SELECT = f"""SELECT *, (SELECT group_concat(needs) FROM dependencies WHERE task = tasks.id) AS needs,
                        (SELECT group_concat(needs) {_UNMET}) AS unmet FROM tasks"""
_TAKEABLE = f"""status = 'pending' AND NOT moving AND (owner IS NULL OR owner = ? COLLATE name)
                AND NOT EXISTS (SELECT 1 {_UNMET})"""


def find(db: Connection, id: str, projects: Sequence[str] | None) -> Task | None:
    """One that is on its way to the team is no longer decided here."""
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
    query = f"{_SELECT} WHERE {where} AND status = coalesce(?, status) ORDER BY {rules.order(status)} LIMIT ? OFFSET ?"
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


def prune(db: Connection, now: float) -> None:
    """Tasks that are done or cancelled go after 30 days, unless one that is open names them. Dead ones stay."""
    db.execute(
        """DELETE FROM tasks WHERE status IN ('done', 'cancelled') AND ended_at < ? AND NOT EXISTS (
               SELECT 1 FROM dependencies JOIN tasks AS waiting ON waiting.id = task
               WHERE needs = tasks.id AND waiting.status NOT IN ('done', 'cancelled'))""",
        (now - ENDED_LIFE,),
    )
    drop_old_receipts(db, now)


def _task(row: Row) -> Task:
    task = dict(zip(row.keys(), row, strict=True))
    for column in ("needs", "unmet"):
        task[column] = task[column].split(",") if task[column] else []
    return task
