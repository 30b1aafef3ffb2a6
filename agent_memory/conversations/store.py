"""Conversations and their raw journal in SQLite. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from sqlite3 import Connection, Row
from typing import Any

from agent_memory.conversations import history
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import Conversation, Heard
from agent_memory.storage.store import among, drop_old_receipts
from agent_memory.text.names import SUBAGENT_MARK

MOST_ENTRIES = 200_000
MOST_TRANSCRIPTS = 100_000  # that are known as imported; to read one again is harmless

_MOST_COMPARED = 100  # conversations, in which a request may have been made before
_COLUMNS = ("id", "client", "name", "project", "root", "started_at", "seen_at", "ended_at")
_STATE = """process working work work_at away withheld unsummarised transcript offset waits_for wait_reason
    waits_on news terminal inherited_name delegated scheduled""".split()  # noqa: SIM905
_HEARD = [each.name for each in fields(Heard)]
_WHOLE = f"instr(id, '{SUBAGENT_MARK}') = 0"  # not a subagent


def as_row(conversation: Conversation) -> tuple[object, ...]:
    return *(getattr(conversation, name) for name in _COLUMNS), state_of(conversation)


def state_of(conversation: Conversation) -> str:
    heard = {name: getattr(conversation.heard, name) for name in _HEARD}  # `asdict` copies every id
    return json.dumps({name: getattr(conversation, name) for name in _STATE} | {"heard": heard})


def snapshot_of(conversation: Conversation) -> list[object]:
    """It differs whenever `state_of` does, and is much quicker to take."""
    values = [getattr(conversation, name) for name in _STATE] + [getattr(conversation.heard, name) for name in _HEARD]
    return [value.copy() if isinstance(value, list | dict) else value for value in values]


def save(db: Connection, row: tuple[object, ...]) -> None:
    db.execute(f"REPLACE INTO conversations VALUES (?{', ?' * len(_COLUMNS)})", row)


def get(db: Connection, id: str) -> Conversation | None:
    row = db.execute("SELECT * FROM conversations WHERE id = ?", (id,)).fetchone()
    return _conversation(row) if row else None


def find(db: Connection, projects: Sequence[str] | None, id_or_name: str | None) -> Conversation | None:
    """The latest of that id or name, or of all."""
    where, values = among(projects)
    if id_or_name:
        where, values = f"{where} AND (id = ? OR name = ? COLLATE name)", (*values, id_or_name, id_or_name)
    row = db.execute(f"SELECT * FROM conversations WHERE {_WHOLE} AND {where} ORDER BY seen_at DESC", values).fetchone()
    return _conversation(row) if row else None


def latest(db: Connection, projects: Sequence[str] | None, limit: int, offset: int) -> tuple[list[Conversation], int]:
    where, values = among(projects)
    source = f"FROM conversations WHERE {_WHOLE} AND {where}"
    rows = db.execute(f"SELECT * {source} ORDER BY seen_at DESC LIMIT ? OFFSET ?", (*values, limit, offset)).fetchall()
    return list(map(_conversation, rows)), db.execute(f"SELECT count(*) {source}", values).fetchone()[0]


def unended(db: Connection) -> list[Conversation]:
    return [_conversation(row) for row in db.execute("SELECT * FROM conversations WHERE ended_at IS NULL")]


def last_seen(db: Connection) -> dict[str, float]:
    return dict(db.execute("SELECT client, max(seen_at) FROM conversations GROUP BY client").fetchall())


def sum_of_end_times(db: Connection) -> float:
    return float(db.execute("SELECT total(ended_at) FROM conversations").fetchone()[0])


def append(db: Connection, id: str, entries: Iterable[Entry]) -> bool:
    conversation, _, subagent = id.partition(SUBAGENT_MARK)
    db.executemany(
        """INSERT INTO entries (conversation, subagent, at, kind, text, failed, output, elsewhere, confidential)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            (conversation, subagent, e.at, e.kind, e.text, e.failed, e.output, e.elsewhere, e.confidential)
            for e in map(Entry.as_stored, entries)
        ],
    )
    return True


