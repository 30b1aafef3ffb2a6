"""What a declaration is."""

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}


class Blocking:
    """Tells the type checker that an API's operations return their results."""


class Asynchronous:
    """Tells the type checker that an API's operations are coroutines."""


class Operation(Generic[P, R]):
    """A declaration. A `daemon` of `None` means that any socket answers it."""

    def __init__(
        self,
        declaration: Callable[Concatenate[Any, P], R],
        daemon: str | None,
        reads: bool,
        spoolable: bool,
        extra_time: float,
    ) -> None:
        self.declaration = declaration
        self.name = declaration.__name__
        self.daemon = daemon
        self.reads = reads  # so it leaves no project behind for a name that is not known
        self.spoolable = spoolable
        self.extra_time = extra_time  # seconds on top of the client's timeout, for work that grows with the store
        self._positional = declaration.__code__.co_varnames[1 : declaration.__code__.co_argcount]
        OPERATIONS[self.name] = self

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


def documentation(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """Its docstring's summary, and what that says of each parameter."""
    summary, _, details = (function.__doc__ or "").partition("\n\n")
    lines = (line.strip().partition(": ") for line in details.splitlines())
    return " ".join(summary.split()), {name: meaning for name, _, meaning in lines if meaning}


def served_by(
    daemon: str | None, *, reads: bool = False, spoolable: bool = False, extra_time: float = 0
) -> Callable[[Callable[Concatenate[Any, P], R]], Operation[P, R]]:
    return lambda declaration: Operation(declaration, daemon, reads, spoolable, extra_time)
