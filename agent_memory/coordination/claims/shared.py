"""Presence and claims of shared projects.

Postgres grants explicit claims. Presence and automatic claims are decided on the machine where the agent runs, since
a hook cannot wait, and are sent on as a whole whenever they have changed.
"""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from sqlite3 import Connection
from typing import Any

from agent_memory.coordination.claims import store
from agent_memory.coordination.claims.store import Claim
from agent_memory.coordination.store import CoordDatabase
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.team.membership import Share
from agent_memory.team.server import Mirror
from agent_memory.team.team import Team


class SharedClaims(Mirror):
    topic = Topic.CLAIMS

    def __init__(self, hub: Hub, team: Team, database: CoordDatabase) -> None:
        super().__init__(hub, team)
        self._database = database
        self._carrying = asyncio.Lock()
        self._carried: dict[str, list[tuple[Claim, Claim | None]]] = {}  # each with the claim that it was lost to
        self._ending: dict[str, float] = {}  # the `since` of each share whose claims have been taken back
        self._published: dict[str, object] = {}  # what was last sent, by share
        self._copied: dict[str, tuple[object, float]] = {}  # what was last received, with the clock's skew

    async def claim(self, share: Share, wanted: Claim, ttl: float) -> Claim:
        """The claim as granted or renewed, or the one that is in its way.

        Globs are compared here, and Postgres grants the claim only if it has granted none since they were read.
        """
        write = self._database.store.write

        def check(db: Connection) -> tuple[Claim | None, int]:
            return store.in_the_way(db, wanted, self._hub.clock()), wanted.token or store.last_token(db) + 1

        def recheck(db: Connection) -> Claim | None:
            """A hook may have taken the file meanwhile, not knowing of this claim."""
            rivals = store.rivals(db, wanted, self._hub.clock())
            if rival := next((other for other in rivals if wanted.yields_to(other) and not other.remote), None):
                return rival
            store.release(db, wanted, self._hub.clock())
            return None

        async with self.server.locked(self._lock):
            granted = None
            while not granted:
                revision = await self._copy(share)
                rival, token = await write(check)
                if rival:
                    return rival
                given = json.dumps(asdict(replace(wanted, token=token)))
                granted = await self.server.change(share, "SELECT atlas.claim($1, $2, $3, $4)", revision, given, ttl)
                if granted and granted.get("refused"):
                    return self._claim(share, granted["refused"])
            with suppress_outages():
                await self._copy(share)
            if rival := await write(recheck):
                await self._change(share, "SELECT atlas.release($1, $2, $3)", wanted.holder, wanted.resource)
            return rival or self._claim(share, granted)

    async def release(self, share: Share, agent: str | None, resource: str | None) -> list[Claim]:
        """An `agent` or `resource` of `None` matches any."""
        if not await self._may_hold(share, agent, resource):
            return []
        async with self.server.locked(self._lock):
            return await self._change(share, "SELECT atlas.release($1, $2, $3)", agent, resource)

    async def hand_over(self, share: Share, agent: str, to: str) -> list[Claim]:
        if not await self._may_hold(share, agent, None):
            return []
        await self.server.require_unambiguous(share, to)
        async with self.server.locked(self._lock):
            return await self._change(share, "SELECT atlas.hand_over($1, $2, $3)", agent, to)

    async def carry(self, share: Share) -> None:
        self._ending.pop(share.id, None)
        await self.sync(share)

    def carried(self, share: Share) -> list[tuple[Claim, Claim | None]]:
        """The claims moved to the team since the last call, whether by `carry` or in the background."""
        return self._carried.pop(share.id, [])

    async def take_back(self, share: Share) -> None:
        """On unsharing: keep this member's claims on this machine, whether or not the team can be told."""
        self._ending[share.id] = share.since
        async with self._carrying:
            await self._database.store.write(lambda db: store.adopt(db, share.project, self._hub.clock()))
        if not share.read_only and self._team.online:
            async with self.server.locked(self._lock):
                await self.server.change(share, "SELECT atlas.release($1, NULL, NULL)")
                await self._set_activity(share, [], [])

    async def _may_hold(self, share: Share, agent: str | None, resource: str | None) -> bool:
        """Whether the team must be asked. Offline, an agent that is known to hold nothing there is not refused."""
        if share.read_only:
            return False
        if self._team.online:
            return True
        held = await self._database.store.read(lambda db: store.claims(db, [share.project], self._hub.clock()))
        own = (claim for claim in held if claim.remote and not claim.automatic and not claim.member)
        return any(agent in (None, claim.holder) and resource in (None, claim.resource) for claim in own)

    async def _change(self, share: Share, call: str, *values: str | None) -> list[Claim]:
        rows = await self.server.change(share, call, *values)
        with suppress_outages():
            await self._copy(share)
        return [self._claim(share, row) for row in rows]

    async def sync(self, share: Share) -> None:
        await self._exchange(share)
        if await self._next_to_carry(share):
            async with self._carrying:
                if share.read_only:
                    await self._give_way(share)
                else:
                    await self._carry_over(share)

    async def _next_to_carry(self, share: Share) -> Claim | None:
        """An explicit claim that only this machine knows of. Until it has moved, a teammate could get the same file."""
        own = await self._database.store.read(lambda db: store.granted_here(db, share.project, self._hub.clock()))
        is_shared = self._team.with_id(share.id) and self._ending.get(share.id) != share.since
        return own[0] if own and is_shared else None

    async def _carry_over(self, share: Share) -> None:
        while own := await self._next_to_carry(share):
            offered = own if share.whole else replace(own, reason="")  # it was written in private
            held = await self.claim(share, offered, own.expires_at - self._hub.clock())
            await self._database.store.write(partial(store.release, wanted=own, now=self._hub.clock()))
            self._note(share, own, None if held.is_held_by(own.holder) else held)

    async def _give_way(self, share: Share) -> None:
        """A read-only member's claims cannot go to the team, so those that clash with a teammate's are dropped."""
        lost = await self._database.store.write(lambda db: store.give_way(db, share.project, self._hub.clock()))
        for own, rival in lost:
            self._note(share, own, rival)

    def _note(self, share: Share, own: Claim, rival: Claim | None) -> None:
        self._carried.setdefault(share.id, []).append((own, rival))
        if rival:
            self._database.log.warning("%s lost %s to %s on sharing", own.holder, own.resource, rival.address)

    async def _exchange(self, share: Share) -> None:
        """Send this machine's presence and automatic claims if they have changed, and copy the team's."""
        async with self.server.locked(self._lock):
            if share.read_only:
                self._published.pop(share.id, None)  # the server has dropped it
            else:
                since = 0 if share.whole else share.since
                own = await self._database.store.read(
                    lambda db: store.own_activity(db, share.project, since, self._hub.clock())
                )
                if own != self._published.get(share.id):
                    self._published.pop(share.id, None)
                    await self._set_activity(share, *own)
                    self._published[share.id] = own
            await self._copy(share)

    async def _set_activity(self, share: Share, agents: list[Any], edits: list[Any]) -> None:
        call = "SELECT atlas.set_activity($1, $2, $3, $4)"
        await self.server.change(share, call, self._hub.clock(), json.dumps(agents), json.dumps(edits))

    async def _copy(self, share: Share) -> int:
        """Copy the team's presence and claims into SQLite. Gives the revision of those claims."""
        seen = json.loads(await self.server.value("SELECT atlas.activity($1)", share.id))
        skew = seen.pop("now") - self._hub.clock()
        before, skew_before = self._copied.get(share.id, (None, 0.0))
        if (seen != before or abs(skew - skew_before) > 1) and self._team.with_id(share.id):
            self._copied.pop(share.id, None)
            claims = [self._claim(share, row, skew) for row in seen["claims"]]
            claims += [replace(self._claim(share, row, skew), automatic=True) for row in seen["edits"]]
            present = [
                {**row, "project": share.project, "member": self.server.teammate(row["member"]), "skew": skew}
                for row in seen["presence"]
            ]
            await self._database.store.write(lambda db: store.replace_copies(db, share.project, claims, present))
            self._copied[share.id] = (seen, skew)
        return int(seen["revision"])

    async def drop_unshared(self) -> None:
        for known in (self._published, self._copied, self._carried, self._ending):
            for id in [id for id in known if not self._team.with_id(id)]:
                del known[id]
        for project in await self._database.store.read(store.copied_projects):
            if not self._team.shared(project):
                await self._database.store.write(partial(store.drop_copies, project=project))

    def _claim(self, share: Share, row: Mapping[str, Any], skew: float = 0.0) -> Claim:
        same = ("resource", "pattern", "holder", "reason", "worktree", "machine", "expires_at", "token")
        member = self.server.teammate(row["member"])
        return Claim(project=share.project, member=member, remote=True, skew=skew, **{name: row[name] for name in same})
