"""The hybrid index of one store: what waits to be embedded, and the ranking."""

import json
import math
import threading
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from cortexdb.fulltext import query_phrases
from cortexdb.hybrid.catalog import Catalog
from cortexdb.hybrid.encoder import TOKEN_ID, Embedding, Encoder, Floats
from cortexdb.hybrid.matching import is_related, match, match_keywords
from cortexdb.hybrid.shortlist import Postings, shortlist, top
from cortexdb.hybrid.signals import WEIGHTS, values_at, weigh
from cortexdb.model import PASSAGE, Memory
from cortexdb.search import RANK_FACTOR, Filter, Hit, Novelty, rank_factors

_ROWS_AT_ONCE = 1000  # that are read into the catalog while a search waits
_SHORT_LOCK_TIMEOUT = 0.03
_DEPTH, _QUICK_DEPTH = 150, 50  # memories that are compared token by token, which is most of a search's time
_LONG_QUERY = 20  # phrases; so many single out the best match in the first stage, and make each comparison slow
_LONGEST_LIST = 1000  # a search for more hits than this is left to FTS5, which needs less memory
_SAME_MESSAGE = 0.8  # for each better passage of its message
_CLOSE_QUESTION = 0.7  # the reply to one is listed, though it may share nothing with the query


class Unembedded(NamedTuple):
    seq: int
    digest: str
    text: str


