"""`@served_by`, which turns a method with a signature, a docstring and no body into an `Operation`."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}


class Blocking:
    """Tells a type checker that, on this class, an operation is a method that returns its result."""


class Asynchronous:
    """Tells a type checker that, on this class, an operation is a coroutine method."""


class Operation(Generic[P, R]):
    """One declaration. `served_by` explains the attributes."""

    def __init__(
        self,
        declaration: Callable[Concatenate[Any, P], R],
        daemon: str | None,
        *,
        reads: bool,
        creates_project: bool,
        needs_project: bool,
        signed: bool,
        spoolable: bool,
        extra_time: float,
    ) -> None:
        self.declaration = declaration
        self.name = declaration.__name__
        self.daemon = daemon
        self.reads = reads
        self.creates_project = creates_project
        self.needs_project = needs_project
        self.signed = signed
        self.spoolable = spoolable
        self.extra_time = extra_time
        self._positional = declaration.__code__.co_varnames[1 : declaration.__code__.co_argcount]

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        """The given arguments by name."""
        self.declaration(None, *args, **kwargs)  # it has no body: this only raises TypeError for a wrong call
        return dict(zip(self._positional, args, strict=False), **kwargs)

    def documentation(self) -> tuple[str, dict[str, str]]:
        return documentation(self.declaration)

    if TYPE_CHECKING:  # each API class replaces the declarations by real methods

        @overload
        def __get__(self, api: None, owner: type) -> "Operation[P, R]": ...
        @overload
        def __get__(self, api: Asynchronous, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
        @overload
        def __get__(self, api: Blocking, owner: type) -> Callable[P, R]: ...
        def __get__(self, api: object, owner: type) -> object: ...


def served_by(
    daemon: str | None,
    *,
    reads: bool = False,
    creates_project: bool = True,
    needs_project: bool = False,
    signed: bool = False,
    spoolable: bool = False,
    extra_time: float = 0,
) -> Callable[[Callable[Concatenate[Any, P], R]], Operation[P, R]]:
    """Declare an operation.

    daemon: Whose socket serves it. With `None`, every socket does.
    reads: It only reads, and so never creates a project.
    creates_project: A project name that is new becomes a project. False for a write that adds nothing to one.
    needs_project: A project name that is new is refused.
    signed: Teammates see the name of the agent that does it, so that name must not pass for one of theirs.
    spoolable: It can wait on disk while the service is down.
    extra_time: Seconds on top of the client's timeout, for work that grows with the store.
    """

    def declare(declaration: Callable[Concatenate[Any, P], R]) -> Operation[P, R]:
        operation = Operation(
            declaration,
            daemon,
            reads=reads,
            creates_project=creates_project and not reads and not needs_project,
            needs_project=needs_project,
            signed=signed,
            spoolable=spoolable,
            extra_time=extra_time,
        )
        OPERATIONS[operation.name] = operation
        return operation

    return declare


def documentation(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The summary in a function's docstring, and the meaning that it gives for each parameter."""
    summary, _, details = (function.__doc__ or "").partition("\n\n")
    lines = (line.strip().partition(": ") for line in details.splitlines())
    return " ".join(summary.split()), {name: meaning for name, _, meaning in lines if meaning}
