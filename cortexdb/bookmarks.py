"""Bookmarks: how far an outside source has been read. Each function works inside its caller's transaction."""

import json
from sqlite3 import Connection
from typing import Any


def get(db: Connection, project: str, name: str) -> Any:
    row = db.execute("SELECT position FROM bookmarks WHERE name = ? AND project = ?", (name, project)).fetchone()
    return json.loads(row[0]) if row else None


def starting_with(db: Connection, prefix: str) -> list[tuple[str, Any]]:
    """The project and the position of each."""
    query = "SELECT project, position FROM bookmarks WHERE name BETWEEN ? AND ?"
    return [(row[0], json.loads(row[1])) for row in db.execute(query, (prefix, prefix + "\U0010ffff"))]


def put(db: Connection, project: str, name: str, position: object) -> None:
    db.execute(
        """INSERT INTO bookmarks VALUES (?1, ?2, ?3)
           ON CONFLICT (name, project) DO UPDATE SET position = ?3 WHERE position != ?3""",
        (name, project, json.dumps(position)),
    )


def rename(db: Connection, name: str, to: str) -> None:
    db.execute("UPDATE OR REPLACE bookmarks SET name = ? WHERE name = ?", (to, name))


def drop(db: Connection, project: str, name: str) -> None:
    db.execute("DELETE FROM bookmarks WHERE name = ? AND project = ?", (name, project))
