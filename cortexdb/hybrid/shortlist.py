"""The first stage of a search: from all memories to the few that are worth ranking, without reading their text."""

from bisect import bisect
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortexdb.hybrid import cues
from cortexdb.hybrid.catalog import NOWHERE, Catalog, Mask, Rows, packed_signs
from cortexdb.hybrid.encoder import Embedding, Floats, unit

_SHORTEST_CACHED = 2000  # memories in the list of one word
_MOST_CACHED = 3_000_000  # in all the lists together, at four bytes each
_ALWAYS_SOUGHT = 12  # phrases of a query. Of its others, the rarest are, until their lists are this long together:
_MOST_POSTINGS = 30_000
_SAMPLE = 300  # holders of a phrase, from which their number is estimated
_FEWEST_SEARCHED = 40  # among fewer, every word that is there at all would seem common
_K1, _B = 1.2, 0.5

AROUND = (-2, -1, 1, 2)  # the neighbours that lend a memory context, by their place in its thread

_NEAR = 1000  # how many of the nearest by their vectors' signs are compared exactly
_WITH_NEIGHBOURS = 1 / 6  # of a shortlist, the best
_LATE_DAYS, _EARLY_DAYS = 7, 2  # an event is usually recorded after its date, seldom before


@dataclass(frozen=True, slots=True)
class Keywords:
    searched: int  # how many memories, or `_FEWEST_SEARCHED`
    phrases: list[str]
    holders: list[Rows]  # for each phrase, in order
    rarity: Floats  # each phrase's IDF
    bm25: Floats  # for each row of the catalog; a word counts once

    def held_by(self, rows: Rows) -> Floats:
        """For each of the rows and each phrase, 1 or 0."""
        held = np.zeros((len(rows), len(self.phrases)), np.float32)
        for column, holders in enumerate(self.holders):
            if len(holders):
                held[:, column] = holders[np.searchsorted(holders, rows).clip(max=len(holders) - 1)] == rows
        return held


class Postings:
    """Lists the memories that hold each word, and scores them by BM25.

    FTS5's own BM25 costs several times as much for each row, and would weigh a word by its rarity in the whole store,
    not among the memories searched. The lists of common words are cached: new memories only add to their ends.
    """

    def __init__(self) -> None:
        self._cached: dict[str, NDArray[np.int32]] = {}
        self._shares: dict[str, float] = {}  # of the memories that hold each common phrase, estimated
        self._last_asked: object = None
        self._last_size = 0
        self._last_found: dict[str, Rows] = {}

    def search(self, db: Connection, catalog: Catalog, allowed: Mask, phrases: list[str]) -> Keywords:
        # A prompt is looked up twice in a row, and often stored in between, though it is not among those searched.
        asked = (phrases, catalog.version.last_change)
        if asked != self._last_asked or allowed[self._last_size :].any():
            sought = self._affordable(db, phrases, catalog.version.last_seq)
            self._last_found = {phrase: catalog.rows_of(self._seqs(db, phrase)) for phrase in sought}
            self._last_asked, self._last_size = asked, len(allowed)
        holders = [rows[allowed[rows]] for rows in self._last_found.values()]
        total, counts = int(np.count_nonzero(allowed)), np.array([len(rows) for rows in holders])
        searched = max(total, _FEWEST_SEARCHED)
        rarity = np.log1p((searched - counts + 0.5) / (counts + 0.5)).astype(np.float32)
        bm25 = np.zeros(len(allowed), np.float32)
        for rows, weight in zip(holders, rarity, strict=True):
            bm25[rows] += weight
        lengths = catalog["length"].astype(np.float32)
        usual = max(float(lengths @ allowed) / max(total, 1), 1)
        bm25 *= (_K1 + 1) / (1 + _K1 * (1 - _B) + lengths * (_K1 * _B / usual))
        return Keywords(searched, list(self._last_found), holders, rarity, bm25)

    def _seqs(self, db: Connection, phrase: str) -> NDArray[np.int32]:
        known = self._cached.pop(phrase, np.zeros(0, np.int32))
        query = "SELECT group_concat(rowid) FROM memory_index WHERE memory_index MATCH ? AND rowid > ?"
        listed = db.execute(query, (phrase, int(known[-1]) if len(known) else 0)).fetchone()[0]
        seqs = np.concatenate([known, np.fromstring(listed, np.int32, sep=",")]) if listed else known
        if len(seqs) >= _SHORTEST_CACHED:
            self._cached[phrase] = seqs
            while sum(map(len, self._cached.values())) > _MOST_CACHED:
                del self._cached[next(iter(self._cached))]
        return seqs

    def _affordable(self, db: Connection, phrases: list[str], last_seq: int) -> list[str]:
        """A long query in a large store loses its commonest words, which take the most time and tell the least."""
        if len(phrases) <= _ALWAYS_SOUGHT or len(phrases) * last_seq <= _MOST_POSTINGS:
            return phrases
        holders = {phrase: self._holders(db, phrase, last_seq) for phrase in phrases}
        rarest = sorted(phrases, key=holders.__getitem__)
        within = bisect(list(accumulate(holders[phrase] for phrase in rarest)), _MOST_POSTINGS)
        kept = set(rarest[: max(within, _ALWAYS_SOUGHT)])
        return [phrase for phrase in phrases if phrase in kept]

    def _holders(self, db: Connection, phrase: str, last_seq: int) -> float:
        """About how many memories hold it. The sample is of the oldest, so a full one need not be taken again."""
        if phrase not in self._shares:
            sample = "SELECT rowid FROM memory_index WHERE memory_index MATCH ? LIMIT ?"
            counted, reached = db.execute(f"SELECT count(*), max(rowid) FROM ({sample})", (phrase, _SAMPLE)).fetchone()
            if counted < _SAMPLE:
                return float(counted)
            self._shares[phrase] = counted / reached
        return self._shares[phrase] * last_seq


