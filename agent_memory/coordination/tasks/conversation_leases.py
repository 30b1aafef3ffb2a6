"""Which leases end with which conversation.

Having the holder's name is not enough. A worker leases a task under the name that it then gives to an agent, and it
records the result after that agent's conversation has ended.
"""

from sqlite3 import Connection, Row

from agent_memory.conversations.live import Conversations
from agent_memory.coordination.tasks.rules import Task
from agent_memory.coordination.tasks.store import ENDED_LIFE
from agent_memory.hub.caller import Caller


def taker(conversations: Conversations, caller: Caller, agent: str) -> str | None:
    """The live conversation that asks for a lease for itself, or that alone can go by this name."""
    for each in conversations.live.values():
        if agent == each.generated_name or (agent == each.name and caller.session == each.id):
            return each.id
    return None


def note(db: Connection, conversation: str, task: Task, now: float) -> None:
    row = (task["id"], task["token"], task["agent"], task["project"], conversation, now)
    db.execute("REPLACE INTO conversation_leases VALUES (?, ?, ?, ?, ?, ?)", row)


def of(db: Connection, conversation: str) -> list[Row]:
    return db.execute("SELECT * FROM conversation_leases WHERE conversation = ?", (conversation,)).fetchall()


def drop(db: Connection, conversation: str) -> None:
    db.execute("DELETE FROM conversation_leases WHERE conversation = ?", (conversation,))


def prune(db: Connection, now: float) -> None:
    db.execute("DELETE FROM conversation_leases WHERE at < ?", (now - ENDED_LIFE,))
