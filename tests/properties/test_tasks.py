from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from agent_memory import Conflict
from tests.properties.models import AGENTS, SPANS, TICK, Model, explore

pytestmark = pytest.mark.slow

PICKS = st.integers(0, 20)
REPORTS = st.sampled_from(["done", "fail", "renew"])
LONGEST_DELAY = 3600


@dataclass
class Task:
    priority: int
    owner: str | None
    after: list[str]
    due: int
    lives: int
    status: str = "pending"
    failures: int = 0
    token: int = 0
    holder: str | None = None  # who may finish it, even after the lease has run out
    until: int = 0
    was_done: bool = False  # a retry does not make others wait for it again

    def fail(self, due):
        self.failures += 1
        self.status, self.due = "dead" if self.failures >= self.lives else "pending", due


class Tasks(Model):
    def __init__(self, service):
        super().__init__(service)
        self.tasks, self.leases = {}, []

    def pick(self, number):
        return list(self.tasks)[number % len(self.tasks)]

    def waits_for(self, task):
        return {id for id in task.after if not self.tasks[id].was_done}

    @initialize(agent=AGENTS)
    def begin(self, agent):
        self.push(5, None, 0, [], 3)
        self.take(agent, TICK)

    @rule(
        priority=st.sampled_from([1, 5, 9]),
        owner=st.none() | AGENTS,
        delay=st.just(0) | SPANS,
        after=st.lists(PICKS, max_size=2),
        lives=st.sampled_from([3, 1, 2, 4]),
    )
    def push(self, priority, owner, delay, after, lives):
        after = sorted({self.pick(number) for number in after})
        run_at = datetime.fromtimestamp(self.service.now() + delay, UTC) if delay else None
        task = self.api.task_push("Work", priority, owner, run_at=run_at, after=after, max_attempts=lives, backoff=TICK)
        self.tasks[task["id"]] = Task(priority, owner, after, self.now + delay, lives)

    @rule(agent=AGENTS, lease=SPANS)
    def take(self, agent, lease):
        ready = {
            id: task
            for id, task in self.tasks.items()
            if task.status == "pending" and task.due <= self.now and task.owner in (None, agent)
            if not self.waits_for(task)
        }
        taken = self.api.task_next(agent, lease=lease)
        assert bool(taken) == bool(ready)
        if taken:
            task = ready[taken["id"]]
            assert task.priority == min(other.priority for other in ready.values())
            assert taken["token"] > task.token
            task.status, task.holder, task.token, task.until = "leased", agent, taken["token"], self.now + lease
            self.leases.insert(0, (taken["id"], agent, taken["token"]))

    @rule(agent=AGENTS)
    def take_and_fail(self, agent):
        before = len(self.leases)
        self.take(agent, TICK)
        if len(self.leases) > before:
            self.report("fail", 0, None, True)

    @precondition(lambda self: self.leases)
    @rule(
        how=REPORTS,
        number=st.just(0) | PICKS,
        instead=st.none() | AGENTS,
        with_token=st.booleans(),
    )
    def report(self, how, number, instead, with_token):
        """On any lease that was ever given, by its holder or by another."""
        id, agent, token = self.leases[number % len(self.leases)]
        task, agent = self.tasks[id], instead or agent
        options = {"token": token if with_token else None} | ({"lease": 2 * TICK} if how == "renew" else {})

        def call():
            getattr(self.api, f"task_{how}")(agent, id, **options)

        if agent != task.holder or (with_token and token != task.token):
            repeated = (id, agent, task.token) in self.leases and (token == task.token or not with_token)
            with suppress(Conflict) if repeated else pytest.raises(Conflict):
                call()  # a holder that has had its say may be refused or not, but changes nothing
        elif how == "done":
            call()
            task.status, task.holder, task.was_done = "done", None, True
        elif task.status == "leased" and how == "fail":
            call()
            task.fail(self.now + min(TICK * 2**task.failures, LONGEST_DELAY))
            task.holder = None
        elif task.status == "leased":
            call()
            task.until = self.now + 2 * TICK

    @rule(agent=AGENTS, how=REPORTS)
    def outstay_a_lease_and_report_on_it(self, agent, how):
        """Chance alone seldom brings one name two leases of one task."""
        self.take(agent, TICK)
        self.time_passes(TICK)
        self.leases_run_out_and_the_list_agrees()
        self.take(agent, TICK)
        self.report(how, 1, None, True)

    @rule(number=PICKS)
    def cancel(self, number):
        task = self.tasks[id := self.pick(number)]
        if task.status == "done":
            with pytest.raises(Conflict):
                self.api.task_cancel(id)
        else:
            self.api.task_cancel(id)
            task.status, task.holder = "cancelled", None

    @rule(number=PICKS)
    def retry(self, number):
        task = self.tasks[id := self.pick(number)]
        if task.status == "leased":
            with pytest.raises(Conflict):
                self.api.task_retry(id)
        else:
            self.api.task_retry(id)
            task.status, task.due, task.failures, task.holder = "pending", self.now, 0, None

    @invariant()
    def leases_run_out_and_the_list_agrees(self):
        for task in self.tasks.values():
            if task.status == "leased" and task.until <= self.now:
                task.fail(self.now)
        listed = {task["id"]: task for task in self.api.task_list()}
        assert listed.keys() == self.tasks.keys()
        for id, task in self.tasks.items():
            assert listed[id]["status"] == task.status
            if task.status == "pending":
                assert set(listed[id]["blocked_by"]) == self.waits_for(task)


def test_tasks_follow_the_model(service):
    explore(lambda: Tasks(service), runs=15)