def entries(db: Connection, id: str, after: int = 0) -> Iterator[tuple[int, Entry]]:
    """Each with its number, in order of time. A subagent's commands and edits count, but not its prompt and report."""
    query = """SELECT * FROM entries
               WHERE conversation = ? AND seq > ? AND (subagent = '' OR kind IN ('command', 'edit')) ORDER BY at, seq"""
    return ((row["seq"], _entry(row)) for row in db.execute(query, (id, after)))


def prompts(db: Connection, id: str, before: float, limit: int) -> list[str]:
    """The conversation's latest in its own project, the oldest first, with what was typed to reject a call."""
    rows = db.execute(
        """SELECT text FROM entries WHERE conversation = ? AND subagent = '' AND kind IN ('prompt', 'correction')
           AND NOT elsewhere AND NOT confidential AND at < ? ORDER BY seq DESC LIMIT ?""",
        (id, before, limit),
    ).fetchall()
    return [text for (text,) in reversed(rows)]


def last_closing(db: Connection, id: str, before: float) -> str:
    """The message with which the conversation's turn ended, unless it has been given a prompt since."""
    row = db.execute(
        """SELECT kind, text FROM entries WHERE conversation = ? AND subagent = '' AND kind IN ('prompt', 'closing')
           AND NOT (kind = 'prompt' AND at >= ?) ORDER BY seq DESC LIMIT 1""",
        (id, before),
    ).fetchone()
    return row["text"] if row and row["kind"] == "closing" else ""


def short_prompts(db: Connection, project: str, longest: int) -> list[tuple[str, str]]:
    """What the user typed in the project's latest conversations, each with its conversation's id."""
    rows = db.execute(
        f"""SELECT conversation, text FROM entries INDEXED BY prompts_by_conversation
            WHERE kind IN ('prompt', 'correction') AND subagent = '' AND NOT (elsewhere OR confidential)
              AND length(text) <= ?
              AND conversation IN (SELECT id FROM conversations WHERE project = ? AND {_WHOLE}
                                   AND json_extract(state, '$.delegated') IS NOT 1 ORDER BY seen_at DESC LIMIT ?)""",
        (longest, project, _MOST_COMPARED),
    )
    return [(conversation, text) for conversation, text in rows]


def last_plan(db: Connection, id: str) -> str:
    query = """SELECT text FROM entries WHERE conversation = ? AND subagent = '' AND kind = 'plan' AND NOT elsewhere
               ORDER BY seq DESC LIMIT 1"""
    row = db.execute(query, (id,)).fetchone()
    return row["text"] if row else ""


def latest_steps(db: Connection, id: str, limit: int) -> list[Entry]:
    conversation, _, subagent = id.partition(SUBAGENT_MARK)
    rows = db.execute(
        """SELECT * FROM entries WHERE conversation = ? AND subagent = ? AND kind IN ('command', 'edit')
           ORDER BY seq DESC LIMIT ?""",
        (conversation, subagent, limit),
    ).fetchall()
    return [_entry(row) for row in reversed(rows)]


