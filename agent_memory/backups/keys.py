"""The age key of a user's backups, in a file that the `age` tool reads too."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory import files
from agent_memory.backups import snapshots
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

_LARGEST = 64 << 10


def own(settings: Settings) -> list["Identity"]:
    """The keys in the user's file, which is made if there is none. New backups are encrypted to the first."""
    from pyrage.x25519 import Identity

    if not settings.backup_key.exists():
        if snapshots.of_this_location(settings):  # the user's copy would not open what a new key sealed
            raise NotFound(
                f"{settings.backup_key} is missing, so no backup is taken. Put your copy of it there. If it is lost "
                f"for good, move the old backups out of {settings.backup_dir}, and the next backup makes a new key."
            )
        with files.staged(settings.backup_key, _as_text(Identity.generate()).encode()) as made:
            _untold(settings).touch(mode=0o600)
            with suppress(FileExistsError):  # two stores may make it at once, and both must use the same
                os.link(made, settings.backup_key)
    return read(settings.backup_key)


def available(settings: Settings, given: Path | None = None) -> list["Identity"]:
    """The keys to open a backup with."""
    if given is None:
        return read(settings.backup_key)
    return read(given) + _held(settings)


def read(path: Path) -> list["Identity"]:
    from pyrage import IdentityError
    from pyrage.x25519 import Identity

    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = [line.strip() for line in file.read(_LARGEST).splitlines()]
        if keys := [Identity.from_str(line) for line in lines if line and not line.startswith("#")]:
            return keys
    except FileNotFoundError:
        raise NotFound(f"There is no key at {path}. Name your copy of it: `agent-memory restore --key FILE`.") from None
    except (UnicodeDecodeError, IdentityError):
        pass
    raise InvalidInput(
        f"{path} is not a backup key: that is UTF-8 text with a line that starts AGE-SECRET-KEY-1, and # comments. "
        "Use your copy of the key."
    )


def adopt(settings: Settings, given: Path) -> None:
    """Add another machine's keys to the user's file, so that its backups open here from now on."""
    if not (held := _held(settings)) and settings.backup_key.exists():
        settings.backup_key.replace(settings.backup_key.with_suffix(".damaged"))
    if new := [key for key in read(given) if str(key) not in map(str, held)]:
        files.write(settings.backup_key, "".join(map(_as_text, held + new)).encode())


def advice(settings: Settings) -> str | None:
    """What the user has yet to hear about a new key."""
    if not (_untold(settings).exists() and settings.backup_key.exists()):
        return None
    return (
        f"Backups are encrypted with the key in {settings.backup_key}. Keep a copy of that file away from this "
        "machine, such as in a password manager: without it no backup can be opened."
    )


def mark_told(settings: Settings) -> None:
    _untold(settings).unlink(missing_ok=True)


def _held(settings: Settings) -> list["Identity"]:
    with suppress(NotFound, InvalidInput):
        return read(settings.backup_key)
    return []


def _untold(settings: Settings) -> Path:
    return settings.backup_key.with_suffix(".untold")


def _as_text(key: "Identity") -> str:
    return f"# Opens Atlas's backups. Public key: {key.to_public()}\n{key}\n"
