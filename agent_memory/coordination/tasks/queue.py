"""Deferred and recurring tasks, handed out under leases.

A task lies in one place: here, or with the team. A shared project may have some in each, since what a member queued
before joining stays theirs, and its agents also take global tasks.
"""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from agent_memory.client.operations.tasks import LONGEST_APPEND, Appended, TaskOutput
from agent_memory.client.operations.tasks import Task as TaskResult
from agent_memory.conversations.lifecycle import ConversationObserver
from agent_memory.conversations.live import Conversation
from agent_memory.coordination.tasks import conversation_leases, output, redacting, rescheduling, rules, schedule, store
from agent_memory.coordination.tasks.following import Following
from agent_memory.coordination.tasks.rules import Rule, Task
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.projects.lookup import Place
from agent_memory.storage.store import has_receipt, once
from agent_memory.storage.timeline import Shift
from agent_memory.team.membership import Share
from agent_memory.text import names
from cortexdb import StoreUnavailable
from cortexdb.model import iso, iso_or_none, new_id

T = TypeVar("T")

_SECONDS = re.compile(r"[1-9][0-9]{0,8}(?:\.[0-9]+)?")
_OFF_THE_LOOP = 500


class TaskQueue(Following, ConversationObserver):
    database = "taskqueue.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("tasks.created_at", "tasks.lease_until", "tasks.ended_at", "output.at", "conversation_leases.at")

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        rescheduling.follow(db, shift)  # first, since it goes by the times as they were
        super().move_timestamps(db, shift)

    def prune(self, db: Connection, now: float) -> None:
        store.prune(db, now)
        output.prune(db, now)
        conversation_leases.prune(db, now)

    async def task_push(
        self, caller: Caller, every: float | str | None, after: Sequence[str], timezone: str | None, **task: Any
    ) -> TaskResult:
        first = now = self.hub.clock()
        if isinstance(every, str) and not _SECONDS.fullmatch(every):
            task.update(cron=every.strip(), timezone=timezone or caller.zone)
            first = await asyncio.to_thread(schedule.next_cron, task["cron"], task["timezone"], now)
        else:
            task["interval"] = every and float(every)
        task.update(id=new_id(), project=caller.project, author=caller.agent)
        if share := self.server.writable(caller.project):
            return self._present(await self._push_to_team(share, caller, task, after))
        first = first if task["run_at"] is None else task["run_at"]
        task.update(created_at=now, run_at=first, scheduled_at=first)
        return self._present(await self._change(caller, lambda db, _: store.push(db, task, after, caller.overseen)))

    async def task_next(
        self, caller: Caller, agent: str, lease: float, wait: float, teammates: bool = True
    ) -> TaskResult | None:
        """Every task in SQLite is this member's own, so only Postgres has any to pass over."""
        team_due_in: float | None = None

        def take(db: Connection, now: float) -> Task | None:
            id = once(db, caller.request, now, lambda: store.lease(db, caller.visible, agent, lease, now))
            task = store.find(db, id, None) if id else None
            # A request that is sent again after its lease has passed on must not be told that it holds the task.
            return task if task and (task["status"], task["agent"]) == ("leased", agent) else None

        def look(db: Connection, now: float) -> tuple[bool, Task | None]:
            return has_receipt(db, caller.request), store.first_due(db, caller.visible, agent, now)

        async def attempt() -> Task | None:
            nonlocal team_due_in
            if share := self.hub.team.shared(caller.project):
                answered, own = await self._current(look) if await self.has_local(caller.visible) else (False, None)
                if answered:
                    if task := await self._current(take):
                        return task
                    own = None  # the task that it got may have moved to the team since
                with suppress(*((Unavailable, InvalidInput) if own else ())):  # one's own needs nobody's leave
                    await self.finish_carrying()
                    task, team_due_in = await self.shared.lease(share, caller.request, agent, lease, own, teammates)
                    if task or not own:
                        return task
                return await self._current(take) or await attempt()
            return await self._current(take)

        async def due_in() -> float | None:
            moment = await self.store.read(lambda db: store.next_change(db, caller.visible, agent))
            waits = (team_due_in, None if moment is None else moment - self.hub.clock())
            return min((wait for wait in waits if wait is not None), default=None)

        if wait:
            task = await self.hub.bus.until(Topic.TASKS, attempt, wait, caller.peer, due_in)
        else:
            task = await attempt()
        if task and (conversation := conversation_leases.taker(self.hub.conversations, caller, agent)):
            await self.store.write(lambda db: conversation_leases.note(db, conversation, task, self.hub.clock()))
        return self._present(task) if task else None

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
        if shares := self.server.shares(caller.overseen):
            end = limit and limit + offset
            own = await self.store.read(lambda db: store.listed(db, caller.overseen, status, end))
            if own:
                merged = {task["id"]: task for task in (*own, *await self.shared.listed(shares, status, end, 0))}
                tasks = sorted(merged.values(), key=partial(rules.place, status))[offset:end]
            else:
                tasks = await self.shared.listed(shares, status, limit, offset)
        else:
            tasks = await self.store.read(lambda db: store.listed(db, caller.overseen, status, limit, offset))
        presented = map(self._present, tasks)
        return await asyncio.to_thread(lambda: list(presented)) if len(tasks) > _OFF_THE_LOOP else list(presented)

    async def task_get(self, caller: Caller, id: str) -> TaskResult:
        await self._return_lapsed()
        own = await self.store.read(lambda db: store.find(db, id, caller.overseen))
        return self._present(own or await self._with_team(caller, id))

    async def task_output(self, caller: Caller, id: str, offset: int) -> TaskOutput:
        task = await self.task_get(caller, id)  # first, so that no output is missed once it is said not to run
        text, offset = await self.store.read(lambda db: output.read(db, id, offset))
        return {"text": text, "offset": offset, "running": task["status"] == "leased"}

    async def task_append(
        self, caller: Caller, agent: str, id: str, text: str, token: int | None, position: int | None, more: bool
    ) -> Appended:
        task = await self.task_get(caller, id)
        run = task["token"]
        if not names.same(task["agent"] or "", agent) or task["agent_member"] or token not in (None, run):
            raise Conflict(f"The last lease of task {id} is not this one of {agent}. Lease a task with `task next`.")
        received = await self.store.read(lambda db: output.taken(db, id, run))
        start = received if position is None else position
        fresh = text[max(received - start, 0) :]
        taken, kept = await asyncio.to_thread(redacting.settled, fresh, more=more, is_full=len(text) == LONGEST_APPEND)
        end, now = max(start, received) + taken, self.hub.clock()
        if not taken:
            return {"position": end}

        def add(db: Connection) -> int:
            if position is not None and (latest := output.taken(db, id, run)) != received:
                return latest  # it was sent again while the first was still being written
            return output.add(db, id, run, end, kept, now)

        if position is None:
            return {"position": await self.store.write(lambda db: once(db, caller.request, now, lambda: add(db)))}
        return {"position": await self.store.write(add)}

    async def due(self, caller: Caller) -> tuple[list[TaskResult], int]:
        """The first tasks that the caller could take now, and how many there are. It never waits on the network."""
        await self._return_lapsed()
        own, total = await self.store.read(lambda db: store.due(db, caller.visible, caller.agent, self.hub.clock()))
        theirs, more = self.known_due(caller)
        return [self._present(task) for task in sorted(own + theirs, key=rules.turn)[: store.MOST_DUE]], total + more

    async def on_conversation_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Return the tasks of a conversation that has ended. If the team cannot be told, that lease runs out."""
        leases = await self.store.read(lambda db: conversation_leases.of(db, conversation.id))
        for lease in leases:
            holder = Caller(lease["agent"], "", None, (), new_id(), None, None, Peer())
            holder = holder.moved(self.hub.projects, Place(lease["project"], None))
            with suppress(AtlasError):
                rule = partial(rules.abandon, agent=lease["agent"], token=lease["token"])
                await self.apply_rule(holder, lease["task"], rule)
        if leases:
            await self.store.write(lambda db: conversation_leases.drop(db, conversation.id))

    async def apply_rule(self, caller: Caller, id: str, rule: Rule) -> TaskResult:
        share = self.hub.team.shared(caller.project)
        if not (share and self.shared.has_leased(share, id)):
            with suppress(NotFound):
                own = await self._change(
                    caller, lambda db, now: store.change(db, id, rule(store.get(db, id, caller.overseen), now))
                )
                return self._present(own)
            if not (share := self.hub.team.shared((await self._with_team(caller, id))["project"])):
                raise rules.missing(id)
        return self._present(await self.shared.edit(share, caller.request, id, rule))

    async def _current(self, work: Callable[[Connection, float], T]) -> T:
        """Do `work` after leases that have run out are returned."""

        def transaction(db: Connection) -> T:
            now = self.hub.clock()
            store.lapse(db, now, self.hub.clock.skipped)
            return work(db, now)

        return await self.store.write(transaction)

    async def _return_lapsed(self) -> None:
        """Before a read. On a full disk it goes ahead, and shows a lease that has run out as it is stored."""
        with suppress(StoreUnavailable):
            await self._current(lambda db, now: None)

    async def _change(self, caller: Caller, work: Callable[[Connection, float], str]) -> Task:
        task = await self._current(
            lambda db, now: store.get(db, once(db, caller.request, now, lambda: work(db, now)), None)
        )
        self.hub.bus.wake(Topic.TASKS)
        return task

    async def _with_team(self, caller: Caller, id: str) -> Task:
        if shares := self.server.shares(caller.overseen):
            await self.finish_carrying()
            for task in await self.shared.with_ids(shares, [id]):
                return task
        raise rules.missing(id)

    async def _push_to_team(self, share: Share, caller: Caller, task: dict[str, Any], after: Sequence[str]) -> Task:
        await self.finish_carrying()
        if task["owner"]:
            await self.server.require_unambiguous(share, task["owner"])
        known = {each["id"] for each in await self.shared.with_ids([share], after)} if after else set()
        if private := [id for id in after if id not in known]:
            for needed in await self.store.read(lambda db: [store.get(db, id, caller.overseen) for id in private]):
                if not needed["runs"]:
                    raise InvalidInput(
                        f"Task {needed['id']} is only on this machine, so a task of the team's cannot wait for it. "
                        "Push this one when that is done."
                    )
        pushed = await self.shared.push(share, caller.request, task, [id for id in after if id in known])
        await self.keep_copy(pushed)
        return pushed

    def _present(self, task: Task) -> TaskResult:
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
