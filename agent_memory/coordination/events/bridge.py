"""Carrying events between services through one Postgres table. NOTIFY only wakes; the table holds them."""

import asyncio
import logging
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from agent_memory.coordination.events import store
from agent_memory.coordination.events.store import EVENT_LIFE, Envelope
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.storage.store import Store
from agent_memory.team import postgres
from agent_memory.team.pooling import SharedSessions
from agent_memory.team.postgres import TROUBLE, Connection, cause
from cortexdb.redact import scrub

CHANNEL = "atlas_events"
_HEARTBEAT = 30.0  # finds a connection that died silently, and anything whose notification was lost
_LONGEST_RETRY = 5.0


class Bridge:
    def __init__(self, hub: Hub, local: Store, log: logging.Logger, dsn: str) -> None:
        self._dsn = dsn
        self._hub = hub
        self._local = local
        self._log = log
        self._retry = 0.1
        self.problem: str | None = None

    async def run(self) -> NoReturn:
        """An outage is no crash: the local feed goes on, and what is published meanwhile waits."""
        schema = await asyncio.to_thread(
            (Path(__file__).parent / "bridge_migrations/0001_events.sql").read_text, "utf-8"
        )
        while True:
            try:
                connection = await postgres.connect_to_url(self._dsn, command_timeout=30)
                try:
                    await self._serve(connection, schema)
                finally:
                    connection.terminate()
            except (*TROUBLE, InvalidInput) as error:
                problem = _explain(error)
                if problem != self.problem:
                    self._log.warning("%s", problem)
                self.problem = problem
            await asyncio.sleep(self._retry)
            self._retry = min(self._retry * 2, _LONGEST_RETRY)

    async def _serve(self, connection: Connection, schema: str) -> NoReturn:
        await postgres.require_session(connection, self._dsn)
        async with connection.transaction():
            await connection.execute("SELECT pg_advisory_xact_lock(hashtext($1))", CHANNEL)
            if await connection.fetchval("SELECT to_regclass('atlas_events') IS NULL"):
                await connection.execute(schema)
        # A position means nothing in another cluster, nor in a table that was restored from a dump.
        server = await connection.fetchval(
            "SELECT system_identifier || '/' || 'atlas_events'::regclass::oid FROM pg_control_system()"
        )
        with self._hub.bus.listen(Topic.OUTBOX) as woken:
            connection.add_termination_listener(lambda _: woken.set())
            await connection.add_listener(CHANNEL, lambda *_: woken.set())
            self._log.info("connected to Postgres")
            next_pruning, next_check = 0.0, time.monotonic() + _HEARTBEAT
            while True:
                if time.monotonic() >= next_check:  # a pooler's mode can change under an open connection
                    next_check = time.monotonic() + _HEARTBEAT
                    await postgres.require_session(connection, self._dsn)
                await self._send(connection)
                await self._receive(connection, server)
                self.problem, self._retry = None, 0.1
                if self._hub.clock() > next_pruning:
                    next_pruning = self._hub.clock() + 3600
                    await connection.execute(
                        "DELETE FROM atlas_events WHERE received_at < now() - make_interval(secs => $1)", EVENT_LIFE
                    )
                await sleep_until_woken(woken, _HEARTBEAT)

    async def _send(self, connection: Connection) -> None:
        while events := await self._local.read(store.unsent):
            async with connection.transaction():
                await connection.executemany(
                    """INSERT INTO atlas_events (id, audience, topic, data, author, at)
                       VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING""",
                    events,
                )
                await connection.execute("SELECT pg_notify($1, $2)", CHANNEL, events[-1].id)
            await self._local.write(partial(store.mark_sent, events=events))

    async def _receive(self, connection: Connection, server: str) -> None:
        """Rows commit out of order, so the position is not a row but the oldest transaction that was still open.

        Rows from later transactions are read again until it ends, and known by their ids.
        """
        position = await self._local.read(lambda db: store.position(db, server))
        received = False
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            oldest_open = await connection.fetchval("SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint")
            rows = await connection.cursor(
                """SELECT id, audience, topic, data, author, at FROM atlas_events
                   WHERE xid >= $1 AND at > $2 ORDER BY seq""",
                position if position <= oldest_open else 0,  # the server has been put back to an earlier state
                self._hub.clock.confirmed() - EVENT_LIFE,
            )
            while page := await rows.fetch(200):
                events = filter(None, (Envelope(*row).checked() for row in page))
                await self._local.write(partial(store.receive, events=events))
                self._hub.bus.wake(Topic.EVENTS)
                received = True
        if received:
            await self._local.write(lambda db: store.set_position(db, server, oldest_open))


def _explain(error: Exception) -> str:
    if isinstance(error, InvalidInput):
        return f"Events are not reaching Postgres, and wait for a change to AGENT_PG_DSN. {error}"
    remedy = f" {postgres.SESSION_MODE}" if isinstance(error, SharedSessions) else ""
    return scrub(f"Events are not reaching Postgres: {cause(error)}. They wait; check it and AGENT_PG_DSN.{remedy}")
