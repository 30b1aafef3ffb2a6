"""Messages in SQLite. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any

from agent_memory.client.operations.coordination import address
from agent_memory.errors import NotFound
from agent_memory.storage.store import among, drop_old_receipts, insert
from agent_memory.storage.timeline import Shift
from agent_memory.team.erased_copies import TeamCopies, Texts, changes_to
from agent_memory.text import names
from agent_memory.text.ids import unknown_id
from cortexdb.model import new_id

EVERYONE = "*"

_SELECT = """SELECT *, (SELECT json_group_array(json_array(agent, nullif(member, ''))) FROM acknowledgements
                        WHERE message = messages.id) AS acked_by FROM messages"""
_LIVE = "expires_at - skew > ?"
_PRIVATE = "project = ? AND place = 'local' AND member IS NULL AND expires_at - skew > ?"
_BATCH = 50

Outgoing = dict[str, Any]  # a message's columns, or only its id, with the agents that have acknowledged it


class MailDatabase(TeamCopies):
    database = "agent_msgqueue.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("acknowledgements.at",)
    team_table = "messages"

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        """The times of the team's mail are by its server's clock, so for those it is the skew that changes."""
        super().move_timestamps(db, shift)
        db.execute("UPDATE messages SET at = at + shift(at), expires_at = expires_at + shift(at) WHERE skew = 0")
        db.execute("UPDATE messages SET skew = skew - shift(at - skew) WHERE skew != 0")

    def erase_from_copy(self, db: Connection, project: str, id: str, texts: Texts) -> bool:
        query = "SELECT * FROM messages WHERE id = ? AND project = ? AND place = 'team'"
        copy = db.execute(query, (id, project)).fetchone()
        changes = changes_to(copy, texts) if copy else {}
        for field, text in changes.items():
            db.execute(f"UPDATE messages SET {field} = ? WHERE id = ?", (text, id))
        return bool(changes)

    def prune(self, db: Connection, now: float) -> None:
        confirmed = self.hub.clock.confirmed(self.hub.settings.msg_ttl)
        db.execute(f"DELETE FROM messages WHERE NOT {_LIVE}", (confirmed,))
        drop_old_receipts(db, confirmed)


def get(db: Connection, id: str, projects: Sequence[str] | None = None, now: float = 0) -> Row:
    rows = _select(db, projects, now, "id = ?", id)
    if not rows:
        raise unknown_id(id, f"No message of this project has the id {id!r}; it may have expired.")
    return rows[0]


def send(db: Connection, project: str, message: dict[str, str], original: Row | None, now: float, ttl: float) -> str:
    """A reply joins its original's thread and project, so that a global sender gets it."""
    id = new_id()
    origin = {"project": project, "reply_to": None, "thread": id, "recipient_member": None}
    if original:
        origin |= {"project": original["project"], "reply_to": original["id"], "thread": original["thread"]}
        if names.same(message["recipient"], original["sender"]):
            origin["recipient_member"] = original["member"]
    insert(db, "messages", {"id": id, **origin, **message, "at": now, "expires_at": now + ttl})
    return id


def inbox(db: Connection, projects: Sequence[str], agent: str, now: float) -> list[Row]:
    # The index cannot serve the collation, so the agent's spellings are looked up first.
    recipients = db.execute("SELECT DISTINCT recipient FROM messages")
    own = [name for (name,) in recipients if names.same(name, agent)]
    unread = """recipient IN (SELECT value FROM json_each(?)) AND recipient_member IS NULL
                AND (recipient != ? OR sender != ? COLLATE name OR member NOT NULL)
                AND NOT EXISTS (SELECT 1 FROM acknowledgements AS a
                                WHERE message = messages.id AND a.member = '' AND agent = ? COLLATE name)"""
    return _select(db, projects, now, unread, json.dumps([*own, EVERYONE]), EVERYONE, agent, agent)


def outbox(db: Connection, projects: Sequence[str], agent: str, now: float) -> list[Row]:
    return _select(db, projects, now, "sender = ? COLLATE name AND member IS NULL", agent)


