"""Forgetting, in an unpacked backup, what has been forgotten since it was taken."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from agent_memory.backups import inspection, ledger
from agent_memory.core import passages
from cortexdb import memories, transfer
from cortexdb.model import Memory


def forget_again(db: sqlite3.Connection, tombstones: set[ledger.Tombstone], others: Iterable[Path]) -> int:
    """How many memories CortexDB loses. It is left with a queue of the texts to erase from it and from `others`."""
    if not (new := tombstones - ledger.in_store(db)):
        return 0
    lost = sum(transfer.take_tombstone(db, *tombstone) for tombstone in new)
    marks = {digest: (project, at) for _, project, digest, at in new}
    # A section gets a new id whenever its file changes, so an earlier one is known by its text.
    for row in db.execute("SELECT id, text, digest FROM memories WHERE category = 'section'").fetchall():
        said = {passages.mark(passage) for passage in passages.telling(row["text"].partition("\n")[2])}
        if known := [row["digest"]] if row["digest"] in marks else list(said) if said <= marks.keys() else []:
            memories.queue_erasure(db, memories.forget(db, row["id"], marks[known[0]][1]))
            lost += 1
    # Only digests are left of a memory that was stored after the backup, but what quoted it earlier gives its text.
    quoting = db.execute("SELECT text FROM memories WHERE category IN ('section', 'session', 'fix')").fetchall()
    quoted = {}
    for text in chain((row[0] for row in quoting), _texts(others)):
        for passage in {text, *passages.telling(text)}:
            if found := marks.get(passages.mark(passage)):
                quoted[passage] = Memory(text=passage, project=found[0], at=found[1], created_at=found[1])
    if quoted:
        memories.queue_erasure(db, quoted.values())
    return lost


def _texts(databases: Iterable[Path]) -> Iterator[str]:
    for path in databases:
        with closing(inspection.connect(path)) as db:
            for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                rows = db.execute(f'SELECT * FROM "{table}"')
                yield from {cell for row in rows for cell in row if isinstance(cell, str) and " " in cell}
