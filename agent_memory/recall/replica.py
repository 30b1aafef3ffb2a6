"""Exchanging one shared project's memories with the team's Postgres."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple

import asyncpg

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.recall import memory_rows
from agent_memory.recall.memory_rows import Parcel
from agent_memory.team.team import Share, Team
from cortexdb import mirror, outbox
from cortexdb.redact import scrub

_PATIENCE = 60.0  # for a page of megabytes on a slow line; nobody waits for it
_CLOCK_TOLERANCE = 30 * 86_400
_MOST_NAMED = 5
_BAD_ROW = (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError, asyncpg.ProgramLimitExceededError)
_NOT_THE_AUTHOR = "author_or_founder"  # the constraint that the server names when it refuses to erase


class Position(NamedTuple):
    xid: int = 0
    seq: int = 0
    open: Sequence[int] = ()  # earlier transactions that may still commit


class Replica:
    def __init__(self, hub: Hub, team: Team, share: Share, log: logging.Logger) -> None:
        self._hub = hub
        self._team = team
        self._log = log
        self.share = share
        self.may_have_unsent = True  # set after each commit that leaves something in its outbox
        self._position: Position | None = None  # unknown until the server has been recognised
        self._read_at = -1  # the version of Topic.REPLICA up to which all has been read
        self._refused: dict[str, str] = {}
        self._skew = 0.0
        self._clock_steps = hub.clock.steps

    def doubt(self) -> None:
        """The next connection may be to another server."""
        self._position, self._read_at, self.may_have_unsent = None, -1, True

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
        """Send a batch and read a page, and say whether more waits. Cut off at any point, it can be done again."""
        hub, share = self._hub, self.share
        if self._clock_steps != hub.clock.steps:  # so that the skew is measured again
            self._clock_steps, self._position = hub.clock.steps, None
        position = self._position or await self._open()
        look, self.may_have_unsent = self.may_have_unsent and not share.read_only, False
        batch = await hub.cortex.read(self._waiting) if look else []
        if not batch and self._version() == self._read_at:
            return False
        refused: dict[str, str] = {}
        failure = None
        try:
            await self._push(batch, refused)
        except AtlasError as error:  # reading may still work
            batch, failure, self.may_have_unsent = [], error, True
        version = self._version()  # only now, since the page will also answer the push's own notification
        async with self._team.connection(_PATIENCE) as db:
            page = await db.fetch(
                "SELECT * FROM atlas.pull_memories($1, $2, $3, $4, $5)", share.id, *position, memory_rows.BATCH
            )
        if page:
            last = page[-1]
            position = Position(last["xid"], last["seq"], [xid for xid in last["open"] if xid < last["xid"]])
        if batch or page:
            changed = await hub.cortex.write(partial(self._keep, batch, refused, page, position))
            if changed:
                hub.bus.wake(Topic.HOT_FILES)
        more = bool(page and page[-1]["more"])
        self._position, self._read_at = position, -1 if more else version
        if failure and not more:
            raise failure
        return more or bool(batch)

    def _version(self) -> int:
        return self._hub.bus.version_about(Topic.REPLICA, self.share.id)

    async def _open(self) -> Position:
        project = self.share.project
        async with self._team.connection() as db:
            query = "SELECT *, atlas.is_founder() FROM atlas.open_memories($1)"
            [(server, next_xid, clock, is_founder)] = await db.fetch(query, self.share.id)
        await self._hub.cortex.write(lambda db: mirror.set_founder(db, project, is_founder))
        self._skew = self._hub.clock() - clock
        known, saved = await self._hub.cortex.read(lambda db: mirror.position(db, project))
        position = Position(*saved)
        if known != server or position.xid >= next_xid:
            await self._hub.cortex.write(lambda db: mirror.start_over(db, project, server, resend=known is not None))
            position = Position()
        self._position = position
        return position

    def _waiting(self, db: Connection) -> list[Parcel]:
        project = self._hub.projects.by_id.get(self.share.project)
        places = {project.root: "."} if project and project.root else {}
        places[str(self._hub.settings.home)] = "~"
        return memory_rows.waiting(db, self.share.project, self._hub.clock(), places, self._skew)

    async def _push(self, batch: Sequence[Parcel], refused: dict[str, str]) -> None:
        """A batch that is refused is halved until the memory at fault is alone."""
        if not (batch := [parcel for parcel in batch if parcel.op]):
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

    async def _send(self, batch: Sequence[Parcel]) -> str | None:
        """Why the server refused something in the batch, if it did."""
        ops = f"[{','.join(str(parcel.op) for parcel in batch)}]"
        async with self._team.connection(_PATIENCE) as db:
            try:
                await db.execute("SELECT atlas.push_memories($1, $2::text::jsonb)", self.share.id, ops)
            except _BAD_ROW as error:
                return scrub(str(error).partition("\n")[0])  # the next lines quote the row
            except asyncpg.InsufficientPrivilegeError as error:
                if error.constraint_name != _NOT_THE_AUTHOR:
                    raise
                return _NOT_THE_AUTHOR
        return None

    def _keep(
        self,
        sent: Sequence[Parcel],
        refused: Mapping[str, str],
        page: Sequence[Any],
        position: Position,
        db: Connection,
    ) -> bool:
        """The acknowledgement, the page and the position commit together."""
        if not mirror.advance(db, self.share.project, position):
            return False
        outbox.acknowledge(db, [parcel.number for parcel in sent], refused)
        for id, why in refused.items():
            self._log.warning("the team's server refused memory %s: %s", id, why)
            self._refused = dict([*self._refused.items(), (id, why)][-_MOST_NAMED:])
        rows = []
        for record in page:
            row, fault = memory_rows.opened(record, self._team.member)
            if fault:
                self._log.warning("memory %s of %s was skipped: %s", row.id, record["member"], fault)
            rows.append(row)
        return mirror.take(db, self.share.project, rows, self._hub.clock())
