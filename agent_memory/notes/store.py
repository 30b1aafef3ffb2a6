"""The marks of the lines that Atlas wrote in each file. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable
from sqlite3 import Connection


def files(db: Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT file FROM written")]


def marks(db: Connection, file: str) -> set[str]:
    row = db.execute("SELECT lines FROM written WHERE file = ?", (file,)).fetchone()
    return set(json.loads(row[0])) if row else set()


def save(db: Connection, file: str, marks: Iterable[str]) -> None:
    db.execute("REPLACE INTO written VALUES (?, ?)", (file, json.dumps(list(marks))))


def rename(db: Connection, file: str, to: str) -> None:
    db.execute("UPDATE OR REPLACE written SET file = ? WHERE file = ?", (to, file))


def drop(db: Connection, files: Iterable[str]) -> None:
    db.executemany("DELETE FROM written WHERE file = ?", [(file,) for file in files])
