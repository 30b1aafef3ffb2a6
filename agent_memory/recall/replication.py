"""Replication of memories: it keeps a `Replica` for each shared project, and runs them."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING, NoReturn

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.storage.store import Observer
from agent_memory.team.membership import Share
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Team, load_driver
from cortexdb import mirror, outbox
from cortexdb.redact import scrub

if TYPE_CHECKING:
    from agent_memory.recall.replica import Replica

_NOUNS = {"note": "facts", "decision": "decisions", "lesson": "lessons", "session": "session summaries"}
_FIRST_RETRY = 0.2
_LONGEST_RETRY = 30.0
_UNSENT = (Topic.REPLICA, "unsent")


class Replication(Component, Shareable):
    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub)
        self._team = team
        self._replicas: dict[str, Replica] = {}
        self._failures: dict[str, str] = {}
        self._attached: Mapping[str, Share] | None = None
        self._attaching = asyncio.Lock()

    def problems(self) -> list[str]:
        problems = [problem for replica in self._replicas.values() for problem in replica.problems()]
        if self._team.online:  # otherwise the link reports the cause
            problems += [failure for project, failure in self._failures.items() if project in self._replicas]
        return problems

    async def notices(self, caller: Caller) -> list[str]:
        return [notice] if (notice := self._team.read_only_notice(caller.project)) else []

    async def share_preview(self, project: str) -> dict[str, int]:
        counts = await self.hub.cortex.read(lambda db: mirror.count_private(db, project, self.hub.clock()))
        return {noun: counts[category] for category, noun in _NOUNS.items()}

    async def on_share(self, project: str) -> None:
        await self._attach()
        if (share := self._team.shared(project)) and not share.read_only:
            await self._queue_private(project)

    async def on_unshare(self, project: str) -> None:
        """Detach at once, so that nothing written from now on can leave."""
        self._replicas.pop(project, None)
        await self.hub.cortex.write(partial(mirror.detach, project=project))

    async def team_backlog(self) -> int:
        return await self.hub.cortex.read(outbox.backlog)

    async def tidy(self) -> None:
        if self._replicas:
            await self.hub.cortex.write(mirror.prune)
        for replica in list(self._replicas.values()):
            with suppress(AtlasError):
                async with self._team.connection() as db:
                    await db.execute("SELECT atlas.prune_memories($1)", replica.share.id)

    async def _queue_private(self, project: str, since: float = -math.inf) -> None:
        """Put the project's private memories into the outbox."""
        after: int | None = 0
        while after is not None:
            page = partial(mirror.carry_over, project=project, after=after, now=self.hub.clock(), since=since)
            after = await self.hub.cortex.write(page)

    async def follow_shares(self) -> NoReturn:
        """A loop of its own, since `replicate` may be waiting for the network."""
        with self.hub.bus.listen(Topic.TEAM, Topic.PROJECTS) as woken:
            while True:
                await self._attach()
                await sleep_until_woken(woken, None)

    async def _attach(self) -> None:
        async with self._attaching:
            shares = dict(self._team.shares)
            if shares == self._attached and shares.keys() == self._replicas.keys():
                return
            # Set before the write below, so that a write which it misses has committed when a new replica first looks.
            self.hub.cortex.observer = Observer(outbox.projects_waiting, self._note_unsent) if shares else None
            if not shares and not await self.hub.cortex.read(mirror.attached):
                self._attached, self._replicas = shares, {}
                return
            if self._team.is_unreadable:
                return

            def work(db: Connection) -> list[Share]:
                for project in mirror.attached(db) - shares.keys():
                    mirror.detach(db, project)
                return [
                    share
                    for share in shares.values()
                    if mirror.attach(db, share.project, share.since, not share.read_only)
                ]

            for share in await self.hub.cortex.write(work):
                if not share.read_only:  # what was written between joining and now
                    await self._queue_private(share.project, since=share.since)
            await load_driver()
            from agent_memory.recall.replica import Replica

            self._attached = shares
            self._replicas = {
                project: Replica(self.hub, self._team, share, self.log) for project, share in shares.items()
            }
            self.hub.bus.wake(Topic.REPLICA)

    def _note_unsent(self, projects: list[str]) -> None:
        for project in projects:
            if replica := self._replicas.get(project):
                replica.may_have_unsent = True
                self.hub.bus.wake(_UNSENT)

    async def replicate(self) -> NoReturn:
        bus = self.hub.bus
        with bus.listen(Topic.REPLICA, Topic.TEAM, _UNSENT) as woken:
            retry, team_version = _FIRST_RETRY, -1
            while True:
                if team_version != bus.version(Topic.TEAM):
                    team_version = bus.version(Topic.TEAM)
                    for replica in self._replicas.values():
                        replica.reset()
                woken.clear()
                online = list(self._replicas.values()) if self._team.online else []
                if any([await self._step(replica) for replica in online]):
                    continue
                failed = any(replica.share.project in self._failures for replica in online)
                await sleep_until_woken(woken, retry if failed else None)
                retry = min(2 * retry, _LONGEST_RETRY) if failed else _FIRST_RETRY

    async def _step(self, replica: "Replica") -> bool:
        """One project's failure must hold up no other project."""
        project = replica.share.project
        try:
            more = await replica.step()
        except Exception as error:
            replica.reset()
            cause = scrub(str(error).partition("\n")[0])
            failure = f"The memories of {replica.share.name} wait to be exchanged with the team. {cause}"
            if self._failures.get(project) != failure:
                self.log.warning("%s", failure, exc_info=not isinstance(error, AtlasError))
            self._failures[project] = failure
            await asyncio.sleep(_FIRST_RETRY)  # a failed write to CortexDB wakes this loop too
            return False
        self._failures.pop(project, None)
        return more
