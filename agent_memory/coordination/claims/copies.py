"""This machine's copy of the team's presence and claims. Each function works inside its caller's transaction."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

from agent_memory.coordination.claims import overlap
from agent_memory.coordination.claims.store import EDIT_LEASE, Claim
from agent_memory.errors import InvalidInput
from agent_memory.storage.store import insert

_LONGEST_PATTERN = 8192
_PRESENCE = ["project", "agent", "work", "client", "worktree", "machine", "at", "expires_at", "member", "skew"]


def replace_all(
    db: Connection, project: str, claims: Collection[Claim], present: Collection[Mapping[str, Any]]
) -> None:
    drop(db, project)
    for claim in (claim for claim in claims if len(claim.pattern) <= _LONGEST_PATTERN):
        with suppress(InvalidInput):  # a glob that Atlas did not write
            overlap.alternatives(claim.pattern)
            insert(db, "team_claims", claim.row())
    db.executemany(f"INSERT INTO team_presence VALUES (:{', :'.join(_PRESENCE)})", present)
    _raise_tokens(db, max((claim.token or 0 for claim in claims if not claim.automatic), default=0))


def drop(db: Connection, project: str) -> None:
    db.execute("DELETE FROM team_claims WHERE project = ?", (project,))
    db.execute("DELETE FROM team_presence WHERE project = ?", (project,))


def projects(db: Connection) -> list[str]:
    return [
        project for (project,) in db.execute("SELECT project FROM team_claims UNION SELECT project FROM team_presence")
    ]


def last_token(db: Connection) -> int:
    return int(db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'claims'").fetchone()[0])


def _raise_tokens(db: Connection, token: int) -> None:
    """So that they go on rising if the project is unshared."""
    db.execute("UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'claims' AND seq < ?1", (token,))


def own_activity(db: Connection, project: str, since: float, now: float) -> tuple[list[Any], list[Any]]:
    """The presence and automatic claims that the team is to hear of: not those from before the project was shared."""
    live = "project = ? AND expires_at > ?"
    agents = db.execute(f"SELECT * FROM presence WHERE {live} AND at >= ?", (project, now, since)).fetchall()
    edits = db.execute(
        f"SELECT * FROM claims WHERE {live} AND automatic", (project, max(now, since + EDIT_LEASE))
    ).fetchall()
    return [dict(row) for row in agents], [dict(row) for row in edits]
