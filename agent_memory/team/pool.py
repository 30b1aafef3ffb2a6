"""A member's pool of connections for queries.

asyncpg's own pool waits for the server as it takes a connection back, which a silent server turns into a hang.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import asyncpg

from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.team import postgres
from agent_memory.team.address import Address
from agent_memory.team.postgres import Connection

_SIZE = postgres.CONNECTIONS_PER_MEMBER - 1
_IDLE_TIMEOUT = 60.0
_EXPIRED = 0.0  # a deadline long past
# SQLSTATEs that are not the statement's fault: connection, standby, deadlock, resources, lock, shutdown and disk.
_TRANSIENT = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")


class Pool:
    def __init__(self, login: Address, check_link: Callable[[], object]) -> None:
        """`check_link` is called when the server or this member's access may have changed."""
        self.login = login
        self._check_link = check_link
        self._free = asyncio.Semaphore(_SIZE)
        self._idle: dict[Connection, float] = {}
        self._deadlines: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def connection(self, timeout: float) -> AsyncIterator[Connection]:
        try:
            async with asyncio.timeout(timeout) as deadline, self._borrow(deadline) as db:
                yield db
        except asyncpg.InsufficientPrivilegeError as error:
            self._check_link()
            raise InvalidInput(
                f"The team's server does not allow this ({postgres.cause(error)}): your access to the project is "
                "read-only or has ended, or it is a teammate's. See `agent-memory team status`."
            ) from None
        except TimeoutError as error:
            raise self._unavailable(error) from None
        except asyncpg.PostgresError as error:
            if (error.sqlstate or "").startswith(_TRANSIENT):
                raise self._unavailable(error) from None
            raise

    def close_unused(self) -> None:
        for db, since in list(self._idle.items()):
            if time.monotonic() - since > _IDLE_TIMEOUT:
                del self._idle[db]
                db.terminate()

    def disconnect(self) -> None:
        """Close what is idle, and end the wait of whoever holds or wants a connection."""
        while self._idle:
            self._idle.popitem()[0].terminate()
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(_EXPIRED)

    @asynccontextmanager
    async def _borrow(self, deadline: asyncio.Timeout) -> AsyncIterator[Connection]:
        self._deadlines.add(deadline)
        try:
            async with self._free:
                db = await self._take()
                try:
                    yield db
                except asyncio.CancelledError:
                    db.terminate()
                    raise
                except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
                    if db.is_closed() or isinstance(error, ConnectionError | TimeoutError):
                        db.terminate()
                        raise self._unavailable(error) from None
                    raise
                finally:
                    if db.is_closed() or db.is_in_transaction() or deadline.when() == _EXPIRED:
                        db.terminate()
                    else:
                        self._idle[db] = time.monotonic()
        finally:
            self._deadlines.discard(deadline)

    async def _take(self) -> Connection:
        while self._idle:
            if not (db := self._idle.popitem()[0]).is_closed():
                return db
        try:
            return await postgres.connect(self.login, check_pooler=False)  # the link does that
        except postgres.ERRORS as error:
            self._check_link()
            raise Unavailable(str(postgres.cannot_connect(self.login, error))) from None

    def _unavailable(self, error: BaseException) -> Unavailable:
        self._check_link()
        return Unavailable(
            f"A request to the team's Postgres at {self.login.server} failed: {postgres.cause(error)}. "
            "Try again; if that fails too, check the server and the network."
        )
