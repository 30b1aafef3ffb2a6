"""What a digest asks of CortexDB that a search cannot give."""

import json
from collections import defaultdict
from sqlite3 import Connection

from cortexdb.model import Memory
from cortexdb.search import Filter


def ended_decisions(db: Connection, period: Filter, limit: int) -> tuple[list[Memory], int]:
    """The latest that ended in the period, whenever made, and how many did. A merged double is no change."""
    rows = db.execute(
        """SELECT * FROM memories WHERE category = 'decision' AND valid_until >= :since AND NOT muted
             AND (expires_at IS NULL OR expires_at > :now)
             AND coalesce(json_extract(details, '$.merged'), 0) IN (0, '[]')
             AND (:projects = 'null' OR project IN (SELECT value FROM json_each(:projects)))
           ORDER BY valid_until DESC""",
        {"since": period.since, "now": period.now, "projects": json.dumps(period.projects)},
    ).fetchall()
    return [Memory.from_row(row) for row in rows[:limit]], len(rows)


def ids_by_author(db: Connection, among: Filter) -> dict[str, list[str]]:
    """Each one's latest first."""
    where, values = among.sql()
    ids = defaultdict(list)
    for id, author in db.execute(f"SELECT id, author FROM memories WHERE {where} ORDER BY at DESC, seq DESC", values):
        ids[author or "Someone"].append(id)
    return ids
