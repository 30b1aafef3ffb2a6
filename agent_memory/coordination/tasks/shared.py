"""The team's queue in Postgres. Leasing a task and finishing it take one round trip each."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agent_memory.coordination.tasks import rules, schedule
from agent_memory.coordination.tasks.rules import Rule, Task
from agent_memory.coordination.tasks.store import MOST_DUE, OPEN
from agent_memory.errors import Conflict, NotFound
from agent_memory.hub.hub import Hub
from agent_memory.team.membership import Share
from agent_memory.team.server import TeamServer
from agent_memory.team.team import Team

_MOST_LEASES = 1000
_BATCH = 200
_NOTE_EVERY = 600.0
_SAME_CLOCK = 2.0  # seconds by which two clocks may seem to differ only because of network delay

_SELECT = "SELECT *, atlas.now() AS now FROM atlas.tasks WHERE withdrawn IS NULL AND project = ANY ($1)"
_LAPSED = "status = 'leased' AND lease_until <= atlas.now()"
_READY = "status = 'pending' AND cardinality(unmet) = 0"
_DUE = f"""
    WITH due AS (SELECT id, owner, count(*) OVER (PARTITION BY owner) AS total,
                        row_number() OVER (PARTITION BY owner ORDER BY priority, run_at, seq) AS place
                 FROM atlas.tasks WHERE project = $1 AND {_READY} AND run_at <= atlas.now()
                                    AND coalesce(owner_member, $2) = $2)
    SELECT tasks.*, total FROM due JOIN atlas.tasks USING (id)
    WHERE project = $1 AND place <= {MOST_DUE} ORDER BY place"""
_NEXT_CHANGE = f"""
    SELECT least((SELECT min(run_at) FROM atlas.tasks WHERE project = $1 AND {_READY} AND run_at > atlas.now()),
                 (SELECT min(lease_until) FROM atlas.tasks
                  WHERE project = $1 AND status = 'leased' AND lease_until > atlas.now())) - atlas.now()"""


class _Seen(NamedTuple):
    """A task as it was last read. The server's time is `time.monotonic() + offset`."""

    task: Task
    offset: float


