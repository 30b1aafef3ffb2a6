"""A component whose database holds gauges."""

from sqlite3 import Connection

from agent_memory.conversations.gauges import Gauges, drop_old_gauges
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.privacy.erasure import Erasable, Erasure


class GaugeComponent(Component, Erasable):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.gauges = Gauges(hub.clock)

    async def open(self) -> None:
        await super().open()
        await self.gauges.load(self.store)

    async def run(self) -> None:
        try:
            await self.gauges.keep_saving(self.store, self.log)
        finally:
            await self.gauges.save(self.store)

    def on_erasure(self, erasure: Erasure) -> None:
        self.gauges.amend(lambda project, state: erasure.within(project).erased_within(state))

    def prune(self, db: Connection, now: float) -> None:
        drop_old_gauges(db, now)
