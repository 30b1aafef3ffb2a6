"""Making and ending members' roles. These run on the founder's DSN."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import asyncpg

from agent_memory.errors import Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.team.address import Address
from agent_memory.team.postgres import Connection, cause

T = TypeVar("T")

_CONNECTION_LIMIT = 20  # well above what a service opens, since dead ones count until the server notices
_RETIRED_DAYS = 90
_SCRAM_ROUNDS = 4096
_REVOKE_TRIES = 10
_EXIT_TIMEOUT_MS = 500


@dataclass(frozen=True, slots=True)
class Access:
    projects: Sequence[str] = ()  # by the team's names; none means those that it has now
    everywhere: bool = False
    read_only: bool = False


def new_password() -> str:
    return secrets.token_hex(24)


async def with_password(db: Connection, server: Address, password: str, change: Callable[[str], Awaitable[T]]) -> T:
    """Run `change` in a transaction, with the password in the form that the server takes.

    That is its hash where possible, since a server's log may keep the statement. Some hosts take only the password
    itself, and say so as late as the commit.
    """
    try:
        async with db.transaction():
            return await change(_verifier(password))
    except asyncpg.PostgresError as error:
        if "password" not in cause(error).lower():
            raise
        if not (db.is_encrypted or server.is_local):
            raise InvalidInput(
                f"Postgres at {server.server} refuses a hashed password ({cause(error)}), and Atlas sends a plain one "
                "only over TLS. Put sslmode=verify-full in the DSN."
            ) from None
    async with db.transaction():
        return await change(password)


async def group(db: Connection) -> str:
    """The role that all members are in. Roles are the whole server's, so its name has the team's id."""
    return str(await db.fetchval("SELECT 'atlas_' || id FROM atlas.team"))


async def open_to_members(db: Connection) -> None:
    name = await group(db)
    if not await _exists(db, name):
        await _run(db, "CREATE ROLE %I NOLOGIN", name)
    await _run(db, "GRANT USAGE ON SCHEMA atlas TO %I", name)
    await _run(db, "GRANT CONNECT ON DATABASE %I TO %I", await db.fetchval("SELECT current_database()"), name)


async def enrol(db: Connection, name: str, secret: str) -> tuple[str, str]:
    """The member's name as the team spells it, and their new role. An invite of theirs that is unused lapses."""
    await db.execute("SELECT FROM atlas.team FOR UPDATE")
    await _retire_lapsed_invites(db)
    await _drop_retired(db)
    if known := await db.fetchrow("SELECT * FROM atlas.members WHERE lower(name) = lower($1)", name):
        name = known["name"]
        if known["role"] and known["joined_at"] and await _exists(db, known["role"]):
            raise Conflict(
                f"{name} is a member already. Each machine needs a name of its own; `team revoke` frees this one, "
                "and `team grant` changes what it may reach."
            )
        await db.execute("SELECT atlas.retire($1)", known["role"])
    team = await group(db)
    role = f"{team}_{secrets.token_hex(6)}"
    creation = f"CREATE ROLE %I LOGIN CONNECTION LIMIT {_CONNECTION_LIMIT} PASSWORD %L IN ROLE %I"
    await _run(db, creation, role, secret, team)
    await _run(db, "GRANT %I TO CURRENT_USER", role)  # or only a superuser could end its connections
    await db.execute(
        """INSERT INTO atlas.members (name, role) VALUES ($1, $2)
           ON CONFLICT (name) DO UPDATE SET role = $2, founder = false, joined_at = NULL, seen_at = NULL""",
        name,
        role,
    )
    return name, role


async def allow(db: Connection, member: str, access: Access) -> list[str]:
    """Add to what a member may reach, or change how. Returns the names of the projects concerned."""
    ids = {row["name"]: row["id"] for row in await db.fetch("SELECT name, id FROM atlas.projects ORDER BY name")}
    if unknown := [name for name in access.projects if name not in ids]:
        raise NotFound(
            f"The team has no project named {unknown[0]!r}. It has: {', '.join(ids) or 'none'}. "
            "`agent-memory team share` adds the one that you are in."
        )
    names = list(dict.fromkeys(access.projects or ids))
    if access.everywhere:
        level = "read" if access.read_only else "write"
        await db.execute("UPDATE atlas.members SET everywhere = $2 WHERE name = $1", member, level)
    await db.execute(
        """INSERT INTO atlas.grants SELECT $1, unnest($2::text[]), $3
           ON CONFLICT (member, project) DO UPDATE SET may_write = $3""",
        member,
        [ids[name] for name in names],
        not access.read_only,
    )
    return names


