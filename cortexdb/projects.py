"""Projects and their aliases. Each function works inside its caller's transaction."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from sqlite3 import Connection

from cortexdb.model import digest, new_id
from cortexdb.versions import relink_keys

GLOBAL_NAME = "global"


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str  # unique in its store
    root: str | None
    aliases: Mapping[str, str]  # each with its stamp, oldest first


def load(db: Connection) -> dict[str, Project]:
    aliases: dict[str, dict[str, str]] = {}
    for row in db.execute("SELECT * FROM aliases ORDER BY rowid"):
        aliases.setdefault(row["project"], {})[row["alias"]] = row["stamp"]
    rows = db.execute("SELECT * FROM projects ORDER BY created_at")
    return {row["id"]: Project(row["id"], row["name"], row["root"], aliases.get(row["id"], {})) for row in rows}


def name_of(db: Connection, id: str) -> str | None:
    row = db.execute("SELECT name FROM projects WHERE id = ?", (id,)).fetchone()
    return row[0] if row else None


def named(db: Connection, name: str) -> str | None:
    """The id of the project that is called so, or was before a merge."""
    query = "SELECT project FROM aliases WHERE alias = 'name:' || ?1 UNION ALL SELECT id FROM projects WHERE name = ?1"
    row = db.execute(query, (name,)).fetchone()
    return row[0] if row else None


def id_for(alias: str, stamp: str = "") -> str:
    """The same whenever the project is made, so that what names it outlasts a store's being put back to before that.

    Not for a plain folder: it has no stamp, and the same path on a teammate's machine is another project.
    """
    return digest(alias + stamp)[:16]


def create(db: Connection, name: str, now: float, id: str | None = None) -> str:
    """A new project's id. If its name is taken it becomes `name-2`, and so on."""
    taken = {GLOBAL_NAME, *(row[0] for row in db.execute("SELECT name FROM projects"))}
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    id = id or new_id()
    db.execute("INSERT INTO projects VALUES (?, ?, NULL, ?)", (id, next(n for n in names if n not in taken), now))
    return id


def set_root(db: Connection, project: str, root: str) -> None:
    db.execute("UPDATE projects SET root = ? WHERE id = ?", (root, project))


def add_alias(db: Connection, project: str, alias: str, stamp: str = "") -> None:
    db.execute(
        "INSERT INTO aliases VALUES (?1, ?2, ?3) ON CONFLICT (alias) DO UPDATE SET project = ?2, stamp = ?3",
        (alias, project, stamp),
    )


def merge(db: Connection, project: str, into: str) -> None:
    move_rows(db, project, into)
    db.execute("DELETE FROM projects WHERE id = ?", (project,))
    relink_keys(db, into)


def move_rows(db: Connection, project: str, into: str) -> None:
    """Hand every row of `project`, in any table of any database that has such a column, to `into`."""
    tables = db.execute(
        """SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
           WHERE t.type = 'table' AND c.name = 'project'"""
    ).fetchall()
    for (table,) in tables:
        db.execute(f'UPDATE OR REPLACE "{table}" SET project = ? WHERE project = ?', (into, project))
