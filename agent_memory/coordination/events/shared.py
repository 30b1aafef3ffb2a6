"""The events of shared projects. They go through the local feed both ways, so an outage delays them and loses none."""

import asyncio
import json
from collections.abc import Iterator
from functools import partial

from agent_memory.coordination.events import store
from agent_memory.coordination.events.store import Envelope
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.team.membership import Share
from agent_memory.team.server import Mirror, Page
from agent_memory.team.team import Team


class SharedEvents(Mirror):
    topic = Topic.EVENTS

    def __init__(self, daemon: Component, team: Team) -> None:
        super().__init__(daemon.hub, team)
        self._daemon = daemon

    async def sync(self, share: Share) -> None:
        local = self._daemon.store
        async with self.server.locked(self._lock):
            while not share.read_only and (events := await local.read(lambda db: store.for_team(db, share.project))):
                batch = await asyncio.to_thread(json.dumps, [event._asdict() for event in events])
                await self.server.change(share, "SELECT atlas.publish($1, $2, $3)", self._hub.clock(), batch)
                await local.write(partial(store.mark_with_team, events=events))
            position, received = await local.read(lambda db: store.team_position(db, share.id)), False
            async for page in self.server.changes(share, "events", "id, member, topic, data, author, at", position):
                if page.rows:
                    await local.write(
                        partial(store.receive_from_team, project=share.project, events=self._events(page))
                    )
                    self._hub.bus.wake(Topic.EVENTS)
                    received = True
                if page.position and received:
                    await local.write(partial(store.set_team_position, share=share.id, position=page.position))

    def _events(self, page: Page) -> Iterator[tuple[Envelope, str | None]]:
        for row in page.rows:
            if event := Envelope(row["id"], "team", row["topic"], row["data"], row["author"], row["at"]).checked():
                yield event, self.server.teammate(row["member"])

    async def drop_unshared(self) -> None:
        for project in await self._daemon.store.read(store.waiting_for_team):
            if not self._team.shared(project):
                await self._daemon.store.write(partial(store.keep_private, project=project))
