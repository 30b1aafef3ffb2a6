"""A member's working connections.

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

_SIZE = 4
_IDLE_LIFE = 60.0
_HUNG_UP = 0.0  # a deadline long past
# SQLSTATEs that are the server's state and not the statement's fault: connection, standby, deadlock, resources, lock,
# shutdown, disk.
_PASSING = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")


class Pool:
    def __init__(self, login: Address, suspect: Callable[[], object]) -> None:
        """`suspect` is called when the server or this member's access may have changed."""
        self.login = login
        self._suspect = suspect
        self._free = asyncio.Semaphore(_SIZE)
        self._idle: dict[Connection, float] = {}
        self._deadlines: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def connection(self, patience: float) -> AsyncIterator[Connection]:
        try:
            async with asyncio.timeout(patience) as deadline, self._lent(deadline) as db:
                yield db
        except asyncpg.InsufficientPrivilegeError as error:
            self._suspect()
            raise InvalidInput(
                f"The team's server does not allow this ({postgres.cause(error)}): your access to the project is "
                "read-only or has ended, or it is a teammate's. See `agent-memory team status`."
            ) from None
        except TimeoutError as error:
            raise self._lost(error) from None
        except asyncpg.PostgresError as error:
            if (error.sqlstate or "").startswith(_PASSING):
                raise self._lost(error) from None
            raise

    def trim(self) -> None:
        for db, since in list(self._idle.items()):
            if time.monotonic() - since > _IDLE_LIFE:
                del self._idle[db]
                db.terminate()

    def hang_up(self) -> None:
        """Close what is idle, and end the wait of whoever holds or wants a connection."""
        while self._idle:
            self._idle.popitem()[0].terminate()
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(_HUNG_UP)

    @asynccontextmanager
    async def _lent(self, deadline: asyncio.Timeout) -> AsyncIterator[Connection]:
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
                        raise self._lost(error) from None
                    raise
                finally:
                    if db.is_closed() or db.is_in_transaction() or deadline.when() == _HUNG_UP:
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
        except postgres.TROUBLE as error:
            self._suspect()
            raise Unavailable(str(postgres.cannot_connect(self.login, error))) from None

    def _lost(self, error: BaseException) -> Unavailable:
        self._suspect()
        return Unavailable(
            f"A request to the team's Postgres at {self.login.server} failed: {postgres.cause(error)}. "
            "Try again; if that fails too, check the server and the network."
        )
