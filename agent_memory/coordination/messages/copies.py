"""Mail on its way to the team, and the copy of the team's. Each function works inside its caller's transaction."""

from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

Letter = dict[str, Any]

_BATCH = 50
_PRIVATE = "project = ? AND place = 'local' AND member IS NULL AND expires_at - skew > ?"


def count_private(db: Connection, project: str, now: float) -> int:
    return int(db.execute(f"SELECT count(*) FROM messages WHERE {_PRIVATE}", (project, now)).fetchone()[0])


def post(db: Connection, id: str) -> None:
    db.execute("UPDATE messages SET place = 'outbox' WHERE id = ?", (id,))


def post_all(db: Connection, project: str, now: float) -> None:
    db.execute(
        f"""UPDATE acknowledgements SET unsent = 1
            WHERE member = '' AND message IN (SELECT id FROM messages WHERE {_PRIVATE})""",
        (project, now),
    )
    db.execute(f"UPDATE messages SET place = 'outbox' WHERE {_PRIVATE}", (project, now))


def unsent(db: Connection, project: str) -> list[Letter]:
    """Messages with their acknowledgements; once those are gone, acknowledgements alone."""
    query = f"SELECT * FROM messages WHERE place = 'outbox' AND project = ? ORDER BY seq LIMIT {_BATCH}"
    letters = [
        {**row, "at": row["at"] - row["skew"], "expires_at": row["expires_at"] - row["skew"]}
        for row in db.execute(query, (project,))
    ]
    query = f"""SELECT DISTINCT id FROM acknowledgements CROSS JOIN messages ON id = message
                WHERE unsent AND project = ? LIMIT {_BATCH}"""
    letters = letters or [dict(row) for row in db.execute(query, (project,))]
    query = "SELECT agent FROM acknowledgements WHERE message = ? AND unsent"
    return [{**each, "acked_by": [agent for (agent,) in db.execute(query, (each["id"],))]} for each in letters]


def mark_sent(db: Connection, letters: Sequence[Letter]) -> None:
    db.executemany("UPDATE messages SET place = 'team' WHERE id = ?", [(letter["id"],) for letter in letters])
    acks = [(letter["id"], agent) for letter in letters for agent in letter["acked_by"]]
    db.executemany("UPDATE acknowledgements SET unsent = 0 WHERE message = ? AND agent = ?", acks)


def count_unsent(db: Connection, project: str) -> int:
    query = """SELECT (SELECT count(*) FROM messages WHERE place = 'outbox' AND project = ?1)
                    + (SELECT count(*) FROM acknowledgements CROSS JOIN messages ON id = message
                       WHERE unsent AND project = ?1 AND place = 'team')"""
    return int(db.execute(query, (project,)).fetchone()[0])


def receive(db: Connection, messages: Iterable[Mapping[str, Any]]) -> None:
    """Text that is here already stays as it is, since some may have been forgotten."""
    for message in messages:
        taken = db.execute(
            """INSERT INTO messages (id, project, member, sender, recipient, recipient_member, subject, body, reply_to,
                                     thread, at, expires_at, skew, place)
               VALUES (:id, :project, :member, :sender, :recipient, :recipient_member, :subject, :body, :reply_to,
                       :thread, :at, :expires_at, :skew, 'team')
               ON CONFLICT (id) DO UPDATE SET recipient = :recipient, recipient_member = :recipient_member, at = :at,
                                              expires_at = :expires_at, skew = :skew, place = 'team'
               WHERE project = :project AND member IS :member""",
            message,
        ).rowcount
        acks = [(message["id"], agent, member or "", message["at"]) for agent, member in message["acks"] if taken]
        db.executemany("INSERT OR IGNORE INTO acknowledgements (message, agent, member, at) VALUES (?, ?, ?, ?)", acks)


def set_skew(db: Connection, project: str, skew: float) -> None:
    db.execute("UPDATE messages SET skew = ? WHERE project = ? AND place = 'team'", (skew, project))


def projects(db: Connection) -> list[str]:
    return [project for (project,) in db.execute("SELECT DISTINCT project FROM messages WHERE place != 'local'")]


def keep_private(db: Connection, project: str) -> None:
    """The mail stays until it expires, and none of it goes out unless the project is shared again."""
    db.execute(
        "UPDATE acknowledgements SET unsent = 0 WHERE message IN (SELECT id FROM messages WHERE project = ?)",
        (project,),
    )
    db.execute("UPDATE messages SET place = 'local' WHERE project = ?", (project,))
