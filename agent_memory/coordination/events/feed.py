"""The event feed. Every event is stored here; the team or the bridge of AGENT_PG_DSN carries it further."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from sqlite3 import Connection, Row
from typing import TYPE_CHECKING, Any

from agent_memory.client.operations.coordination import Event
from agent_memory.coordination.events import store
from agent_memory.coordination.events.store import Envelope
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import Store, once
from agent_memory.team.erased_copies import TeamCopies, Texts
from agent_memory.team.membership import Share
from agent_memory.team.server import Mirror
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Team, load_driver
from cortexdb.model import iso, new_id

if TYPE_CHECKING:
    from agent_memory.coordination.events.bridge import Bridge

_EVENT_ID = re.compile(r"e([0-9]{12,18})")


class EventFeed(TeamCopies, Shareable):
    database = "events.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("events.at",)
    team_table = "events"

    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub)
        self._team = team
        self._shared = SharedEvents(hub, team, lambda: self.store)
        self._bridge: Bridge | None = None

    async def open(self) -> None:
        await super().open()
        await self.store.write(lambda db: store.start_numbering(db, self.hub.clock()))

    async def follow_team(self) -> None:
        await self._shared.follow()

    async def run_bridge(self) -> None:
        if dsn := self.hub.settings.pg_dsn:
            await load_driver()
            from agent_memory.coordination.events.bridge import Bridge

            self._bridge = Bridge(self.hub, self.store, self.log, dsn)
            await self._bridge.run()

    def erase_from_copy(self, db: Connection, project: str, id: str, texts: Texts) -> bool:
        return store.erase_from_copy(db, project, id, texts)

    def prune(self, db: Connection, now: float) -> None:
        store.prune(db, now)

    def problems(self) -> list[str]:
        return [self._bridge.problem] if self._bridge and self._bridge.problem else []

    async def share_preview(self, project: str) -> dict[str, int]:
        return {"events": await self.store.read(lambda db: store.count_placed(db, project, "local"))}

    async def on_share(self, project: str) -> None:
        await self.store.write(lambda db: store.offer_to_team(db, project))
        if share := self._team.shared(project):
            await self._shared.sync(share)

    async def on_unshare(self, project: str) -> None:
        await self._shared.refresh([project])

    async def team_backlog(self) -> int:
        projects = list(self._team.shares)
        return await self.store.read(lambda db: sum(store.count_placed(db, project, "outbox") for project in projects))

    async def publish(self, caller: Caller, topic: str, data: Any) -> Event:
        now, for_team = self.hub.clock(), self._shared.server.writable(caller.project) is not None
        bridged = self.hub.settings.pg_dsn is not None and not for_team
        event = Envelope(new_id(), _audience(caller), topic, json.dumps(data), caller.agent, now)

        def work(db: Connection) -> Row:
            seq = once(db, caller.request, now, lambda: store.append(db, event, caller.project, bridged, for_team))
            return store.get(db, seq)

        row = await self.store.write(work)
        self.hub.bus.wake(Topic.EVENTS)
        if self._bridge:
            self._bridge.wake()
        await self._shared.refresh([caller.project])
        return self._present(caller, row)

    async def events(self, caller: Caller, after: str | None, wait: float, limit: int) -> list[Event]:
        cursor = _EVENT_ID.fullmatch(after or "")
        if after and not cursor:
            raise InvalidInput(f"after must be the id of an event, not {after!r}. Leave it out to read from the start.")

        def page(db: Connection) -> list[Event]:
            rows = store.after(db, int(cursor[1]) if cursor else 0, caller.visible, caller.aliases, limit)
            return [self._present(caller, row) for row in rows]

        await self._shared.refresh([caller.project])
        return await self.hub.bus.until(Topic.EVENTS, lambda: self.store.read(page), wait, caller.peer)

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


class SharedEvents(Mirror):
    """The events of shared projects. They pass through the local feed both ways, so an outage only delays them."""

    topic = Topic.EVENTS

    def __init__(self, hub: Hub, team: Team, local: Callable[[], Store]) -> None:
        super().__init__(hub, team)
        self._local = local  # a function, since the store is opened anew each time the daemon starts
        self._feed = self.server.feed("events", "id, member, topic, data, author, at")

    async def sync(self, share: Share) -> None:
        async with self.server.locked(self._lock):
            if not share.read_only:
                await self._send(share)
            await self._receive(share)

    async def drop_unshared(self) -> None:
        for project in await self._local().read(store.waiting_for_team):
            if not self._team.shared(project):
                await self._local().write(partial(store.keep_private, project=project))

    async def _send(self, share: Share) -> None:
        local = self._local()
        while events := await local.read(partial(store.for_team, project=share.project)):
            batch = await asyncio.to_thread(json.dumps, [event._asdict() for event in events])
            await self.server.change(share, "SELECT atlas.publish($1, $2, $3)", self._hub.clock(), batch)
            await local.write(partial(store.mark_with_team, events=events))

    async def _receive(self, share: Share) -> None:
        local = self._local()
        cursor = await local.read(partial(store.team_cursor, share=share.id))
        received = False
        async for page in self._feed.pages(share.id, cursor):
            if page.rows:
                events = self._checked(page.rows)
                await local.write(partial(store.receive_from_team, project=share.project, events=events))
                self._hub.bus.wake(Topic.EVENTS)
                received = True
            cursor = page.cursor
        if received:
            await local.write(partial(store.set_team_cursor, share=share.id, cursor=cursor))

    def _checked(self, rows: list[Any]) -> Iterator[tuple[Envelope, str | None]]:
        for row in rows:
            if event := Envelope(row["id"], "team", row["topic"], row["data"], row["author"], row["at"]).checked():
                yield event, self.server.teammate(row["member"])


def _audience(caller: Caller) -> str:
    """Other services know a project by its latest origin, or else by the first alias that it had."""
    if origins := [alias for alias in caller.aliases if alias.startswith("origin:")]:
        return origins[-1]
    return next(iter(caller.aliases), caller.project)
