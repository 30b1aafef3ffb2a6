"""This machine's link to its team: what it does with the connection, and when it starts and ends."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import NoReturn

import asyncpg

from agent_memory.errors import AtlasError, InvalidInput, Unavailable
from agent_memory.hub.bus import Bus, Peer, Topic
from agent_memory.hub.hub import Hub
from agent_memory.team import credentials, postgres, roster, schema
from agent_memory.team.address import Address
from agent_memory.team.credentials import Credentials
from agent_memory.team.link import ANSWER_TIMEOUT, Link
from agent_memory.team.membership import Membership
from agent_memory.team.pool import Pool
from agent_memory.team.postgres import Connection, Refused, RoleRetired, WrongPassword
from agent_memory.team.roster import Roster
from agent_memory.team.shareable import Shareable
from agent_memory.team.shares import Shares
from agent_memory.team.team import Team

_TEAM_CHANNEL = "atlas"
_PROJECT_CHANNEL = "atlas_"  # followed by the team's id for the project
_TOPIC_BY_PAYLOAD = {
    "mail": Topic.MAIL,
    "tasks": Topic.TASKS,
    "events": Topic.EVENTS,
    "claims": Topic.CLAIMS,
    "replica": Topic.REPLICA,
    "erasures": Topic.ERASURES,
}
_SCHEMA_GONE = (asyncpg.UndefinedTableError, asyncpg.InvalidSchemaNameError, asyncpg.InsufficientPrivilegeError)
_POLL_SPACING = 0.2  # so that the daemons of an idle member take turns on one connection
_RECONNECT_TIMEOUT = 0.3  # how long `team status` waits for one more attempt
_JOIN_TIMEOUT = 10.0


class MemberLink(Link):
    """Reads the roster, and turns notifications into wakes on the bus. `run` raises `RoleRetired` once revoked."""

    def __init__(
        self,
        login: Address,
        bus: Bus,
        *,
        on_state: Callable[[Pool | None, str | None], None],
        on_roster: Callable[[Roster], Awaitable[None]],
        backlog: Callable[[], Awaitable[int]],
    ) -> None:
        super().__init__(login.url)
        self._login = login
        self._bus = bus
        self._on_state = on_state
        self._on_roster = on_roster
        self._backlog = backlog
        self._pool = Pool(login, self.check_now)
        self._channels: set[str] = set()

    async def connect(self) -> Connection:
        return await postgres.connect(self._login)

    async def prepare(self, db: Connection) -> None:
        self._channels = set()
        async with asyncio.timeout(ANSWER_TIMEOUT):
            await postgres.require_role(db, self._login)
            await db.add_listener(_TEAM_CHANNEL, self._on_notification)

    async def update(self, db: Connection, is_heartbeat: bool) -> None:
        current = await self._read_roster(db, await self._backlog() if is_heartbeat else None)
        if not current.me:
            raise RoleRetired
        new_channels = {_PROJECT_CHANNEL + project.id for project in current.projects} - self._channels
        for channel in new_channels:
            async with asyncio.timeout(ANSWER_TIMEOUT):
                await db.add_listener(channel, self._on_notification)
        self._channels |= new_channels
        await self._on_roster(current)
        self._on_state(self._pool, None)
        if new_channels:
            await self._wake_followers(spacing=0)
        elif is_heartbeat and self._channels:
            await self._wake_followers(_POLL_SPACING)
        self._pool.close_unused()

    def on_failure(self, error: Exception) -> Exception:
        failure = self._explain(error)
        if isinstance(failure, RoleRetired):
            raise failure from None
        self._on_state(None, str(failure))
        self._pool.disconnect()
        return failure

    def close(self) -> None:
        self._on_state(None, None)
        self._pool.disconnect()

    async def _read_roster(self, db: Connection, backlog: int | None) -> Roster:
        """If a backlog is given, check in with it first."""
        try:
            async with asyncio.timeout(ANSWER_TIMEOUT):
                await schema.check(db)
                if backlog is not None:
                    await db.execute("SELECT atlas.check_in($1)", backlog)
                return await roster.read(db)
        except _SCHEMA_GONE:
            raise Refused(
                f"The team is no longer in the database at {self._login.server}. "
                "Have it restored, or run `agent-memory team leave`."
            ) from None

    async def _wake_followers(self, spacing: float) -> None:
        """Have each of them look for changes whose notification this connection did not hear."""
        for topic in _TOPIC_BY_PAYLOAD.values():
            self._bus.wake(topic)
            await asyncio.sleep(spacing)

    def _on_notification(self, _: object, pid: int, channel: str, payload: object) -> None:
        if topic := _TOPIC_BY_PAYLOAD.get(str(payload)):
            self._bus.wake(topic, about=channel.removeprefix(_PROJECT_CHANNEL))
        elif payload == "team":
            self.wake()

    def _explain(self, error: Exception) -> AtlasError:
        failure = error if isinstance(error, AtlasError) else postgres.cannot_connect(self._login, error)
        if isinstance(failure, WrongPassword):
            return WrongPassword(
                f"Postgres at {self._login.server} no longer accepts this machine's password: it was revoked, or its "
                "role was changed. Run `agent-memory team leave`, and ask for a new invite."
            )
        return failure


class LinkKeeper:
    """Runs a `MemberLink` while this machine is a member, and starts a new one when the membership changes."""

    def __init__(self, hub: Hub, team: Team, shares: Shares, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._shares = shares
        self._log = log
        self.changing = asyncio.Lock()  # held by each command that changes the membership or the shares
        self.roster: Roster | None = None  # as last read
        self._restart = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._link: MemberLink | None = None
        self._access: object = None  # who may read and write what, as last read
        self._revoked_role: str | None = None  # known to be revoked, which may not have been saved yet
        self._behind_since: float | None = None

    async def run(self) -> NoReturn:
        while True:
            self._restart.clear()
            async with asyncio.TaskGroup() as group:
                self._tasks = []
                if self._team.membership:
                    self._tasks.append(group.create_task(self._run_link(), name="link"))
                    self._tasks.append(group.create_task(self._shares.resume_uploads(), name="uploads"))
                await self._restart.wait()
                self._cancel_tasks()

    @property
    def is_revoked(self) -> bool:
        membership = self._team.membership
        return membership is not None and (membership.revoked or membership.role == self._revoked_role)

    @property
    def lag(self) -> float:
        return time.monotonic() - self._behind_since if self._behind_since else 0.0

    @property
    def short_timeout(self) -> float:
        """For a caller who would rather hear "offline" than wait. A new connection takes many round trips."""
        round_trip = self.roster.round_trip if self.roster else 0
        return min(2 + 20 * round_trip, 6)

    def require_membership(self) -> Membership:
        if not self._team.membership or not self._team.member:
            raise InvalidInput(self._team.why_offline)
        return self._team.membership

    async def saved_credentials(self) -> Credentials:
        return await asyncio.to_thread(credentials.load, self._hub.settings, self.require_membership().role)

    async def fresh_roster(self, peer: Peer) -> Roster:
        async def is_online() -> bool:
            return self._team.online

        if self._link and not self._team.online:
            self._link.check_now()
            await self._hub.bus.until(Topic.TEAM, is_online, _RECONNECT_TIMEOUT, peer)
        async with self._team.connection(self.short_timeout) as db:
            current = self.roster = await roster.read(db)
        return current

    async def backlog(self) -> int:
        """How many changes wait to be sent. This also starts and stops the count of `lag`."""
        if not self._team.member:
            self._behind_since = None
            return 0
        backlog = sum([await component.team_backlog() for component in self._hub.running(Shareable)])
        if backlog or self._team.trouble:
            self._start_lag()
        else:
            self._behind_since = None
        return backlog

    async def restart(self, change: Callable[[Membership | None], Membership | None]) -> None:
        """Change the membership. The old link ends first, so that nothing it has read is applied to the new one."""
        try:
            async with self._shares.saving:
                self._cancel_tasks()
                await asyncio.gather(*self._tasks, return_exceptions=True)
                before, after = self._team.membership, change(self._team.membership)
                await self._team.save(after)
            if before and (not after or after.role != before.role):
                await asyncio.to_thread(credentials.drop, self._hub.settings, before.role)
        finally:
            self.roster = self._link = None
            self._team.set_link_state(None, None)
            self._restart.set()
        await self._team.wait_for_link(_JOIN_TIMEOUT)

    async def _run_link(self) -> None:
        if self._team.member:
            try:
                login = (await self.saved_credentials()).login
            except Unavailable as error:
                self._on_state(None, str(error))
                return
            await self._shares.update_membership(server=login.server)  # the file is edited when a server moves
            await self._run_until_revoked(login)
        async with self.changing:  # or leaving would look like being revoked
            if membership := self._team.membership:
                await self._accept_revocation(membership)

    async def _run_until_revoked(self, login: Address) -> None:
        link = self._link = MemberLink(
            login, self._hub.bus, on_state=self._on_state, on_roster=self._on_roster, backlog=self.backlog
        )
        with closing(link), suppress(RoleRetired):
            await link.run()

    async def _accept_revocation(self, membership: Membership) -> None:
        self._on_state(
            None,
            f"{membership.member}'s access to the team at {membership.server} has been revoked. Atlas goes on locally, "
            "with what it had. Join with a new invite, or run `agent-memory team leave`.",
        )
        self.roster, self._revoked_role = None, membership.role
        await self._shares.end(membership.shares)
        await self._shares.update_membership(revoked=True)
        await asyncio.to_thread(credentials.drop, self._hub.settings, membership.role)

    def _on_state(self, pool: Pool | None, trouble: str | None) -> None:
        if trouble and trouble != self._team.trouble:
            self._log.warning("%s", trouble)
        elif pool and not self._team.online:
            self._log.info("connected to the team")
        if trouble:
            self._start_lag()
        self._team.set_link_state(pool, trouble)

    async def _on_roster(self, current: Roster) -> None:
        self.roster = current
        await self._shares.apply_roster(current)
        access = [(member["name"], member["writes"], member["reads"]) for member in current.members]
        if access != self._access:
            self._access = access
            self._hub.bus.wake(Topic.TEAM)

    def _start_lag(self) -> None:
        if self._behind_since is None:
            self._behind_since = time.monotonic()

    def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
