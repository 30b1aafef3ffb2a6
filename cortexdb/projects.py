"""Projects and their aliases. Each function works inside its caller's transaction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from sqlite3 import Connection

from cortexdb import memories
from cortexdb.model import Memory, digest, new_id

GLOBAL_NAME = "global"


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str  # unique in its store
    root: str | None
    aliases: Mapping[str, str]  # each with its stamp, oldest first
    former_origins: Mapping[str, float]  # each with when the project left it


def load(db: Connection) -> dict[str, Project]:
    aliases: dict[str, dict[str, str]] = {}
    for row in db.execute("SELECT * FROM aliases ORDER BY rowid"):
        aliases.setdefault(row["project"], {})[row["alias"]] = row["stamp"]
    former: dict[str, dict[str, float]] = {}
    for row in db.execute("SELECT * FROM former_origins"):
        former.setdefault(row["project"], {})[row["alias"]] = row["left_at"]
    rows = db.execute("SELECT id, name, root FROM projects ORDER BY created_at")
    return {id: Project(id, name, root, aliases.get(id, {}), former.get(id, {})) for id, name, root in rows}


def name_of(db: Connection, id: str) -> str | None:
    row = db.execute("SELECT name FROM projects WHERE id = ?", (id,)).fetchone()
    return row[0] if row else None


def named(db: Connection, name: str) -> str | None:
    """The id of the project that is called so in any case, or was before a merge."""
    query = "SELECT substr(alias, 6), project FROM aliases WHERE alias LIKE 'name:%'"
    known: dict[str, str] = dict(db.execute(f"SELECT name, id FROM projects UNION ALL {query}").fetchall())
    return known.get(name) or next((known[each] for each in sorted(known) if each.casefold() == name.casefold()), None)


def id_for(alias: str, stamp: str = "") -> str:
    """An id that is the same each time the project is created, so that references to it survive a restore.

    Not for a plain folder: it has no stamp, and the same path on a teammate's machine is another project.
    """
    return digest(alias + stamp)[:16]


def create(db: Connection, name: str, now: float, id: str | None = None) -> str:
    """A new project's id. If its name is taken it becomes `name-2`, and so on."""
    taken = {GLOBAL_NAME, *(row[0].casefold() for row in db.execute("SELECT name FROM projects"))}
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    id = id or new_id()
    free = next(name for name in names if name.casefold() not in taken)
    db.execute("INSERT INTO projects VALUES (?, ?, NULL, ?)", (id, free, now))
    return id


def set_root(db: Connection, project: str, root: str) -> None:
    db.execute("UPDATE projects SET root = ? WHERE id = ?", (root, project))


def add_alias(db: Connection, project: str, alias: str, stamp: str = "") -> None:
    db.execute(
        "INSERT INTO aliases VALUES (?1, ?2, ?3) ON CONFLICT (alias) DO UPDATE SET project = ?2, stamp = ?3",
        (alias, project, stamp),
    )
    db.execute("DELETE FROM former_origins WHERE project = ? AND alias = ?", (project, alias))


def leave_origins(db: Connection, project: str, aliases: Iterable[str], at: float) -> None:
    for alias in aliases:
        db.execute("DELETE FROM aliases WHERE project = ? AND alias = ?", (project, alias))
        db.execute("REPLACE INTO former_origins VALUES (?, ?, ?)", (project, alias, at))


def branch(db: Connection, project: str, into: str, worktree: str, until: float, now: float) -> None:
    """Start `into` for a work tree that leaves `project`, with its session states and a copy of what it knew."""
    db.execute(
        """UPDATE memories SET project = ?
           WHERE project = ? AND category = 'session' AND member IS NULL AND json_extract(details, '$.worktree') = ?""",
        (into, project, worktree),
    )
    rows = db.execute(
        """SELECT * FROM memories
           WHERE project = ? AND category IN ('note', 'lesson', 'fix', 'decision')
             AND member IS NULL AND valid_until IS NULL AND created_at <= ? ORDER BY seq""",
        (project, until),
    )
    originals = [Memory.from_row(row) for row in rows]
    copies = [replace(each, id=_copy_id(each.id, into), project=into, revision_of=None) for each in originals]
    memories.add_unless_forgotten(db, copies, now)


def _copy_id(original: str, project: str) -> str:
    return digest(f"{original} in {project}")[:16]


def _drop_copies(db: Connection, project: str, of: str) -> None:
    """For a project that goes back into the one that it branched from. What either has ended or forgotten stays so."""
    query = "SELECT id FROM memories WHERE project = ?1 UNION SELECT id FROM tombstones WHERE project = ?1"
    for (id,) in db.execute(query, (of,)).fetchall():
        copy = memories.find(db, _copy_id(id, project))
        if copy and copy.valid_until is None:
            memories.delete(db, [copy.id])
        elif copy:
            memories.retire(db, id, copy.valid_until, by=copy.superseded_by)
        elif memories.has_tombstone(db, _copy_id(id, project)):
            memories.delete(db, [id])


def merge(db: Connection, project: str, into: str) -> None:
    _drop_copies(db, project, of=into)
    move_rows(db, project, into)
    db.execute("DELETE FROM projects WHERE id = ?", (project,))
    _relink_keys(db, into)


def _relink_keys(db: Connection, project: str) -> None:
    """After two projects became one, leave one current memory for each key."""
    rows = db.execute(
        """SELECT id, superseded_by, lead(id) OVER history AS next_id, lead(at) OVER history AS next_at
           FROM memories WHERE project = ? AND key IS NOT NULL
           WINDOW history AS (PARTITION BY category, key ORDER BY at, created_at, seq)""",
        (project,),
    ).fetchall()
    for row in rows:
        if row["next_id"] not in (None, row["superseded_by"]):
            memories.retire(db, row["id"], row["next_at"], by=row["next_id"])


def move_rows(db: Connection, project: str, into: str) -> None:
    """Hand every row of `project`, in any table of any database that has such a column, to `into`."""
    tables = db.execute(
        """SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
           WHERE t.type = 'table' AND c.name = 'project'"""
    ).fetchall()
    for (table,) in tables:
        db.execute(f'UPDATE OR REPLACE "{table}" SET project = ? WHERE project = ?', (into, project))