def imported_version(db: Connection, path: str) -> str | None:
    row = db.execute("SELECT version FROM transcripts WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def mark_imported(db: Connection, path: str, version: str) -> None:
    db.execute("REPLACE INTO transcripts VALUES (?, ?)", (path, version))


def unextracted(db: Connection) -> list[str]:
    """The ended conversations with entries that AGENT_LLM_COMMAND has not dealt with, the latest first."""
    rows = db.execute(
        """SELECT id FROM conversations LEFT JOIN extractions ON conversation = id
           WHERE ended_at IS NOT NULL
             AND (SELECT max(seq) FROM entries WHERE entries.conversation = id) > coalesce(through, 0)
           ORDER BY ended_at DESC"""
    )
    return [id for (id,) in rows]


def extraction_span(db: Connection, id: str) -> tuple[int, int]:
    """The number of the last entry that has been dealt with, and of the last of all."""
    after, through = db.execute(
        """SELECT (SELECT through FROM extractions WHERE conversation = :id),
                  (SELECT max(seq) FROM entries WHERE conversation = :id)""",
        {"id": id},
    ).fetchone()
    return after or 0, through or 0


def mark_extracted(db: Connection, id: str, through: int) -> None:
    db.execute("REPLACE INTO extractions VALUES (?, ?)", (id, through))


def unkept(db: Connection, kinds: Sequence[str], limit: int) -> list[tuple[int, str, Entry]]:
    """The next entries of these kinds that have not been looked at for passages, with number and conversation."""
    rows = db.execute(
        """SELECT * FROM entries WHERE seq > (SELECT through FROM passages_kept) AND subagent = ''
           AND kind IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT ?""",
        (json.dumps(kinds), limit),
    )
    return [(row["seq"], row["conversation"], _entry(row)) for row in rows]


def leading_up_to(db: Connection, id: str, number: int, limit: int) -> list[Entry]:
    """The conversation's last entries before this one, oldest first. Commands and subagents' words are left out."""
    rows = db.execute(
        """SELECT * FROM entries WHERE conversation = ? AND seq < ? AND kind != 'command'
           AND (subagent = '' OR kind = 'edit') ORDER BY seq DESC LIMIT ?""",
        (id, number, limit),
    ).fetchall()
    return [_entry(row) for row in reversed(rows)]


def mark_kept(db: Connection, through: int) -> None:
    db.execute("UPDATE passages_kept SET through = ?", (through,))


def move_work_times(db: Connection) -> None:
    """The clock has been set. This timestamp is inside the JSON, where `Component.timestamps` cannot name it."""
    db.execute(
        """UPDATE conversations
           SET state = json_set(state, '$.work_at', work_at + shift(work_at))
           FROM (SELECT id AS own_id, json_extract(state, '$.work_at') AS work_at FROM conversations)
           WHERE id = own_id AND work_at"""
    )


def prune(db: Connection, now: float, life: float) -> None:
    db.execute(
        "DELETE FROM entries WHERE at < ? OR seq <= (SELECT max(seq) FROM entries) - ?", (now - life, MOST_ENTRIES)
    )
    db.execute("DELETE FROM conversations WHERE ended_at < ?", (now - life,))
    db.execute("DELETE FROM extractions WHERE conversation NOT IN (SELECT id FROM conversations)")
    db.execute("DELETE FROM transcripts WHERE rowid <= (SELECT max(rowid) FROM transcripts) - ?", (MOST_TRANSCRIPTS,))
    history.prune(db, now - life)
    drop_old_receipts(db, now)


def _conversation(row: Row) -> Conversation:
    state = json.loads(row["state"])
    heard = state.pop("heard")
    if "facts" not in heard:
        heard = _heard_from_first_release(heard, state.pop("stopped_by", []))
    return Conversation(**{name: row[name] for name in _COLUMNS}, **state, heard=Heard(**heard))


def _heard_from_first_release(heard: dict[str, Any], stopped_by: list[str]) -> dict[str, Any]:
    """0.1.0 saved a field for each thing that is a fact here, under the key that its step in `hooks/steps/` uses."""
    facts: dict[str, object] = {key: heard[key] for key in ("briefed", "pressure", "paused") if key in heard}
    facts |= {f"fired:{id}": True for id in heard["fired"]}
    return {"said": heard["said"], "facts": facts, "lasting_facts": {f"stopped:{id}": True for id in stopped_by}}


def _entry(row: Row) -> Entry:
    failed = None if row["failed"] is None else bool(row["failed"])
    elsewhere, confidential = bool(row["elsewhere"]), bool(row["confidential"])
    return Entry(row["kind"], row["text"], row["at"], failed, row["output"], elsewhere, confidential)