class SharedTasks:
    def __init__(self, hub: Hub, team: Team, changed: Callable[[Share, Task, float], None]) -> None:
        self._server = TeamServer(hub, team)
        self._team = team
        self._hub = hub
        self._changed = changed
        self._leases: dict[tuple[str, str], _Seen] = {}  # by share and task, so that a change needs no read first
        self._noted: dict[tuple[str, str], float] = {}  # until when a worker's name need not be told to the team again

    def has_leased(self, share: Share, id: str) -> bool:
        return (share.id, id) in self._leases

    async def push(self, share: Share, request: str, task: dict[str, Any], needs: Sequence[str]) -> Task:
        if task.get("cron"):
            task["timezone"] = await asyncio.to_thread(schedule.portable, task["timezone"])
            if task["run_at"] is None:
                now = await self._server.now()
                task["run_at"] = await asyncio.to_thread(schedule.next_cron, task["cron"], task["timezone"], now)
        given = json.dumps({**task, "needs": list(dict.fromkeys(needs))})
        reply = await self._server.change(share, "SELECT atlas.task_push($1, $2, $3)", [request], given)
        return self._report(share, self._see(share, reply), reply)

    async def lease(
        self, share: Share, request: str, agent: str, seconds: float, before: Task | None, teammates: bool
    ) -> tuple[Task | None, float | None]:
        """Lease the next task, unless the local task `before` goes first. With no task, also gives the wait for one."""
        bound = rules.queue_order(before) if before else (None, None)
        call = "SELECT atlas.task_next($1, $2, $3, $4, $5, $6, $7, $8)"
        is_new = self._noted.get(worker := (share.id, agent), 0) < time.monotonic()
        arguments = (request, agent, seconds, *bound, is_new, teammates)
        while "lapsed" in (reply := await self._server.change(share, call, *arguments)):
            await self.lapse([share])
        if reply.get("task"):
            if is_new:
                self._noted = {other: until for other, until in self._noted.items() if until > time.monotonic()}
                self._noted[worker] = time.monotonic() + _NOTE_EVERY
            return self._report(share, self._see(share, reply), reply), None
        if reply.get("next_change"):
            return None, reply["next_change"] - reply["now"]
        return None, None

    async def edit(self, share: Share, request: str | None, id: str, rule: Rule) -> Task:
        """Apply a rule, with optimistic locking.

        The rule runs here, on the task as last seen. Postgres applies its changes only if that version and the time
        are still current. If not, it sends the task back, and the rule runs again.
        """
        seen, is_fresh = self._leases.get((share.id, id)), False
        while True:
            proposal: tuple[Any, ...] = (None, None, None)
            if seen:
                now = time.monotonic() + seen.offset
                lapsed = rules.lapse(seen.task, now)
                try:
                    changes = lapsed | rule({**seen.task, **lapsed}, now)
                    if changes:
                        proposal = (seen.task["version"], now, json.dumps(changes))
                    elif is_fresh:
                        return seen.task
                except Conflict:
                    if is_fresh:
                        raise
            call = "SELECT atlas.task_change($1, $2, $3, $4, $5, $6)"
            reply = await self._server.change(share, call, request, id, *proposal)
            if seen and reply.get("applied") and "task" not in reply:
                changed = {**seen.task, **changes, "version": seen.task["version"] + 1}
                return self._report(share, self._keep(share, changed, reply), reply)
            if "task" not in reply:
                raise rules.missing(id)
            seen, is_fresh = self._see(share, reply), True
            if reply["applied"]:
                return self._report(share, seen, reply)

    async def lapse(self, shares: Sequence[Share]) -> None:
        """Requeue the tasks whose lease has run out. `edit` does that before any rule, even an empty one."""
        for share in shares:
            if share.read_only:
                continue
            for row in await self._server.rows(
                f"SELECT id FROM atlas.tasks WHERE project = $1 AND {_LAPSED}", share.id
            ):
                with suppress(NotFound):  # its member has just taken it back
                    await self.edit(share, None, row["id"], lambda task, now: {})

    async def with_ids(self, shares: Sequence[Share], ids: Sequence[str]) -> list[Task]:
        return await self._read(shares, "AND id = ANY ($2)", ids)

    async def listed(self, shares: Sequence[Share], status: str | None, limit: int | None, offset: int) -> list[Task]:
        await self.lapse(shares)
        rest = f"""AND (status::text = coalesce($2, status::text) OR {_LAPSED})
                   ORDER BY {rules.order_by(status)} LIMIT $3 OFFSET $4"""
        tasks = await self._read(shares, rest, status, limit, offset)
        return [task for task in tasks if status in (None, task["status"])]

    async def due(self, share: Share) -> tuple[list[Task], float | None]:
        """The first due tasks of each owner and of none, each with their `total`; and the seconds to a change."""
        await self.lapse([share])
        rows = await self._server.rows(_DUE, share.id, self._team.member)
        return [self._task(share, dict(row)) for row in rows], await self._server.value(_NEXT_CHANGE, share.id)

    async def own_open(self, share: Share) -> set[str] | None:
        """The ids of this member's open tasks. None once access has ended, when they would all seem to be gone."""
        query = """SELECT ARRAY(SELECT id::text FROM atlas.tasks
                                WHERE project = $1 AND member = $2 AND status::text = ANY ($3))
                   WHERE atlas.can_read($1)"""
        ids = await self._server.value(query, share.id, self._team.member, OPEN)
        return None if ids is None else set(ids)

    async def announce(self, share: Share) -> None:
        await self._server.value("SELECT atlas.wake($1, 'tasks')", share.id)

    async def move_in(self, share: Share, tasks: Sequence[tuple[Task, list[str]]]) -> None:
        skew = await self._skew()

        def arguments(batch: Sequence[tuple[Task, list[str]]]) -> list[tuple[Any, ...]]:
            zones = {task["timezone"]: schedule.portable(task["timezone"]) for task, _ in batch if task["cron"]}
            rows = []
            for task, requests in batch:
                moved = rules.on_other_clock(task, skew) | {"timezone": zones.get(task["timezone"])}
                rows.append((share.id, requests, json.dumps(moved)))
            return rows

        for start in range(0, len(tasks), _BATCH):
            batch = await asyncio.to_thread(arguments, tasks[start : start + _BATCH])
            async with self._team.connection() as db:
                await db.executemany("SELECT atlas.task_push($1, $2, $3)", batch)

    async def withdraw(self, share: Share, received: Sequence[str] = ()) -> list[Task]:
        """Take this member's tasks out of the queue. Call it again with their ids once they are stored here."""
        skew = await self._skew()
        tasks = await self._server.change(share, "SELECT atlas.task_withdraw($1, $2)", received)
        return [
            rules.on_other_clock(self._task(share, task), -skew) | {"status": task["withdrawn"], "ended_at": None}
            for task in tasks
        ]

    async def _skew(self) -> float:
        skew = await self._server.now() - self._hub.clock()
        return skew if abs(skew) > _SAME_CLOCK else 0.0

    async def _read(self, shares: Sequence[Share], rest: str, *values: Any) -> list[Task]:
        by_id = {share.id: share for share in shares}
        rows = await self._server.rows(f"{_SELECT} {rest}", list(by_id), *values)

        def convert() -> list[Task]:
            """A lease that has run out is shown as returned, even to a member who may not return it."""
            tasks = (self._task(by_id[row["project"]], dict(row)) for row in rows)
            return [task | rules.lapse(task, task["now"]) for task in tasks]

        return await asyncio.to_thread(convert) if len(rows) > _BATCH else convert()

    def _report(self, share: Share, seen: _Seen, reply: dict[str, Any]) -> Task:
        self._changed(share, seen.task, reply["now"])
        return seen.task

    def _see(self, share: Share, reply: dict[str, Any]) -> _Seen:
        return self._keep(share, self._task(share, reply["task"]), reply)

    def _keep(self, share: Share, task: Task, reply: dict[str, Any]) -> _Seen:
        seen = _Seen(task, reply["now"] - time.monotonic())
        key = (share.id, seen.task["id"])
        self._leases.pop(key, None)
        if seen.task["status"] == "leased":
            self._leases[key] = seen
            if len(self._leases) > _MOST_LEASES:
                del self._leases[next(iter(self._leases))]
        return seen

    def _task(self, share: Share, row: dict[str, Any]) -> dict[str, Any]:
        for column in ("member", "owner_member", "agent_member"):
            row[column] = self._server.teammate(row[column])
        row["project"] = share.project
        return row
