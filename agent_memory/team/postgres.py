"""Opening connections to Postgres, checking a pooler in front of it, and explaining what went wrong."""

import asyncio
import os
import secrets
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg

from agent_memory.errors import AtlasError, InvalidInput, Unavailable
from agent_memory.team.address import SYSTEM_ROOTS, Address, checked_options


class SharedSessions(Exception):
    """A pooler lends out server connections by the transaction, so notifications and settings are lost."""


class Refused(InvalidInput):
    """The server answered, and would not let the role in."""


class WrongPassword(Refused):
    pass


class RoleRetired(Refused):
    """The role may no longer log in, or is gone."""


ERRORS = (
    OSError,
    ValueError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    SharedSessions,
)
_CONNECT_TIMEOUT = 5.0
_POOLER_PROBES = 3  # for a pooler that picks its server connections at random
_POOLER_TIMEOUT = 2.0
CONNECTIONS_PER_MEMBER = 5  # the link, and the pool when it is full
SESSION_MODE = (
    "Connect directly, or in session mode: `pool_mode = session` in PgBouncer, port 5432 at Supabase, "
    "or the host without `-pooler` at Neon."
)

SESSION = {
    "search_path": "atlas, pg_temp",  # not public, where before Postgres 15 any role can plant a function
    "default_transaction_isolation": "'read committed'",
    "jit": "off",
    # A laptop that is shut in mid-transaction must not keep its locks, nor its connections.
    "idle_in_transaction_session_timeout": "'60s'",
    "tcp_keepalives_idle": "60",
    "tcp_keepalives_interval": "10",
}


class Connection(asyncpg.Connection):
    _transport: asyncio.Transport

    @property
    def is_encrypted(self) -> bool:
        """At this machine's end. Behind a pooler, the server knows only of the pooler's connection to it."""
        return self._transport.get_extra_info("ssl_object") is not None

    async def execute(self, query: str, *args: Any, timeout: float | None = None) -> str:
        """A cancelled task hangs up instead of rolling back, which would wait for a server that may never answer."""
        if query.startswith("ROLLBACK") and (task := asyncio.current_task()) and task.cancelling():
            self.terminate()
            return "ROLLBACK"
        return await super().execute(query, *args, timeout=timeout)


async def connect(login: Address, *, check_pooler: bool = True) -> Connection:
    """A session with the team's settings. They are set after the login, because poolers refuse them as part of it."""
    db = await connect_to_url(login.url)
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            if check_pooler:  # first, or the settings would stay on server connections that other programs use
                await require_session(db, login.url)
            await db.execute("; ".join(f"SET {name} = {value}" for name, value in SESSION.items()))
    except BaseException:
        db.terminate()
        raise
    return db


async def connect_to_url(url: str, command_timeout: float | None = None) -> Connection:
    """asyncpg takes an option of libpq's that it does not know for a server setting, so those are applied here."""
    place, _, query = url.partition("?")
    options = {"application_name": "atlas", **checked_options(dict(parse_qsl(query)))}
    timeout = int(options.pop("connect_timeout", 0)) or _CONNECT_TIMEOUT
    trust = None
    if options.get("sslrootcert") == SYSTEM_ROOTS:
        del options["sslrootcert"]
        trust = await asyncio.to_thread(_system_trust, options)
    elif "sslrootcert" in options:
        options.setdefault("sslmode", "verify-ca")
    return await asyncpg.connect(
        f"{place}?{urlencode(options)}",
        ssl=trust,
        timeout=timeout,
        command_timeout=command_timeout,
        connection_class=Connection,
    )


async def require_session(db: Connection, url: str) -> None:
    """Raise `SharedSessions` unless this client keeps one server session to itself.

    It marks the session, and checks that it always sees the mark and that a second client never does.
    """
    if not await is_pooled(db):
        return
    mark = secrets.token_hex(8)
    is_marked = f"current_setting('atlas.session_mark', true) = '{mark}'"
    other = await connect_to_url(url)
    try:
        await db.execute(f"SET atlas.session_mark = '{mark}'")
        for _ in range(_POOLER_PROBES):
            if not await _is_true(db, is_marked):
                raise SharedSessions
            try:
                async with asyncio.timeout(_POOLER_TIMEOUT):
                    if await _is_true(other, is_marked):
                        raise SharedSessions
            except TimeoutError:
                return  # the pool is used up, and still does not lend out the first client's idle session
    finally:
        other.terminate()


async def is_pooled(db: Connection) -> bool:
    """A pooler makes up the process id that it tells its client."""
    return not await _is_true(db, f"pg_backend_pid() = {db.get_server_pid()}")


