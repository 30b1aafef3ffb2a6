"""A connection to Postgres that is kept open: it listens, notices when the server is gone, and reconnects.

The team (`member_link.py`) and the event bridge of AGENT_PG_DSN each have one. A notification only wakes the link. The
tables hold the truth, so one that is lost is made up for by the next heartbeat.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from typing import NoReturn

from agent_memory.errors import AtlasError
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.team import postgres
from agent_memory.team.postgres import Connection

ANSWER_TIMEOUT = 5.0

_HEARTBEAT = 30.0
_FIRST_RETRY = 0.1
_LONGEST_RETRY = 5.0
_LONGEST_RETRY_IF_REFUSED = 60.0  # each try is a line in the server's log


class Link(ABC):
    def __init__(self, url: str) -> None:
        self._url = url
        self._woken = asyncio.Event()
        self._retry_now = asyncio.Event()
        self._retry = _FIRST_RETRY

    @abstractmethod
    async def connect(self) -> Connection: ...

    @abstractmethod
    async def prepare(self, db: Connection) -> None:
        """Check a new connection, and start listening on it."""

    @abstractmethod
    async def update(self, db: Connection, is_heartbeat: bool) -> None:
        """Catch up with the server. Called after `prepare`, after each `wake`, and at each heartbeat."""

    @abstractmethod
    def on_failure(self, error: Exception) -> Exception:
        """Report an outage, and return it as it was understood: the pause is longer after `postgres.Refused`.

        Raise to end the link.
        """

    def wake(self) -> None:
        self._woken.set()

    def check_now(self) -> None:
        """Like `wake`, but during an outage it also cuts short the pause before the next attempt."""
        self._woken.set()
        self._retry_now.set()

    async def run(self) -> NoReturn:
        while True:
            try:
                await self._use_one_connection()
            except (*postgres.ERRORS, AtlasError) as error:
                is_refused = isinstance(self.on_failure(error), postgres.Refused)
                self._retry_now.clear()
                await sleep_until_woken(self._retry_now, self._retry)
                self._retry = min(2 * self._retry, _LONGEST_RETRY_IF_REFUSED if is_refused else _LONGEST_RETRY)

    async def _use_one_connection(self) -> None:
        """Returns if the connection was closed after it had worked. That is an outage only if reconnecting fails."""
        db = await self.connect()
        has_worked = False
        try:
            db.add_termination_listener(lambda _: self.wake())
            await self.prepare(db)
            self._woken.clear()
            next_heartbeat = 0.0
            while True:
                is_heartbeat = time.monotonic() >= next_heartbeat
                if is_heartbeat:
                    next_heartbeat = time.monotonic() + _HEARTBEAT
                if is_heartbeat and has_worked:  # a pooler's mode can change under an open connection
                    async with asyncio.timeout(ANSWER_TIMEOUT):
                        await postgres.require_session(db, self._url)
                await self.update(db, is_heartbeat)
                has_worked, self._retry = True, _FIRST_RETRY
                await sleep_until_woken(self._woken, next_heartbeat - time.monotonic())
        except postgres.ERRORS:
            if not (has_worked and db.is_closed()):
                raise
        finally:
            db.terminate()
