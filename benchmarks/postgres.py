"""A team on the tests' Postgres, which is set to wait for the disk as a real one does."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import pytest

from agent_memory import MemoryAPI
from benchmarks.figures import Skipped
from benchmarks.harness import service
from tests.support.postgres import Postgres

BARE_TABLE = "CREATE TABLE bare (id bigserial PRIMARY KEY, text text)"
INSERT_AND_NOTIFY = """WITH new AS (INSERT INTO bare (text) VALUES ($1) RETURNING id)
                       SELECT pg_notify('bare', id::text) FROM new"""


class _Durable(Postgres):
    def __init__(self, max_connections: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._options += ["-c", "fsync=on", "-c", f"max_connections={max_connections}"]


@contextmanager
def team_of(size: int, max_connections: int = 100) -> Iterator[tuple[str, list[MemoryAPI]]]:
    """The founder's DSN, and a service for each member, the founder's first. They share one project."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(_Durable(max_connections))
        except (pytest.skip.Exception, pytest.fail.Exception) as missing:
            raise Skipped(str(missing)) from None
        _, dsn = server.new_database()
        founder, *others = members = [stack.enter_context(service()) for _ in range(size)]
        founder.team_init(dsn, name="m0")
        founder.team_share()
        for number, other in enumerate(others, 1):
            other.team_join(founder.team_invite(f"m{number}")["token"])
        yield dsn, members
