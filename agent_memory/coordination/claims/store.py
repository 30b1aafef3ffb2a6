"""Claims in SQLite. Each function works inside its caller's transaction."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.coordination import address
from agent_memory.conversations.live import never_block
from agent_memory.coordination.claims.overlap import alternatives, overlap
from agent_memory.errors import InvalidInput
from agent_memory.storage.store import among, insert
from agent_memory.text import globs, names
from cortexdb.model import GLOBAL

EDIT_LEASE = 600
_FRESH_FOR = 1.0  # seconds in which renewing an edit's claim is not worth a write to the disk
_NOT_STORED = ("remote", "offline", "enclosing")
_LONGEST_PATTERN = 8192
_PRESENCE = ["project", "agent", "work", "client", "worktree", "machine", "at", "expires_at", "member", "skew"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    project: str
    resource: str
    pattern: str
    holder: str
    reason: str
    worktree: str | None
    machine: str
    expires_at: float
    automatic: bool = False
    token: int | None = None
    member: str | None = None  # the teammate whose agent holds it
    remote: bool = False  # it is a copy of one that the team's Postgres holds
    skew: float = 0.0  # how far the clock of `expires_at` is ahead of this service's
    offline: bool = False  # it is wanted for an edit while the team cannot be reached
    enclosing: tuple[tuple[str, str], ...] = ()  # of a wanted claim: each project that its path lies in, with its root

    @property
    def address(self) -> str:
        return address(self.holder, self.member)

    @property
    def key(self) -> tuple[str, str, str]:
        """A new claim with the same key renews this one."""
        return self.project, self.resource, names.fold(self.holder)

    def row(self, but: Sequence[str] = ()) -> dict[str, object]:
        left_out = (*_NOT_STORED, *but)
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name not in left_out}

    def is_held_by(self, agent: str) -> bool:
        return names.same(self.holder, agent) and not self.member

    def yields_to(self, other: "Claim") -> bool:
        """Whether an overlapping claim stops this one.

        An automatic claim is about one copy of a file, so it stops nobody in another worktree.
        """
        if self.doubts(other):
            return False
        is_same_copy = other.worktree == self.worktree or other.project != self.project or other.pattern.startswith("/")
        return not other.automatic or (is_same_copy and not other.remote)

    def doubts(self, other: "Claim") -> bool:
        """Whether `other` is a teammate's that may have been released since the team was last heard from."""
        return self.offline and other.member is not None

    @property
    def absolute_pattern(self) -> str:
        return os.path.join(globs.escape(self.worktree or ""), self.pattern)

    def overlaps(self, other: "Claim") -> bool:
        if GLOBAL not in (self.project, other.project) and self.project != other.project:
            return self._overlaps_across_projects(other)
        if self.pattern.startswith("/") != other.pattern.startswith("/") and not other.member:
            return overlap(self.absolute_pattern, other.absolute_pattern)
        return overlap(self.pattern, other.pattern)

    def _overlaps_across_projects(self, other: "Claim") -> bool:
        """For nested projects, such as a submodule. The outer one's claims hold in all its worktrees and clones."""
        ours, theirs = self.absolute_pattern, other.absolute_pattern
        if (root := dict(self.enclosing).get(other.project)) and not other.pattern.startswith("/"):
            return overlap(ours.removeprefix(f"{globs.escape(root)}/"), other.pattern)
        return not other.member and ours.startswith("/") and theirs.startswith("/") and overlap(ours, theirs)


def leave(db: Connection, project: str, agent: str, now: float) -> list[Claim]:
    held = [claim for claim in claims(db, [project], now) if names.same(claim.holder, agent) and not claim.remote]
    db.execute("DELETE FROM presence WHERE project = ? AND agent = ? COLLATE name", (project, agent))
    db.execute("DELETE FROM claims WHERE project = ? AND holder = ? COLLATE name", (project, agent))
    return held


def claims(db: Connection, projects: Sequence[str] | None, now: float) -> list[Claim]:
    return _live_claims(db, *among(projects), now)


