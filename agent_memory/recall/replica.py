"""Exchanging one shared project's memories with the team's Postgres."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from sqlite3 import Connection

import asyncpg

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.recall import memory_rows
from agent_memory.recall.memory_rows import Outgoing
from agent_memory.team import changes
from agent_memory.team.changes import Cursor, Page
from agent_memory.team.membership import Share
from agent_memory.team.team import Team
from cortexdb import mirror, outbox
from cortexdb.redact import scrub

_TIMEOUT = 60.0  # for a page of megabytes on a slow line; nobody waits for it
_CLOCK_TOLERANCE = 30 * 86_400
_MAX_REPORTED = 5
_BAD_ROW = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError, asyncpg.ProgramLimitExceededError)
_NOT_THE_AUTHOR = "author_or_founder"  # the constraint that the server names when it refuses to erase


class Replica:
    def __init__(self, hub: Hub, team: Team, share: Share, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._log = log
        self.share = share
        self.may_have_unsent = True  # set after each commit that leaves something in its outbox
        self._cursor: Cursor | None = None  # unknown until the server has been recognised
        self._read_at = -1  # the version of Topic.REPLICA up to which all has been read
        self._refused: dict[str, str] = {}
        self._skew = 0.0
        self._clock_steps = hub.clock.steps

    def reset(self) -> None:
        """Forget what is known of the server, since the next connection may be to another."""
        self._cursor, self._read_at, self.may_have_unsent = None, -1, True

    def problems(self) -> list[str]:
        problems = [
            f"The team's server refused memory {id} ({why}), so it stays here. Shorten it with `agent-memory revise`."
            for id, why in self._refused.items()
        ]
        if abs(self._skew) > _CLOCK_TOLERANCE:
            days = f"{abs(self._skew) / 86_400:,.0f} days {'ahead of' if self._skew > 0 else 'behind'}"
            problems.append(f"This machine's clock is {days} the team's, so digests misplace its memories. Set it.")
        return problems

    async def step(self) -> bool:
        """Send a batch and read a page, and say whether more waits. If it is interrupted, it can safely be repeated."""
        if self._clock_steps != self._hub.clock.steps:  # the clock was set: measure the skew again
            self._clock_steps, self._cursor = self._hub.clock.steps, None
        if self._cursor is None:
            self._cursor = await self._load_cursor()
        cursor = self._cursor
        batch = await self._take_unsent()
        if not batch and self._version() == self._read_at:
            return False
        refused: dict[str, str] = {}
        try:
            await self._push(batch, refused)
        except AtlasError:  # reading may still work, so the failure is reported once there is no more to read
            self.may_have_unsent = True
            if await self._pull(cursor, [], refused):
                return True
            raise
        has_more = await self._pull(cursor, batch, refused)
        return has_more or bool(batch)

    async def _take_unsent(self) -> list[Outgoing]:
        should_look = self.may_have_unsent and not self.share.read_only
        self.may_have_unsent = False
        return await self._hub.cortex.read(self._next_batch) if should_look else []

    async def _pull(self, cursor: Cursor, sent: Sequence[Outgoing], refused: Mapping[str, str]) -> bool:
        """Read and store a page, and say whether there is another."""
        version = self._version()  # taken after the push, since this page also answers the push's own notification
        async with self._team.connection(_TIMEOUT) as db:
            page = await changes.memory_page(db, self.share.id, cursor, memory_rows.BATCH)
        if sent or page.rows:
            changed = await self._hub.cortex.write(partial(self._store, sent, refused, page))
            if changed:
                self._hub.bus.wake(Topic.HOT_FILES)
        self._cursor = page.cursor
        self._read_at = version if page.is_last else -1
        return not page.is_last

    def _version(self) -> int:
        return self._hub.bus.version_about(Topic.REPLICA, self.share.id)

    async def _load_cursor(self) -> Cursor:
        """The saved cursor, or the beginning if the server has been restored or replaced since."""
        cortex, project = self._hub.cortex, self.share.project
        async with self._team.connection() as db:
            query = "SELECT *, atlas.is_founder() FROM atlas.open_memories($1)"
            [(server, next_xid, clock, is_founder)] = await db.fetch(query, self.share.id)
        await cortex.write(lambda db: mirror.set_founder(db, project, is_founder))
        self._skew = self._hub.clock() - clock
        known, position = await cortex.read(lambda db: mirror.position(db, project))
        if known is not None and (cursor := Cursor(known, *position)).applies_to(server, next_xid):
            return cursor
        await cortex.write(lambda db: mirror.start_over(db, project, server, resend=known is not None))
        return Cursor(server)

    def _next_batch(self, db: Connection) -> list[Outgoing]:
        project = self._hub.projects.by_id.get(self.share.project)
        places = {project.root: "."} if project and project.root else {}
        places[str(self._hub.settings.home)] = "~"
        return memory_rows.next_batch(db, self.share.project, self._hub.clock(), places, self._skew)

    async def _push(self, batch: Sequence[Outgoing], refused: dict[str, str]) -> None:
        """A batch that is refused is halved until the memory at fault is alone."""
        if not (batch := [change for change in batch if change.op]):
            return
        if (reason := await self._send(batch)) is None:
            return
        if len(batch) > 1:
            await self._push(batch[: len(batch) // 2], refused)
            await self._push(batch[len(batch) // 2 :], refused)
        elif reason == _NOT_THE_AUTHOR:
            self._log.warning("memory %s stays with the team: only its author or a founder can erase it", batch[0].id)
        else:
            refused[batch[0].id] = reason

    async def _send(self, batch: Sequence[Outgoing]) -> str | None:
        """Why the server refused something in the batch, if it did."""
        ops = f"[{','.join(str(change.op) for change in batch)}]"
        async with self._team.connection(_TIMEOUT) as db:
            try:
                await db.execute("SELECT atlas.push_memories($1, $2::text::jsonb)", self.share.id, ops)
            except _BAD_ROW as error:
                return scrub(str(error).partition("\n")[0])  # the next lines quote the row
            except asyncpg.InsufficientPrivilegeError as error:
                if error.constraint_name != _NOT_THE_AUTHOR:
                    raise
                return _NOT_THE_AUTHOR
        return None

    def _store(self, sent: Sequence[Outgoing], refused: Mapping[str, str], page: Page, db: Connection) -> bool:
        """The acknowledgement, the page and the cursor commit together."""
        if not mirror.advance(db, self.share.project, [page.cursor.xid, page.cursor.seq, page.cursor.pending]):
            return False
        outbox.acknowledge(db, [change.number for change in sent], refused)
        for id, why in refused.items():
            self._log.warning("the team's server refused memory %s: %s", id, why)
            self._refused = dict([*self._refused.items(), (id, why)][-_MAX_REPORTED:])
        rows = []
        for record in page.rows:
            row, fault = memory_rows.parse(record, self._team.member)
            if fault:
                self._log.warning("memory %s of %s was skipped: %s", row.id, record["member"], fault)
            rows.append(row)
        return mirror.take(db, self.share.project, rows, self._hub.clock())
