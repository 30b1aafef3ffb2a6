"""Erasing a text from the events that have gone to the Postgres of AGENT_PG_DSN."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from agent_memory.coordination.events.bridge import CHANNEL
from agent_memory.errors import Unavailable
from agent_memory.privacy.erasure import Place, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.team import postgres
from agent_memory.team.postgres import ERRORS, Connection, cause
from cortexdb.redact import scrub

Erased = tuple[str, str, str]  # an event's id, and its topic and data without the text

_PAGE = "SELECT id, topic, data FROM atlas_events WHERE id > $1 ORDER BY id LIMIT 200"
# With a new xid, the other services read it again.
_UPDATE = "UPDATE atlas_events SET topic = $2, data = $3, xid = pg_current_xact_id()::text::bigint WHERE id = $1"


async def find(dsn: str, traces: Traces) -> list[Place]:
    async with _connected(dsn) as db:
        return [Place("event", id, None, excerpt(f"{topic} {data}")) for id, topic, data in await _holding(db, traces)]


async def erase(dsn: str, traces: Traces) -> None:
    async with _connected(dsn) as db:
        if events := await _holding(db, traces):
            await db.executemany(_UPDATE, events)
            await db.execute("SELECT pg_notify($1, '')", CHANNEL)


@asynccontextmanager
async def _connected(dsn: str) -> AsyncIterator[Connection]:
    try:
        db = await postgres.connect_to_url(dsn, command_timeout=30)
        try:
            yield db
        finally:
            db.terminate()
    except ERRORS as error:
        raise Unavailable(scrub(f"The Postgres of AGENT_PG_DSN does not answer: {cause(error)}.")) from None


async def _holding(db: Connection, traces: Traces) -> list[Erased]:
    found, after = [], ""
    while rows := await db.fetch(_PAGE, after):
        found += await asyncio.to_thread(_erased, rows, traces)
        after = rows[-1]["id"]
    return found


def _erased(rows: Sequence[Any], traces: Traces) -> list[Erased]:
    erased = ((row, traces.erased(row["topic"]), traces.erased_value(row["data"])) for row in rows)
    return [(row["id"], topic, data) for row, topic, data in erased if (topic, data) != (row["topic"], row["data"])]