def _claims_near(db: Connection, wanted: Claim, now: float) -> list[Claim]:
    """The claims that could overlap: another project's only if it is absolute, or if the work trees are nested."""
    if wanted.project == GLOBAL or wanted.pattern.startswith("/"):
        return claims(db, None, now)
    own, projects = among([wanted.project, GLOBAL, *dict(wanted.enclosing)])
    where = f"({own} OR pattern LIKE '/%' OR instr(worktree, ?) = 1 OR instr(?, worktree) = 1)"
    return _live_claims(db, where, (*projects, wanted.worktree, wanted.worktree), now)


def _live_claims(db: Connection, where: str, values: Sequence[str | None], now: float) -> list[Claim]:
    rows = db.execute(
        f"SELECT * FROM all_claims WHERE {where} AND expires_at - skew > ? ORDER BY token", (*values, now)
    )
    columns = [column for column, *_ in rows.description]  # a Row's own look-up by name is slow
    return [Claim(**dict(zip(columns, row, strict=True))) for row in rows]


def granted_here(db: Connection, project: str, now: float) -> list[Claim]:
    """The explicit claims that this machine decided, and not the team."""
    query = "SELECT * FROM claims WHERE project = ? AND NOT automatic AND expires_at > ? ORDER BY token"
    return [Claim(**row) for row in db.execute(query, (project, now))]


def give_way(db: Connection, project: str, now: float) -> list[tuple[Claim, Claim]]:
    """Drop each claim granted here that a teammate's stops. Gives the pairs of dropped claim and teammate's claim."""
    lost = []
    for own in granted_here(db, project, now):
        teammates = (other for other in rivals(db, own, now) if other.member)
        if rival := next(filter(own.yields_to, teammates), None):
            release(db, own, now)
            lost.append((own, rival))
    return lost


def rivals(db: Connection, wanted: Claim, now: float) -> list[Claim]:
    """Other agents' overlapping claims, those in its way first. A global claim meets those of every project."""
    held = _claims_near(db, wanted, now)
    others = (claim for claim in held if claim.member or not never_block(claim.holder, wanted.holder))
    found = (claim for claim in others if wanted.overlaps(claim) and not _intrudes(claim, held))
    return sorted(found, key=wanted.yields_to, reverse=True)


def _intrudes(claim: Claim, held: Sequence[Claim]) -> bool:
    """Whether a teammate's claim overlaps an earlier one of ours, and so does not count.

    Atlas never asks for such a claim, but Postgres cannot compare globs, and would grant one to direct SQL.
    """
    if claim.automatic or not claim.member:
        return False
    ours = (own for own in held if own.remote and not own.member and own.project == claim.project)
    return any((own.token or 0) < (claim.token or 0) and own.overlaps(claim) for own in ours)


def in_the_way(db: Connection, wanted: Claim, now: float) -> Claim | None:
    return next(filter(wanted.yields_to, rivals(db, wanted, now)), None)


def claim_for_edit(db: Connection, wanted: list[Claim], insist: bool, now: float) -> list[tuple[Claim, Claim]]:
    """Gives each wanted claim that has a rival, with that rival.

    If any claim is stopped, none is granted, unless `insist` says that the edit goes ahead: then the others are.
    """
    clashes = [(edit, found[0]) for edit in wanted if (found := rivals(db, edit, now))]
    stopped = [edit for edit, rival in clashes if edit.yields_to(rival)]
    if insist or not stopped:
        for edit in wanted:
            if edit not in stopped and not _is_held_already(db, edit, now):
                _grant(db, edit, now)
    return clashes


def _is_held_already(db: Connection, wanted: Claim, now: float) -> bool:
    """Whether the agent has the file by an explicit claim, or by an automatic one from this edit's first hook."""
    held = _live_claims(db, "project = ? AND resource = ?", (wanted.project, wanted.resource), now)
    own = (claim for claim in held if claim.key == wanted.key and not claim.member)
    return any(not claim.automatic or _is_fresh(claim, wanted) for claim in own)


def _is_fresh(held: Claim, wanted: Claim) -> bool:
    is_same = held.row(but=("expires_at", "token")) == wanted.row(but=("expires_at", "token"))
    return is_same and not held.remote and 0 <= wanted.expires_at - held.expires_at < _FRESH_FOR


def hand_over(db: Connection, projects: Sequence[str] | None, agent: str, to: str, now: float) -> list[Claim]:
    """Each claim is granted anew, so that its token is higher than the former holder's."""
    moved = []
    for held in claims(db, projects, now):
        if names.same(held.holder, agent) and not held.remote:
            release(db, held, now)
            moved.append(_grant(db, replace(held, holder=to, token=None), now))
    return moved


