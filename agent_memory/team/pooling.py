"""Finding out whether a pooler stands before Postgres, and whether it gives each client a session of its own.

Only simple queries are sent. A prepared statement would stay behind on a server connection that others go on to use.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

import asyncpg

_ROUNDS = 3  # for a pooler that picks its server connections at random
_TIMEOUT = 2.0


class SharedSessions(Exception):
    """A pooler lends out server connections by the transaction, so notifications and settings are lost."""


async def is_pooled(db: asyncpg.Connection) -> bool:
    """A pooler makes up the process id that it tells its client."""
    return not await _holds(db, f"pg_backend_pid() = {db.get_server_pid()}")


async def require_session(db: asyncpg.Connection, connect: Callable[[], Awaitable[asyncpg.Connection]]) -> None:
    """Mark the session, and check that this client always sees the mark and a second client never does."""
    if not await is_pooled(db):
        return
    mark = secrets.token_hex(8)
    is_marked = f"current_setting('atlas.session_mark', true) = '{mark}'"
    other = await connect()
    try:
        await db.execute(f"SET atlas.session_mark = '{mark}'")
        for _ in range(_ROUNDS):
            if not await _holds(db, is_marked):
                raise SharedSessions
            try:
                async with asyncio.timeout(_TIMEOUT):
                    if await _holds(other, is_marked):
                        raise SharedSessions
            except TimeoutError:
                return  # the pool is used up, and yet it does not lend out the first client's idle session
    finally:
        other.terminate()


async def _holds(db: asyncpg.Connection, condition: str) -> bool:
    return await db.execute(f"SELECT WHERE {condition}") == "SELECT 1"
