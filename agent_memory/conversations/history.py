"""Marks and pressure readings, which a timeline shows beside the journal's entries: their queue and their SQL."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from sqlite3 import Connection, Row
from typing import NamedTuple

from agent_memory.text.names import SUBAGENT_MARK

_MOST_UNSAVED = 10_000  # while session_journal, which saves them, is down

MOST_MARKS = 100_000
MOST_READINGS = 200  # of one conversation

_TIMELINE = """
    SELECT at, 0 AS source, seq FROM entries WHERE conversation = :id
    UNION ALL SELECT at, 1, seq FROM marks WHERE conversation = :id"""
# In a handoff, a receiver links to the giver, whose mark is the first, and the giver to the latest receiver.
_OTHER = "SELECT conversation FROM marks AS other WHERE other.task = marks.task"
_LINK = f"""coalesce(({_OTHER} AND other.seq < marks.seq ORDER BY other.seq LIMIT 1),
                     ({_OTHER} AND other.seq > marks.seq ORDER BY other.seq DESC LIMIT 1))"""


class Mark(NamedTuple):
    """Something that Atlas told a conversation, or that happened to it, such as a pause or a handoff."""

    session: str
    at: float
    kind: str
    text: str
    task: str | None = None  # the task that carries a handoff


class Reading(NamedTuple):
    """Its context pressure at one moment."""

    session: str
    at: float
    tokens: int
    limit: int


class History:
    """Marks and readings wait here to be saved, so that no hook waits for the disk."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.unsaved: deque[Mark | Reading] = deque(maxlen=_MOST_UNSAVED)

    def note(self, item: Mark | Reading) -> None:
        self.unsaved.append(item)
        self.changed.set()

    def erase(self, erased: Callable[[Mark], str]) -> None:
        """`erased` gives what is left of a mark's text."""
        kept = [m._replace(text=erased(m)) if isinstance(m, Mark) else m for m in self.unsaved]
        self.unsaved = deque(kept, maxlen=_MOST_UNSAVED)


def add_mark(db: Connection, mark: Mark, tokens: int) -> None:
    conversation, _, subagent = mark.session.partition(SUBAGENT_MARK)
    db.execute(
        """INSERT OR IGNORE INTO marks (conversation, subagent, at, kind, tokens, task, text)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (conversation, subagent, mark.at, mark.kind, tokens, mark.task, mark.text),
    )


def add_readings(db: Connection, new: Sequence[Reading]) -> None:
    db.executemany(
        "INSERT INTO readings (conversation, at, tokens, capacity) VALUES (?, ?, ?, ?)",
        [(reading.session, reading.at, reading.tokens, reading.limit) for reading in new],
    )
    for id in {reading.session for reading in new}:
        db.executemany("DELETE FROM readings WHERE seq = ?", [(seq,) for seq in _surplus(readings(db, id))])


def readings(db: Connection, id: str) -> list[Row]:
    return db.execute("SELECT * FROM readings WHERE conversation = ? ORDER BY seq", (id,)).fetchall()


def told_tokens(db: Connection, id: str) -> int:
    return int(db.execute("SELECT total(tokens) FROM marks WHERE conversation = ?", (id,)).fetchone()[0])


def timeline(db: Connection, id: str, limit: int, offset: int) -> tuple[list[Row], int]:
    """A page of entries and marks together, counted from the newest and given oldest first; and how many there are."""
    queries = (
        "SELECT at, kind, text, subagent, failed, output, 0 AS tokens, NULL AS task, NULL AS link FROM entries",
        f"SELECT at, kind, text, subagent, NULL AS failed, '' AS output, tokens, task, {_LINK} AS link FROM marks",
    )
    page = db.execute(
        f"{_TIMELINE} ORDER BY 1 DESC, 2 DESC, 3 DESC LIMIT :limit OFFSET :offset",
        {"id": id, "limit": limit, "offset": offset},
    ).fetchall()
    rows = [db.execute(f"{queries[source]} WHERE seq = ?", (seq,)).fetchone() for _, source, seq in reversed(page)]
    return rows, db.execute(f"SELECT count(*) FROM ({_TIMELINE})", {"id": id}).fetchone()[0]


def prune(db: Connection, oldest: float) -> None:
    db.execute("DELETE FROM marks WHERE at < ? OR seq <= (SELECT max(seq) FROM marks) - ?", (oldest, MOST_MARKS))
    db.execute("DELETE FROM readings WHERE at < ?", (oldest,))


def _surplus(points: list[Row]) -> Iterable[int]:
    """The readings to drop, by Visvalingam's rule: those that make the smallest triangle with their neighbours."""

    def area(middle: int) -> float:
        (x0, y0), (x1, y1), (x2, y2) = ((point["at"], point["tokens"]) for point in points[middle - 1 : middle + 2])
        return float(abs((x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)))

    while len(points) > MOST_READINGS:
        yield points.pop(min(range(1, MOST_READINGS), key=area))["seq"]
