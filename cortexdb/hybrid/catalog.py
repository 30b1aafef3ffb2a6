"""What a search needs to know of every memory, as columns in memory. It holds no text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cortexdb.hybrid.encoder import TOKEN_ID, Encoder, Floats
from cortexdb.search import Filter

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

NOWHERE = 0  # a row that no filter allows, which stands for a missing neighbour

_BATCH = 1000
_TURNS = 3  # that a label must take in a dialogue to count as a speaker
_MOST_GONE = 1000  # rows of deleted memories that are tolerated, on top of a quarter of the live rows
_SPEAKER = re.compile(r"([^\W\d_][\w'.-]{1,24}(?: [^\W\d_][\w'.-]{1,24})?): ")
_SELECT = """
    SELECT memories.seq, project, category, kind, at, ifnull(valid_until, 9e999), ifnull(expires_at, 9e999), muted,
           max(length(text) - length(replace(text, ' ', '')) + 1, length(text) / 20)
               + length(files) / 10,  -- about its words in the full-text index
           author, substr(text, 1, 54),
           CASE WHEN category = 'directive' AND project != '' THEN json_extract(details, '$.worktree') END,
           project || ' ' || CASE
               WHEN session IS NOT NULL THEN session
               WHEN category = 'commit' THEN author || ' ' || date(at, 'unixepoch')
           END,
           vector, tokens
    FROM memories LEFT JOIN vectors ON vectors.seq = memories.seq AND model = ?"""
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("project", "category", "kind", "worktree", "author", "speaker", "thread"), np.int32),
    **dict.fromkeys(("seq", "before", "after", "length"), np.int32),
    **dict.fromkeys(("at", "valid_until", "expires_at"), np.float64),
    **dict.fromkeys(("exists", "muted", "embedded"), np.bool_),
    "norm": np.float32,
}


class Version(NamedTuple):
    last_seq: int
    last_change: int | None


class Catalog:
    """Not safe across threads. A thread is one conversation's memories, or one author's commits of one day."""

    def __init__(self, encoder: Encoder | None) -> None:
        self.model = encoder.fingerprint if encoder else ""
        width, vocabulary = (encoder.width, encoder.vocabulary) if encoder else (1, 0)
        self._size = 1
        self._last_seq = 0
        self._last_change: int | None = None
        self._codes: dict[str | None, int] = {None: 0}
        self._latest_of_thread: dict[int, int] = {}
        self._row_of_seq = np.zeros(1, np.int32)
        self._columns = {name: np.zeros(1, kind) for name, kind in _COLUMNS.items()}
        self._columns["vector"] = np.zeros((1, width), np.int8)
        self._columns["signs"] = np.zeros((1, -(-width // 64)), np.uint64, order="F")
        self._token_uses = np.zeros(vocabulary, np.int32)  # in any memory so far
        self._counted = 0
        self._labels: dict[int, str] = {}
        self._turns: Counter[int] = Counter()
        self.people: dict[str, int] = {}  # authors and speakers, by their codes

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self._size]

    @property
    def version(self) -> Version:
        return Version(self._last_seq, self._last_change)

    def refresh(self, db: Connection, most: int) -> bool:
        """Take in what was stored or changed, up to about `most` rows. Says whether that was all."""
        if self._last_change is None:
            self._last_change = db.execute("SELECT ifnull(max(number), 0) FROM changes").fetchone()[0]
        taken = 0
        while new := db.execute(
            f"{_SELECT} WHERE memories.seq > ? ORDER BY 1 LIMIT ?", (self.model, self._last_seq, _BATCH)
        ).fetchall():
            self._append(new)
            if (taken := taken + len(new)) >= most:
                return False
        query = "SELECT number, seq FROM changes WHERE number > ? ORDER BY number LIMIT ?"
        while changes := db.execute(query, (self._last_change, _BATCH)).fetchall():
            self._reread(db, [seq for _, seq in changes if seq <= self._last_seq])
            self._last_change = changes[-1][0]
            if (taken := taken + len(changes)) >= most:
                return False
        return True

    def allowed(self, among: Filter) -> Mask:
        """The rows that pass the filter. This mirrors `Filter.sql`, which checks the final hits again."""
        mask: Mask = self["exists"] & (self["expires_at"] > among.now)
        kinds = None if among.kind is None else [among.kind]
        trees = None if among.worktree is None else [None, among.worktree]
        wanted: dict[str, Sequence[str | None] | None]
        wanted = {"project": among.projects, "category": among.categories, "kind": kinds, "worktree": trees}
        for column, names in wanted.items():
            if names is not None:
                mask &= self.holds(column, (self._codes.get(name, -1) for name in names))
        for bound in (among.until, among.as_of):
            if bound is not None:
                mask &= self["at"] <= bound + 1e-6
        if among.since is not None:
            mask &= self["at"] >= among.since - 1e-6
        mask &= np.isinf(self["valid_until"]) if among.as_of is None else self["valid_until"] > among.as_of + 1e-6
        return mask if among.include_muted else mask & ~self["muted"]

    def holds(self, column: str, codes: Iterable[int]) -> Mask:
        mask = np.zeros(self._size, np.bool_)
        for code in codes:
            mask |= self[column] == code
        return mask

    def of_session(self, projects: Iterable[str], session: str | None) -> Mask:
        return self.holds("thread", (self._codes.get(f"{project} {session}", -1) for project in projects))

    def rows_of(self, seqs: NDArray[np.int32]) -> Rows:
        return self._row_of_seq[seqs[seqs <= self._last_seq]].astype(np.intp)

    def token_rarity(self, ids: NDArray[Any]) -> Floats:
        rarity: Floats = np.log((self._counted + 10) / (self._token_uses[ids] + 1)).clip(0.1).astype(np.float32)
        return rarity

    def unembedded(self) -> Rows:
        return np.flatnonzero(self["exists"] & ~self["embedded"])

    def needs_rebuilding(self) -> bool:
        """Whether too many rows are of deleted memories. A conversation's summary leaves one after every turn."""
        existing = int(np.count_nonzero(self["exists"]))
        return self._size - existing > _MOST_GONE + existing // 4

    def _append(self, records: list[Row]) -> None:
        rows = np.arange(self._size, self._size + len(records))
        self._size, self._last_seq = self._size + len(records), records[-1][0]
        for name, column in self._columns.items():
            self._columns[name] = _with_room(column, self._size)
        self._row_of_seq = _with_room(self._row_of_seq, self._last_seq + 1)
        self._row_of_seq[[record[0] for record in records]] = rows
        self._fill(rows, records)
        before, after = self["before"], self["after"]
        for row, thread in zip(rows.tolist(), self["thread"][rows].tolist(), strict=True):
            if thread:
                before[row] = previous = self._latest_of_thread.get(thread, NOWHERE)
                after[previous] = self._latest_of_thread[thread] = row
        after[NOWHERE] = NOWHERE
        self._find_speakers(rows)

    def _find_speakers(self, rows: Rows) -> None:
        """`Redis: ...` is a topic. A label is a speaker's if it takes turns with another."""
        label, before = self["speaker"], self["before"]
        own, last, earlier = label[rows], label[before[rows]], label[before[before[rows]]]
        self._turns.update(own[(own > 0) & (last > 0) & (own != last) & (own == earlier)].tolist())
        self.people.update((self._labels[code], code) for code, turns in self._turns.items() if turns >= _TURNS)

    def _reread(self, db: Connection, seqs: list[int]) -> None:
        gone = self._row_of_seq[seqs]
        self["exists"][gone] = self["vector"][gone] = self["signs"][gone] = 0
        marks = ", ".join("?" * len(seqs))
        if records := db.execute(f"{_SELECT} WHERE memories.seq IN ({marks})", (self.model, *seqs)).fetchall():
            self._fill(self._row_of_seq[[record[0] for record in records]].astype(np.intp), records)

    def _fill(self, rows: Rows, records: list[Row]) -> None:
        seq, project, category, kind, at, until, expires, muted, length, author, head, tree, thread, *rest = zip(
            *records, strict=True
        )
        vector, tokens = rest
        speaker = [found[1] if (found := _SPEAKER.match(text)) and found[1].istitle() else None for text in head]
        plain = {"seq": seq, "at": at, "valid_until": until, "expires_at": expires, "muted": muted, "length": length}
        named = {"project": project, "category": category, "kind": kind, "worktree": tree, "thread": thread}
        for column, values in plain.items():
            self[column][rows] = values
        for column, names in (*named.items(), ("author", author), ("speaker", speaker)):
            self[column][rows] = [self._codes.setdefault(name, len(self._codes)) for name in names]
        self.people.update((name, self._codes[name]) for name in set(author) if name)
        self._labels.update((self._codes[name], name) for name in set(speaker) if name)
        self["exists"][rows] = True
        self._fill_embeddings(rows, vector, tokens)

    def _fill_embeddings(self, rows: Rows, vector: Sequence[bytes | None], tokens: Sequence[bytes | None]) -> None:
        first_seen = [ids for ids, known in zip(tokens, self["embedded"][rows], strict=True) if ids and not known]
        np.add.at(self._token_uses, np.frombuffer(b"".join(first_seen), TOKEN_ID), 1)
        self._counted += len(first_seen)
        self["embedded"][rows] = [blob is not None for blob in vector]
        embedded = rows[self["embedded"][rows]]
        vectors = np.frombuffer(b"".join(filter(None, vector)), np.int8).reshape(-1, self["vector"].shape[1])
        self["vector"][embedded] = vectors
        self["norm"][embedded] = np.linalg.norm(vectors.astype(np.float32), axis=1)
        self["signs"][embedded] = packed_signs(vectors)


def packed_signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.packbits(bits, axis=1).view(np.uint64)


def _with_room(column: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(column):
        return column
    # Pages of zeros that are not written to yet take no memory.
    larger = np.zeros((2 * size, *column.shape[1:]), column.dtype, order="F" if column.dtype == np.uint64 else "C")
    larger[: len(column)] = column
    return larger
