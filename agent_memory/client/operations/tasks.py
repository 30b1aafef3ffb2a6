"""The task queue, what a worker needs of it, and handoffs, which travel as tasks."""

from typing import Annotated, TypedDict

from agent_memory.client.arguments import (
    Chars,
    Count,
    FutureTime,
    Interval,
    Limit,
    Name,
    Names,
    Priority,
    Seconds,
    TaskStatus,
    Text,
    TextOrBlank,
    Wait,
)
from agent_memory.client.operations.declaration import served_by

LONGEST_APPEND = 256_000

Printed = Annotated[str, Chars(LONGEST_APPEND, blank=True, redact=False)]  # redacted once it is known where to cut it

HANDED_OFF = "Handed off in task "  # how a leased task's `error` begins while a handoff carries it
HANDOFF_FROM = "Handoff from "  # how the title of a handoff's task begins
WORK_TREE = "Work tree: "  # and the last line of its body, if it has one


class Task(TypedDict):
    id: str
    title: str
    body: str
    priority: int
    owner: str | None
    status: str
    project: str | None
    author: str
    created_at: str
    run_at: str
    every: float | str | None
    after: list[str]
    blocked_by: list[str]  # those of `after` that are not done yet
    agent: str | None  # who holds or last held the lease
    lease_until: str | None
    token: int  # rises with every lease
    attempts: int
    max_attempts: int
    runs: int  # how often it has been done
    result: str
    error: str
    member: str | None  # the teammate who pushed it; None for one's own
    owner_member: str | None  # the teammate whose agent `owner` is
    agent_member: str | None  # and whose `agent` is


class TaskOutput(TypedDict):
    text: str  # empty once all has been read
    offset: int  # from which to read on
    running: bool  # the task is leased, so more may come


class Appended(TypedDict):
    position: int  # in the run's output, up to which it has been taken; send the rest again


class TaskOperations:
    @served_by("agent_taskqueue", signed=True, spoolable=True)
    def task_push(
        self,
        title: Text,
        priority: Priority = 5,
        owner: Name | None = None,
        *,
        body: TextOrBlank = "",
        run_at: FutureTime | None = None,
        every: Interval | Name | None = None,
        after: Names = (),
        max_attempts: Limit = 3,
        backoff: Wait = 30,
        timezone: Name | None = None,
    ) -> Task:
        """Queue a task.

        priority: 1 goes first.
        owner: The only agent that may take it. A teammate's is NAME@MEMBER, or just NAME if nobody else has one.
        body: The details.
        run_at: It is not due before this time, such as tomorrow 9am or in 2h.
        every: A duration or a cron line, for a task that recurs.
        after: Ids of tasks that must be done first.
        max_attempts: Failures or lapsed leases until it is dead.
        backoff: How long before the first retry; doubled for each later one.
        timezone: The zone of the cron line, such as Europe/Oslo; by default the caller's.
        """

    @served_by("agent_taskqueue", signed=True, reads=True)
    def task_next(self, agent: Name, *, lease: Seconds = 900, wait: Wait = 0, teammates: bool = True) -> Task | None:
        """Lease the next task that is due, if there is one.

        lease: How long until it returns to the queue.
        wait: How long to wait for one.
        teammates: Also take a task that a teammate pushed.
        """

    @served_by("agent_taskqueue", creates_project=False)
    def task_done(self, agent: Name, id: Name, result: TextOrBlank = "", *, token: Count | None = None) -> Task:
        """Finish a leased task. One that recurs is pending again, for its next time.

        result: What came of it.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue", creates_project=False)
    def task_fail(self, agent: Name, id: Name, error: TextOrBlank = "", *, token: Count | None = None) -> Task:
        """Give a leased task back as failed: it is retried later, or dead.

        error: What went wrong.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue", creates_project=False)
    def task_renew(self, agent: Name, id: Name, *, lease: Seconds = 900, token: Count | None = None) -> Task:
        """Extend a lease.

        lease: How long from now.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue", creates_project=False)
    def task_cancel(self, id: Name) -> Task:
        """Cancel a task that is not done."""

    @served_by("agent_taskqueue", creates_project=False)
    def task_retry(self, id: Name) -> Task:
        """Make a task that is not leased due now, with its attempts afresh."""

    @served_by("agent_taskqueue", reads=True)
    def task_list(
        self, status: TaskStatus | None = None, *, limit: Limit | None = None, offset: Count = 0
    ) -> list[Task]:
        """Tasks, in the order in which they would be taken. Those of a state that has ended come latest first.

        status: Only tasks in this state.
        limit: The most to give; by default all.
        offset: How many to pass over first.
        """

    @served_by("agent_taskqueue", reads=True)
    def task_get(self, id: Name) -> Task:
        """One task."""

    @served_by("agent_taskqueue", reads=True)
    def task_output(self, id: Name, offset: Count = 0) -> TaskOutput:
        """The next piece of what a task's runs on this machine printed.

        offset: Where to read on: the `offset` of the last answer.
        """

    @served_by("agent_taskqueue")
    def task_append(
        self,
        agent: Name,
        id: Name,
        text: Printed,
        *,
        token: Count | None = None,
        position: Count | None = None,
        more: bool = False,
    ) -> Appended:
        """Add to the output of a task that the agent has leased.

        token: The lease's token, to tell two workers of one name apart.
        position: Where the text starts in this run's output, so that what is sent twice is kept once.
        more: More follows, so an end that may be half of a secret is not taken. Send that again with the rest.
        """

    @served_by("agent_taskqueue")
    def task_release(self, agent: Name, id: Name, *, token: Count | None = None) -> Task:
        """Give a leased task back: it is due at once, and the attempt does not count.

        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("session_journal")
    def handoff(
        self, agent: Name, to: Name | None = None, reason: TextOrBlank = "", *, session_id: Name | None = None
    ) -> Task:
        """Move an agent's goal, state, files, claims and leased tasks to another agent, in a task.

        to: The receiver; by default, whoever takes the task from the queue.
        reason: What both agents are told.
        session_id: The conversation meant, if several have had that name; by default the latest.
        """
