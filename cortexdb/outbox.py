"""The outbox: changes to shared memories that wait to be sent to the team, and which memories are shared at all.

The acts: `put` sends a memory's contents, and `carry` those of one that was private; `mark` sends whether it holds
and what replaced it; `drop` removes a summary that has been rewritten; `forget` erases.
Each function works inside its caller's transaction.
"""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from cortexdb.errors import InvalidMemory
from cortexdb.model import Memory

# Fixes quote this machine's commands and output. Each member reads commits from git, so unpushed ones stay private.
CATEGORIES = ("note", "decision", "lesson", "session")
COMMIT = "commit-"  # before a digest, it names a commit's memory, of which the server has no row
LOOP_SOURCE = "loop_detector"

_NOTE = "REPLACE INTO outbox (id, act, project) "
_WRITABLE = "project IN (SELECT project FROM shared_projects WHERE writable)"


def is_shareable(memory: Memory) -> bool:
    """An imported memory is the copy of a file on this machine, and a loop's lesson is about one conversation."""
    is_local = "imported" in memory.details or memory.source == LOOP_SOURCE
    return memory.member is None and memory.category in CATEGORIES and not is_local


def is_shared(db: Connection, id: str) -> bool:
    return db.execute("SELECT 1 FROM replicas WHERE id = ?", (id,)).fetchone() is not None


def is_read_only(db: Connection, id: str) -> bool:
    """Whether it is the team's, in a project where this member may not write."""
    query = "SELECT 1 FROM replicas JOIN shared_projects USING (project) WHERE id = ? AND NOT writable"
    return db.execute(query, (id,)).fetchone() is not None


def require_writable(db: Connection, id: str) -> None:
    if is_read_only(db, id):
        raise InvalidMemory(
            f"Memory {id} is the team's, which you may only read. `agent-memory mute {id}` keeps it out of your "
            "briefs. To change it for all, ask a teammate, or a founder for `agent-memory team grant`."
        )


def is_founder(db: Connection, project: str) -> bool:
    return db.execute("SELECT 1 FROM shared_projects WHERE project = ? AND founder", (project,)).fetchone() is not None


def may_erase(db: Connection, id: str) -> bool:
    """A shared memory is its author's to erase, or a founder's. Postgres holds members to the same rule."""
    query = """SELECT 1 FROM replicas JOIN shared_projects USING (project) JOIN memories USING (id)
               WHERE id = ? AND NOT (writable AND (member IS NULL OR founder))"""
    return db.execute(query, (id,)).fetchone() is None


def require_erasable(db: Connection, id: str) -> None:
    require_writable(db, id)
    if not may_erase(db, id):
        (author,) = db.execute("SELECT member FROM memories WHERE id = ?", (id,)).fetchone()
        raise InvalidMemory(
            f"Memory {id} is {author}'s, and only its author or a founder can erase it. You can retire it with "
            f"`agent-memory revise {id} --end`, which `--still-true` undoes."
        )


def note_new(db: Connection, stored: Iterable[Memory], now: float) -> None:
    """The copy of something from before its project was shared, such as an old conversation, stays private."""
    if since := dict(db.execute("SELECT project, since FROM shared_projects WHERE writable").fetchall()):

        def is_recent(made: float, shared_at: float) -> bool:
            return shared_at <= made or made <= now < shared_at  # the latter once the clock has been put back

        recent = (m for m in stored if m.project in since and is_recent(m.created_at or now, since[m.project]))
        share(db, recent, "put")


def share(db: Connection, private: Iterable[Memory], act: str) -> None:
    rows = [(memory.id, memory.project) for memory in private if is_shareable(memory)]
    db.executemany("REPLACE INTO replicas VALUES (?, ?, 0)", rows)
    db.executemany(f"{_NOTE} VALUES (?1, '{act}', ?2)", rows)


def note(db: Connection, id: str, act: str) -> None:
    """Queue an act, if the memory is shared and this member may write."""
    db.execute(f"{_NOTE} SELECT id, ?, project FROM replicas WHERE id = ? AND {_WRITABLE}", (act, id))


def note_amended(db: Connection, memory: Memory) -> None:
    if memory.member is None:
        note(db, memory.id, "put")


def note_deleted(db: Connection, ids: list[str]) -> None:
    """Call it before they are deleted. Only summaries need an act: other memories expire everywhere by themselves."""
    # The plus keeps SQLite from starting with all the summaries.
    db.execute(
        f"""{_NOTE} SELECT id, 'drop', replicas.project FROM replicas JOIN memories USING (id)
            WHERE id IN (SELECT value FROM json_each(?)) AND +category = 'session' AND member IS NULL
              AND replicas.{_WRITABLE}""",
        (json.dumps(ids),),
    )


def note_forgotten(db: Connection, id: str, project: str) -> None:
    """For an id that the server knows although `replicas` does not. A reader's waits until they may write."""
    db.execute(f"{_NOTE} SELECT ?, 'forget', project FROM shared_projects WHERE project = ?", (id, project))


def waits(db: Connection, id: str, act: str) -> bool:
    return db.execute("SELECT 1 FROM outbox WHERE id = ? AND act = ?", (id, act)).fetchone() is not None


def oldest(db: Connection, project: str, limit: int) -> list[tuple[int, str, str]]:
    """Each row's number, id and act."""
    query = "SELECT number, id, act FROM outbox WHERE project = ? ORDER BY number LIMIT ?"
    return db.execute(query, (project, limit)).fetchall()


def projects_waiting(db: Connection) -> list[str]:
    query = """SELECT project FROM shared_projects
               WHERE writable AND EXISTS (SELECT 1 FROM outbox WHERE outbox.project = shared_projects.project)"""
    return [row[0] for row in db.execute(query)]


def backlog(db: Connection) -> int:
    return int(db.execute(f"SELECT count(*) FROM outbox WHERE {_WRITABLE}").fetchone()[0])


def acknowledge(db: Connection, numbers: Iterable[int], refused: Iterable[str]) -> None:
    """A memory that the server has refused, and never had, is private again."""
    db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])
    db.executemany("DELETE FROM replicas WHERE id = ? AND edition = 0", [(id,) for id in refused])
