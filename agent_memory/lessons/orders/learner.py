"""Stores the orders in a user's own words as lessons, and ends those that the user takes back."""

from itertools import product
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.tags import STANDING_ORDER
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.lessons.orders import corrections, ends
from agent_memory.lessons.orders.pastes import own_sentences
from agent_memory.lessons.orders.reversal import reverses
from agent_memory.lessons.orders.sentences import commands_in
from agent_memory.lessons.orders.standing import standing_orders
from agent_memory.recall.store import draft
from agent_memory.text import segments
from cortexdb import memories, search
from cortexdb.model import Memory, digest

_MOST_COMPARED = 500  # earlier lessons that a prompt may take back


class Changes(NamedTuple):
    learned: list[Memory]
    ended: list[Memory]
    gave_order: bool = False  # a plain one, new or known


class OrderLearner(Component):
    async def learn(self, caller: Caller, source: str, prompt: str, at: float) -> Changes:
        """Nothing that a tool or a model wrote may be given to this."""
        now = self.hub.clock()

        def read(db: Connection) -> tuple[list[Memory], list[Memory]]:
            orders = [_draft(caller, source, text, at) for text in standing_orders(prompt)]
            return orders or _draft_complaint(caller, source, prompt, at), _released(db, prompt, caller, at, now)

        def write(db: Connection) -> Changes:
            for order in released:
                memories.retire(db, order.id, at)
            learned, replaced = _add(db, orders, caller.project, at, now)
            return Changes(learned, released + replaced, not all(map(_is_complaint, orders)))

        orders, released = await self.hub.cortex.read(read)
        if not orders and not released:
            return Changes([], [])
        changes = await self.hub.cortex.write(write)
        if changes.learned or changes.ended:
            self.hub.bus.wake(Topic.HOT_FILES)
        return changes

    async def replace_complaints(self, caller: Caller, lesson: Memory) -> None:
        """The agent has worded a lesson, which takes the place of its user's complaints about the same program."""
        now, named = self.hub.clock(), segments.words(lesson.text)

        def work(db: Connection) -> None:
            for old in search.newest(db, _own_lessons(caller.project, now, now), _MOST_COMPARED):
                is_alike = _is_complaint(old) and segments.words(old.details["when"])[0] in named
                if is_alike and old.session == caller.session and old.id != lesson.id:
                    memories.retire(db, old.id, now, by=lesson.id)

        await self.hub.cortex.write(work)
        self.hub.bus.wake(Topic.HOT_FILES)


def may_teach(prompt: str) -> bool:
    """Whether `OrderLearner.learn` could store anything for it."""
    return bool(standing_orders(prompt) or corrections.complaint(prompt))


def _draft(caller: Caller, source: str, text: str, at: float) -> Memory:
    order = draft(caller, text, session=caller.session or "", kind="procedural", category="lesson", at=at)
    order.source, order.tags, order.created_at, order.importance = source, [STANDING_ORDER], at, 0.7
    order.details, order.expires_at = {"when": None, "block": False}, ends.expiry(text, at)
    return order


def _draft_complaint(caller: Caller, source: str, prompt: str, at: float) -> list[Memory]:
    """A complaint is worth keeping as it is only if it names a command, at which it can come back."""
    if not (text := corrections.complaint(prompt)) or not (commands := commands_in(text)):
        return []
    complaint = _draft(caller, source, text, at)
    complaint.details = {"when": commands[0], "block": False, "advisory": True}
    return [complaint]


def _is_complaint(lesson: Memory) -> bool:
    return STANDING_ORDER in lesson.tags and bool(lesson.details.get("advisory") and lesson.details.get("when"))


def _released(db: Connection, prompt: str, caller: Caller, at: float, now: float) -> list[Memory]:
    """The orders that this prompt ends. One that may be meant for good ends only in its own conversation."""
    where, values = _own_lessons(caller.project, at, now).sql()
    query = f"SELECT * FROM memories WHERE {where} AND (expires_at IS NOT NULL OR session = ?)"
    rows = db.execute(query, (*values, caller.session))
    orders = (order for order in map(Memory.from_row, rows) if STANDING_ORDER in order.tags)
    if not (pending := [order for order in orders if order.expires_at or ends.may_end(order.text)]):
        return []
    clauses = ends.go_aheads(own_sentences(prompt))
    return [old for old in pending if ends.releases(clauses, old.text, same_conversation=old.session == caller.session)]


def _add(
    db: Connection, orders: list[Memory], project: str, at: float, now: float
) -> tuple[list[Memory], list[Memory]]:
    """Store those that are new, and retire the earlier orders that they reverse. Gives both."""
    new = [order for order in orders if not _has_ended(db, order, now) and not _accept_if_known(db, order, now)]
    if not new:
        return [], []
    earlier = search.newest(db, _own_lessons(project, at, now), _MOST_COMPARED)
    stored, replaced = memories.add_unless_forgotten(db, new, now), {}
    for order, old in product(stored, earlier):
        # An order with an end is only an exception to one that lasts.
        if STANDING_ORDER in old.tags and order.expires_at is None and reverses(order.text, old.text):
            memories.retire(db, old.id, at, by=order.id)
            replaced[old.id] = old
    return stored, list(replaced.values())


def _own_lessons(project: str, at: float, now: float) -> search.Filter:
    return search.Own(now=now, projects=[project], categories=["lesson"], until=at)


def _accept_if_known(db: Connection, order: Memory, now: float) -> bool:
    """Whether it is a lesson already. To repeat a teammate's lesson exactly is to accept it."""
    alike = memories.lessons_with_text(db, order.project, order.text, now)
    same = [known for known in alike if memories.same_lesson(known, order)]
    for known in same:
        memories.accept(db, known.id)
    return bool(same) or any(known.member is None for known in alike)


def _has_ended(db: Connection, order: Memory, now: float) -> bool:
    """A transcript must not bring back an order that has ended since it was given."""
    if order.expires_at is not None and order.expires_at <= now:
        return True
    query = "SELECT 1 FROM memories WHERE category = 'lesson' AND digest = ? AND project = ? AND valid_until > ?"
    return db.execute(query, (digest(order.text), order.project, order.at)).fetchone() is not None
