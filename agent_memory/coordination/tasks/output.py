"""What a task's runs print, which is kept on this machine only. Each function works inside its caller's transaction."""

from sqlite3 import Connection

from agent_memory.coordination.tasks.store import ENDED_LIFE

MOST_KEPT = 1_000_000  # characters of each task; a piece goes once all of it is older than these
DROPPED = "[Earlier output is no longer kept.]\n"

_PIECE = 64_000


def taken(db: Connection, id: str, token: int) -> int:
    """How much of this run's unredacted output."""
    return db.execute("SELECT max(received) FROM output WHERE task = ? AND token = ?", (id, token)).fetchone()[0] or 0


def add(db: Connection, id: str, token: int, received: int, text: str, now: float) -> int:
    start = db.execute("SELECT max(stop) FROM output WHERE task = ?", (id,)).fetchone()[0] or 0
    stop = start + len(text)
    db.execute("INSERT INTO output VALUES (?, ?, ?, ?, ?, ?, ?)", (id, start, stop, token, received, text, now))
    db.execute("DELETE FROM output WHERE task = ? AND stop <= ?", (id, stop - MOST_KEPT))
    return received


def read(db: Connection, id: str, offset: int) -> tuple[str, int]:
    text = ""
    query = "SELECT start, stop, text FROM output WHERE task = ? AND stop > ? ORDER BY stop"
    for start, stop, piece in db.execute(query, (id, offset)):
        text += DROPPED + piece if start > offset else piece[offset - start :]
        offset = stop
        if len(text) >= _PIECE:
            break
    return text, offset


def prune(db: Connection, now: float) -> None:
    db.execute("DELETE FROM output WHERE at < ?", (now - ENDED_LIFE,))
