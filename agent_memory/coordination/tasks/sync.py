"""Keeping this machine in step with the team's queue.

Sharing a project moves its open tasks to the team, and unsharing brings the member's own back. Meanwhile this keeps
the team's due tasks in memory, for briefs, and a copy of the member's own in SQLite, in case they are cut off.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agent_memory.coordination.tasks import rules, store
from agent_memory.coordination.tasks.rules import Task
from agent_memory.coordination.tasks.shared import SharedTasks
from agent_memory.coordination.tasks.store import TaskDatabase
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.team.membership import Share
from agent_memory.team.server import TeamServer
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Team
from agent_memory.text import names

_SHORTEST_REST = 0.1
_LONGEST_REST = 120.0
_REST_PER_TASK = 0.0005  # for each member
_MOST_KNOWN = 200


@dataclass(slots=True)
class _Due:
    tasks: dict[str, Task] = field(default_factory=dict)
    more: Counter[str | None] = field(default_factory=Counter)  # how many each owner has besides


class TaskSync(Component, Shareable):
    def __init__(self, hub: Hub, team: Team, database: TaskDatabase) -> None:
        super().__init__(hub)
        self._team = team
        self._database = database
        self.server = TeamServer(hub, team)
        self.shared = SharedTasks(hub, team, self._changed)
        self._unannounced: set[str] = set()  # shares with changes that teammates have yet to be woken for
        self._due: dict[str, _Due] = {}
        self._move_lock = asyncio.Lock()
        self._frozen: set[str] = set()  # projects whose tasks are on their way to the team
        self._local: tuple[int, set[str]] = (-1, set())  # the store's revision, and the projects with open tasks at it

    async def open(self) -> None:
        self._local = (-1, set())
        self._frozen = await self._database.store.read(store.frozen_projects)

    async def follow(self) -> None:
        await self.server.follow(Topic.TASKS, self._sync, self._hold_back_unshared, self._rest)

    async def tidy(self) -> None:
        await self.server.prune()

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"tasks": len(await self._database.store.read(lambda db: store.movable(db, project)))}

    async def on_share(self, project: str) -> None:
        await self.server.now()  # raises if the team cannot be reached, and then the tasks stay usable here
        async with self._move_lock:
            self._frozen.add(project)
            await self._database.store.write(lambda db: store.freeze(db, project))
        await self.finish_moving()

    async def on_unshare(self, project: str) -> None:
        share = self._team.shared(project)
        if share and not share.read_only and self._team.online:
            await self.finish_moving()
            tasks = await self.shared.withdraw(share)
            await self._database.store.write(lambda db: store.take_back(db, project, tasks))
            await self.shared.withdraw(share, [task["id"] for task in tasks])
            await self._copy_own(share)

    async def notices(self, caller: Caller) -> list[str]:
        if self._team.shared(caller.project) and self._team.trouble:
            return ["The team cannot be reached: its tasks are not listed, and teammates' claims and mail may be old."]
        return []

    async def team_backlog(self) -> int:
        return await self._database.store.read(store.count_frozen) if self._frozen else 0

    async def finish_moving(self) -> None:
        """Send the frozen tasks to the team. Whoever asks the team about a task does this first."""
        if not self._frozen:
            return
        async with self.server.locked(self._move_lock):
            for share in self.server.shares(list(self._frozen)):
                tasks = await self._database.store.write(partial(store.frozen_tasks, project=share.project))
                await self.shared.move_in(share, tasks)
                await self._database.store.write(
                    partial(store.replace_with_copies, project=share.project, tasks=[task for task, _ in tasks])
                )
                self._frozen.discard(share.project)
                self.hub.bus.wake(Topic.TASKS)

    async def has_local(self, projects: Sequence[str]) -> bool:
        """Whether any of the projects has open tasks in SQLite. It is cached, since a shared one mostly has none."""
        if self._local[0] != (revision := self._database.store.revision):
            self._local = (revision, await self._database.store.read(store.open_projects))
        return not self._local[1].isdisjoint(projects)

    async def find(self, caller: Caller, id: str) -> Task:
        """A task in the team's queue."""
        if shares := self.server.shares(caller.overseen):
            await self.finish_moving()
            if tasks := await self.shared.with_ids(shares, [id]):
                return tasks[0]
        raise rules.missing(id)

    async def push(self, share: Share, caller: Caller, task: dict[str, Any], after: Sequence[str]) -> Task:
        await self.finish_moving()
        if task["owner"]:
            await self.server.require_unambiguous(share, task["owner"])
        with_team = {needed["id"] for needed in await self.shared.with_ids([share], after)} if after else set()
        for id in after:
            if id not in with_team:
                await self._require_done(caller, id)
        pushed = await self.shared.push(share, caller.request, task, [id for id in after if id in with_team])
        await self._keep_copy(pushed)
        return pushed

    def known_due(self, caller: Caller) -> tuple[list[Task], int]:
        """The team's first due tasks for the caller, and their total. Offline there are none, as none can be taken."""
        share = self._team.shared(caller.project)
        if not share or share.read_only or not self._team.online:
            return [], 0
        due = self._due.get(share.id, _Due())

        def may_take(owner: str | None) -> bool:
            return owner is None or names.same(owner, caller.agent)

        tasks = [task for task in due.tasks.values() if may_take(task["owner"])]
        return tasks, len(tasks) + sum(count for owner, count in due.more.items() if may_take(owner))

    async def _require_done(self, caller: Caller, id: str) -> None:
        needed = await self._database.store.read(lambda db: store.get(db, id, caller.overseen))
        if not needed["runs"]:
            raise InvalidInput(
                f"Task {id} is only on this machine, so a task of the team's cannot wait for it. "
                "Push this one when that is done."
            )

    async def _keep_copy(self, task: Task) -> None:
        await self._database.store.write(lambda db: store.keep_copies(db, task["project"], [task]))
        if not self._team.shared(task["project"]):
            await self._hold_back_unshared()

    def _rest(self) -> float:
        """Seconds between rounds. Every member reads the whole queue, and together they must not slow its workers."""
        tasks = sum(len(due.tasks) + due.more.total() for due in self._due.values())
        members = len(self._team.membership.members) if self._team.membership else 0
        return min(_SHORTEST_REST + _REST_PER_TASK * tasks * members, _LONGEST_REST)

    def _changed(self, share: Share, task: Task, now: float) -> None:
        """A brief shows this machine's own changes at once, and the next round tells the team."""
        due = self._due.setdefault(share.id, _Due())
        due.tasks.pop(task["id"], None)
        is_due = task["status"] == "pending" and task["run_at"] <= now and not (task["unmet"] or task["owner_member"])
        if is_due and len(due.tasks) < _MOST_KNOWN:
            due.tasks[task["id"]] = task
        if share.id not in self._unannounced:
            self._unannounced.add(share.id)
            self.hub.bus.wake(Topic.TASKS)

    async def _sync(self, share: Share) -> float | None:
        if share.id in self._unannounced:
            self._unannounced.discard(share.id)
            await self.shared.announce(share)
        tasks, due_in = await self.shared.due(share)
        totals = Counter({task["owner"]: task["total"] for task in tasks})
        listed = Counter(task["owner"] for task in tasks)
        self._due[share.id] = _Due({task["id"]: task for task in tasks}, totals - listed)
        await self._copy_own(share)
        return due_in

    async def _copy_own(self, share: Share) -> None:
        """A member who is cut off from the team must still have the tasks that they queued."""
        copied = await self._database.store.read(lambda db: store.copied_ids(db, share.project))
        if (current := await self.shared.own_open(share)) is None:
            return
        if ended := copied - current:
            await self._database.store.write(lambda db: store.drop_copies(db, ended))
        if fresh := list(current - copied):
            tasks = await self.shared.with_ids([share], fresh)
            await self._database.store.write(lambda db: store.keep_copies(db, share.project, tasks))

    async def _hold_back_unshared(self) -> None:
        """Clean up after projects that are not shared any more, even if that ended while the service was down."""
        self._due = {id: due for id, due in self._due.items() if self._team.with_id(id)}
        for project in await self._database.store.read(store.team_projects):
            if not self._team.shared(project):
                await self._database.store.write(partial(store.hold_back, project=project))
                self._frozen.discard(project)
                self.hub.bus.wake(Topic.TASKS)
