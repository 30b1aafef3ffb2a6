"""agent_coord's database, and the SQL for presence and pauses. Claims and handoffs keep theirs in their own folders."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from sqlite3 import Connection, Row
from typing import TypeVar

from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.storage.store import among, insert
from agent_memory.team.erased_copies import TeamCopies, Texts
from cortexdb.redact import scrub

T = TypeVar("T")


class CoordDatabase(TeamCopies):
    """Opens the one file that presence, claims, pauses and handoffs share."""

    database = "agent_coord.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("presence.at+expires_at", "claims.expires_at", "pauses.at", "handoffs.at")
    team_table = "claims"

    def erase_from_copy(self, db: Connection, project: str, id: str, texts: Texts) -> bool:
        query = "UPDATE team_claims SET reason = ? WHERE project = ? AND token = ? AND NOT automatic"
        db.execute(query, (scrub(texts["reason"]), project, id))
        return True  # these copies are replaced all the time, so the log may hold the text even if no row did

    def prune(self, db: Connection, now: float) -> None:
        db.execute("DELETE FROM presence WHERE expires_at <= ?", (now,))
        db.execute("DELETE FROM claims WHERE expires_at <= ?", (now,))

    async def change(self, work: Callable[[Connection], T]) -> T:
        """Change presence or claims, and wake whoever shows them or sends them to the team."""
        outcome = await self.store.write(work)
        self.hub.bus.wake(Topic.CLAIMS)
        return outcome


def announce(db: Connection, agent: Caller, work: str, client: str | None, machine: str, now: float, ttl: float) -> Row:
    query = "REPLACE INTO presence VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *, NULL AS member"
    values = (agent.project, agent.agent, work, client, agent.root, machine, now, now + ttl)
    row: Row = db.execute(query, values).fetchall()[0]
    return row


def present(db: Connection, projects: Sequence[str] | None, now: float) -> list[Row]:
    where, values = among(projects)
    return db.execute(
        f"SELECT * FROM all_presence WHERE {where} AND expires_at - skew > ? ORDER BY at - skew DESC", (*values, now)
    ).fetchall()


def withdraw(db: Connection, agent: str, spared_projects: Collection[str]) -> None:
    spared, values = among(list(spared_projects))
    db.execute(f"DELETE FROM presence WHERE agent = ? AND NOT {spared}", (agent, *values))


@dataclass(frozen=True, slots=True, kw_only=True)
class Pause:
    project: str
    agent: str
    reason: str
    author: str
    at: float
    # Enough of the agent's presence to list it after that has expired.
    work: str
    client: str | None
    worktree: str | None
    session: str | None


def pauses(db: Connection) -> list[Pause]:
    return [Pause(**row) for row in db.execute("SELECT * FROM pauses ORDER BY at")]


def save_pause(db: Connection, pause: Pause) -> None:
    insert(db, "pauses", asdict(pause), replace=True)


def drop_pause(db: Connection, project: str, agent: str) -> None:
    db.execute("DELETE FROM pauses WHERE project = ? AND agent = ?", (project, agent))