def latest(
    db: Connection, projects: Sequence[str] | None, thread: str | None, limit: int, offset: int, now: float
) -> list[Row]:
    where, ids = among(projects)
    query = f"{_SELECT} WHERE {where} AND {_LIVE} AND thread = coalesce(?, thread) ORDER BY seq DESC LIMIT ? OFFSET ?"
    return db.execute(query, (*ids, now, thread, limit, offset)).fetchall()


def acknowledge(db: Connection, projects: Sequence[str] | None, agent: str, id: str, now: float) -> Row:
    message = get(db, id, projects, now)
    if not (message["recipient"] == EVERYONE or names.same(message["recipient"], agent)) or message["recipient_member"]:
        recipient = address(message["recipient"], message["recipient_member"])
        raise NotFound(f"Message {id} is not in the inbox of {agent}: only {recipient} can acknowledge it.")
    query = "INSERT OR IGNORE INTO acknowledgements (message, agent, at, unsent) VALUES (?, ?, ?, ?)"
    db.execute(query, (id, agent, now, message["place"] != "local"))
    return get(db, id)


def _select(db: Connection, projects: Sequence[str] | None, now: float, condition: str, *values: str) -> list[Row]:
    where, ids = among(projects)
    query = f"{_SELECT} WHERE {where} AND {_LIVE} AND {condition} ORDER BY seq"
    return db.execute(query, (*ids, now, *values)).fetchall()


# Mail on its way to the team, and this machine's copy of the team's.


def count_private(db: Connection, project: str, now: float) -> int:
    return int(db.execute(f"SELECT count(*) FROM messages WHERE {_PRIVATE}", (project, now)).fetchone()[0])


def queue_for_team(db: Connection, id: str) -> None:
    db.execute("UPDATE messages SET place = 'outbox' WHERE id = ?", (id,))


def queue_all_for_team(db: Connection, project: str, now: float) -> None:
    db.execute(
        f"""UPDATE acknowledgements SET unsent = 1
            WHERE member = '' AND message IN (SELECT id FROM messages WHERE {_PRIVATE})""",
        (project, now),
    )
    db.execute(f"UPDATE messages SET place = 'outbox' WHERE {_PRIVATE}", (project, now))


def unsent(db: Connection, project: str) -> list[Outgoing]:
    """The next batch for the team: messages with their acknowledgements, or once those are sent, later ones alone."""
    query = f"SELECT * FROM messages WHERE place = 'outbox' AND project = ? ORDER BY seq LIMIT {_BATCH}"
    messages = [
        {**row, "at": row["at"] - row["skew"], "expires_at": row["expires_at"] - row["skew"]}
        for row in db.execute(query, (project,))
    ]
    query = f"""SELECT DISTINCT id FROM acknowledgements CROSS JOIN messages ON id = message
                WHERE unsent AND project = ? LIMIT {_BATCH}"""
    messages = messages or [dict(row) for row in db.execute(query, (project,))]
    query = "SELECT agent FROM acknowledgements WHERE message = ? AND unsent"
    return [{**sent, "acked_by": [agent for (agent,) in db.execute(query, (sent["id"],))]} for sent in messages]


def mark_sent(db: Connection, messages: Sequence[Outgoing]) -> None:
    db.executemany("UPDATE messages SET place = 'team' WHERE id = ?", [(message["id"],) for message in messages])
    acks = [(message["id"], agent) for message in messages for agent in message["acked_by"]]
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


def team_projects(db: Connection) -> list[str]:
    return [project for (project,) in db.execute("SELECT DISTINCT project FROM messages WHERE place != 'local'")]


def keep_private(db: Connection, project: str) -> None:
    """The mail stays until it expires, and none of it goes out unless the project is shared again."""
    db.execute(
        "UPDATE acknowledgements SET unsent = 0 WHERE message IN (SELECT id FROM messages WHERE project = ?)",
        (project,),
    )
    db.execute("UPDATE messages SET place = 'local' WHERE project = ?", (project,))