async def find(db: Connection, name: str) -> tuple[str, str]:
    """A present member's name as the team spells it, and their role."""
    query = "SELECT name, role FROM atlas.members WHERE lower(name) = lower($1) AND role IS NOT NULL"
    if not (found := await db.fetchrow(query, name)):
        raise NotFound(f"The team has no member named {name!r}. `agent-memory team status` lists them.")
    return found["name"], found["role"]


async def role_of(db: Connection, name: str) -> str | None:
    role: str | None = await db.fetchval("SELECT role FROM atlas.members WHERE lower(name) = lower($1)", name)
    return role


async def make_founder(db: Connection, role: str | None) -> bool:
    """False if that is no member's role."""
    query = """UPDATE atlas.members SET founder = true, everywhere = 'write'
               WHERE role = $1 AND role IN (SELECT rolname FROM pg_roles) RETURNING true"""
    return bool(await db.fetchval(query, role))


async def revoke(db: Connection, role: str) -> int:
    """Returns how many connections it ended. They are also ended between tries, since one may hold a lock."""
    ended = 0
    for _ in range(_REVOKE_TRIES):
        with suppress(asyncpg.LockNotAvailableError):
            async with db.transaction():
                await db.execute("SET LOCAL lock_timeout = '500ms'")
                await db.execute("SELECT atlas.retire($1)", role)
            ended += await end_connections(db, role)
            await _end_work(db, role)
            return ended
        ended += await end_connections(db, role)
    raise Unavailable("Another session holds a lock on the member's row or role. Find it in pg_locks, and try again.")


async def end_connections(db: Connection, role: str, wait_ms: int = 0) -> int:
    if not await _exists(db, role):
        return 0
    async with db.transaction():
        await _run(db, "SET LOCAL ROLE %I", role)  # a role may end its own connections
        ending = "SELECT pg_terminate_backend(pid, $1) FROM pg_stat_activity WHERE usename = current_user"
        return len(await db.fetch(ending, wait_ms))


async def change_password(db: Connection, role: str, secret: str) -> None:
    """A role may change its own. `secret` is what `with_password` gives."""
    await _run(db, "ALTER ROLE %I PASSWORD %L", role, secret)


async def valid_until(db: Connection, role: str) -> float:
    return float(await db.fetchval("SELECT extract(epoch FROM rolvaliduntil) FROM pg_roles WHERE rolname = $1", role))


async def has_expired(db: Connection, role: str) -> bool:
    return bool(await db.fetchval("SELECT rolvaliduntil < now() FROM pg_roles WHERE rolname = $1", role))


async def _end_work(db: Connection, role: str) -> None:
    """End the role's claims and leases. `atlas.retire` misses those that its connections had locked or were taking."""
    await end_connections(db, role, _EXIT_TIMEOUT_MS)
    with suppress(asyncpg.UndefinedFunctionError):  # revoking works on a schema of any version
        await db.execute("SELECT atlas.end_work()")


async def _retire_lapsed_invites(db: Connection) -> None:
    await db.execute(
        """SELECT atlas.retire(role) FROM atlas.members JOIN pg_roles ON rolname = role
           WHERE joined_at IS NULL AND rolvaliduntil < now()"""
    )


async def _drop_retired(db: Connection) -> None:
    old = "DELETE FROM atlas.retired_roles WHERE retired_at < now() - make_interval(days => $1) RETURNING role"
    for (role,) in await db.fetch(old, _RETIRED_DAYS):
        with suppress(asyncpg.DependentObjectsStillExistError):  # it made something of its own; it stays locked out
            async with db.transaction():
                await _run(db, "DROP ROLE IF EXISTS %I", role)


async def _exists(db: Connection, role: str) -> bool:
    return bool(await db.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role))


async def _run(db: Connection, template: str, *values: str) -> None:
    """For statements that take no parameters. The server does the quoting."""
    await db.execute(await db.fetchval("SELECT format($1, VARIADIC $2::text[])", template, values))


def _verifier(password: str) -> str:
    """The SCRAM verifier that the server stores (RFC 5802)."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _SCRAM_ROUNDS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    parts = (
        base64.b64encode(part).decode() for part in (salt, stored_key, hmac.digest(salted, b"Server Key", "sha256"))
    )
    return "SCRAM-SHA-256${}:{}${}:{}".format(_SCRAM_ROUNDS, *parts)
