"""A member's standing connection: it listens, finds out when the server is gone, and comes back."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

import asyncpg

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Bus, Topic
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.team import postgres, roster, schema
from agent_memory.team.address import Address
from agent_memory.team.pool import Pool
from agent_memory.team.postgres import Connection, Retired, WrongPassword
from agent_memory.team.roster import Roster

_HEARTBEAT = 30.0  # finds a connection that died silently, and anything whose notification was lost

_ANSWER_PATIENCE = 5.0
_POLL_SPACING = 0.2  # so that the daemons of an idle member take turns on one connection
_FIRST_RETRY = 0.1
_LONGEST_RETRY = 5.0
_REFUSED_RETRY = 60.0  # each try is a line in the server's log
_PROJECT_CHANNEL = "atlas_"  # before the team's id for it
_NOTIFIED = (Topic.MAIL, Topic.TASKS, Topic.EVENTS, Topic.CLAIMS, Topic.REPLICA, Topic.ERASURES)
_TOPICS = {topic.name.lower(): topic for topic in _NOTIFIED}


class Link:
    def __init__(
        self,
        login: Address,
        bus: Bus,
        *,
        reached: Callable[[Pool | None, str | None], None],
        heard: Callable[[Roster], Awaitable[None]],
        backlog: Callable[[], Awaitable[int]],
    ) -> None:
        self._login = login
        self._bus = bus
        self._reached = reached
        self._heard = heard
        self._backlog = backlog
        self._woken = asyncio.Event()
        self._pool = Pool(login, self.look_again)
        self._retry = _FIRST_RETRY
        self._worked = False

    def look_again(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        """Returns once the member has been revoked. An outage is no crash."""
        try:
            while True:
                try:
                    await self._connect()
                except Retired:
                    return
                except AtlasError as error:
                    self._reached(None, self._explain(error))
                    self._pool.hang_up()
                    longest = _REFUSED_RETRY if isinstance(error, postgres.Refused) else _LONGEST_RETRY
                    self._woken.clear()
                    await sleep_until_woken(self._woken, self._retry)
                    self._retry = min(self._retry * 2, longest)
        finally:
            self._reached(None, None)
            self._pool.hang_up()

    async def _connect(self) -> None:
        """Returns if a connection that worked was closed, which may be no outage: the next try tells."""
        try:
            db = await postgres.connect(self._login)
        except postgres.TROUBLE as error:
            raise postgres.cannot_connect(self._login, error) from None
        self._worked = False
        try:
            async with asyncio.timeout(_ANSWER_PATIENCE):
                await postgres.require_role(db, self._login)
            await self._listen(db)
        except (asyncpg.UndefinedTableError, asyncpg.InvalidSchemaNameError, asyncpg.InsufficientPrivilegeError):
            raise postgres.Refused(
                f"The team is no longer in the database at {self._login.server}. "
                "Have it restored, or run `agent-memory team leave`."
            ) from None
        except postgres.TROUBLE as error:
            if not (self._worked and db.is_closed()):
                raise postgres.cannot_connect(self._login, error) from None
        finally:
            db.terminate()

    async def _listen(self, db: Connection) -> NoReturn:
        db.add_termination_listener(self._on_closed)
        channels: set[str] = set()
        next_beat = 0.0
        self._woken.clear()
        while True:
            backlog = await self._backlog() if time.monotonic() >= next_beat else None
            async with asyncio.timeout(_ANSWER_PATIENCE):
                if self._worked and backlog is not None:  # a pooler's mode can change under an open connection
                    await postgres.require_session(db, self._login.url)
                await db.add_listener("atlas", self._on_notice)
                await schema.check(db)
                if backlog is not None:
                    await db.execute("SELECT atlas.check_in($1)", backlog)
                    next_beat = time.monotonic() + _HEARTBEAT
                seen = await roster.read(db)
            fresh = {_PROJECT_CHANNEL + offer.id for offer in seen.offers} - channels
            for channel in fresh:
                async with asyncio.timeout(_ANSWER_PATIENCE):
                    await db.add_listener(channel, self._on_notice)
            channels |= fresh
            if not seen.me:
                raise Retired
            await self._heard(seen)
            self._reached(self._pool, None)
            self._worked, self._retry = True, _FIRST_RETRY
            if fresh or (channels and backlog is not None):
                for topic in _TOPICS.values():
                    self._bus.wake(topic)
                    await asyncio.sleep(0 if fresh else _POLL_SPACING)
            self._pool.trim()
            await sleep_until_woken(self._woken, next_beat - time.monotonic())

    def _on_closed(self, _: object) -> None:
        self.look_again()

    def _on_notice(self, _: object, pid: int, channel: str, payload: object) -> None:
        if topic := _TOPICS.get(str(payload)):
            self._bus.wake(topic, about=channel.removeprefix(_PROJECT_CHANNEL))
        elif payload == "team":
            self.look_again()

    def _explain(self, error: AtlasError) -> str:
        if isinstance(error, WrongPassword):
            return (
                f"Postgres at {self._login.server} no longer accepts this machine's password: it was revoked, or its "
                "role was changed. Run `agent-memory team leave`, and ask for a new invite."
            )
        return str(error)
