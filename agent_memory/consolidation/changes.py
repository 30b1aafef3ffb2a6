"""The undo log of merges, fadings and settlements. Each function works inside its caller's transaction."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import cast

from agent_memory.client.operations.consolidation import ConsolidationChange
from agent_memory.errors import NotFound
from agent_memory.storage.store import among
from agent_memory.text.ids import unknown_id
from cortexdb import memories
from cortexdb.errors import UnknownMemory
from cortexdb.model import iso

FADINGS_LIFE = 90 * 86_400
MOST_LINK_SETTLEMENTS = 10_000


def begin(db: Connection, id: str, author: str | None, now: float) -> None:
    db.execute("INSERT OR IGNORE INTO consolidations VALUES (?, ?, ?)", (id, now, author))


def log(db: Connection, projects: Sequence[str] | None, limit: int, id: str | None = None) -> list[ConsolidationChange]:
    """Newest first, counting only what each did in these projects."""
    where, values = among(projects)
    rows = db.execute(
        f"""SELECT id, at, author, finding, action,
                   (SELECT count(*) FROM merges CROSS JOIN memories ON memories.id = copy
                    WHERE merges.consolidation = run.id AND {where}) AS merged,
                   (SELECT coalesce(sum(json_array_length(earlier)), 0) FROM fadings
                    WHERE fadings.consolidation = run.id AND {where}) AS faded
            FROM consolidations AS run LEFT JOIN settlements ON consolidation = id AND {where}
            WHERE (merged OR faded OR finding IS NOT NULL) AND (? IS NULL OR ? IN (id, finding))
            ORDER BY run.rowid DESC LIMIT ?""",
        (*values, *values, *values, id, id, limit),
    )
    return [cast(ConsolidationChange, {**row, "at": iso(row["at"])}) for row in rows]


def to_undo(
    db: Connection, projects: Sequence[str] | None, id: str | None, now: float
) -> tuple[ConsolidationChange, str | None]:
    """The change that `id` names, or the latest. If `id` is a merged copy, also its id: only its merge is undone."""
    if found := log(db, projects, 1, id):
        return found[0], None
    if id is None:
        raise NotFound("There is nothing to undo in this project.")
    try:
        copy = memories.get(db, id, now).id
    except UnknownMemory:
        copy = ""
    if row := db.execute("SELECT consolidation FROM merges WHERE copy = ?", (copy,)).fetchone():
        return {**log(db, None, 1, row[0])[0], "merged": 1, "faded": 0}, copy
    raise unknown_id(
        id,
        f"{id!r} is no run, settlement or merged copy in this project; it may have been undone. "
        "`agent-memory consolidate log` lists what can be.",
    )


def merges(db: Connection, projects: Sequence[str] | None, id: str) -> list[tuple[str, str]]:
    """Each keeper with each of its copies."""
    where, values = among(projects)
    query = f"""SELECT keeper, copy FROM merges CROSS JOIN memories ON id = copy
                WHERE consolidation = ? AND {where} ORDER BY keeper"""
    return [(keeper, copy) for keeper, copy in db.execute(query, (id, *values))]


def fadings(db: Connection, projects: Sequence[str] | None, id: str) -> list[int]:
    where, values = among(projects)
    return [
        row[0] for row in db.execute(f"SELECT rowid FROM fadings WHERE consolidation = ? AND {where}", (id, *values))
    ]


def prune(db: Connection, now: float) -> None:
    """Drop old fadings and link settlements. The other rows are deleted with their memories."""
    db.execute(
        "DELETE FROM fadings WHERE consolidation IN (SELECT id FROM consolidations WHERE at < ?)", (now - FADINGS_LIFE,)
    )
    db.execute(
        """DELETE FROM settlements WHERE rowid IN (
               SELECT rowid FROM settlements WHERE memory IS NULL ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
        (MOST_LINK_SETTLEMENTS,),
    )
    unused = (
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE consolidation = id)" for table in ("merges", "fadings", "settlements")
    )
    db.execute(f"DELETE FROM consolidations WHERE {' AND '.join(unused)}")
