"""Fading: episodes that nobody reads slowly lose rank. Each function works inside its caller's transaction."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from sqlite3 import Connection

GRACE_DAYS = 30

# After the grace period, the fade is days / (days + H), where H runs from 60 days at importance 0 to 300 at 1.
# It is rounded down to tenths, so that an unused row is written nine times at most, however often this runs.
_DUE = f"""
    SELECT seq, id, project, fade, CAST(10 * days / (days + 60 + 240 * importance) AS INTEGER) / 10.0 AS due FROM (
        SELECT seq, id, project, importance, coalesce(fade, 0) AS fade,
               (:now - max(created_at, coalesce(used_at, 0), coalesce(reprieves.at, 0))) / 86400 - {GRACE_DAYS} AS days
        FROM memories LEFT JOIN usage USING (seq) LEFT JOIN reprieves USING (seq)
        WHERE kind = 'episodic' AND category NOT IN ('lesson', 'fix', 'decision') AND valid_until IS NULL AND {{which}}
    ) WHERE days > 0 AND due > fade"""


def note_use(db: Connection, ids: Collection[str], now: float) -> None:
    """These memories have been given to a reader, so their fading starts over."""
    db.execute(
        """INSERT OR REPLACE INTO usage (seq, used_at, fade)
           SELECT seq, ?, 0 FROM json_each(?) CROSS JOIN memories ON memories.id = value""",
        (now, json.dumps(list(ids))),
    )


def due(db: Connection, projects: Sequence[str] | None, now: float, excluded_ids: Collection[str] = ()) -> list[int]:
    """The seq of each episode that should fade further. `projects=None` means all projects."""
    query = _DUE.format(which="(:projects IS NULL OR +project IN (SELECT value FROM json_each(:projects)))")
    values = {"now": now, "projects": None if projects is None else json.dumps(projects)}
    return [row["seq"] for row in db.execute(query, values) if row["id"] not in excluded_ids]


def fade(db: Connection, seqs: Sequence[int], now: float, consolidation: str | None) -> int:
    """Fade those that are still due: one may have been read meanwhile. With a `consolidation` it can be undone."""
    query = _DUE.format(which="seq IN (SELECT value FROM json_each(:seqs))")
    rows = db.execute(query, {"now": now, "seqs": json.dumps(seqs)}).fetchall()
    db.executemany(
        "INSERT INTO usage (seq, fade) VALUES (?1, ?2) ON CONFLICT (seq) DO UPDATE SET fade = ?2",
        [(row["seq"], row["due"]) for row in rows],
    )
    if consolidation:
        earlier = defaultdict(list)
        for row in rows:
            earlier[row["project"]].append((row["seq"], row["fade"]))
        records = [(consolidation, project, json.dumps(fades)) for project, fades in earlier.items()]
        db.executemany("INSERT INTO fadings VALUES (?, ?, ?)", records)
    return len(rows)


def restore(db: Connection, record: int, now: float) -> int:
    """Undo one row of `fadings`, and say for how many episodes."""
    deleted = db.execute("DELETE FROM fadings WHERE rowid = ? RETURNING earlier", (record,)).fetchall()
    earlier = [pair for (fades,) in deleted for pair in json.loads(fades)]
    db.executemany(
        "REPLACE INTO reprieves SELECT seq, ? FROM memories WHERE seq = ?", [(now, seq) for seq, _ in earlier]
    )
    return db.executemany("UPDATE usage SET fade = min(fade, ?2) WHERE seq = ?1", earlier).rowcount
