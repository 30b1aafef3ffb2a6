"""Finds duplicates and contradictions. Each statement is parsed once, and from then on matched by its hashes."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from sqlite3 import Connection

from agent_memory.consolidation import assertions, wording
from agent_memory.storage.store import among
from cortexdb.merging import PROVENANCE, may_merge
from cortexdb.model import Memory

SAME_EVENT = 60  # seconds within which two reports of an episode are of one event

_PAGE = 250
_PAGE_CHARACTERS = 100_000
_MOST_RIVALS = 6  # more values than this for one subject are a list, not a dispute
_MOST_VARIANTS = 20

Hashes = tuple[int, int, int | None, int | None]  # a memory's seq, and the hashes of its wording, core and slot


@dataclass(slots=True)
class Merge:
    keeper: str
    copies: list[str] = field(default_factory=list)


def hash_new(db: Connection) -> list[Hashes]:
    """Hash the next page of facts, lessons and decisions that have no row in `statements` yet."""
    rows = db.execute(
        """SELECT seq, kind, category, text FROM memories
           WHERE seq > (SELECT coalesce(max(seq), 0) FROM statements) AND +category IN ('note', 'lesson', 'decision')
           ORDER BY seq LIMIT ?""",
        (_PAGE,),
    )
    page: list[Hashes] = []
    room = _PAGE_CHARACTERS
    for seq, kind, category, text in rows:
        said = wording.read(text)
        assertion = None
        if kind in ("semantic", "procedural"):
            assertion = _assertion(category, text) if category == "decision" else assertions.read(said)
        core, slot = (assertion.core, assertion.slot) if assertion else ((), ())
        page.append((seq, _hash(said.words), _hash(core) if core else None, _hash(slot) if slot else None))
        if (room := room - len(text)) < 0:
            break
    rows.close()
    return page


def save_hashes(page: list[Hashes], db: Connection) -> None:
    db.executemany("INSERT OR IGNORE INTO statements SELECT seq, ?2, ?3, ?4 FROM memories WHERE seq = ?1", page)


def likely_duplicates(db: Connection, projects: Sequence[str] | None, redo: bool) -> list[list[int]]:
    """Groups of seqs. Memories with a key or an expiry are left out, since a merge would change when they end."""
    where, values = among(projects)
    rows = db.execute(
        f"""SELECT project, wording, seq FROM (
                SELECT project, wording, seq, kind, at - lag(at) OVER alike AS since, lead(at) OVER alike - at AS until
                FROM statements CROSS JOIN memories USING (seq)
                WHERE wording IN (SELECT wording FROM statements GROUP BY wording HAVING count(*) > 1)
                  AND valid_until IS NULL AND key IS NULL AND expires_at IS NULL AND {where}
                  AND (? OR id NOT IN kept_apart)
                WINDOW alike AS (PARTITION BY project, wording, kind ORDER BY at)
            ) WHERE iif(kind = 'episodic', since <= {SAME_EVENT} OR until <= {SAME_EVENT}, coalesce(since, until) >= 0)
            ORDER BY project, wording""",
        (*values, redo),
    )
    return [[row["seq"] for row in group] for _, group in groupby(rows, key=lambda row: row[:2])]


def merges(groups: Sequence[Sequence[int]], db: Connection) -> list[Merge]:
    return [merge for group in groups for merge in _merges(db, load(db, group)) if merge.copies]


def likely_contradictions(db: Connection, projects: Sequence[str] | None, now: float) -> list[list[int]]:
    """Groups of seqs, with the newest memory of each wording."""
    where, values = among(projects)
    query = f"""
        SELECT json_group_array(seq) FROM (
            SELECT project, {{0}} AS shared, seq, max(at) FROM statements CROSS JOIN memories USING (seq)
            WHERE {{0}} IN (SELECT {{0}} FROM statements GROUP BY {{0}} HAVING min(wording) < max(wording))
              AND valid_until IS NULL AND (expires_at IS NULL OR expires_at > ?) AND {where}
            GROUP BY project, shared, wording
        ) GROUP BY project, shared HAVING count(*) BETWEEN 2 AND {_MOST_RIVALS}"""
    return [json.loads(row[0]) for by in ("core", "slot") for row in db.execute(query.format(by), (now, *values))]


def contradictions(db: Connection, groups: Sequence[Sequence[int]]) -> Iterator[tuple[Memory, Memory]]:
    """Each memory with the newest that disputes it, that one first."""
    for group in groups:
        members = load(db, group)
        for place, older in enumerate(members):
            if newer := next((each for each in members[:place] if disagreement(each, older)), None):
                yield newer, older


def disagreement(one: Memory, other: Memory) -> str | None:
    elsewhere = one.files and other.files and set(one.files).isdisjoint(other.files)
    if elsewhere or len({one.details.get("when"), other.details.get("when")} - {None}) > 1:
        return None
    first, second = (_assertion(memory.category, memory.text) for memory in (one, other))
    return assertions.disagreement(first, second) if first and second else None


def pages(groups: Sequence[list[int]]) -> Iterator[list[list[int]]]:
    """Whole groups, few enough for a short read."""
    page: list[list[int]] = []
    size = 0
    for group in groups:
        page.append(group)
        if (size := size + len(group)) >= _PAGE:
            yield page
            page, size = [], 0
    if page:
        yield page


def _merges(db: Connection, members: list[Memory]) -> Iterator[Merge]:
    """The newest is kept, since it says when the statement last held. Of lessons, the one that quotes its commands."""
    read = cache(wording.read)
    members.sort(key=lambda memory: -memory.text.count("`") if memory.category == "lesson" else 0)
    keepers: dict[str, list[tuple[Memory, Merge]]] = {}
    for memory in members:
        alike = keepers.setdefault(_traits(memory), [])
        for keeper, merge in reversed(alike[-_MOST_VARIANTS:]):
            if (
                _is_same_time(keeper, memory)
                and read(keeper.text).same_as(read(memory.text))
                and may_merge(db, keeper, memory)
            ):
                merge.copies.append(memory.id)
                break
        else:
            alike.append((memory, Merge(memory.id)))
    return (merge for alike in keepers.values() for _, merge in alike)


def _is_same_time(keeper: Memory, memory: Memory) -> bool:
    """Only for an episode does the time matter."""
    return memory.kind != "episodic" or abs((keeper.at or 0) - (memory.at or 0)) <= SAME_EVENT


def _traits(memory: Memory) -> str:
    """What must be equal besides the words. A decision's reason is in its text; a lesson's files say when it fires."""
    details = {
        name: value for name, value in memory.details.items() if value and name not in (*PROVENANCE, "rationale")
    }
    files = sorted(set(memory.files)) if memory.category == "lesson" else []
    return json.dumps(
        [memory.category, memory.kind, memory.muted, bool(memory.stale_commit), files, details], sort_keys=True
    )


def _assertion(category: str, text: str) -> assertions.Assertion | None:
    return assertions.read(wording.read(text.partition("\nWhy: ")[0] if category == "decision" else text))


def load(db: Connection, seqs: Sequence[int]) -> list[Memory]:
    query = "SELECT * FROM memories WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY at DESC, seq DESC"
    return [Memory.from_row(row) for row in db.execute(query, (json.dumps(seqs),))]


def _hash(words: Sequence[str]) -> int:
    return int.from_bytes(hashlib.blake2b("\0".join(words).encode(), digest_size=8).digest(), signed=True)
