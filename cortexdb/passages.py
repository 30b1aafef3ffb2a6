"""Passages: the pieces of what was said in a conversation. Each function works inside its caller's transaction.

The passages of one message have the same session and time, and are stored in order.
"""

from sqlite3 import Connection

from cortexdb.model import PASSAGE, Memory

LEAD = "Re: "  # begins a passage's first line, if that only says what the rest is about

_OF_SESSION = f"FROM memories INDEXED BY passages_by_session WHERE category = '{PASSAGE}' AND session = ?"


def body_of(text: str) -> str:
    """A passage's text without its lead."""
    return text.partition("\n")[2] if text.startswith(LEAD) else text


def topic_of(text: str) -> str:
    """What a passage's lead says that it is about, without the titles of its section."""
    return text.partition("\n")[0].removeprefix(LEAD).partition(" > ")[0] if text.startswith(LEAD) else ""


def between(db: Connection, session: str, first: float = float("-inf"), last: float = float("inf")) -> list[Memory]:
    """A conversation's passages from these times, in order."""
    rows = db.execute(f"SELECT * {_OF_SESSION} AND at BETWEEN ? AND ? ORDER BY at, seq", (session, first, last))
    return [Memory.from_row(row) for row in rows]


def around(db: Connection, session: str, at: float, messages: int) -> list[Memory]:
    """The passages of the message of that time, and of so many messages on each side."""
    earlier, later = (
        [
            time
            for (time,) in db.execute(f"SELECT DISTINCT at {_OF_SESSION} AND {side} LIMIT ?", (session, at, messages))
        ]
        for side in ("at < ? ORDER BY at DESC", "at > ? ORDER BY at")
    )
    return between(db, session, min(earlier, default=at), max(later, default=at))


def span(db: Connection, session: str) -> tuple[float, float] | None:
    """The times of a conversation's first and last passages, if it has any."""
    first, last = db.execute(f"SELECT min(at), max(at) {_OF_SESSION}", (session,)).fetchone()
    return None if first is None else (first, last)