@dataclass(frozen=True, slots=True)
class Shortlist:
    """Each array has an entry for each memory."""

    seqs: list[int]
    bm25: Floats
    held: Floats  # a column for each of the query's phrases
    embedded: Mask
    weights: Floats  # the exception: one for each of the query's tokens, or without an embedding, its phrases
    gist: Floats
    vectors: Floats
    date: Floats
    person: Floats
    voice: NDArray[np.int32]  # its speaker, else its author
    thread: NDArray[np.int32]
    neighbours: dict[int, Rows]  # for each of AROUND: a place in this list, or -1


def shortlist(
    catalog: Catalog,
    allowed: Mask,
    query: str,
    embedding: Embedding | None,
    keywords: Keywords,
    now: datetime,
    wanted: int,
) -> Shortlist:
    """So many memories, and the neighbours of the best.

    With no embedding of the query, every memory is treated like one that has yet to be embedded.
    """
    pool = [top(keywords.bm25, 3 * wanted)]
    if embedding:
        rarity = catalog.token_rarity(np.array(embedding.ids))
        gist = unit(rarity @ embedding.tokens)  # the whole vector of a question mostly says that it is one
        pool.append(_nearest(catalog, allowed, gist, max(_NEAR, wanted)))
    else:
        rarity, gist = keywords.rarity, np.zeros(catalog["vector"].shape[1], np.float32)
    embedded = catalog["embedded"] & bool(embedding)
    periods, people = cues.periods(query, now), cues.person(query, catalog.people)
    by_person = catalog.holds("speaker", people) | catalog.holds("author", people)
    if periods:
        pool.append(top(_timeliness(catalog["at"], periods, now) * allowed * (0.1 + keywords.bm25), wanted))
    if people:
        pool.append(top(keywords.bm25 * by_person, wanted))
    rows = np.unique(np.concatenate(pool))
    cosine = _vectors(catalog, rows) @ gist
    words = share_of_best(keywords.bm25[rows])
    rough = words + np.where(embedded[rows], share_of_best(cosine), words)
    rough += 0.3 * by_person[rows] + 0.7 * _timeliness(catalog["at"][rows], periods, now)
    seeds = rows[np.argsort(-rough, kind="stable")[:wanted]]
    around = [_step(catalog, seeds[: round(wanted * _WITH_NEIGHBOURS)], distance) for distance in AROUND]
    rows = np.unique(np.concatenate([seeds, *around]))
    rows = rows[allowed[rows]]
    vectors = _vectors(catalog, rows)
    return Shortlist(
        seqs=catalog["seq"][rows].tolist(),
        bm25=keywords.bm25[rows],
        held=keywords.held_by(rows),
        embedded=embedded[rows],
        weights=rarity / rarity.sum(),
        gist=vectors @ gist,
        vectors=vectors,
        date=_timeliness(catalog["at"][rows], periods, now),
        person=by_person[rows].astype(np.float32),
        voice=np.where(catalog["speaker"][rows] > 0, catalog["speaker"][rows], catalog["author"][rows]),
        thread=np.where(catalog["thread"][rows] > 0, catalog["thread"][rows], -rows).astype(np.int32),
        neighbours={distance: _places(rows, _step(catalog, rows, distance)) for distance in AROUND},
    )


def top(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores above zero, in no order."""
    places = np.flatnonzero(scores > 0)
    return places if len(places) <= count else places[np.argpartition(scores[places], -count)[-count:]]


def share_of_best(scores: Floats) -> Floats:
    result: Floats = scores.clip(0) / max(scores.max(initial=0), np.float32(1e-9))
    return result


def _nearest(catalog: Catalog, allowed: Mask, vector: Floats, count: int) -> Rows:
    usable = allowed & catalog["embedded"]
    if np.count_nonzero(usable) <= count:
        return np.flatnonzero(usable)
    agreement = np.ones(len(usable), np.uint16)
    for column, word in zip(catalog["signs"].T, ~packed_signs(vector[None])[0], strict=True):
        agreement += np.bitwise_count(column ^ word)
    agreement *= usable
    least = np.searchsorted(np.cumsum(np.bincount(agreement)), len(usable) - count, side="right")
    near = np.flatnonzero(agreement >= least)
    return near[top(agreement[near], count)]


def _vectors(catalog: Catalog, rows: Rows) -> Floats:
    vectors: Floats = catalog["vector"][rows].astype(np.float32)
    vectors /= np.maximum(catalog["norm"][rows], 1)[:, None]
    return vectors


def _timeliness(at: NDArray[np.float64], periods: list[cues.Period], now: datetime) -> Floats:
    """1 within a period, and less with distance: within hours for what is recent, and days for what is long ago."""
    distance = np.full(len(at), np.inf)
    for start, end in periods[:24]:
        tolerance = min(max((now - start).days / 30, 0.05), 1) * 86_400
        early, late = (
            (start.timestamp() - at) / (_EARLY_DAYS * tolerance),
            (at - end.timestamp()) / (_LATE_DAYS * tolerance),
        )
        distance = np.minimum(distance, np.maximum(early, late).clip(0))
    return np.asarray(np.exp(-distance), np.float32)


def _step(catalog: Catalog, rows: Rows, distance: int) -> Rows:
    for _ in range(abs(distance)):
        rows = catalog["after" if distance > 0 else "before"][rows].astype(np.intp)
    return rows


def _places(rows: Rows, wanted: Rows) -> Rows:
    places = np.searchsorted(rows, wanted).clip(max=len(rows) - 1)
    return np.where((rows[places] == wanted) & (wanted != NOWHERE), places, -1)
