"""Finding memories: by their words, or newest first."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

from cortexdb.fulltext import facet, query_phrases
from cortexdb.model import PASSAGE, Memory

_COMMON = 200  # a word that so many memories hold says nothing about any of them
_STALE = 0.7
_ASKED = 0.8  # a prompt resembles a later question more than the reply does, but the reply has the answer
# What a memory's match is multiplied by, whatever the query. Only episodes fade.
RANK_FACTOR = f"""(0.9 + 0.2 * importance) * iif(stale_commit IS NULL, 1, {_STALE})
    * iif(category = 'passage' AND json_extract(details, '$.origin') = 'prompt', {_ASKED}, 1)
    * iif(kind = 'episodic', 1 - 0.3 * ifnull((SELECT fade FROM usage WHERE usage.seq = memories.seq), 0), 1)"""
_OF_WORKTREE = "(category != 'directive' OR project = '' OR json_extract(details, '$.worktree') = ?)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """Which memories count. By default: those that are current and have not expired, in any project."""

    now: float
    projects: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    kind: str | None = None
    sources: Sequence[str] | None = None  # how a source may start
    worktree: str | None = None  # leaves out other checkouts' directives
    since: float | None = None
    until: float | None = None
    as_of: float | None = None
    include_muted: bool = True

    def sql(self) -> tuple[str, list[object]]:
        clauses = ["(expires_at IS NULL OR expires_at > ?)"]
        values: list[object] = [self.now]
        for column, allowed in (("project", self.projects), ("category", self.categories)):
            if allowed is not None:
                clauses.append(f"{column} IN ({', '.join('?' * len(allowed))})")
                values.extend(allowed)
        for clause, value in (
            ("kind = ?", self.kind),
            (_OF_WORKTREE, self.worktree if self.categories is None or "directive" in self.categories else None),
            # Times are given out to the microsecond, so one that comes back must still match its memory.
            ("at >= ? - 1e-6", self.since),
            ("at <= ? + 1e-6", self.until),
            ("at <= ? + 1e-6", self.as_of),
            ("(valid_until IS NULL OR valid_until > ? + 1e-6)", self.as_of),
        ):
            if value is not None:
                clauses.append(clause)
                values.append(value)
        if self.sources is not None:
            clauses.append(f"({' OR '.join(['instr(source, ?) = 1'] * len(self.sources))})")
            values.extend(self.sources)
        if self.as_of is None:
            clauses.append("valid_until IS NULL")
        if not self.include_muted:
            clauses.append("NOT muted")
        return " AND ".join(clauses), values


class Own(Filter):
    """Only the memories that were stored on this machine."""

    def sql(self) -> tuple[str, list[object]]:
        where, values = super().sql()
        return f"{where} AND member IS NULL", values


class Teammates(Filter):
    """Only the memories that came from teammates."""

    def sql(self) -> tuple[str, list[object]]:
        where, values = super().sql()
        return f"{where} AND member IS NOT NULL", values


@dataclass(frozen=True, slots=True)
class Hit:
    memory: Memory
    score: float  # the sum of its signals, times its factors
    signals: dict[str, float]
    factors: dict[str, float]
    # Unlike the score, this compares across queries: about 0.7 for the best of unrelated memories, and 1.2 for an
    # answer. Only the index measures it.
    closeness: float = 0.0


class Novelty(NamedTuple):
    """What a query says beyond what its conversation has said already."""

    information: float  # the summed rarity of its new words; at 1 they could single out one memory, or one in 1,000
    share: float  # of all its words, by their rarity


def rank_factors(memory: Memory, factor: float) -> dict[str, float]:
    """`RANK_FACTOR`, taken apart for an explanation."""
    importance, stale = 0.9 + 0.2 * memory.importance, _STALE if memory.stale_commit else 1
    prompt = _ASKED if memory.category == PASSAGE and memory.details.get("origin") == "prompt" else 1
    return {"importance": importance, "stale": stale, "prompt": prompt, "faded": factor / importance / stale / prompt}


def recall(db: Connection, query: str, among: Filter, limit: int) -> list[Hit]:
    """The best matches by BM25 times `RANK_FACTOR`. Ties go to the newest."""
    if not (phrases := query_phrases(query)):
        return []
    where, values = among.sql()
    rows = db.execute(
        f"""SELECT memories.*, best.score, {RANK_FACTOR} AS factor FROM (
                SELECT seq, -bm25(memory_index) * {RANK_FACTOR} AS score
                FROM memory_index CROSS JOIN memories ON seq = memory_index.rowid
                WHERE memory_index MATCH ? AND {where} ORDER BY score DESC, at DESC LIMIT ?
            ) AS best JOIN memories USING (seq) ORDER BY best.score DESC, at DESC""",
        (" OR ".join(phrases), *values, limit),
    )
    found = ((Memory.from_row(row), row["score"], row["factor"]) for row in rows)
    return [Hit(m, score, {"keywords": score / factor}, rank_factors(m, factor)) for m, score, factor in found]


def sharing_rare_words(db: Connection, text: str, category: str, among: Filter, limit: int) -> list[Memory]:
    """The memories of one category that have most in common with `text`, each word weighed by its rarity among them.

    BM25 would count every word's uses in the whole store first, which costs more than all the rest of a brief.
    """
    scores: Counter[int] = Counter()
    for phrase in query_phrases(text, or_stop_words=False):
        query = "SELECT rowid FROM memory_index WHERE memory_index MATCH ? LIMIT ?"
        rows = db.execute(query, (f'"{facet(category)}" AND {phrase}', _COMMON)).fetchall()
        if 0 < len(rows) < _COMMON:
            scores.update(dict.fromkeys((row[0] for row in rows), round(100 * math.log(_COMMON / len(rows)))))
    where, values = among.sql()
    allowed = db.execute(
        f"SELECT seq FROM json_each(?) CROSS JOIN memories ON seq = value WHERE {where}",
        (json.dumps([*scores]), *values),
    )
    ranked = sorted((row[0] for row in allowed), key=lambda seq: (scores[seq], seq), reverse=True)[:limit]
    rows = [db.execute("SELECT * FROM memories WHERE seq = ?", (seq,)).fetchone() for seq in ranked]
    return [Memory.from_row(row) for row in rows if scores[row["seq"]] >= 0.3 * scores[ranked[0]]]


def ids(db: Connection, among: Filter) -> set[str]:
    where, values = among.sql()
    return {row[0] for row in db.execute(f"SELECT id FROM memories WHERE {where}", values)}


def newest(db: Connection, among: Filter, limit: int, offset: int = 0) -> list[Memory]:
    return _ordered(db, among, "at DESC, seq DESC", limit, offset)


def weightiest(db: Connection, among: Filter, limit: int) -> list[Memory]:
    """The most important first, and the newest among equals."""
    return _ordered(db, among, "importance DESC, at DESC, seq", limit, 0)


def count(db: Connection, among: Filter) -> int:
    where, values = among.sql()
    return int(db.execute(f"SELECT count(*) FROM memories WHERE {where}", values).fetchone()[0])


def ended_decisions(db: Connection, period: Filter, limit: int) -> tuple[list[Memory], int]:
    """The latest decisions that ended in the period, and how many did in all. Merged duplicates do not count."""
    rows = db.execute(
        """SELECT * FROM memories WHERE category = 'decision' AND valid_until >= :since AND NOT muted
             AND (expires_at IS NULL OR expires_at > :now)
             AND coalesce(json_extract(details, '$.merged'), 0) IN (0, '[]')
             AND (:projects = 'null' OR project IN (SELECT value FROM json_each(:projects)))
           ORDER BY valid_until DESC""",
        {"since": period.since, "now": period.now, "projects": json.dumps(period.projects)},
    ).fetchall()
    return [Memory.from_row(row) for row in rows[:limit]], len(rows)


def ids_by_author(db: Connection, among: Filter) -> dict[str, list[str]]:
    """Each author's ids, newest first."""
    where, values = among.sql()
    ids = defaultdict(list)
    for id, author in db.execute(f"SELECT id, author FROM memories WHERE {where} ORDER BY at DESC, seq DESC", values):
        ids[author or "Someone"].append(id)
    return ids


