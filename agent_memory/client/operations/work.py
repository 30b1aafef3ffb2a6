"""What a worker needs besides the queue: a task's kept output, and a way to give a task back."""

from typing import Annotated, TypedDict

from agent_memory.client.arguments import Chars, Count, Name
from agent_memory.client.operations.coordination import Task
from agent_memory.client.operations.declaration import served_by

LONGEST_APPEND = 256_000

Printed = Annotated[str, Chars(LONGEST_APPEND, blank=True, redact=False)]  # redacted once it is known where to cut it


class TaskOutput(TypedDict):
    text: str  # empty once all has been read
    offset: int  # from which to read on
    running: bool  # the task is leased, so more may come


class Appended(TypedDict):
    position: int  # in the run's output, up to which it has been taken; send the rest again


class WorkingOperations:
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
