"""What a daemon is: a name, the components that it opens, the operations that it serves and the loops that it runs."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from contextvars import ContextVar
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from agent_memory.client.operations import Operation
from agent_memory.errors import Unavailable

current_daemon: ContextVar[str | None] = ContextVar("current_daemon", default=None)  # each line of the log names it

Loop = Callable[[], Coroutine[Any, Any, object]]


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    BACKOFF = "restarting"
    FAILED = "failed"
    STOPPED = "stopped"


class Lifecycle(Protocol):
    """The part of `Component` that a daemon and the hub call."""

    async def open(self) -> None: ...
    async def close(self) -> None: ...
    async def finish_merges(self) -> None: ...


class Route(NamedTuple):
    operation: str
    handler: Callable[..., Awaitable[Any]]


def serve(operation: Operation[..., Any], handler: Callable[..., Awaitable[Any]]) -> Route:
    """The handler takes the `Caller`, then each declared argument by name, checked and with defaults filled in.

    mypy holds it to the declaration, through `scripts/mypy_handlers.py`.
    """
    return Route(operation.name, handler)


class Daemon:
    def __init__(
        self, name: str, *, components: Sequence[Lifecycle], routes: Sequence[Route], loops: Sequence[Loop] = ()
    ) -> None:
        self.name = name
        self.components = components
        self.handlers = dict(routes)
        self.loops = loops
        self.state = State.STARTING
        self.last_crash = ""

    def describe(self) -> str:
        return f"{self.state}: {self.last_crash}" if self.state in (State.BACKOFF, State.FAILED) else str(self.state)

    def require_running(self) -> None:
        if self.state is not State.RUNNING:
            raise Unavailable(f"{self.name} is {self.describe().rstrip('.')}. Run `agent-memory doctor`.")

    async def open(self) -> None:
        for component in self.components:
            await component.open()

    async def run(self) -> None:
        """If a loop raises, the others are cancelled, and the supervisor closes the daemon and opens it again."""
        async with asyncio.TaskGroup() as tasks:
            for loop in self.loops:
                tasks.create_task(loop(), name=f"{self.name} {getattr(loop, '__name__', 'loop')}")
            await asyncio.Event().wait()

    async def close(self) -> None:
        """Last opened, first closed. One that fails does not keep the others open."""
        async with AsyncExitStack() as stack:
            for component in self.components:
                stack.push_async_callback(component.close)
