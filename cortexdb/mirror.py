"""Keeping a project in step with a team's rows. Each function works inside its caller's transaction.

The server settles every race, so its row is taken as it is, unless a change to it still waits in the outbox or a
private memory has replaced it.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from cortexdb import memories, merging, outbox, overlay, overruled
from cortexdb.model import Memory, Reach, digest

_PAGE = 1000
_PRIVATE = f"""project = ? AND category IN {outbox.CATEGORIES} AND member IS NULL
    AND NOT EXISTS (SELECT 1 FROM replicas WHERE replicas.id = memories.id)
    AND (expires_at IS NULL OR expires_at > ?)"""


@dataclass(slots=True)
class Row:
    """A memory as the team's server has it. `member` is `None` for one of this member's own."""

    id: str
    member: str | None
    memory: Memory | None  # its contents, unless they are gone or cannot be read
    is_gone: bool
    is_forgotten: bool
    edition: int
    valid_until: float | None
    superseded_by: str | None
    merged: bool
    apart: bool
    ended_by: str | None
    forgotten_by: str | None


def attached(db: Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT project FROM shared_projects")}


def attach(db: Connection, project: str, since: float, writable: bool) -> bool:
    """Says whether it was not attached before."""
    if db.execute("UPDATE shared_projects SET writable = ? WHERE project = ?", (writable, project)).rowcount:
        return False
    db.execute("INSERT INTO shared_projects (project, since, writable) VALUES (?, ?, ?)", (project, since, writable))
    return True


def set_founder(db: Connection, project: str, founder: bool) -> None:
    db.execute("UPDATE shared_projects SET founder = ?2 WHERE project = ?1 AND founder != ?2", (project, founder))


def detach(db: Connection, project: str) -> None:
    """The memories stay, each under its author's name."""
    db.execute(
        """INSERT OR IGNORE INTO once_shared SELECT id FROM replicas JOIN memories USING (id)
           WHERE replicas.project = ? AND member IS NULL AND edition > 0""",
        (project,),
    )
    for table in ("shared_projects", "replicas", "outbox"):
        db.execute(f"DELETE FROM {table} WHERE project = ?", (project,))


def position(db: Connection, project: str) -> tuple[str | None, list[Any]]:
    """The server whose changes were last read, and how far."""
    row = db.execute("SELECT server, position FROM shared_projects WHERE project = ?", (project,)).fetchone()
    return (row[0], json.loads(row[1] or "[]")) if row else (None, [])


def advance(db: Connection, project: str, position: Sequence[object]) -> bool:
    """Says whether the project is still attached."""
    query = "UPDATE shared_projects SET position = ? WHERE project = ?"
    return db.execute(query, (json.dumps(position), project)).rowcount > 0


def count_private(db: Connection, project: str, now: float) -> Counter[str]:
    rows = db.execute(f"SELECT * FROM memories WHERE {_PRIVATE}", (project, now))
    return Counter(memory.category for memory in map(Memory.from_row, rows) if outbox.is_shareable(memory))


def carry_over(db: Connection, project: str, after: int, now: float, since: float) -> int | None:
    """Share a page of the private memories that were stored since then, and give the seq to go on after."""
    query = f"SELECT * FROM memories NOT INDEXED WHERE seq > ? AND created_at >= ? AND {_PRIVATE} ORDER BY seq LIMIT ?"
    rows = db.execute(query, (after, since, project, now, _PAGE)).fetchall()
    outbox.share(db, map(Memory.from_row, rows), "carry")
    replaced = """SELECT id FROM memories WHERE superseded_by IN (
                      SELECT id FROM replicas WHERE id IN (SELECT value FROM json_each(?)))
                  AND (SELECT edition FROM replicas WHERE replicas.id = memories.id) > 0"""
    for (id,) in db.execute(replaced, (json.dumps([row["id"] for row in rows]),)).fetchall():
        outbox.note(db, id, "mark")  # the team could not be told while its successor was private
    return rows[-1]["seq"] if len(rows) == _PAGE else None


def start_over(db: Connection, project: str, server: str, *, resend: bool) -> None:
    """A server that was restored may lack what it once acknowledged. Reading it brings out what was forgotten since."""
    db.execute("UPDATE shared_projects SET server = ?, position = NULL WHERE project = ?", (server, project))
    if resend:
        query = """SELECT id, member, valid_until FROM memories JOIN replicas USING (id)
                   WHERE replicas.project = ? ORDER BY seq"""
        for id, member, valid_until in db.execute(query, (project,)).fetchall():
            if member is None:
                outbox.note(db, id, "put")
            if valid_until is not None:
                outbox.note(db, id, "mark")


