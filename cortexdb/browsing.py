"""Paging through memories, at a cost that does not grow with the store, whatever the page and the filters."""

import heapq
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from cortexdb.errors import InvalidMemory
from cortexdb.fulltext import facet, query_phrases
from cortexdb.model import PASSAGE, Memory

MOST_EXAMINED = 4000  # memories with all of a search's words, for one page
MOST_RANKED = 2000  # memories for each word

# A run is the part of an index with one value for each of these. It is in order, so a page is a merge of runs.
_RUN = ("project", "category", "kind")
_UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"
_CURRENT = "(valid_until IS NULL) = 1"  # as the indexes spell it
_CURSOR = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)_(\d{1,18})")
_START = (float("inf"), 2**63 - 1)


class _Listing(NamedTuple):
    indexed_by: str
    condition: str
    order: str = "at"
    categories: Sequence[str] | None = None  # that its condition names: newer SQLite would scan to list them


_LISTINGS = {
    "current": _Listing("browse_by_time", _CURRENT),
    "ended": _Listing("browse_by_time", "(valid_until IS NULL) = 0"),
    "stale": _Listing("browse_stale", f"{_CURRENT} AND stale_commit IS NOT NULL"),
    "muted": _Listing("browse_muted", f"{_CURRENT} AND muted"),
    "lessons": _Listing(
        "browse_by_firing", f"{_CURRENT} AND category IN ('lesson', 'fix')", "fired", ("lesson", "fix")
    ),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Selection:
    now: float
    listing: str = "current"
    projects: Sequence[str] | None = None
    category: str | None = None
    kind: str | None = None

    def allowed(self) -> list[Sequence[str] | None]:
        """For each column of a run, its values; `None` is any."""
        categories = [self.category] if self.category else _LISTINGS[self.listing].categories
        return [self.projects, categories, [self.kind] if self.kind else None]

    def sql(self) -> tuple[str, list[object]]:
        where = [_LISTINGS[self.listing].condition, _UNEXPIRED]
        values: list[object] = [self.now]
        for column, allowed in zip(_RUN, self.allowed(), strict=True):
            if allowed is not None:
                where.append(f"{column} IN ({', '.join('?' * len(allowed))})")
                values += allowed
        return " AND ".join(where), values


class Page(NamedTuple):
    memories: list[Memory]
    next: str | None
    has_common_word: bool = False


def page(db: Connection, among: Selection, after: str | None, limit: int, skip: int = 0) -> Page:
    listing = _LISTINGS[among.listing]
    value, seq = _position(after)
    order = listing.order
    select = f"SELECT {order}, seq {_within(listing, len(_RUN))} AND {_UNEXPIRED}"
    # In two parts, because SQLite would walk through all the ties to compare (at, seq) as a pair.
    query = f"{select} AND {order} = ? AND seq < ? UNION ALL {select} AND {order} < ? ORDER BY 1 DESC, 2 DESC"
    with ExitStack() as stack:
        runs = [
            stack.enter_context(closing(db.execute(query, (*run, among.now, value, seq, *run, among.now, value))))
            for run in _runs(db, listing, among.allowed(), ())
            if among.category or PASSAGE not in run[1:]  # they would drown the rest
        ]
        found = list(islice(heapq.merge(*runs, key=tuple, reverse=True), skip, skip + limit + 1))
    following = "{!r}_{}".format(*found[limit - 1]) if len(found) > limit else None
    return Page(_load(db, [row["seq"] for row in found[:limit]]), following)


def page_holding(db: Connection, words: str, among: Selection, after: str | None, limit: int) -> Page:
    """Those with all the words, the last stored first, which is the order in which the index lists them."""
    if not (phrases := query_phrases(words)):
        return Page([], None)
    has_common_word = any(_is_common(db, phrase) for phrase in phrases)
    if among.category:
        phrases.append(f'"{facet(among.category)}"')
    where, values = among.sql()
    match, start = " AND ".join(phrases), _position(after)[1]
    holders = "SELECT rowid FROM memory_index WHERE memory_index MATCH ? AND rowid < ? ORDER BY rowid DESC"
    last = db.execute(f"{holders} LIMIT 2 OFFSET ?", (match, start, MOST_EXAMINED - 1)).fetchall()
    floor = last[0][0] if len(last) == 2 else 0
    rows = db.execute(
        f"""SELECT seq FROM memory_index CROSS JOIN memories ON seq = memory_index.rowid
            WHERE memory_index MATCH ? AND memory_index.rowid < ? AND memory_index.rowid >= ? AND {where}
            ORDER BY memory_index.rowid DESC LIMIT ?""",
        (match, start, floor, *values, limit + 1),
    )
    seqs = [row[0] for row in rows]
    reached = seqs[limit - 1] if len(seqs) > limit else floor
    return Page(_load(db, seqs[:limit]), f"0_{reached}" if reached else None, has_common_word)


def best_of_latest(db: Connection, words: str, among: Selection, limit: int) -> Page:
    """Of the latest holders of each word, and of all the words, those whose words are rarest. Ties go to the latest.

    BM25 would visit every holder of a word, if only to count them. Here their number is judged from how far back the
    latest ones reach.
    """
    if not (phrases := query_phrases(words)):
        return Page([], None)
    top = db.execute("SELECT max(seq) FROM memories").fetchone()[0]
    scores: Counter[int] = Counter()
    full_marks, has_common_word = 0, False
    for phrase in phrases:
        if seqs := _latest_holders(db, phrase):
            is_common = _is_common(db, phrase)
            reach = top - seqs[-1] + 1 if is_common else top
            weight = round(100 * math.log(1 + reach / len(seqs)))
            scores.update(dict.fromkeys(seqs, weight))
            full_marks += weight
            has_common_word |= is_common
    marks = {**scores, **dict.fromkeys(_latest_holders(db, " AND ".join(phrases)), full_marks)}
    ranked = sorted(sorted(marks, reverse=True), key=marks.__getitem__, reverse=True)
    where, values = among.sql()
    query = f"SELECT seq FROM json_each(?) CROSS JOIN memories ON seq = value WHERE {where} LIMIT ?"
    found = db.execute(query, (json.dumps(ranked), *values, limit))
    return Page(_load(db, [row[0] for row in found]), None, has_common_word)


def count_current(db: Connection, now: float) -> int:
    """By subtraction, since SQLite counts a whole table by its pages and anything less by its rows."""
    query = f"""SELECT (SELECT count(*) FROM memories)
        - (SELECT count(*) {_within(_LISTINGS["ended"], 0)})
        - (SELECT count(*) FROM memories INDEXED BY memories_by_expiry WHERE expires_at <= ? AND valid_until IS NULL)"""
    return int(db.execute(query, (now,)).fetchone()[0])


def _is_common(db: Connection, phrase: str) -> bool:
    query = "SELECT 1 FROM memory_index WHERE memory_index MATCH ? LIMIT 1 OFFSET ?"
    return db.execute(query, (phrase, MOST_RANKED)).fetchone() is not None


def _latest_holders(db: Connection, match: str) -> list[int]:
    query = "SELECT rowid FROM memory_index WHERE memory_index MATCH ? ORDER BY rowid DESC LIMIT ?"
    return [row[0] for row in db.execute(query, (match, MOST_RANKED))]


def _within(listing: _Listing, depth: int) -> str:
    fixed = "".join(f" AND {column} = ?" for column in _RUN[:depth])
    return f"FROM memories INDEXED BY {listing.indexed_by} WHERE {listing.condition}{fixed}"


def _runs(
    db: Connection, listing: _Listing, allowed: Sequence[Sequence[str] | None], prefix: tuple[str, ...]
) -> Iterator[tuple[str, ...]]:
    if len(prefix) == len(_RUN):
        yield prefix
        return
    for value in allowed[len(prefix)] or _values(db, listing, prefix):
        yield from _runs(db, listing, allowed, (*prefix, value))


def _values(db: Connection, listing: _Listing, prefix: tuple[str, ...]) -> Iterator[str]:
    """Those of the next column, by one seek each."""
    column = _RUN[len(prefix)]
    query = f"SELECT {column} {_within(listing, len(prefix))} AND {column} >= ? ORDER BY {column} LIMIT 1"
    least = ""
    while row := db.execute(query, (*prefix, least)).fetchone():
        yield row[0]
        least = row[0] + "\x01"


def _position(after: str | None) -> tuple[float, int]:
    if after is None:
        return _START
    if not (parts := _CURSOR.fullmatch(after)):
        raise InvalidMemory(f"{after!r} marks no page. Give the `next` of the page before, or start from the first.")
    return float(parts[1]), int(parts[2])


def _load(db: Connection, seqs: Sequence[int]) -> list[Memory]:
    rows = db.execute(f"SELECT * FROM memories WHERE seq IN ({', '.join('?' * len(seqs))})", seqs)
    by_seq = {row["seq"]: row for row in rows}
    return [Memory.from_row(by_seq[seq]) for seq in seqs]
