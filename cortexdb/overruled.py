"""Lessons that applied here until a teammate ended them. Each function works inside its caller's transaction."""

from collections.abc import Iterable
from sqlite3 import Connection, Row
from typing import Literal, NamedTuple

from cortexdb import memories
from cortexdb.model import Memory

Fate = Literal["revised", "retired", "forgot"]


class Overruled(NamedTuple):
    id: str
    member: str  # who did it
    fate: Fate
    own: bool
    when: str | None
    revision: str | None  # the current wording, which has not been accepted
    is_news: bool


def note(db: Connection, lesson: Memory, member: str | None, *, forgotten: bool = False) -> None:
    """Record that `member` is about to end this lesson. `None` is this machine's user, of whom nothing is recorded."""
    if lesson.category != "lesson" or not lesson.accepted or lesson.muted or member is None:
        return
    if lesson.valid_until is not None and not (forgotten and lesson.id in held(db, lesson.project)):
        return
    twin = "SELECT 1 FROM memories WHERE superseded_by = ? AND member IS NULL AND json_extract(details, '$.merged')"
    own = lesson.member is None or db.execute(twin, (lesson.id,)).fetchone() is not None
    values = (lesson.id, lesson.project, member, own, forgotten, lesson.details.get("when"))
    db.execute("REPLACE INTO overruled VALUES (?, ?, ?, ?, ?, ?, NULL)", values)


def of_project(db: Connection, project: str) -> list[Overruled]:
    rows = db.execute("SELECT * FROM overruled WHERE project = ? ORDER BY rowid", (project,)).fetchall()
    return [found for row in rows if (found := _current_state(db, row))]


def held(db: Connection, project: str) -> list[str]:
    """The user's own lessons that a teammate has revised. They still apply until the revision is accepted."""
    return [each.id for each in of_project(db, project) if each.own and each.fate == "revised"]


def mark_told(db: Connection, told: Iterable[Overruled]) -> None:
    for each in told:
        db.execute("DELETE FROM overruled WHERE id = ? AND forgotten AND ? = 'forgot'", (each.id, each.fate))
        db.execute("UPDATE overruled SET told = ? WHERE id = ?", (each.fate, each.id))


def prune(db: Connection) -> None:
    db.execute("DELETE FROM overruled WHERE NOT forgotten AND id NOT IN (SELECT id FROM memories)")


def _current_state(db: Connection, row: Row) -> Overruled | None:
    """`None` once the lesson is current again or muted, or its successor has been accepted or ended here."""

    def found(fate: Fate, member: str, revision: str | None = None) -> Overruled:
        return Overruled(row["id"], member, fate, bool(row["own"]), row["reach"], revision, row["told"] != fate)

    if row["forgotten"]:
        return found("forgot", row["member"])
    last = memories.find(db, row["id"])
    if last is None or last.valid_until is None or last.muted:
        return None
    seen = {last.id}
    while successor := memories.find(db, last.superseded_by or ""):
        if successor.category != "lesson" or successor.id in seen:
            break
        if successor.accepted:
            return None
        last = successor
        seen.add(successor.id)
    if last.valid_until is None:
        return found("revised", row["member"], last.id)
    return found("retired", last.ended_by) if last.ended_by else None
