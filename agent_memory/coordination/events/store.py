"""The event feed in SQLite. Each function works inside its caller's transaction."""

import json
from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection, Row
from typing import NamedTuple

from agent_memory.errors import InvalidInput
from agent_memory.storage.store import among, drop_old_receipts, insert
from agent_memory.team.changes import BEGINNING, Cursor
from agent_memory.team.erased_copies import Texts, changes_to
from cortexdb.redact import scrub_all, scrub_name

BRIDGE_CHANNEL = "atlas_events"  # in the Postgres of AGENT_PG_DSN
EVENT_LIFE = 7 * 86_400
_LARGEST_PAGE = 8 << 20  # characters of data


class Envelope(NamedTuple):
    """An event as it travels between services."""

    id: str
    audience: str
    topic: str
    data: str
    author: str
    at: float

    def checked(self) -> "Envelope | None":
        """An event from another service with its secrets redacted, or None if it is malformed."""
        try:
            data = json.dumps(scrub_all(json.loads(self.data)), allow_nan=False)
        except (ValueError, RecursionError):
            return None
        topic, author = scrub_name(self.topic), scrub_name(self.author)
        return self._replace(topic=topic, data=data, author=author) if self.at < 1e11 else None


COLUMNS = ", ".join(Envelope._fields)


def start_numbering(db: Connection, now: float) -> None:
    """Number new events from the clock, so that they come after any reader's cursor even in a restored store."""
    last = db.execute("DELETE FROM sqlite_sequence WHERE name = 'events' RETURNING seq").fetchall()
    db.execute("INSERT INTO sqlite_sequence VALUES ('events', ?)", (max(int(now * 1e6), last[0][0] if last else 0),))


def append(db: Connection, event: Envelope, project: str, unsent: bool, for_team: bool) -> int | None:
    place = "outbox" if for_team else "local"
    return insert(db, "events", {**event._asdict(), "project": project, "unsent": unsent, "place": place})


def get(db: Connection, seq: int | None) -> Row:
    row: Row = db.execute("SELECT * FROM events WHERE seq = ?", (seq,)).fetchone()
    return row


def after(db: Connection, seq: int, projects: Sequence[str], aliases: Collection[str], limit: int) -> list[Row]:
    if seq > db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'").fetchone()[0]:
        raise InvalidInput("after is the id of an event in another store. Read this feed from its start.")
    where, values = among(projects)
    rows = db.execute(
        f"""SELECT * FROM events
            WHERE seq > ? AND ({where} OR (project IS NULL AND audience IN (SELECT value FROM json_each(?))))
            ORDER BY seq LIMIT ?""",
        (seq, *values, json.dumps(["", *aliases]), limit),
    )
    return _page(rows)


def unsent(db: Connection) -> list[Envelope]:
    """The oldest events that wait for the bridge."""
    rows = _page(db.execute(f"SELECT {COLUMNS} FROM events WHERE unsent ORDER BY seq LIMIT 500"))
    return [Envelope(*row) for row in rows]


def mark_sent(db: Connection, events: Iterable[Envelope]) -> None:
    db.executemany("UPDATE events SET unsent = 0 WHERE id = ?", [(event.id,) for event in events])


def receive(db: Connection, events: Iterable[Envelope]) -> None:
    """An event that is here already is replaced only by a copy from which more has been erased."""
    left = "length(replace({0}.topic || {0}.data, '[FORGOTTEN]', ''))"
    db.executemany(
        f"""INSERT INTO events ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET topic = excluded.topic, data = excluded.data
            WHERE {left.format("excluded")} < {left.format("events")}""",
        events,
    )


def bridge_position(db: Connection, server: str) -> int:
    row = db.execute("SELECT position FROM cursors WHERE server = ?", (server,)).fetchone()
    return int(row[0]) if row else 0


def set_bridge_position(db: Connection, server: str, position: int) -> None:
    db.execute("REPLACE INTO cursors VALUES (?, ?)", (server, position))


def count_placed(db: Connection, project: str, place: str) -> int:
    query = "SELECT count(*) FROM events WHERE project = ? AND place = ? AND member IS NULL"
    return int(db.execute(query, (project, place)).fetchone()[0])


def offer_to_team(db: Connection, project: str) -> None:
    db.execute("UPDATE events SET place = 'outbox' WHERE project = ? AND place = 'local'", (project,))


def keep_private(db: Connection, project: str) -> None:
    db.execute("UPDATE events SET place = 'local' WHERE project = ? AND place = 'outbox'", (project,))


def waiting_for_team(db: Connection) -> list[str]:
    return [project for (project,) in db.execute("SELECT DISTINCT project FROM events WHERE place = 'outbox'")]


def for_team(db: Connection, project: str) -> list[Envelope]:
    query = f"SELECT {COLUMNS} FROM events WHERE project = ? AND place = 'outbox' ORDER BY seq LIMIT 500"
    return [Envelope(*row) for row in _page(db.execute(query, (project,)))]


def mark_with_team(db: Connection, events: Iterable[Envelope]) -> None:
    db.executemany("UPDATE events SET place = 'team' WHERE id = ?", [(event.id,) for event in events])


def receive_from_team(db: Connection, project: str, events: Iterable[tuple[Envelope, str | None]]) -> None:
    """Each event comes with the teammate who published it, or None if it is this member's."""
    query = f"""INSERT INTO events ({COLUMNS}, member, project, place) SELECT ?, ?, ?, ?, ?, ?, ?, ?, 'team'
                WHERE NOT EXISTS (SELECT 1 FROM events WHERE id = ?1)"""
    db.executemany(query, ((*event, member, project) for event, member in events))


def erase_from_copy(db: Connection, project: str, id: str, texts: Texts) -> bool:
    copy = db.execute("SELECT * FROM events WHERE id = ? AND project = ? AND place = 'team'", (id, project)).fetchone()
    changes = changes_to(copy, texts) if copy else {}
    for field, text in changes.items():
        db.execute(f"UPDATE events SET {field} = ? WHERE id = ?", (text, id))
    return bool(changes)


def team_cursor(db: Connection, share: str) -> Cursor:
    row = db.execute("SELECT position FROM team_cursors WHERE share = ?", (share,)).fetchone()
    return Cursor.parse(row[0]) if row else BEGINNING


def set_team_cursor(db: Connection, share: str, cursor: Cursor) -> None:
    db.execute("REPLACE INTO team_cursors VALUES (?, ?)", (share, cursor.format()))


def prune(db: Connection, now: float) -> None:
    db.execute("DELETE FROM events WHERE at < ?", (now - EVENT_LIFE,))
    drop_old_receipts(db, now)


def _page(rows: Iterable[Row]) -> list[Row]:
    page, size = [], 0
    for row in rows:
        page.append(row)
        if (size := size + len(row["data"])) > _LARGEST_PAGE:
            break
    return page
