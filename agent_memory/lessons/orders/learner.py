"""Stores what a user's own words teach."""

import asyncio
from itertools import product
from sqlite3 import Connection

from agent_memory.client.tags import STANDING_ORDER
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.lessons.orders import standing_orders
from agent_memory.lessons.orders.reversal import reverses
from agent_memory.recall.store import draft
from cortexdb import memories, search
from cortexdb.model import Memory, digest

_MOST_COMPARED = 500  # earlier lessons that a new order may take back


class OrderLearner(Component):
    async def learn(self, caller: Caller, source: str, prompt: str, at: float) -> list[Memory]:
        """The new lessons in a user's own words. Nothing that a tool or a model wrote may be given to this."""
        orders = [_draft(caller, source, text, at) for text in await asyncio.to_thread(standing_orders, prompt)]
        if not orders:
            return []
        learned = await self.hub.cortex.write(lambda db: _add(db, orders, caller.project, at, self.hub.clock()))
        if learned:
            self.hub.bus.wake(Topic.HOT_FILES)
        return learned


def _draft(caller: Caller, source: str, text: str, at: float) -> Memory:
    order = draft(caller, text, session=caller.session or "", kind="procedural", category="lesson", at=at)
    order.source, order.tags, order.created_at, order.importance = source, [STANDING_ORDER], at, 0.7
    order.details = {"when": None, "block": False}
    return order


def _add(db: Connection, orders: list[Memory], project: str, at: float, now: float) -> list[Memory]:
    """Store those that are new, and retire the earlier orders that they reverse."""
    new = [order for order in orders if not _accept_if_known(db, order, now) and not _was_retired_since(db, order)]
    if not new:
        return []
    among = search.Own(now=now, projects=[project], categories=["lesson"], until=at)
    earlier = [old for old in search.newest(db, among, _MOST_COMPARED) if STANDING_ORDER in old.tags]
    stored = memories.add_unless_forgotten(db, new, now)
    for order, old in product(stored, earlier):
        if reverses(order.text, old.text):
            memories.retire(db, old.id, at, by=order.id)
    return stored


def _accept_if_known(db: Connection, order: Memory, now: float) -> bool:
    """Whether it is a lesson already. To repeat a teammate's lesson exactly is to accept it."""
    alike = memories.lessons_with_text(db, order.project, order.text, now)
    same = [known for known in alike if memories.same_lesson(known, order)]
    for known in same:
        memories.accept(db, known.id)
    return bool(same) or any(known.member is None for known in alike)


def _was_retired_since(db: Connection, order: Memory) -> bool:
    """A transcript that is read again must not bring back an order that has ended since it was given."""
    query = "SELECT 1 FROM memories WHERE category = 'lesson' AND digest = ? AND project = ? AND valid_until > ?"
    return db.execute(query, (digest(order.text), order.project, order.at)).fetchone() is not None
