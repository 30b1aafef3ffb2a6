"""The full-text index, which is derived from the memories. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from cortexdb.model import Memory
from cortexdb.terms import index_terms


def add(db: Connection, memories: Iterable[tuple[int, Memory]]) -> None:
    """Each with its seq. Give many at once: FTS5 writes out a segment whenever another table's statement intervenes."""
    query = "INSERT INTO memory_index (rowid, terms) VALUES (?, ?)"
    db.executemany(query, ((seq, _terms(memory)) for seq, memory in memories))


def update(db: Connection, seq: int, memory: Memory) -> None:
    db.execute("UPDATE memory_index SET terms = ? WHERE rowid = ?", (_terms(memory), seq))


def remove(db: Connection, seqs: list[int]) -> None:
    db.execute("DELETE FROM memory_index WHERE rowid IN (SELECT value FROM json_each(?))", (json.dumps(seqs),))


def rebuild(db: Connection) -> None:
    db.execute("DELETE FROM memory_index")
    add(db, ((row["seq"], Memory.from_row(row)) for row in db.execute("SELECT * FROM memories")))


def _terms(memory: Memory) -> str:
    files = [path for path in memory.files if path not in memory.text]
    return index_terms(" ".join((memory.text, *memory.tags, *files, memory.commit or "")), memory.category)