async def _is_true(db: Connection, condition: str) -> bool:
    """Sent as a simple query: a prepared statement would stay on a server connection that others use next."""
    return await db.execute(f"SELECT WHERE {condition}") == "SELECT 1"


async def require_role(db: Connection, login: Address) -> None:
    """Row-level security knows a member by their role alone."""
    if await db.fetchval("SELECT session_user") != login.role:
        raise InvalidInput(
            f"The pooler at {login.server} logs every client in as one role, and each member needs their own. "
            "In PgBouncer, take `user=` out of the database's line and set `auth_user`."
        )


def _system_trust(options: dict[str, str]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if "sslcert" in options:
        context.load_cert_chain(options["sslcert"], options.get("sslkey"))
    return context


@asynccontextmanager
async def session(login: Address, timeout: float) -> AsyncIterator[Connection]:
    """A connection for one job."""
    try:
        db = await connect(login)
    except ERRORS as error:
        raise cannot_connect(login, error) from None
    try:
        async with asyncio.timeout(timeout):
            yield db
    except (TimeoutError, ConnectionError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise Unavailable(f"Postgres at {login.server} did not finish the job: {cause(error)}.") from None
    finally:
        db.terminate()


def cause(error: BaseException) -> str:
    match error:
        case SharedSessions():
            return "its pooler is in transaction or statement mode, which loses the notifications that Atlas waits for"
        case TimeoutError():
            return "it did not answer in time"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason or 'a certificate or key cannot be read'})"
        case socket.gaierror():
            return "its host name is not known"
        case FileNotFoundError():
            return "its socket, or a certificate file, does not exist"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
        case ValueError():  # the parser's own message may quote a piece of the password
            return "its URL cannot be read"
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def cannot_connect(login: Address, error: BaseException) -> AtlasError:
    refusal = f"Postgres at {login.server} refused the login: {cause(error)}."
    if isinstance(error, SharedSessions):
        return InvalidInput(f"Atlas cannot use Postgres at {login.server}: {cause(error)}. {SESSION_MODE}")
    if isinstance(error, asyncpg.ProtocolViolationError) and (refused := _refused_by_pooler(refusal, str(error))):
        return refused
    if isinstance(error, asyncpg.InvalidPasswordError):
        return WrongPassword(f"{refusal} Check the user and the password.")
    # The function that raised it tells the cases apart in whatever language the server speaks.
    if getattr(error, "server_source_function", None) == "InitializeSessionUserId" and isinstance(
        error, asyncpg.InvalidAuthorizationSpecificationError
    ):
        return RoleRetired(f"{refusal} Check the user.")
    if isinstance(error, asyncpg.InvalidAuthorizationSpecificationError):
        return Refused(f"{refusal} Its pg_hba.conf must let this role in from here, by password.")
    if isinstance(error, asyncpg.InvalidCatalogNameError | asyncpg.InsufficientPrivilegeError):
        return Refused(f"{refusal} Check that the database is there, and open to this role.")
    remedy = "Check that it is running, and the network."
    if isinstance(error, ssl.SSLError) or "SSL" in str(error):
        remedy = "Check its TLS set-up against the DSN's host, sslmode and sslrootcert."
    elif isinstance(error, asyncpg.TooManyConnectionsError):
        remedy = (
            f"A member needs up to {CONNECTIONS_PER_MEMBER} connections: raise the server's max_connections to "
            f"{CONNECTIONS_PER_MEMBER} for each member and 20 to spare, and restart it."
        )
    return Unavailable(f"Cannot reach Postgres at {login.server}: {cause(error)}. {remedy}")


def _refused_by_pooler(refusal: str, message: str) -> Refused | None:
    """PgBouncer gives every error the same SQLSTATE, and does not translate its messages."""
    if message.startswith("no such user"):  # its auth_query finds only roles that may log in
        return RoleRetired(f"{refusal} Check the user.")
    if message.startswith("server login failed"):  # it let the client in, and was then refused itself
        return Refused(
            f"{refusal} The pooler cannot log in to Postgres as this role. "
            "If the server asks for SCRAM, set `auth_type = scram-sha-256` in PgBouncer."
        )
    if "authentication failed" in message:  # it hides which of them it does not know
        return WrongPassword(f"{refusal} Check the user, the password and the database's name.")
    if message.startswith("no such database"):
        return Refused(f"{refusal} Check the name against the pooler's list of databases.")
    if message.startswith("unsupported startup parameter"):
        return Refused(f"{refusal} The pooler does not pass that on, so take it out of the DSN.")
    return None
