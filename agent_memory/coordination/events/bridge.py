"""The event bridge: it carries events between services through one table in the Postgres of AGENT_PG_DSN."""

import asyncio
import logging
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from agent_memory.coordination.events import store
from agent_memory.coordination.events.store import BRIDGE_CHANNEL, EVENT_LIFE, Envelope
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import Store
from agent_memory.team import postgres
from agent_memory.team.changes import BEGINNING, ChangeFeed, Cursor
from agent_memory.team.link import Link
from agent_memory.team.postgres import Connection, SharedSessions, cause
from cortexdb.redact import scrub

_SCHEMA = Path(__file__).parent / "bridge_migrations/0001_events.sql"
_QUERY_TIMEOUT = 30.0
_PRUNE_EVERY = 3600.0
_INSERT = f"INSERT INTO atlas_events ({store.COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING"


class Bridge(Link):
    """During an outage the local feed goes on, and what is published meanwhile waits."""

    def __init__(self, hub: Hub, local: Store, log: logging.Logger, dsn: str) -> None:
        super().__init__(dsn)
        self._hub = hub
        self._local = local
        self._log = log
        self._server = ""  # the key under which the cursor is saved
        self._cursor = BEGINNING
        self._next_pruning = 0.0
        self.problem: str | None = None

    async def connect(self) -> Connection:
        return await postgres.connect_to_url(self._url, _QUERY_TIMEOUT)

    async def prepare(self, db: Connection) -> None:
        await postgres.require_session(db, self._url)
        async with db.transaction():
            await db.execute("SELECT pg_advisory_xact_lock(hashtext($1))", BRIDGE_CHANNEL)
            if await db.fetchval("SELECT to_regclass('atlas_events') IS NULL"):
                await db.execute(await asyncio.to_thread(_SCHEMA.read_text, "utf-8"))
        await self._load_cursor(db)
        await db.add_listener(BRIDGE_CHANNEL, lambda *_: self.wake())
        self._log.info("connected to Postgres")

    async def update(self, db: Connection, is_heartbeat: bool) -> None:
        await self._send(db)
        await self._receive(db)
        self.problem = None
        if self._hub.clock() > self._next_pruning:
            self._next_pruning = self._hub.clock() + _PRUNE_EVERY
            query = "DELETE FROM atlas_events WHERE received_at < now() - make_interval(secs => $1)"
            await db.execute(query, EVENT_LIFE)

    def on_failure(self, error: Exception) -> Exception:
        problem = _explain(error)
        if problem != self.problem:
            self._log.warning("%s", problem)
        self.problem = problem
        return error

    async def _load_cursor(self, db: Connection) -> None:
        """A cursor means nothing in another cluster, so one is saved for each."""
        query = "SELECT system_identifier, 'atlas_events'::regclass::oid::text FROM pg_control_system()"
        [(cluster, table)] = await db.fetch(query)
        self._server = f"{cluster}/{table}"
        self._cursor = Cursor(table, xid=await self._local.read(partial(store.bridge_position, server=self._server)))

    async def _send(self, db: Connection) -> None:
        while events := await self._local.read(store.unsent):
            async with db.transaction():
                await db.executemany(_INSERT, events)
                await db.execute("SELECT pg_notify($1, $2)", BRIDGE_CHANNEL, events[-1].id)
            await self._local.write(partial(store.mark_sent, events=events))

    async def _receive(self, db: Connection) -> None:
        feed = ChangeFeed(lambda _: nullcontext(db), self._hub.clock, "atlas_events", store.COLUMNS, "at > $1")
        received = False
        async for page in feed.pages(self._hub.clock.confirmed() - EVENT_LIFE, self._cursor):
            if page.rows:
                events = (Envelope(*(row[column] for column in Envelope._fields)).checked() for row in page.rows)
                await self._local.write(partial(store.receive, events=filter(None, events)))
                self._hub.bus.wake(Topic.EVENTS)
                received = True
            self._cursor = page.cursor
        if received:  # one number is saved, so a few events may be read again after a restart
            position = self._cursor.oldest_unread
            await self._local.write(partial(store.set_bridge_position, server=self._server, position=position))


def _explain(error: Exception) -> str:
    if isinstance(error, InvalidInput):
        return f"Events are not reaching Postgres, and wait for a change to AGENT_PG_DSN. {error}"
    remedy = f" {postgres.SESSION_MODE}" if isinstance(error, SharedSessions) else ""
    return scrub(f"Events are not reaching Postgres: {cause(error)}. They wait; check it and AGENT_PG_DSN.{remedy}")
