"""A member's login, in a private file beside config.env."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.platform import files
from agent_memory.team import address, membership
from agent_memory.team.address import Address


@dataclass(frozen=True, slots=True)
class Credentials:
    login: Address
    admin: Address | None = None  # the DSN that a founder gave to `team init`


def load(settings: Settings, role: str) -> Credentials:
    path = file_for(settings, role)
    try:
        saved = json.loads(path.read_bytes())
        return Credentials(address.parse(saved["dsn"]), address.parse(saved["admin"]) if "admin" in saved else None)
    except (OSError, ValueError, TypeError, KeyError, AttributeError, InvalidInput):
        raise Unavailable(
            f"The team's credentials in {path} are missing or cannot be read. "
            "Put back a copy and run `agent-memory restart`, or run `agent-memory team leave` and join again."
        ) from None


def save(settings: Settings, credentials: Credentials) -> None:
    admin = {"admin": credentials.admin.url} if credentials.admin else {}
    path = file_for(settings, credentials.login.role)
    if path.exists():
        path.chmod(0o600)  # a file that is replaced keeps its mode
    files.write(path, json.dumps({"dsn": credentials.login.url, **admin}, indent=2).encode() + b"\n")


def with_roots(settings: Settings, login: Address, roots: str) -> Address:
    """Save the root certificates in a file, and return the login that trusts them."""
    if not roots:
        return login
    path = file_for(settings, login.role).with_suffix(".crt")
    files.write(path, roots.encode())
    return replace(login, sslrootcert=str(path))


def drop(settings: Settings, role: str) -> None:
    for path in _files(settings, role):
        path.unlink(missing_ok=True)


def file_for(settings: Settings, role: str) -> Path:
    """One for each role, since two stores under one HOME may be two members."""
    return settings.config_file.with_name(f"team-{''.join(filter(str.isalnum, role))[-12:]}.json")


def files_of_membership(settings: Settings) -> list[Path]:
    """All that this store keeps of its team, whether or not each exists. Another store's credentials are not."""
    try:
        joined = membership.load(settings)
    except Unavailable:
        joined = None
    return [membership.file_for(settings), *(_files(settings, joined.role) if joined else ())]


def _files(settings: Settings, role: str) -> list[Path]:
    return [file_for(settings, role).with_suffix(suffix) for suffix in (".json", ".crt")]
