"""Becoming a member, by founding a team or with an invite, and what a founder does for the others."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import asyncpg

from agent_memory.client.operations.team import Granted, Invitation, Revoked
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Conflict, InvalidInput, Unavailable
from agent_memory.team import address, credentials, invites, postgres, roles, roster, schema
from agent_memory.team.address import SYSTEM_ROOTS, Address
from agent_memory.team.credentials import Credentials
from agent_memory.team.invites import Invite
from agent_memory.team.postgres import Connection, Refused, RoleRetired, WrongPassword
from agent_memory.team.roles import Access
from agent_memory.team.roster import Roster
from cortexdb.model import iso

_TIMEOUT = 20.0
_LONG_TIMEOUT = 540.0  # for work that grows with the team's data
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
_REVOKED = "This invite has been revoked, or replaced by a newer one. Ask for a new one."
_USED = (
    "This invite has been used already, or has expired. Each machine needs its own, within a week: ask for a new one."
)


async def with_defaults(settings: Settings, admin: Address) -> Address:
    """Spell out the DSN's TLS settings, since invites pass them on to the members."""
    if overruled := [name for name in postgres.SESSION if name in admin.options.lower().replace("-", "_")]:
        raise InvalidInput(f"The DSN's options set {overruled[0]}, which Atlas sets itself. Take it out.")
    if admin.sslrootcert and admin.sslmode in ("allow", "prefer", "require"):
        admin = replace(admin, sslmode="verify-full" if admin.sslrootcert == SYSTEM_ROOTS else "verify-ca")
    if admin.sslmode.startswith("verify") and not admin.sslrootcert:
        usual = settings.home / ".postgresql/root.crt"
        admin = replace(admin, sslrootcert=str(usual) if await asyncio.to_thread(usual.exists) else SYSTEM_ROOTS)
    await asyncio.to_thread(_read_roots, admin)
    return admin


async def migrate(admin: Address, role: str | None) -> tuple[list[str], bool]:
    """The migrations that were applied, and whether `role` is still a member's. It must be of this team."""
    async with postgres.session(admin, _LONG_TIMEOUT) as db, db.transaction():
        applied = await schema.migrate(db)
        if role and not role.startswith(f"{await roles.group(db)}_"):
            raise Conflict("This machine is in another team. Run `agent-memory team leave` first.")
        await roles.open_to_members(db)
        return applied, await roles.make_founder(db, role)


async def found(settings: Settings, admin: Address, name: str) -> tuple[Address, Roster]:
    """A founder works through a role like any member's, so row-level security binds them too."""
    password = roles.new_password()

    async def enrol(secret: str) -> str:
        try:
            _, role = await roles.enrol(db, name, secret)
        except Conflict:
            raise Conflict(f"The team has a member named {name} already. Give this machine another --name.") from None
        await roles.make_founder(db, role)
        return role

    async with _admin_session(admin) as db:
        role = await roles.with_password(db, admin, password, enrol)
        invite = await _make_invite(db, admin, role, password)
        remedy = await _how_to_admit_members(db, admin)
    try:
        return await _join(settings, invite, admin)
    except (WrongPassword, RoleRetired):  # neither can be true: the role and its password were made a moment ago
        raise InvalidInput(f"Postgres at {admin.server} lets the DSN's role in, but no member. {remedy}") from None
    except Refused as error:
        raise InvalidInput(f"{error} {remedy}") from None


async def renew(settings: Settings, admin: Address, role: str) -> Address:
    """Save the founder's login afresh, since the server may have moved or the credentials been lost."""
    password = roles.new_password()
    async with _admin_session(admin) as db:
        invite = await _make_invite(db, admin, role, password)
        await roles.with_password(db, admin, password, partial(roles.change_password, db, role))
    login = await asyncio.to_thread(credentials.with_roots, settings, invite.login, invite.roots)
    await asyncio.to_thread(credentials.save, settings, Credentials(login, admin))
    return login


async def accept(settings: Settings, invite: Invite) -> tuple[Address, Roster]:
    if await asyncio.to_thread(credentials.file_for(settings, invite.login.role).exists):  # another store's
        raise InvalidInput(_USED)
    try:
        return await _join(settings, invite, None)
    except RoleRetired:
        raise InvalidInput(_REVOKED) from None
    except WrongPassword:
        raise InvalidInput(_USED) from None


async def _join(settings: Settings, invite: Invite, admin: Address | None) -> tuple[Address, Roster]:
    """Accept the invite and change its password, so that the token is of no use to whoever finds it later."""

    async def take_over(secret: str) -> Roster:
        try:
            await schema.check(db)
        except (asyncpg.UndefinedTableError, asyncpg.InsufficientPrivilegeError):
            raise InvalidInput(f"The invite's team is no longer at {login.server}. Ask for a new one.") from None
        if await roles.has_expired(db, login.role):  # a pooler with an open connection does not ask the server
            raise InvalidInput(_USED)
        if not await db.fetchval("SELECT atlas.accept_invite()"):
            raise InvalidInput(_USED if await db.fetchval("SELECT atlas.me()") else _REVOKED)
        await roles.change_password(db, login.role, secret)
        current = await roster.read(db)
        await asyncio.to_thread(credentials.save, settings, Credentials(own, admin))
        return current

    try:
        login = await asyncio.to_thread(credentials.with_roots, settings, invite.login, invite.roots)
        own = replace(login, password=roles.new_password())
        async with postgres.session(login, _TIMEOUT) as db:
            await postgres.require_role(db, login)
            return own, await roles.with_password(db, login, own.password, take_over)
    except (AtlasError, OSError):
        await asyncio.to_thread(credentials.drop, settings, invite.login.role)
        raise