def take(db: Connection, project: str, rows: Sequence[Row], now: float) -> bool:
    """Apply a page of the server's rows. Says whether anything has changed, other than by new facts and decisions."""
    local = _local_copies(db, rows)
    rows = [row for row in rows if not _is_foreign(project, row, local.get(row.id))]
    forgotten_here = _with_tombstones(db, project, rows)
    _note_forgotten_lessons(db, rows, local)
    new: list[tuple[Row, Memory]] = []
    changed = False
    for row in rows:
        known = local.get(row.id)
        if row.is_forgotten:
            changed |= _forget(db, project, row, known, now)
        elif row.id in forgotten_here:
            _ask_server_to_forget(db, project, row)
        elif known:
            changed |= _update(db, row, known)
        elif row.memory and not _is_being_dropped(db, row.id, row.memory):
            new.append((row, row.memory))
    _add(db, project, new, now)
    added = [memory for _, memory in new]
    overlay.settle(db, overlay.keys_of([*local.values(), *added]))
    return changed or any(memory.category in ("lesson", "session") for memory in added)


def prune(db: Connection) -> None:
    db.execute("DELETE FROM replicas WHERE NOT EXISTS (SELECT 1 FROM memories WHERE memories.id = replicas.id)")
    overruled.prune(db)


def _local_copies(db: Connection, rows: Sequence[Row]) -> dict[str, Memory]:
    query = "SELECT * FROM memories WHERE id IN (SELECT value FROM json_each(?))"
    return {found["id"]: Memory.from_row(found) for found in db.execute(query, (json.dumps([row.id for row in rows]),))}


def _with_tombstones(db: Connection, project: str, rows: Sequence[Row]) -> set[str]:
    query = "SELECT id FROM tombstones WHERE id IN (SELECT value FROM json_each(?)) AND project = ?"
    return {id for (id,) in db.execute(query, (json.dumps([row.id for row in rows]), project))}


def _is_foreign(project: str, row: Row, known: Memory | None) -> bool:
    """Whether the row has the id of a local memory that it has no right to change."""
    if known is None:
        return False
    if row.is_forgotten and known.member != row.member:  # a member can take any id on the server by forgetting it first
        return True
    return known.project != project or known.category not in outbox.CATEGORIES


def _note_forgotten_lessons(db: Connection, rows: Sequence[Row], local: dict[str, Memory]) -> None:
    """Before any is deleted, since whether a lesson applied may depend on another that is forgotten with it."""
    for row in rows:
        if row.is_forgotten and row.id in local:
            overruled.note(db, local[row.id], row.forgotten_by, forgotten=True)


def _ask_server_to_forget(db: Connection, project: str, row: Row) -> None:
    """It was forgotten here, but the server still has it. Only its author or a founder may erase it there."""
    if row.member is None or outbox.is_founder(db, project):
        outbox.note_forgotten(db, row.id, project)


def _is_being_dropped(db: Connection, id: str, memory: Memory) -> bool:
    return memory.category == "session" and outbox.waits(db, id, "drop")


def _add(db: Connection, project: str, new: list[tuple[Row, Memory]], now: float) -> None:
    for row, memory in new:
        memory.project, memory.member = project, row.member
        memory.valid_until, memory.superseded_by, memory.ended_by = row.valid_until, row.superseded_by, row.ended_by
        memory.accepted = _needs_no_accepting(db, memory)
        if row.merged:
            memory.details = {**memory.details, merging.MERGED: True}
        if memory.category == "session" and memory.key is not None and memory.valid_until is None:
            # The server knows nothing of private summaries, and forgets rewritten ones after a while.
            db.execute(
                """UPDATE memories INDEXED BY memories_by_key SET valid_until = ?4, superseded_by = ?5, ended_by = ?6
                   WHERE project = ?1 AND category = ?2 AND key = ?3 AND at < ?4 AND valid_until IS NULL
                     AND (NOT EXISTS (SELECT 1 FROM replicas WHERE replicas.id = memories.id)
                          OR member = ?6)""",
                (project, memory.category, memory.key, memory.at, memory.id, memory.member),
            )
    db.executemany("REPLACE INTO replicas VALUES (?, ?, ?)", [(row.id, project, row.edition) for row, _ in new])
    memories.insert(db, [memory for _, memory in new], now, as_they_are=True)
    db.executemany("INSERT INTO kept_apart VALUES (?)", [(row.id,) for row, _ in new if row.apart])


def _needs_no_accepting(db: Connection, memory: Memory) -> bool:
    """A teammate's lesson counts as accepted if the same lesson already applies here."""
    if memory.category != "lesson" or memory.member is None:
        return True
    rows = db.execute(
        """SELECT * FROM memories INDEXED BY lessons_by_digest WHERE category = 'lesson' AND digest = ? AND project = ?
           AND accepted AND (valid_until IS NULL OR superseded_by = ?)""",
        (digest(memory.text), memory.project, memory.id),
    )
    return any(memories.same_lesson(m, memory) and not m.details.get("advisory") for m in map(Memory.from_row, rows))


