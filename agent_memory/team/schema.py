"""The team's schema, and whether a server has the one that this release expects."""

import asyncio
from functools import cache
from pathlib import Path

from agent_memory.errors import Conflict, InvalidInput, Unavailable
from agent_memory.team.postgres import Connection

_OLDEST_POSTGRES = 14
_NEWER = "The team's schema is newer than this Atlas. Run `agent-memory update`."


@cache
def _migrations() -> dict[str, str]:
    paths = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
    return {path.stem: path.read_text("utf-8") for path in paths}


async def check(db: Connection) -> None:
    applied, known = await _applied(db), (await asyncio.to_thread(_migrations)).keys()
    if applied - known:
        raise Unavailable(_NEWER)
    if known - applied:
        raise Unavailable(
            "The team's schema is older than this Atlas. Its founder must update, and run `agent-memory team init`."
        )


async def migrate(db: Connection) -> list[str]:
    """Within the caller's transaction. Returns the migrations that it applied."""
    await db.execute("SELECT pg_advisory_xact_lock(hashtext('atlas.migrations'))")
    await _prepare(db)
    applied, known = await _applied(db), await asyncio.to_thread(_migrations)
    if applied - known.keys():
        raise Conflict(_NEWER)
    missing = [name for name in known if name not in applied]
    for name in missing:
        await db.execute(known[name])
        await db.execute("INSERT INTO atlas.migrations (name) VALUES ($1)", name)
    if missing:
        await db.execute("NOTIFY atlas, 'team'")
    return missing


async def _applied(db: Connection) -> set[str]:
    return {row["name"] for row in await db.fetch("SELECT name FROM atlas.migrations")}


async def _prepare(db: Connection) -> None:
    if (version := db.get_server_version().major) < _OLDEST_POSTGRES:
        raise InvalidInput(f"The server is Postgres {version}. A team needs {_OLDEST_POSTGRES} or later.")
    (found,) = await db.fetch(
        """SELECT current_user AS role, quote_ident(current_user) AS quoted, rolsuper OR rolcreaterole AS makes_roles,
                  has_database_privilege(current_database(), 'CREATE') AS makes_schemas,
                  current_setting('server_encoding') AS encoding,
                  (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'atlas') AS owner,
                  EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('atlas', 'retired_roles')) AS is_ours
           FROM pg_roles WHERE rolname = current_user"""
    )
    if found["encoding"] != "UTF8":
        raise InvalidInput(f"The database's encoding is {found['encoding']}. Create one with ENCODING 'UTF8'.")
    if found["owner"] and not found["is_ours"]:
        raise Conflict("The database has a schema named atlas that is not a team's. Use another database.")
    if found["owner"] not in (None, found["role"]):
        raise Conflict(f"The team in this database belongs to the role {found['owner']}. Give that role's DSN.")
    if not found["makes_roles"]:
        raise InvalidInput(
            f"Each member gets a role, and {found['role']} may not create any. "
            f"Have a superuser run `ALTER ROLE {found['quoted']} CREATEROLE`."
        )
    if found["owner"]:
        return
    if not found["makes_schemas"]:
        raise InvalidInput(f"{found['role']} may not create a schema in this database. Use one that it owns.")
    await db.execute(
        """CREATE SCHEMA atlas;
           REVOKE ALL ON SCHEMA atlas FROM PUBLIC;
           CREATE TABLE atlas.migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
    )
