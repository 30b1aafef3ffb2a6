"""Queries to the team's Postgres, which decides claims, tasks and messages, and local copies of what it holds."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, ClassVar, NoReturn

from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.team.changes import ChangeFeed
from agent_memory.team.membership import Share
from agent_memory.team.team import Team

_TIMEOUT = 4.0
_REFRESH_TIMEOUT = 2.5
_RETRY = 2.0
_LONGEST_REST = 10.0

Sync = Callable[[Share], Awaitable[float | None]]


class TeamServer:
    def __init__(self, hub: Hub, team: Team) -> None:
        self._hub = hub
        self._team = team

    def teammate(self, member: str | None) -> str | None:
        """A member's name as local copies store it: None for this member."""
        return None if member == self._team.member else member

    def shares(self, projects: Sequence[str] | None) -> list[Share]:
        """The shares of these projects, or of all for `None`."""
        if not self._team.membership:
            return []
        return [share for project, share in self._team.shares.items() if projects is None or project in projects]

    def writable(self, project: str) -> Share | None:
        """The project's share, if it has one. Raises `InvalidInput` if that is read-only."""
        if (share := self._team.shared(project)) and share.read_only:
            raise InvalidInput(
                f"Your access to {share.name} is read-only. Ask the team's founder to run `agent-memory team grant`."
            )
        return share

    async def rows(self, query: str, *values: Any) -> list[Any]:
        async with self._team.connection() as db:
            return list(await db.fetch(query, *values))

    async def value(self, query: str, *values: Any, caveat: str = "") -> Any:
        """The statement must be safe to repeat: if its connection breaks, it is sent once more to learn the outcome.

        `caveat` is added to the error if the outcome is still unknown.
        """
        began, times_sent = time.monotonic(), 0
        while True:
            is_connected = False
            try:
                async with self._team.connection(_TIMEOUT) as db:
                    is_connected = True
                    times_sent += 1
                    return await db.fetchval(query, *values)
            except Unavailable as error:
                if times_sent == 0:
                    raise
                failed_quickly = time.monotonic() - began <= _TIMEOUT / 2  # a silent server is not waited for twice
                if not (times_sent == 1 and is_connected and failed_quickly):
                    raise Unavailable(f"{error}{caveat}") from None

    async def now(self) -> float:
        return float(await self.value("SELECT atlas.now()"))

    async def change(self, share: Share, call: str, *values: Any) -> Any:
        """Call one of the schema's functions that write, with the project as $1, and return its JSON result."""
        self.writable(share.project)
        caveat = " The change may have been made all the same."
        return json.loads(await self.value(call, share.id, *values, caveat=caveat) or "null")

    async def require_unambiguous(self, share: Share, agent: str) -> None:
        members = await self.value("SELECT members FROM atlas.addressee($1, $2)", share.id, agent)
        if len(members) > 1:
            choices = " or ".join(f"{agent}@{member}" for member in members)
            raise InvalidInput(f"Several teammates have an agent named {agent}. Say which: {choices}.")

    def feed(self, table: str, columns: str) -> ChangeFeed:
        """The changes of one of the team's tables. Its `pages` takes a share's id."""
        return ChangeFeed(self._team.connection, self._hub.clock, f"atlas.{table}", columns, now="atlas.now()")

    @asynccontextmanager
    async def locked(self, lock: asyncio.Lock) -> AsyncIterator[None]:
        """Take a lock with a timeout, since whoever holds it may be waiting for the server."""
        try:
            async with asyncio.timeout(_TIMEOUT):
                await lock.acquire()
        except TimeoutError:
            raise Unavailable("The team's Postgres is slow to answer. See `agent-memory team status`.") from None
        try:
            yield
        finally:
            lock.release()

    async def follow(
        self,
        topic: Topic,
        sync: Sync,
        on_change: Callable[[], Awaitable[None]],
        rest: Callable[[], float] | None = None,
    ) -> NoReturn:
        """Call `sync` for each share whenever `topic` is woken, and again after the seconds that it returns, if any.

        Between rounds it rests for `rest()` seconds, by default as long as the round took, so that a busy team cannot
        keep this member busy. `on_change` is called when the shares may have changed.
        """
        bus, team_version = self._hub.bus, None
        while True:
            topics = [Topic.TEAM, topic] if self._team.membership else [Topic.TEAM]
            with bus.listen(*topics) as woken:
                if team_version != bus.version(Topic.TEAM) and not self._team.is_unreadable:
                    team_version = bus.version(Topic.TEAM)
                    await on_change()
                began = time.monotonic()
                waits = [await _try(sync, share) for share in self._reachable_shares()]
                if waits:
                    await asyncio.sleep(rest() if rest else min(time.monotonic() - began, _LONGEST_REST))
                await sleep_until_woken(woken, min((wait for wait in waits if wait is not None), default=None))

    async def prune(self) -> None:
        for share in self._reachable_shares():
            with suppress(Unavailable, InvalidInput):
                await self.change(share, "SELECT atlas.prune_coordination($1)")

    def _reachable_shares(self) -> list[Share]:
        return self.shares(None) if self._team.online else []


async def _try(sync: Sync, share: Share) -> float | None:
    try:
        return await sync(share)
    except (Unavailable, InvalidInput):  # an outage, or access that has just changed
        return _RETRY


class Mirror(ABC):
    """Keeps a feature's local copies in step with the team's Postgres. Its daemon runs `follow` as a loop."""

    topic: ClassVar[Topic]

    def __init__(self, hub: Hub, team: Team) -> None:
        self._hub = hub
        self._team = team
        self.server = TeamServer(hub, team)
        self._lock = asyncio.Lock()  # so that an older copy never replaces a newer one

    @abstractmethod
    async def sync(self, share: Share) -> None:
        """Send what waits here, and copy what is new there."""

    @abstractmethod
    async def drop_unshared(self) -> None:
        """Let go of what is kept for projects that are not shared any more."""

    async def follow(self) -> NoReturn:
        await self.server.follow(self.topic, self.sync, self.drop_unshared)

    async def refresh(self, projects: Sequence[str] | None) -> None:
        """Sync now if the team answers soon, or else leave it to `follow`."""
        if shares := self.server.shares(projects):
            try:
                async with asyncio.timeout(_REFRESH_TIMEOUT):
                    for share in shares:
                        await self.sync(share)
            except (Unavailable, InvalidInput, TimeoutError):
                self._hub.bus.wake(self.topic)
