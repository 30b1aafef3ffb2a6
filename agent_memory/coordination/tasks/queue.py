"""Deferred and recurring tasks, handed out under leases.

A task is stored in one place: in SQLite, or in the team's Postgres. A shared project may have some in each, since what
a member queued before joining stays theirs, and its agents also take global tasks.
"""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.tasks import Task as TaskResult
from agent_memory.conversations.lifecycle import ConversationObserver
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.coordination.tasks import rules, schedule, store
from agent_memory.coordination.tasks.rules import Rule, Task
from agent_memory.coordination.tasks.store import TaskDatabase
from agent_memory.coordination.tasks.sync import TaskSync
from agent_memory.errors import AtlasError, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.projects.lookup import Place
from agent_memory.storage.store import has_receipt, once
from agent_memory.team.membership import Share
from agent_memory.team.team import Team
from cortexdb import StoreUnavailable
from cortexdb.model import iso, iso_or_none, new_id

_SECONDS = re.compile(r"[1-9][0-9]{0,8}(?:\.[0-9]+)?")
_OFF_THE_LOOP = 500


class TaskQueue(Component, ConversationObserver):
    def __init__(
        self, hub: Hub, team: Team, conversations: Conversations, database: TaskDatabase, sync: TaskSync
    ) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations
        self._database = database
        self._sync = sync

    async def task_push(
        self,
        caller: Caller,
        *,
        title: str,
        priority: int,
        owner: str | None,
        body: str,
        run_at: float | None,
        every: float | str | None,
        after: Sequence[str],
        max_attempts: int,
        backoff: float,
        timezone: str | None,
    ) -> TaskResult:
        task: dict[str, Any] = {
            "id": new_id(),
            "project": caller.project,
            "author": caller.agent,
            "title": title,
            "body": body,
            "priority": priority,
            "owner": owner,
            "run_at": run_at,
            "max_attempts": max_attempts,
            "backoff": backoff,
        }
        first_run = now = self.hub.clock()
        if isinstance(every, str) and not _SECONDS.fullmatch(every):
            task.update(cron=every.strip(), timezone=timezone or caller.zone)
            first_run = await asyncio.to_thread(schedule.next_cron, task["cron"], task["timezone"], now)
        else:
            task["interval"] = None if every is None else float(every)
        if share := self._sync.server.writable(caller.project):
            return self._result(await self._sync.push(share, caller, task, after))
        if run_at is not None:
            first_run = run_at
        task.update(created_at=now, run_at=first_run, scheduled_at=first_run)
        return self._result(await self._change(caller, lambda db, _: store.push(db, task, after, caller.overseen)))

    async def task_next(
        self, caller: Caller, agent: str, lease: float, wait: float, teammates: bool
    ) -> TaskResult | None:
        request = _LeaseRequest(self._team, self._database, self._sync, caller, agent, lease, teammates)
        if wait:
            task = await self.hub.bus.until(Topic.TASKS, request.attempt, wait, caller.peer, request.due_in)
        else:
            task = await request.attempt()
        if not task:
            return None
        if conversation := self._leasing_conversation(caller, agent):
            await self._database.store.write(lambda db: store.note_lease(db, conversation, task, self.hub.clock()))
        return self._result(task)

    async def task_done(self, caller: Caller, agent: str, id: str, result: str, token: int | None) -> TaskResult:
        return await self.apply_rule(
            caller, id, lambda task, now: rules.finish(rules.held(task, agent, token), result, now)
        )

    async def task_fail(self, caller: Caller, agent: str, id: str, error: str, token: int | None) -> TaskResult:
        return await self.apply_rule(
            caller, id, lambda task, now: rules.fail(rules.held(task, agent, token), error, now)
        )

    async def task_renew(self, caller: Caller, agent: str, id: str, lease: float, token: int | None) -> TaskResult:
        return await self.apply_rule(
            caller, id, lambda task, now: rules.renew(rules.held(task, agent, token), lease, now)
        )

    async def task_release(self, caller: Caller, agent: str, id: str, token: int | None) -> TaskResult:
        return await self.apply_rule(caller, id, lambda task, now: rules.release(rules.held(task, agent, token)))

    async def task_cancel(self, caller: Caller, id: str) -> TaskResult:
        return await self.apply_rule(caller, id, rules.cancel)

    async def task_retry(self, caller: Caller, id: str) -> TaskResult:
        return await self.apply_rule(caller, id, rules.retry)

    async def task_list(
        self, caller: Caller, status: str | None, limit: int | None = None, offset: int = 0
    ) -> list[TaskResult]:
        await self._return_lapsed()
        tasks = await self._list(caller, status, limit, offset)
        if len(tasks) > _OFF_THE_LOOP:
            return await asyncio.to_thread(lambda: [self._result(task) for task in tasks])
        return [self._result(task) for task in tasks]

    async def task_get(self, caller: Caller, id: str) -> TaskResult:
        await self._return_lapsed()
        own = await self._database.store.read(lambda db: store.find(db, id, caller.overseen))
        return self._result(own or await self._sync.find(caller, id))

    async def due(self, caller: Caller) -> tuple[list[TaskResult], int]:
        """The first tasks that the caller could take now, and how many there are. It never waits on the network."""
        await self._return_lapsed()
        own, total = await self._database.store.read(
            lambda db: store.due(db, caller.visible, caller.agent, self.hub.clock())
        )
        theirs, more = self._sync.known_due(caller)
        first = sorted(own + theirs, key=rules.queue_order)[: store.MOST_DUE]
        return [self._result(task) for task in first], total + more

    async def on_conversation_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Return the tasks of a conversation that has ended. If the team cannot be told, that lease runs out."""
        leases = await self._database.store.read(lambda db: store.leases_of(db, conversation.id))
        for lease in leases:
            holder = Caller(lease["agent"], "", None, (), new_id(), None, None, Peer())
            holder = holder.moved(self.hub.projects, Place(lease["project"], None))
            with suppress(AtlasError):
                rule = partial(rules.abandon, agent=lease["agent"], token=lease["token"])
                await self.apply_rule(holder, lease["task"], rule)
        if leases:
            await self._database.store.write(lambda db: store.drop_leases(db, conversation.id))

    async def apply_rule(self, caller: Caller, id: str, rule: Rule) -> TaskResult:
        """Change a task wherever it is stored. One that was leased from the team is not looked for here first."""
        share = self._team.shared(caller.project)
        if not (share and self._sync.shared.has_leased(share, id)):
            with suppress(NotFound):
                own = await self._change(
                    caller, lambda db, now: store.change(db, id, rule(store.get(db, id, caller.overseen), now))
                )
                return self._result(own)
            if not (share := self._team.shared((await self._sync.find(caller, id))["project"])):
                raise rules.missing(id)
        return self._result(await self._sync.shared.edit(share, caller.request, id, rule))

    async def _list(self, caller: Caller, status: str | None, limit: int | None, offset: int) -> list[Task]:
        read, shares = self._database.store.read, self._sync.server.shares(caller.overseen)
        if not shares:
            return await read(lambda db: store.listed(db, caller.overseen, status, limit, offset))
        end = limit + offset if limit else None
        local = await read(lambda db: store.listed(db, caller.overseen, status, end))
        if not local:
            return await self._sync.shared.listed(shares, status, limit, offset)
        merged = {task["id"]: task for task in (*local, *await self._sync.shared.listed(shares, status, end, 0))}
        return sorted(merged.values(), key=partial(rules.list_order, status))[offset:end]

    def _leasing_conversation(self, caller: Caller, agent: str) -> str | None:
        """The conversation that a lease ends with: one that asks for itself, or that alone can go by this name.

        Having the holder's name is not enough. A worker leases a task under the name that it then gives to an agent,
        and records the result after that agent's conversation has ended.
        """
        for conversation in self._conversations.live.values():
            asks_for_itself = agent == conversation.name and caller.session == conversation.id
            if asks_for_itself or agent == conversation.generated_name:
                return conversation.id
        return None

    async def _return_lapsed(self) -> None:
        """Done before a read. On a full disk the read goes ahead, and shows an expired lease as it is stored."""
        with suppress(StoreUnavailable):
            await self._database.transact(lambda db, now: None)

    async def _change(self, caller: Caller, work: Callable[[Connection, float], str]) -> Task:
        task = await self._database.transact(
            lambda db, now: store.get(db, once(db, caller.request, now, lambda: work(db, now)), None)
        )
        self.hub.bus.wake(Topic.TASKS)
        return task

    def _result(self, task: Task) -> TaskResult:
        return {
            "id": task["id"],
            "title": task["title"],
            "body": task["body"],
            "priority": task["priority"],
            "owner": task["owner"],
            "status": task["status"],
            "project": self.hub.projects.name(task["project"]),
            "author": task["author"],
            "created_at": iso(task["created_at"]),
            "run_at": iso(task["run_at"]),
            "every": task["cron"] or task["interval"],
            "after": task["needs"],
            "blocked_by": task["unmet"],
            "agent": task["agent"],
            "lease_until": iso_or_none(task["lease_until"] if task["status"] == "leased" else None),
            "token": task["token"],
            "attempts": task["attempts"],
            "max_attempts": task["max_attempts"],
            "runs": task["runs"],
            "result": task["result"],
            "error": task["error"],
            "member": task.get("member"),
            "owner_member": task.get("owner_member"),
            "agent_member": task.get("agent_member"),
        }


@dataclass(slots=True)
class _LeaseRequest:
    """One call of `task_next`, which takes the first due task from this machine's queue or the team's."""

    team: Team
    database: TaskDatabase
    sync: TaskSync
    caller: Caller
    agent: str
    seconds: float
    teammates: bool  # whether to take tasks that teammates pushed; SQLite has none of those
    team_due_in: float | None = None

    async def attempt(self) -> Task | None:
        if not (share := self.team.shared(self.caller.project)):
            return await self.database.transact(self._take_local)
        local = None
        if await self.sync.has_local(self.caller.visible):
            is_repeat, local = await self.database.transact(self._look_local)
            if is_repeat:
                if task := await self.database.transact(self._take_local):
                    return task
                local = None  # the task that the first request got may have moved to the team since
        if not local:
            return await self._take_from_team(share, before=None)
        with suppress(Unavailable, InvalidInput):  # a local task can be taken without the team
            if task := await self._take_from_team(share, before=local):
                return task
        return await self.database.transact(self._take_local) or await self.attempt()

    async def due_in(self) -> float | None:
        """Seconds until another attempt could succeed although nobody has changed a task."""
        moment = await self.database.store.read(lambda db: store.next_change(db, self.caller.visible, self.agent))
        waits = (self.team_due_in, None if moment is None else moment - self.database.hub.clock())
        return min((wait for wait in waits if wait is not None), default=None)

    async def _take_from_team(self, share: Share, before: Task | None) -> Task | None:
        await self.sync.finish_moving()
        task, self.team_due_in = await self.sync.shared.lease(
            share, self.caller.request, self.agent, self.seconds, before, self.teammates
        )
        return task

    def _look_local(self, db: Connection, now: float) -> tuple[bool, Task | None]:
        return has_receipt(db, self.caller.request), store.first_due(db, self.caller.visible, self.agent, now)

    def _take_local(self, db: Connection, now: float) -> Task | None:
        caller = self.caller
        id = once(db, caller.request, now, lambda: store.lease(db, caller.visible, self.agent, self.seconds, now))
        task = store.find(db, id, None) if id else None
        # A request that is sent again after its lease has passed on must not be told that it holds the task.
        return task if task and (task["status"], task["agent"]) == ("leased", self.agent) else None
