"""Erasing a text from the events that have gone to the Postgres of AGENT_PG_DSN."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from agent_memory.coordination.events.store import BRIDGE_CHANNEL
from agent_memory.errors import Unavailable
from agent_memory.privacy.erasure import Place, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.team.team import load_driver
from cortexdb.redact import scrub

if TYPE_CHECKING:
    from agent_memory.team.postgres import Connection

Erased = tuple[str, str, str]  # an event's id, and its topic and data without the text

_PAGE = "SELECT id, topic, data FROM atlas_events WHERE id > $1 ORDER BY id LIMIT 200"
# With a new xid, the other services read it again.
_UPDATE = "UPDATE atlas_events SET topic = $2, data = $3, xid = pg_current_xact_id()::text::bigint WHERE id = $1"


class BridgeEraser:
    def __init__(self, dsn: str) -> None:
        self._dsn = dsn

    async def find(self, traces: Traces) -> list[Place]:
        async with self._connect() as db:
            events = await _search(db, traces)
        return [Place("event", id, None, excerpt(f"{topic} {data}")) for id, topic, data in events]

    async def erase(self, traces: Traces) -> None:
        async with self._connect() as db:
            if events := await _search(db, traces):
                await db.executemany(_UPDATE, events)
                await db.execute("SELECT pg_notify($1, '')", BRIDGE_CHANNEL)

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator["Connection"]:
        await load_driver()
        from agent_memory.team import postgres

        try:
            db = await postgres.connect_to_url(self._dsn, command_timeout=30)
            try:
                yield db
            finally:
                db.terminate()
        except postgres.ERRORS as error:
            cause = postgres.cause(error)
            raise Unavailable(scrub(f"The Postgres of AGENT_PG_DSN does not answer: {cause}.")) from None


async def _search(db: "Connection", traces: Traces) -> list[Erased]:
    found, after = [], ""
    while rows := await db.fetch(_PAGE, after):
        found += await asyncio.to_thread(_erased, rows, traces)
        after = rows[-1]["id"]
    return found


def _erased(rows: Sequence[Any], traces: Traces) -> list[Erased]:
    erased = ((row, traces.erased(row["topic"]), traces.erased_value(row["data"])) for row in rows)
    return [(row["id"], topic, data) for row, topic, data in erased if (topic, data) != (row["topic"], row["data"])]
