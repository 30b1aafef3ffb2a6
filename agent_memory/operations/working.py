"""What a worker needs besides the queue: a task's kept output, and a way to give a task back."""

from typing import Annotated

from agent_memory import results
from agent_memory.arguments import Chars, Count, Name
from agent_memory.operations.declaring import served_by

LONGEST_APPEND = 256_000

Printed = Annotated[str, Chars(LONGEST_APPEND, blank=True, redact=False)]  # redacted once it is known where to cut it


class WorkingOperations:
    @served_by("agent_taskqueue", reads=True)
    def task_output(self, id: Name, offset: Count = 0) -> results.TaskOutput:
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
    ) -> results.Appended:
        """Add to the output of a task that the agent has leased.

        token: The lease's token, to tell two workers of one name apart.
        position: Where the text starts in this run's output, so that what is sent twice is kept once.
        more: More follows, so an end that may be half of a secret is not taken. Send that again with the rest.
        """

    @served_by("agent_taskqueue")
    def task_release(self, agent: Name, id: Name, *, token: Count | None = None) -> results.Task:
        """Give a leased task back: it is due at once, and the attempt does not count.

        token: The lease's token, to tell two workers of one name apart.
        """