def adopt(db: Connection, project: str, now: float) -> None:
    """Let the claims that the team granted to this member be decided here again."""
    for held in claims(db, [project], now):
        if held.remote and not held.member:
            _grant(db, replace(held, token=None, expires_at=held.expires_at - held.skew), now)


def release_automatic(db: Connection, holder: str, spared_projects: Collection[str] = ()) -> None:
    spared, values = among(list(spared_projects))
    db.execute(f"DELETE FROM claims WHERE holder = ? AND automatic AND NOT {spared}", (holder, *values))


def claim(db: Connection, wanted: Claim, now: float) -> Claim:
    """The claim as granted or renewed, or the one that is in its way."""
    if rival := in_the_way(db, wanted, now):
        return rival
    return _grant(db, wanted, now)


def _grant(db: Connection, wanted: Claim, now: float) -> Claim:
    own = release(db, wanted, now)
    _drop_lapsed_rivals(db, wanted, now)
    granted = replace(wanted, token=own.token, reason=wanted.reason or own.reason) if own else wanted
    return replace(granted, token=insert(db, "claims", granted.row(but=("member", "skew"))))


def _drop_lapsed_rivals(db: Connection, wanted: Claim, now: float) -> None:
    """Delete expired claims that overlap. If a wrong clock expired them, they must not return when it is set."""
    query = "SELECT * FROM claims WHERE expires_at <= ? AND (?2 = '' OR project IN (?2, ''))"
    for row in db.execute(query, (now, wanted.project)).fetchall():
        if wanted.overlaps(Claim(**row)):
            db.execute("DELETE FROM claims WHERE token = ?", (row["token"],))


def release(db: Connection, wanted: Claim, now: float) -> Claim | None:
    """Remove the holder's claim on this very resource, and give it if it had not lapsed."""
    rows = db.execute(
        "DELETE FROM claims WHERE project = ? AND resource = ? AND holder = ? COLLATE name RETURNING *",
        (wanted.project, wanted.resource, wanted.holder),
    ).fetchall()
    return Claim(**rows[0]) if rows and rows[0]["expires_at"] > now else None


# This machine's copy of the team's presence and claims.


def replace_copies(
    db: Connection, project: str, claims: Collection[Claim], present: Collection[Mapping[str, Any]]
) -> None:
    drop_copies(db, project)
    for claim in (claim for claim in claims if len(claim.pattern) <= _LONGEST_PATTERN):
        with suppress(InvalidInput):  # a glob past the limits, which Atlas would not have written
            alternatives(claim.pattern)
            insert(db, "team_claims", claim.row())
    db.executemany(f"INSERT INTO team_presence VALUES (:{', :'.join(_PRESENCE)})", present)
    _raise_tokens(db, max((claim.token or 0 for claim in claims if not claim.automatic), default=0))


def drop_copies(db: Connection, project: str) -> None:
    db.execute("DELETE FROM team_claims WHERE project = ?", (project,))
    db.execute("DELETE FROM team_presence WHERE project = ?", (project,))


def copied_projects(db: Connection) -> list[str]:
    return [
        project for (project,) in db.execute("SELECT project FROM team_claims UNION SELECT project FROM team_presence")
    ]


def last_token(db: Connection) -> int:
    return int(db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'claims'").fetchone()[0])


def _raise_tokens(db: Connection, token: int) -> None:
    """Keep the local counter at least at the team's, so that tokens go on rising if the project is unshared."""
    db.execute("UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'claims' AND seq < ?1", (token,))


def own_activity(db: Connection, project: str, since: float, now: float) -> tuple[list[Any], list[Any]]:
    """The presence and automatic claims to send to the team, without those from before the project was shared."""
    live = "project = ? AND expires_at > ?"
    agents = db.execute(f"SELECT * FROM presence WHERE {live} AND at >= ?", (project, now, since)).fetchall()
    edits = db.execute(
        f"SELECT * FROM claims WHERE {live} AND automatic", (project, max(now, since + EDIT_LEASE))
    ).fetchall()
    return [dict(row) for row in agents], [dict(row) for row in edits]
