"""The hybrid index of one store: what waits to be embedded, and the ranking."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from cortexdb.hybrid import bearing
from cortexdb.hybrid.catalog import Catalog
from cortexdb.hybrid.encoder import TOKEN_ID, Encoder, Reading
from cortexdb.hybrid.keywords import Postings
from cortexdb.hybrid.matching import match
from cortexdb.hybrid.shortlist import shortlist, top
from cortexdb.hybrid.signals import WEIGHTS, taken, weigh
from cortexdb.model import Memory
from cortexdb.search import STANDING, Filter, Hit, standing_of
from cortexdb.terms import query_phrases

_ROWS_AT_ONCE = 1000  # that are read into the catalog while a search waits
_HASTY_WAIT = 0.03
_LONGEST_LIST = 1000  # a closer look at more would take memory and change nothing that anyone reads


class Unembedded(NamedTuple):
    seq: int
    digest: str
    text: str


class Index:
    """Safe across threads. It is derived from the store, and catches up with each connection that it is given."""

    def __init__(self, encoder: Encoder, weights: Mapping[str, float] = WEIGHTS) -> None:
        self.encoder = encoder
        self._weights = weights
        self._catalog = Catalog(encoder)
        self._postings = Postings()
        self._lock = threading.Lock()

    def backlog(self, db: Connection) -> int:
        with self._current(db):
            return len(self._catalog.unembedded())

    def unembedded(self, db: Connection, most: int) -> list[Unembedded]:
        """The newest first, and what has been superseded last."""
        with self._lock:  # here, since whoever embeds has the time to read the catalog again
            if self._catalog.is_littered():
                self._catalog, self._postings = Catalog(self.encoder), Postings()
        with self._current(db):
            catalog = self._catalog
            rows = catalog.unembedded()
            urgency = catalog["at"][rows] + 1e11 * (1 + np.isinf(catalog["valid_until"][rows])) + rows * 1e-4
            chosen = top(urgency, most)
            seqs = catalog["seq"][rows[chosen[np.argsort(-urgency[chosen])]]].tolist()
        query = "SELECT seq, digest, substr(text, 1, 10000) FROM json_each(?) CROSS JOIN memories ON seq = value"
        return [Unembedded(*row) for row in db.execute(query, (json.dumps(seqs),))]

    def save(self, db: Connection, embedded: Sequence[tuple[Unembedded, Reading]]) -> None:
        """In a transaction. A memory that was erased or changed meanwhile is passed over."""
        for (seq, digest, _), reading in embedded:
            if db.execute("SELECT 1 FROM memories WHERE seq = ? AND digest = ?", (seq, digest)).fetchone():
                row = (seq, self.encoder.fingerprint, reading.vector(), reading.token_ids())
                db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)
                db.execute("INSERT OR REPLACE INTO token_signs VALUES (?, ?)", (seq, reading.signs()))

    def search(
        self, db: Connection, query: str, among: Filter, limit: int, zone: tzinfo, *, hasty: bool = False
    ) -> list[Hit] | None:
        """The best first. `None` leaves it to keywords alone.

        That is for a query that the model cannot read, and for a hasty caller while the index is far behind.
        """
        phrases, reading = query_phrases(query), self.encoder.read_query(query)
        if not phrases or not reading.legible or limit > _LONGEST_LIST:
            return None
        with self._current(db, hasty) as current:
            if not current:
                return None
            catalog = self._catalog
            allowed = catalog.allowed(among)
            keywords = self._postings.search(db, catalog, allowed, phrases)
            now = datetime.fromtimestamp(among.now, zone)
            found = shortlist(catalog, allowed, query, reading, keywords, now, limit)
        if not found.seqs:
            return []
        rows = db.execute(
            f"""SELECT ifnull(substr(text, 1, 2000), ''), ifnull(signs, x''), ifnull(tokens, x''),
                       ifnull({STANDING}, 0), ifnull(at, 0)
                FROM json_each(?) LEFT JOIN memories ON memories.seq = value
                LEFT JOIN vectors ON vectors.seq = value AND model = ?
                LEFT JOIN token_signs ON token_signs.seq = vectors.seq""",
            (json.dumps(found.seqs), self.encoder.fingerprint),
        ).fetchall()
        texts, signs, tokens, standing, at = zip(*rows, strict=True)
        rarity = catalog.token_rarity(np.frombuffer(b"".join(tokens), TOKEN_ID))
        matched = match(self.encoder, reading, keywords, found, signs, rarity)
        evidence = weigh(query, found, matched, texts)
        parts = {name: evidence.signals[name] * weight for name, weight in self._weights.items()}
        scores = (np.sum([*parts.values()], axis=0).clip(0.01) * standing).round(4)
        related, telling = bearing.is_related(matched), bearing.is_telling(matched, found, keywords)
        related |= taken(telling, evidence.asked) > 0
        where, values = among.sql()
        hits: list[Hit] = []
        wanted = f"SELECT * FROM memories WHERE seq = ? AND {where}"
        for place in filter(related.item, np.lexsort((found.seqs, at, scores))[::-1].tolist()):
            if len(hits) < limit and (row := db.execute(wanted, (found.seqs[place], *values)).fetchone()):
                memory, signals = Memory.from_row(row), {name: part.item(place) for name, part in parts.items()}
                factors = standing_of(memory, standing[place])
                hits.append(Hit(memory, scores.item(place), signals, factors, telling.item(place)))
        return hits

    @contextmanager
    def _current(self, db: Connection, hasty: bool = False) -> Iterator[bool]:
        """Hold the catalog, up to date. The lock is let go between portions, so that nobody waits for long."""
        while self._lock.acquire(timeout=_HASTY_WAIT if hasty else -1):
            try:
                if (current := self._catalog.refresh(db, _ROWS_AT_ONCE)) or hasty:
                    yield current
                    return
            finally:
                self._lock.release()
        yield False
