"""Findings: what consolidation cannot decide alone, such as a contradiction, and settling them.

Each function works inside its caller's transaction.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.consolidation import statements, wording
from agent_memory.errors import InvalidInput
from agent_memory.storage.store import among
from agent_memory.text.ids import unknown_id
from cortexdb import memories, outbox, subjects
from cortexdb.model import Memory, digest

_ID_LENGTH = 10
ACTIONS = {
    "contradiction": ["keep", "still-true", "dismiss"],
    "stale": ["still-true", "retire", "dismiss"],
    "promotion": ["promote", "retire", "dismiss"],
    "link": ["dismiss"],
}
OFTEN = 5
LONG_LIVED = 90 * 86_400

_MOST_PROMOTIONS = 5  # for finding project at a time
_CURRENT = "{0}.valid_until IS NULL AND ({0}.expires_at IS NULL OR {0}.expires_at > ?1)"
# A finding lapses as soon as one of its memories is retired, revised or no longer stale, without waiting for a run.
_WAITING = f"""
    SELECT findings.*, one.at FROM findings
    LEFT JOIN memories AS one ON one.id = memory LEFT JOIN memories AS two ON two.id = other
    WHERE {_CURRENT.format("one")} AND {_CURRENT.format("two")}
      AND (findings.kind != 'stale' OR one.stale_commit IS NOT NULL)
      AND NOT EXISTS (SELECT 1 FROM settlements WHERE finding = findings.id AND lasting)"""


class Finding(NamedTuple):
    id: str
    kind: str
    project: str
    memory: str | None = None
    other: str | None = None  # the second memory of a contradiction

    @property
    def memory_ids(self) -> list[str]:
        return [id for id in (self.memory, self.other) if id]


def identify(*parts: str) -> str:
    return digest("\0".join(parts))[:_ID_LENGTH]


def contradictions(groups: Sequence[Sequence[int]], db: Connection) -> list[Finding]:
    return [_about("contradiction", *pair) for pair in statements.contradictions(db, groups)]


def likely_stale(db: Connection, projects: Sequence[str] | None, now: float) -> list[list[int]]:
    """The seqs of stale memories, finding as a group of one. Episodes are left out, since what happened stays true."""
    where, values = among(projects)
    rows = db.execute(
        f"""SELECT seq FROM memories NOT INDEXED WHERE stale_commit IS NOT NULL AND {_CURRENT.format("memories")}
            AND kind != 'episodic' AND category NOT IN ('section', 'directive') AND {where}""",
        (now, *values),
    )
    return [[seq] for (seq,) in rows]


def stale(groups: Sequence[Sequence[int]], db: Connection) -> list[Finding]:
    return [_about("stale", memory) for memory in statements.load(db, [seq for group in groups for seq in group])]


def promotions(
    db: Connection, projects: Sequence[str] | None, now: float, passed_over: Collection[str], settled: Collection[str]
) -> list[Finding]:
    where, values = among(projects)
    rows = db.execute(
        f"""SELECT * FROM memories WHERE category = 'lesson' AND valid_until IS NULL AND expires_at IS NULL
            AND NOT muted AND accepted AND stale_commit IS NULL AND (fired >= ? OR created_at <= ?) AND {where}
            ORDER BY fired DESC, importance DESC, created_at""",
        (OFTEN, now - LONG_LIVED, *values),
    )
    found: list[Finding] = []
    listed: Counter[str] = Counter()
    for row in rows:
        if listed[row["project"]] < _MOST_PROMOTIONS and row["id"] not in passed_over:
            finding = _about("promotion", Memory.from_row(row))
            if finding.id not in settled:
                listed[finding.project] += 1
                found.append(finding)
    return found


def settled(db: Connection) -> set[str]:
    """The ids of the findings that stay settled even if a run finds them again."""
    return {row[0] for row in db.execute("SELECT finding FROM settlements WHERE lasting")}


def differences(
    db: Connection, projects: Sequence[str] | None, found: Collection[Finding]
) -> tuple[list[Finding], list[str]]:
    """What to write, and the ids to delete. One that was settled stays, so that an undo has it back at once."""
    where, values = among(projects)
    known = {Finding(*row) for row in db.execute(f"SELECT * FROM findings WHERE {where}", values)}
    staying = {finding.id for finding in found} | {row[0] for row in db.execute("SELECT finding FROM settlements")}
    return [finding for finding in found if finding not in known], [
        finding.id for finding in known if finding.id not in staying
    ]


def save(found: Iterable[Finding], db: Connection) -> None:
    """Those whose memory was forgotten meanwhile are skipped."""
    exists = "(?{0} IS NULL OR EXISTS (SELECT 1 FROM memories WHERE id = ?{0}))"
    db.executemany(
        f"REPLACE INTO findings SELECT ?1, ?2, ?3, ?4, ?5 WHERE {exists.format(4)} AND {exists.format(5)}", found
    )


def delete(ids: Iterable[str], db: Connection) -> None:
    db.executemany("DELETE FROM findings WHERE id = ?", [(id,) for id in ids])


def waiting(db: Connection, projects: Sequence[str] | None, now: float) -> list[Finding]:
    """The kinds in the order of `ACTIONS`, and in finding the newest first."""
    where, values = among(projects)
    rows = db.execute(f"SELECT * FROM ({_WAITING}) WHERE {where} ORDER BY at DESC, id", (now, *values))
    return sorted((Finding(*row[:5]) for row in rows), key=lambda finding: list(ACTIONS).index(finding.kind))


def count(db: Connection, projects: Sequence[str] | None, now: float, most: int) -> int:
    where, values = among(projects)
    query = f"SELECT count(*) FROM (SELECT 1 FROM ({_WAITING}) WHERE {where} LIMIT ?)"
    return int(db.execute(query, (now, *values, most)).fetchone()[0])


def get(db: Connection, id: str, now: float) -> Finding:
    if row := db.execute(f"{_WAITING} AND findings.id = ?2", (now, id)).fetchone():
        return Finding(*row[:5])
    message = f"No finding with the id {id!r} waits; it may have been settled. See `agent-memory consolidate list`."
    raise unknown_id(id, message, _ID_LENGTH)


def memories_of(db: Connection, finding: Finding) -> list[Memory]:
    return [memory for id in finding.memory_ids if (memory := memories.find(db, id))]


def reason(kind: str, about: Sequence[Memory], now: float) -> str:
    if kind == "contradiction":
        return statements.disagreement(*about) or "They disagree."
    [memory] = about
    if kind == "stale":
        return f"Commit {(memory.stale_commit or '')[:7]} changed what it is about."
    if memory.fired >= OFTEN:
        return f"This lesson has fired {memory.fired:,} times."
    return f"This lesson has stood for {(now - (memory.created_at or now)) // 86_400:,.0f} days."


def check(finding: Finding, action: str, memory: str | None, title: str | None) -> None:
    if action not in ACTIONS[finding.kind]:
        *others, last = ACTIONS[finding.kind]
        ways = f"Use {', '.join(others)} or {last}." if others else f"Edit the note, or use {last}."
        raise InvalidInput(f"A {finding.kind} finding cannot be settled by {action}. {ways}")
    if memory and action != "keep":
        raise InvalidInput(f"A memory goes only with keep. Leave it out for {action}.")
    if title and action != "promote":
        raise InvalidInput(f"A title goes only with promote. Leave it out for {action}.")


def settle(
    db: Connection, finding: Finding, action: str, kept: str | None, consolidation: str, now: float
) -> str | None:
    """Gives the id of the memory that it retired, if any."""
    memory, successor, stale_commit = finding.memory, None, None
    if action == "keep":
        sides = [str(finding.memory), str(finding.other)]
        named = [id for id in sides if kept and id.startswith(kept)]
        if len(named) != 1:
            raise InvalidInput(f"Say which memory to keep: {' or '.join(sides)}.")
        successor, memory = sides if sides[0] in named else reversed(sides)
    retires = action in ("keep", "retire")
    confirms = (finding.kind, action) == ("stale", "still-true")
    if retires:
        outbox.require_writable(db, str(memory))
        memories.retire(db, str(memory), now, by=successor)
    elif confirms:
        stale_commit = memories_of(db, finding)[0].stale_commit
        subjects.clear_mark(db, str(memory))
    values = (consolidation, finding.id, finding.project, action, not (retires or confirms), memory, successor)
    db.execute("INSERT INTO settlements VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*values, stale_commit))
    return memory if retires else None


def unsettle(db: Connection, consolidation: str) -> None:
    """A memory that something else has replaced since stays replaced."""
    for row in db.execute("DELETE FROM settlements WHERE consolidation = ? RETURNING *", (consolidation,)).fetchall():
        if row["lasting"] or not (memory := memories.find(db, row["memory"])):
            continue
        if row["stale_commit"]:
            db.execute("UPDATE memories SET stale_commit = ? WHERE id = ?", (row["stale_commit"], memory.id))
            db.execute(
                """UPDATE subjects SET outdated_by = excused, excused = NULL
                   WHERE excused = ? AND seq = (SELECT seq FROM memories WHERE id = ?)""",
                (row["stale_commit"], memory.id),
            )
        elif memory.superseded_by == row["successor"]:
            memories.retire(db, memory.id, None)


def _about(kind: str, *about: Memory) -> Finding:
    """The id comes from what the memories say, so that it stays the same when one is merged or stored again."""
    said = sorted("\0".join((memory.key or "", *wording.read(memory.text).words)) for memory in about)
    return Finding(identify(kind, about[0].project, *said), kind, about[0].project, *(memory.id for memory in about))
