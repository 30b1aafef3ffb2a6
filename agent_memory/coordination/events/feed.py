"""The event feed: local always, and shared with the team, or through the Postgres of AGENT_PG_DSN."""

import asyncio
import importlib
import json
import re
from pathlib import Path
from sqlite3 import Connection, Row
from types import ModuleType
from typing import TYPE_CHECKING, Any

from agent_memory.client.operations.coordination import Event
from agent_memory.client.operations.team import (
    Granted,
    Invitation,
    Joined,
    Left,
    Revoked,
    Sharing,
    TeamFounded,
    TeamStatus,
    Unshared,
)
from agent_memory.coordination.events import store
from agent_memory.coordination.events.shared import SharedEvents
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import once
from agent_memory.team import status
from agent_memory.team.shareable import Shareable
from cortexdb.model import iso, new_id

if TYPE_CHECKING:
    from agent_memory.coordination.events.bridge import Bridge
    from agent_memory.team.membership import Membership

_CURSOR = re.compile(r"e([0-9]{12,18})")


class EventFeed(Component, Shareable):
    database = "events.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("events.at",)

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._shared = SharedEvents(self)
        self._bridge: Bridge | None = None
        self._loaded: Membership | None = None
        self._is_loaded = asyncio.Event()

    async def open(self) -> None:
        await super().open()
        await self.store.write(lambda db: store.number_from_the_clock(db, self.hub.clock()))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_membership(), name="membership")
            group.create_task(self._shared.follow(), name="the team's events")
            if dsn := self.hub.settings.pg_dsn:
                self._bridge = bridge = (await _load("coordination.events.bridge")).Bridge(
                    self.hub, self.store, self.log, dsn
                )
                await bridge.run()

    def prune(self, db: Connection, now: float) -> None:
        store.prune(db, now)

    def problems(self) -> list[str]:
        stuck = self._loaded.problems() if self._loaded else []
        return [each for each in (self.hub.team.trouble, *stuck, self._bridge and self._bridge.problem) if each]

    def facts(self) -> dict[str, object]:
        if not (standing := self.hub.team.standing):
            return {}
        state = (
            self._loaded.state(answers=self.hub.team.online) if self._loaded else status.unreached(self.hub)["state"]
        )
        return {"team": f"{standing.member} at {standing.server}, {state}"}

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"events": await self.store.read(lambda db: store.count_placed(db, project, "local"))}

    async def on_share(self, project: str) -> None:
        await self.store.write(lambda db: store.offer_to_team(db, project))
        if share := self.hub.team.shared(project):
            await self._shared.sync(share)

    async def on_unshare(self, project: str) -> None:
        await self._shared.refresh([project])

    async def team_backlog(self) -> int:
        projects = list(self.hub.team.shares)
        return await self.store.read(lambda db: sum(store.count_placed(db, project, "outbox") for project in projects))

    async def publish(self, caller: Caller, topic: str, data: Any) -> Event:
        now, for_team = self.hub.clock(), self._shared.authority.writable(caller.project) is not None
        bridged = self.hub.settings.pg_dsn is not None and not for_team
        # Other services know a project by its latest origin, and otherwise by the first alias that it had.
        origins = [alias for alias in caller.aliases if alias.startswith("origin:")]
        audience = origins[-1] if origins else next(iter(caller.aliases), caller.project)
        event = store.Envelope(new_id(), audience, topic, json.dumps(data), caller.agent, now)

        def work(db: Connection) -> Row:
            seq = once(db, caller.request, now, lambda: store.append(db, event, caller.project, bridged, for_team))
            return store.get(db, seq)

        row = await self.store.write(work)
        self.hub.bus.wake(Topic.EVENTS)
        self.hub.bus.wake(Topic.OUTBOX)
        await self._shared.refresh([caller.project])
        return self._present(caller, row)

    async def events(self, caller: Caller, after: str | None, wait: float, limit: int) -> list[Event]:
        cursor = _CURSOR.fullmatch(after or "")
        if after and not cursor:
            raise InvalidInput(f"after must be the id of an event, not {after!r}. Leave it out to read from the start.")

        def page(db: Connection) -> list[Event]:
            rows = store.after(db, int(cursor[1]) if cursor else 0, caller.visible, caller.aliases, limit)
            return [self._present(caller, row) for row in rows]

        await self._shared.refresh([caller.project])
        return await self.hub.bus.until(Topic.EVENTS, lambda: self.store.read(page), wait, caller.peer)

    async def team_init(self, caller: Caller, **given: Any) -> TeamFounded:
        return await (await self._membership()).init(caller, **given)

    async def team_join(self, caller: Caller, **given: Any) -> Joined:
        return await (await self._membership()).join(caller, **given)

    async def team_invite(self, caller: Caller, **given: Any) -> Invitation:
        return await (await self._membership()).invite(**given)

    async def team_grant(self, caller: Caller, **given: Any) -> Granted:
        return await (await self._membership()).grant(**given)

    async def team_revoke(self, caller: Caller, **given: Any) -> Revoked:
        return await (await self._membership()).revoke(**given)

    async def team_share(self, caller: Caller, **given: Any) -> Sharing:
        return await (await self._membership()).share(caller, **given)

    async def team_unshare(self, caller: Caller, **given: Any) -> Unshared:
        return await (await self._membership()).unshare(caller, **given)

    async def team_leave(self, caller: Caller) -> Left:
        return await (await self._membership()).leave()

    async def team_status(self, caller: Caller) -> TeamStatus:
        return await (await self._membership()).status(caller) if self.hub.team.standing else status.unreached(self.hub)

    async def _keep_membership(self) -> None:
        if not self.hub.team.standing:
            await self._is_loaded.wait()
        await (await self._membership()).run()

    async def _membership(self) -> "Membership":
        if not self._loaded:
            module = await _load("team.membership")
            self._loaded = self._loaded or module.Membership(self.hub, self.log)
            self._is_loaded.set()
        return self._loaded

    def _present(self, caller: Caller, row: Row) -> Event:
        return {
            "id": f"e{row['seq']:012}",
            "topic": row["topic"],
            "data": json.loads(row["data"]),
            "author": row["author"],
            "project": self.hub.projects.name(caller.project) if row["audience"] else None,
            "at": iso(row["at"]),
            "member": row["member"],
        }


async def _load(module: str) -> ModuleType:
    """One of those that need asyncpg. That is slow to import, so not on the loop."""
    return await asyncio.to_thread(importlib.import_module, f"agent_memory.{module}")