def _update(db: Connection, row: Row, known: Memory) -> bool:
    """Bring a local copy into line with its row, and say whether it has changed."""
    if row.is_gone:
        db.execute("DELETE FROM replicas WHERE id = ?", (row.id,))
        memories.delete(db, [row.id])
        return True
    amended = _update_contents(db, row, known)
    if outbox.waits(db, row.id, "mark"):  # a local change to its validity has yet to reach the server
        return amended
    if row.apart:
        db.execute("INSERT OR IGNORE INTO kept_apart VALUES (?)", (row.id,))
    if not _validity_differs(db, row, known):
        return amended
    _update_validity(db, row, known)
    return True


def _update_contents(db: Connection, row: Row, known: Memory) -> bool:
    (edition,) = db.execute("SELECT edition FROM replicas WHERE id = ?", (row.id,)).fetchone() or (0,)
    if edition == row.edition:
        return False
    is_own = row.member is None and known.member is None
    is_the_original = is_own and (edition == 0 or outbox.waits(db, row.id, "put"))
    latest = None if is_the_original else row.memory
    if latest:
        _amend(db, known, latest, row.member)
    db.execute("REPLACE INTO replicas VALUES (?, ?, ?)", (row.id, known.project, row.edition))
    return latest is not None


def _validity_differs(db: Connection, row: Row, known: Memory) -> bool:
    """It is no difference that a private memory, of which the server knows nothing, has replaced it here."""
    theirs = (row.valid_until, row.superseded_by, row.ended_by, row.merged)
    if theirs == (known.valid_until, known.superseded_by, known.ended_by, _is_merged(known)):
        return False
    return row.valid_until is not None or _is_merged(known) or not overlay.is_private(db, known.superseded_by)


def _update_validity(db: Connection, row: Row, known: Memory) -> None:
    if row.valid_until is not None:
        overruled.note(db, known, row.ended_by)
    if _is_merged(known) and not (row.merged and row.superseded_by == known.superseded_by):
        merging.unmerge(db, [row.id])  # if it was merged here, its keeper gives back what it brought
        db.execute("DELETE FROM outbox WHERE id = ? AND act = 'mark'", (row.id,))
    details = "json_set(details, '$.merged', json('true'))" if row.merged else "json_remove(details, '$.merged')"
    query = f"UPDATE memories SET valid_until = ?, superseded_by = ?, ended_by = ?, details = {details} WHERE id = ?"
    db.execute(query, (row.valid_until, row.superseded_by, row.ended_by, row.id))
    if row.merged and known.category == "lesson" and known.accepted:
        keeper = memories.find(db, row.superseded_by or "")
        if keeper and memories.same_lesson(keeper, known):
            memories.accept(db, keeper.id)


def _amend(db: Connection, known: Memory, latest: Memory, member: str | None) -> None:
    accepted = known.category != "lesson" or (known.accepted and memories.same_lesson(known, latest))
    details = {**latest.details, **({merging.MERGED: True} if _is_merged(known) else {})}
    if latest.text != known.text:
        db.execute(
            "UPDATE memories SET text = ?, digest = ? WHERE id = ?", (latest.text, digest(latest.text), known.id)
        )
        memories.queue_erasure(db, (), Reach.SHARED)  # text changes in place only when some is erased
    tags, details_json = (json.dumps(value, ensure_ascii=False) for value in (list(latest.tags), details))
    db.execute(
        "UPDATE memories SET member = ?, key = ?, accepted = ?, importance = ?, tags = ?, details = ? WHERE id = ?",
        (member, latest.key, accepted, latest.importance, tags, details_json, known.id),
    )
    memories.set_files(db, latest, latest.files)  # which indexes it again


def _forget(db: Connection, project: str, row: Row, known: Memory | None, now: float) -> bool:
    """Erase only this memory: the server lists each shared wording, and a teammate may not erase a private one."""
    found, text_digest = ([known], digest(known.text)) if known else ([], digest(row.id))
    if row.id.startswith(outbox.COMMIT):
        text_digest = row.id.removeprefix(outbox.COMMIT)
        query = "SELECT * FROM memories WHERE project = ? AND category = 'commit' AND digest = ?"
        found += map(Memory.from_row, db.execute(query, (project, text_digest)))
    memories.add_tombstone(db, row.id, project, text_digest, now)
    if found:
        memories.delete(db, [memory.id for memory in found])
        memories.queue_erasure(db, found, Reach.SHARED if row.forgotten_by else Reach.PROJECT)
    return bool(found)


def _is_merged(memory: Memory) -> bool:
    return bool(memory.details.get(merging.MERGED))