async def invite(admin: Address, name: str, access: Access, host: str | None) -> Invitation:
    password = roles.new_password()

    async def enrol(secret: str) -> tuple[str, list[str], Invite]:
        member, role = await roles.enrol(db, name, secret)
        projects = await roles.allow(db, member, access)
        invitation = await _make_invite(db, admin, role, password)
        if host:
            invitation = replace(invitation, login=_with_host(invitation.login, host))
        return member, projects, invitation

    async with _admin_session(admin) as db:
        earlier_role = await roles.role_of(db, name)
        name, projects, invitation = await roles.with_password(db, admin, password, enrol)
        login = invitation.login
        expires_at = await roles.valid_until(db, login.role)
        if earlier_role:
            await roles.end_connections(db, earlier_role)
    warnings = []
    if not projects and not access.everywhere:
        warnings.append("No project is shared yet, so it covers none. Run `team share` in one, and then `team grant`.")
    if login.is_local:
        warnings.append(f"{login.server} can be reached only from this machine. For another, invite with --host.")
    elif not login.sslmode.startswith("verify"):
        warnings.append("The server's certificate is not checked. Run `team init` with sslmode=verify-full in the DSN.")
    token = invites.encode(invitation)
    return {
        **_granted(name, projects, access),
        "token": token,
        "expires_at": iso(expires_at),
        "server": login.server,
        "warnings": warnings,
    }


async def grant(admin: Address, name: str, access: Access) -> Granted:
    async with _admin_session(admin) as db, db.transaction():
        name, _ = await roles.find(db, name)
        return _granted(name, await roles.allow(db, name, access), access)


async def revoke(admin: Address, name: str, own_role: str) -> Revoked:
    async with postgres.session(admin, _TIMEOUT) as db:  # whatever the schema's version: this cannot wait
        name, role = await roles.find(db, name)
        if role == own_role:
            raise InvalidInput(f"{name} is this machine. Run `agent-memory team leave` instead.")
        return {"name": name, "connections": await roles.revoke(db, role)}


async def erase(admin: Address, project: str) -> None:
    async with _admin_session(admin, _LONG_TIMEOUT) as db:
        await db.execute("DELETE FROM atlas.projects WHERE id = $1", project)


@asynccontextmanager
async def _admin_session(admin: Address, timeout: float = _TIMEOUT) -> AsyncIterator[Connection]:
    async with postgres.session(admin, timeout) as db:
        await schema.check(db)
        yield db


async def _make_invite(db: Connection, admin: Address, role: str, password: str) -> Invite:
    """An invite takes the server's address and TLS settings from the founder's DSN, and nothing of its login."""
    ((database, admin_role),) = await db.fetch("SELECT current_database(), session_user")
    tenant = re.fullmatch(rf"{re.escape(admin_role)}(\W.*)", admin.user)  # as in ROLE.PROJECT, which a pooler takes off
    login = replace(
        admin,
        dbname=admin.dbname or database,  # a pooler may have its own name for it
        user=role + (tenant[1] if tenant else ""),
        password=password,
        sslmode="require" if db.is_encrypted and admin.sslmode in ("allow", "prefer") else admin.sslmode,
        sslrootcert=SYSTEM_ROOTS if admin.sslrootcert == SYSTEM_ROOTS else "",
        sslcert="",
        sslkey="",
    )
    return Invite(login, await asyncio.to_thread(_read_roots, admin))


async def _how_to_admit_members(db: Connection, admin: Address) -> str:
    database, group = await db.fetchval("SELECT current_database()"), await roles.group(db)
    if await postgres.is_pooled(db):
        return (
            "Each member gets a new role, so the pooler must look roles up in Postgres: in PgBouncer, set `auth_user`. "
            f"The server's pg_hba.conf must let the group {group} in from the pooler. Then try again."
        )
    line = f"local {database} +{group}" if admin.host[:1] in ("", "/") else f"host {database} +{group} all"
    return (
        f"Members need `{line} scram-sha-256` in pg_hba.conf, above any line for all users and below one for the "
        "DSN's own role. Reload Postgres, and try again."
    )


def _read_roots(admin: Address) -> str:
    """The certificates in the DSN's sslrootcert, without any key that the file may also hold."""
    if admin.sslrootcert in ("", SYSTEM_ROOTS):
        return ""
    try:
        text = Path(admin.sslrootcert).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise Unavailable(f"Cannot read the DSN's sslrootcert: {error}.") from None
    roots = "".join(f"{certificate}\n" for certificate in _CERTIFICATE.findall(text))
    if not roots:
        raise InvalidInput(f"{admin.sslrootcert} holds no certificate. Give sslrootcert a PEM file.")
    if len(roots) > invites.LARGEST_ROOTS:
        raise InvalidInput(
            f"{admin.sslrootcert} is over the limit of {invites.LARGEST_ROOTS:,} characters that an invite can carry. "
            "Give only the server's own authority, or sslrootcert=system."
        )
    return roots


def _with_host(login: Address, host: str) -> Address:
    if not (place := re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::([0-9]+))?", host)):
        raise InvalidInput(f"host must be HOST or HOST:PORT, with an IPv6 address in brackets, not {host!r}.")
    return address.parse(replace(login, host=place[1] or place[2], port=place[3] or login.port).url)


def _granted(name: str, projects: list[str], access: Access) -> Granted:
    return {"name": name, "projects": projects, "all_projects": access.everywhere, "read_only": access.read_only}