class Index:
    """Safe across threads. It is derived from the store, and catches up with each connection that it is given.

    Without an encoder it matches by words alone, and ranks by the same signals.
    """

    def __init__(self, encoder: Encoder | None, weights: Mapping[str, float] = WEIGHTS) -> None:
        self.encoder = encoder
        self._weights = weights
        self._catalog = Catalog(encoder)
        self._postings = Postings()
        self._lock = threading.Lock()

    def catch_up(self, db: Connection) -> None:
        """Read all that is new, and start afresh if much was deleted. A search has no time for that."""
        with self._lock:
            if self._catalog.needs_rebuilding():
                self._catalog, self._postings = Catalog(self.encoder), Postings()
        with self._current(db):
            pass

    def backlog(self, db: Connection) -> int:
        with self._current(db):
            return len(self._catalog.unembedded())

    def unembedded(self, db: Connection, most: int) -> list[Unembedded]:
        """The newest first, and what has been superseded last."""
        self.catch_up(db)
        with self._current(db):
            catalog = self._catalog
            rows = catalog.unembedded()
            urgency = catalog["at"][rows] + 1e11 * (1 + np.isinf(catalog["valid_until"][rows])) + rows * 1e-4
            chosen = top(urgency, most)
            seqs = catalog["seq"][rows[chosen[np.argsort(-urgency[chosen])]]].tolist()
        query = "SELECT seq, digest, substr(text, 1, 10000) FROM json_each(?) CROSS JOIN memories ON seq = value"
        return [Unembedded(*row) for row in db.execute(query, (json.dumps(seqs),))]

    def save(self, db: Connection, embedded: Sequence[tuple[Unembedded, Embedding]]) -> None:
        """In a transaction. A memory that was erased or changed meanwhile is passed over."""
        for (seq, digest, _), embedding in embedded:
            if db.execute("SELECT 1 FROM memories WHERE seq = ? AND digest = ?", (seq, digest)).fetchone():
                row = (seq, self._catalog.model, embedding.vector(), embedding.token_ids())
                db.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", row)
                db.execute("INSERT OR REPLACE INTO token_signs VALUES (?, ?)", (seq, embedding.signs()))

    def search(
        self, db: Connection, query: str, among: Filter, limit: int, zone: tzinfo, *, no_wait: bool = False
    ) -> list[Hit] | None:
        """The best matches first, or `None` if the caller should use `search.recall` instead.

        That happens if the index is far behind and `no_wait` is set. A query that the model cannot read is matched by
        its words alone.
        """
        if not (phrases := query_phrases(query)) or limit > _LONGEST_LIST:
            return None
        embedding = self.encoder.embed_query(query) if self.encoder else None
        if embedding and not embedding.legible:
            embedding = None
        depth = _DEPTH if not no_wait else _QUICK_DEPTH if len(phrases) <= _LONG_QUERY else limit
        with self._current(db, no_wait) as current:
            if not current:
                return None
            catalog = self._catalog
            allowed = catalog.allowed(among)
            keywords = self._postings.search(db, catalog, allowed, phrases)
            now = datetime.fromtimestamp(among.now, zone)
            found = shortlist(catalog, allowed, query, embedding, keywords, now, max(limit, depth))
        if not found.seqs:
            return []
        rows = db.execute(
            f"""SELECT ifnull(substr(text, 1, 2000), ''), ifnull(signs, x''), ifnull(tokens, x''),
                       ifnull({RANK_FACTOR}, 0), ifnull(at, 0), category IS '{PASSAGE}'
                FROM json_each(?) LEFT JOIN memories ON memories.seq = value
                LEFT JOIN vectors ON vectors.seq = value AND model = ?
                LEFT JOIN token_signs ON token_signs.seq = vectors.seq""",
            (json.dumps(found.seqs), self._catalog.model),
        ).fetchall()
        texts, signs, tokens, factor, at, is_passage = zip(*rows, strict=True)
        if self.encoder and embedding:
            rarity = catalog.token_rarity(np.frombuffer(b"".join(tokens), TOKEN_ID))
            matched = match(self.encoder, embedding, keywords, found, signs, rarity)
        else:
            matched = match_keywords(keywords, found)
        evidence = weigh(query, found, matched, texts)
        parts = {name: evidence.signals[name] * weight for name, weight in self._weights.items()}
        scores = np.sum([*parts.values()], axis=0).clip(0.01) * factor
        # A hook gives the best message, and there the rest of it helps more than another one does.
        spread = [passage and not no_wait for passage in is_passage]
        messages = zip(found.thread.tolist(), at, spread, strict=True)
        repeat = _repeat_factors(scores, [(thread, time) if counts else None for thread, time, counts in messages])
        scores = (scores * repeat).round(4)
        related = is_related(matched) | (values_at(matched.closeness, evidence.asked) > _CLOSE_QUESTION)
        where, values = among.sql()
        hits: list[Hit] = []
        wanted = f"SELECT * FROM memories WHERE seq = ? AND {where}"
        for place in filter(related.item, np.lexsort((found.seqs, at, scores))[::-1].tolist()):
            if len(hits) < limit and (row := db.execute(wanted, (found.seqs[place], *values)).fetchone()):
                memory, signals = Memory.from_row(row), {name: part.item(place) for name, part in parts.items()}
                factors = rank_factors(memory, factor[place]) | {"same_message": repeat.item(place)}
                hits.append(Hit(memory, scores.item(place), signals, factors, matched.closeness.item(place)))
        return hits

    def novelty(self, db: Connection, query: str, among: Filter, session: str | None, since: float) -> Novelty | None:
        """Beyond the session's memories since that time. `None` if the index is far behind."""
        with self._current(db, no_wait=True) as current:
            if not current:
                return None
            catalog = self._catalog
            keywords = self._postings.search(db, catalog, catalog.allowed(among), query_phrases(query))
            said = catalog.of_session(among.projects or (), session) & (catalog["at"] >= since)
        new = float(keywords.rarity @ [not said[rows].any() for rows in keywords.holders])
        enough = math.log(min(keywords.searched, 1000))
        return Novelty(new / enough, new / max(float(keywords.rarity.sum()), 1e-9))

    @contextmanager
    def _current(self, db: Connection, no_wait: bool = False) -> Iterator[bool]:
        """Hold the catalog, up to date. The lock is let go between portions, so that nobody waits for long."""
        while self._lock.acquire(timeout=_SHORT_LOCK_TIMEOUT if no_wait else -1):
            try:
                if (current := self._catalog.refresh(db, _ROWS_AT_ONCE)) or no_wait:
                    yield current
                    return
            finally:
                self._lock.release()
        yield False


def _repeat_factors(scores: Floats, messages: Sequence[Hashable | None]) -> Floats:
    """The passages of a message share a lead, so they would fill the list together and crowd out other messages."""
    factors, better = np.ones(len(scores), np.float32), Counter[Hashable]()
    for place in np.argsort(-scores, kind="stable").tolist():
        if (message := messages[place]) is not None:
            factors[place] = _SAME_MESSAGE ** better[message]
            better[message] += 1
    return factors
