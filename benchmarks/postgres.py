"""The tests' Postgres, as a team runs it: theirs does not wait for the disk."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pytest

from benchmarks.figures import Skipped
from tests.support.postgres import Postgres


class _Durable(Postgres):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._options += ["-c", "fsync=on"]


@contextmanager
def durable_postgres() -> Iterator[str]:
    """The DSN of an empty database."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(_Durable())
        except (pytest.skip.Exception, pytest.fail.Exception) as missing:
            raise Skipped(str(missing)) from None
        yield server.new_database()[1]
