"""The team's members and projects, as one member may see them."""

import time
from typing import NamedTuple

from agent_memory.client.operations.team import TeamMember
from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.team.postgres import Connection
from cortexdb.model import iso


class OpenProject(NamedTuple):
    """A project of the team that this member may read."""

    id: str
    name: str
    origin: str  # the alias by which members recognise it
    stamp: str  # tells apart two repositories at the same path
    read_only: bool

    @property
    def remote(self) -> str | None:
        return remote_in(self.origin)


class Roster(NamedTuple):
    me: str | None  # None once revoked
    may_add_projects: bool
    projects: list[OpenProject]
    members: list[TeamMember]
    encrypted: bool
    round_trip: float
    asked_at: float  # by the monotonic clock

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member["name"] for member in self.members)


def remote_in(alias: str) -> str | None:
    return alias.removeprefix("origin:") if alias.startswith("origin:") else None


async def read(db: Connection) -> Roster:
    (session,) = await db.fetch("SELECT atlas.me(), (SELECT everywhere FROM atlas.members WHERE role = session_user)")
    began = time.monotonic()
    await db.execute("SELECT")
    round_trip = time.monotonic() - began
    projects = await db.fetch("SELECT id, name, origin, stamp, NOT atlas.can_write(id) FROM atlas.projects ORDER BY 2")
    members = await db.fetch(
        """SELECT m.name, founder, everywhere IS NOT NULL AS all_projects, backlog,
                  extract(epoch FROM seen_at)::float8 AS seen_at,
                  CASE WHEN role IN (SELECT rolname FROM pg_roles WHERE rolvaliduntil < now()) THEN 'expired'
                       WHEN joined_at IS NULL THEN 'invited'
                       WHEN seen_at > now() - interval '90 seconds'
                            -- A pooler keeps a departed member's connections open, but resets their name.
                            AND role IN (SELECT usename FROM pg_stat_activity WHERE application_name <> '')
                           THEN 'online'
                       ELSE 'away' END AS state,
                  array_agg(p.name ORDER BY p.name) FILTER (WHERE may_write) AS writes,
                  array_agg(p.name ORDER BY p.name) FILTER (WHERE NOT may_write) AS reads
           FROM atlas.members AS m
           LEFT JOIN (atlas.access AS a JOIN atlas.projects AS p ON p.id = a.project) ON a.member = m.name
           WHERE role IS NOT NULL GROUP BY m.name ORDER BY m.name"""
    )
    return Roster(
        session["me"],
        session["everywhere"] == "write",
        [OpenProject(id, CONTROL_CHARACTERS.sub("", name), *rest) for id, name, *rest in projects],
        [
            {
                "name": row["name"],
                "state": row["state"],
                "founder": row["founder"],
                "all_projects": row["all_projects"],
                "writes": row["writes"] or [],
                "reads": row["reads"] or [],
                "seen_at": iso(row["seen_at"]) if row["seen_at"] else None,
                "backlog": row["backlog"],
            }
            for row in members
        ],
        db.is_encrypted,
        round_trip,
        began,
    )