def last_stored(db: Connection) -> tuple[int, float]:
    """The seq of the memory that was stored last, and when that was; zeros for an empty store."""
    seq, created_at = db.execute("SELECT seq, created_at FROM memories ORDER BY seq DESC LIMIT 1").fetchone() or (0, 0)
    return seq, created_at


def keyed(db: Connection, project: str, category: str, prefix: str = "") -> dict[str, tuple[str, bool]]:
    """For each key that starts with `prefix` and is not superseded: its memory's id, and whether it is current."""
    rows = db.execute(
        """SELECT key, id, valid_until IS NULL FROM memories INDEXED BY memories_by_key
           WHERE project = ? AND category = ? AND key BETWEEN ? AND ? AND superseded_by IS NULL""",
        (project, category, prefix, prefix + "\U0010ffff"),
    )
    return {key: (id, bool(current)) for key, id, current in rows}


def by_keys(db: Connection, project: str, category: str, keys: Sequence[str]) -> list[Memory]:
    """The memories with these keys that have not been superseded."""
    rows = db.execute(
        """SELECT * FROM memories INDEXED BY memories_by_key
           WHERE project = ? AND category = ? AND key IS NOT NULL AND key IN (SELECT value FROM json_each(?))
             AND superseded_by IS NULL""",
        (project, category, json.dumps(keys)),
    )
    return [Memory.from_row(row) for row in rows]


def drop_old_changes(db: Connection) -> None:
    """Trim table `changes` of old rows about deleted memories. An index that missed one drops the hit when it reads."""
    db.execute(
        """DELETE FROM changes WHERE number < (SELECT max(number) FROM changes) - 1000
           AND NOT EXISTS (SELECT 1 FROM memories WHERE memories.seq = changes.seq)"""
    )


def _ordered(db: Connection, among: Filter, order: str, limit: int, offset: int) -> list[Memory]:
    where, values = among.sql()
    rows = db.execute(
        f"""SELECT * FROM memories
            WHERE seq IN (SELECT seq FROM memories WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?) ORDER BY {order}""",
        (*values, limit, offset),
    )
    return [Memory.from_row(row) for row in rows]
