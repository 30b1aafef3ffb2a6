"""The base of a feature's objects in the running service."""

import asyncio
import logging
from contextlib import AbstractContextManager
from pathlib import Path
from sqlite3 import Connection
from typing import ClassVar, Protocol

from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import Store
from agent_memory.storage.timeline import Shift
from agent_memory.storage.timestamps import Timestamps, move


class CommitCounter(Protocol):
    """All that other features may know of a database: that it has changed."""

    @property
    def revision(self) -> int: ...
    def announcing_changes(self, event: asyncio.Event, /) -> AbstractContextManager[object]: ...


class Component:
    """An object that lives as long as its daemon, and that other features can reach by `hub.get`.

    Every method here is optional. See also `privacy.erasure.Erasable` and `team.shareable.Shareable`.
    """

    database: ClassVar[str | None] = None  # its own file in the memory folder, which no other feature opens
    migrations: ClassVar[Path]
    timestamps: ClassVar[Timestamps] = ()  # the columns that move when the clock is set
    store: Store

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.log = logging.getLogger(type(self).__module__)

    async def open(self) -> None:
        """Called before its daemon serves, and again after each crash."""
        if self.database:
            path = self.hub.settings.memory_dir / self.database
            self.store = await Store.open(path, self.migrations, self.hub.custody)
            await self.store.write(lambda db: self.hub.clock.catch_up(db, self.move_timestamps))
            await self.finish_merges()

    async def close(self) -> None:
        """Called even if `open` failed."""
        if self.database and hasattr(self, "store"):
            await self.store.close()

    async def finish_merges(self) -> None:
        """Two projects turned out to be one: give the rows of the one that ended to the one that stays."""
        if self.database:
            await self.store.write(self.hub.projects.finish_merges)

    async def tidy(self) -> None:
        """Apply its retention rules; called now and then."""
        if self.database:
            await self.store.write(lambda db: self.prune(db, self.hub.clock.confirmed()))

    def prune(self, db: Connection, now: float) -> None:
        """Delete what has expired from its own database. `now` is the confirmed time, which is never ahead."""

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        """The clock has been set: bring its own database into line."""
        move(db, self.timestamps)

    async def backlog(self) -> int:
        """How many things wait to be indexed."""
        return 0

    async def notices(self, caller: Caller) -> list[str]:
        """Lines for the top of this caller's brief."""
        return []

    async def briefed(self, notices: list[str]) -> None:
        """A brief had room for these notices, which may be any component's."""

    def commit_counter(self) -> CommitCounter | None:
        """For the dashboard, which refreshes a page when the data behind it changes."""
        return self.store if self.database else None

    def facts(self) -> dict[str, object]:
        """What it adds to `status`."""
        return {}

    def problems(self) -> list[str]:
        """What the user should put right, each with its remedy."""
        return []
