"""The half of agent_taskqueue that moves tasks to the team and back, and keeps what must be known without it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from agent_memory.coordination.tasks import moving, store
from agent_memory.coordination.tasks.rules import Task
from agent_memory.coordination.tasks.shared import SharedTasks
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.team.server import TeamServer
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Share
from agent_memory.text import names

_SHORTEST_REST = 0.1
_REST_PER_TASK = 0.001
_MOST_KNOWN = 200


@dataclass(slots=True)
class _Due:
    tasks: dict[str, Task] = field(default_factory=dict)
    more: Counter[str | None] = field(default_factory=Counter)  # how many each owner has besides


class Following(Component, Shareable):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.server = TeamServer(hub, hub.team)
        self.shared = SharedTasks(hub, self._changed)
        self._unannounced: set[str] = set()
        self._due: dict[str, _Due] = {}
        self._carrying = asyncio.Lock()
        self._frozen: set[str] = set()
        self._writes = 0
        self._local: tuple[int, set[str]] = (-1, set())

    async def open(self) -> None:
        await super().open()
        self.store.after_write = self._written
        self._written()
        self._frozen = await self.store.read(moving.frozen_projects)

    async def run(self) -> None:
        await self.server.follow(Topic.TASKS, self._sync, self._hold_back_unshared, self._rest)

    async def tidy(self) -> None:
        await super().tidy()
        await self.server.prune()

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"tasks": len(await self.store.read(lambda db: moving.movable(db, project)))}

    async def on_share(self, project: str) -> None:
        await self.server.now()  # while the team cannot be reached, they had better stay at work here
        async with self._carrying:
            self._frozen.add(project)
            await self.store.write(lambda db: moving.freeze(db, project))
        await self.finish_carrying()

    async def on_unshare(self, project: str) -> None:
        share = self.hub.team.shared(project)
        if share and not share.read_only and self.hub.team.online:
            await self.finish_carrying()
            tasks = await self.shared.withdraw(share)
            await self.store.write(lambda db: moving.take_back(db, project, tasks))
            await self.shared.withdraw(share, [task["id"] for task in tasks])
            await self._copy_own(share)

    async def notices(self, caller: Caller) -> list[str]:
        if self.hub.team.shared(caller.project) and self.hub.team.trouble:
            return ["The team cannot be reached: its tasks are not listed, and teammates' claims and mail may be old."]
        return []

    async def team_backlog(self) -> int:
        return await self.store.read(moving.count_frozen) if self._frozen else 0

    async def finish_carrying(self) -> None:
        if not self._frozen:
            return
        async with self.server.locked(self._carrying):
            for share in self.server.shares(list(self._frozen)):
                tasks = await self.store.write(partial(moving.frozen, project=share.project))
                await self.shared.carry(share, tasks)
                await self.store.write(partial(moving.departed, project=share.project, tasks=[t for t, _ in tasks]))
                self._frozen.discard(share.project)
                self.hub.bus.wake(Topic.TASKS)

    async def has_local(self, projects: Sequence[str]) -> bool:
        """Whether any of them has open tasks on this machine. Mostly it has none, which is then known at no cost."""
        if self._local[0] != (writes := self._writes):
            self._local = (writes, await self.store.read(store.open_projects))
        return not self._local[1].isdisjoint(projects)

    async def keep_copy(self, task: Task) -> None:
        await self.store.write(lambda db: moving.keep_copies(db, task["project"], [task]))
        if not self.hub.team.shared(task["project"]):
            await self._hold_back_unshared()

    def known_due(self, caller: Caller) -> tuple[list[Task], int]:
        """None while the team cannot be reached, since none could be taken."""
        share = self.hub.team.shared(caller.project)
        if not (share and not share.read_only and self.hub.team.online and (due := self._due.get(share.id))):
            return [], 0

        def may_take(owner: str | None) -> bool:
            return owner is None or names.same(owner, caller.agent)

        tasks = [task for task in due.tasks.values() if may_take(task["owner"])]
        return tasks, len(tasks) + sum(count for owner, count in due.more.items() if may_take(owner))

    def _rest(self) -> float:
        """A round reads the whole queue, and must not slow those who work on it."""
        return _SHORTEST_REST + _REST_PER_TASK * sum(len(due.tasks) + due.more.total() for due in self._due.values())

    def _written(self) -> None:
        self._writes += 1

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
        self._due[share.id] = _Due({task["id"]: task for task in tasks}, totals - Counter(t["owner"] for t in tasks))
        await self._copy_own(share)
        return due_in

    async def _copy_own(self, share: Share) -> None:
        """A member who is cut off from the team must still have the tasks that they queued."""
        copied = await self.store.read(lambda db: moving.copied(db, share.project))
        if (current := await self.shared.own_open(share)) is None:
            return
        if ended := copied - current:
            await self.store.write(lambda db: moving.drop_copies(db, ended))
        if fresh := list(current - copied):
            tasks = await self.shared.with_ids([share], fresh)
            await self.store.write(lambda db: moving.keep_copies(db, share.project, tasks))

    async def _hold_back_unshared(self) -> None:
        """However the sharing ended: by a farewell, without one, or while the service was down."""
        self._due = {id: due for id, due in self._due.items() if self.hub.team.with_id(id)}
        for project in await self.store.read(moving.team_projects):
            if not self.hub.team.shared(project):
                await self.store.write(partial(moving.hold_back, project=project))
                self._frozen.discard(project)
                self.hub.bus.wake(Topic.TASKS)
