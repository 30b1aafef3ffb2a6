"""Proposals: lessons that Atlas suggests for a user's habits. Each function works inside its caller's transaction.

A proposal is a memory of its own category, so it is in no brief, fires on nothing and reaches no teammate. One that is
retired stays as the record that it was turned down.
"""

from dataclasses import replace
from sqlite3 import Connection

from agent_memory.client.tags import STANDING_ORDER
from agent_memory.hub.caller import Caller
from agent_memory.lessons.orders import habits
from agent_memory.lessons.orders.habits import Habit
from agent_memory.recall.store import draft
from cortexdb import memories, search
from cortexdb.model import Memory, digest, new_id

CATEGORY = "proposal"

_MOST_COMPARED = 500  # lessons that may cover the habit already


def was_proposed(db: Connection, project: str, key: str) -> bool:
    """Whatever became of it. A forgotten one has left only its id, which is why that comes from the key."""
    return bool(memories.by_key(db, project, CATEGORY, key)) or memories.has_tombstone(db, _id(project, key))


def propose(db: Connection, caller: Caller, source: str, habit: Habit, now: float) -> Memory | None:
    """`None` if it was proposed before, or a lesson says as much."""
    if any(was_proposed(db, caller.project, key) for key in habit.keys):
        return None
    lessons = search.newest(db, search.Filter(now=now, projects=caller.visible, categories=["lesson"]), _MOST_COMPARED)
    if any(habits.is_in(habit.key, lesson.text) for lesson in lessons):
        return None
    text = f"The user keeps asking for this, so expect it in such work: {habit.sentence}"
    proposal = draft(caller, text, session=caller.session or "", kind="procedural", category=CATEGORY, key=habit.key)
    proposal.id, proposal.source, proposal.accepted = _id(caller.project, habit.key), source, False
    proposal.details = {"conversations": habit.conversations}
    return memories.add(db, proposal, now)


def accept(db: Connection, proposal: Memory, now: float) -> Memory:
    """The lesson that takes its place. It says what to do, so it never stops a call."""
    lesson = replace(proposal, id=new_id(), category="lesson", key=None, at=None, created_at=None, revision_of=None)
    lesson.accepted, lesson.importance, lesson.tags = True, 0.7, [STANDING_ORDER]
    lesson.details = {"when": None, "block": False, "advisory": True}
    memories.add(db, lesson, now)
    memories.retire(db, proposal.id, now, by=lesson.id)
    return lesson


def _id(project: str, key: str) -> str:
    return digest(f"{CATEGORY}\0{project}\0{key}")[:16]
