"""The age key of a user's backups, in a file that the `age` tool reads too."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_memory.backups import snapshots
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.platform import files

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

_LARGEST = 64 << 10
_REPLACEMENT_FILE = "backup-{}.key"
_REPLACED = (
    "The backup key was missing or damaged, so Atlas made a new one. "
    "Earlier backups stay, and open once your copy of the old key is back."
)


def own(settings: Settings) -> list["Identity"]:
    """The user's keys. New backups are encrypted to the first, which is made if the key file is missing or damaged."""
    if not _keys_in(settings.backup_key):
        _make(settings)
    return held(settings)


def held(settings: Settings) -> list["Identity"]:
    """The keys in the key file, and any that were made while it was missing or damaged."""
    paths = [settings.backup_key, *sorted(settings.backup_key.parent.glob(_REPLACEMENT_FILE.format("*")))]
    return list({str(key): key for path in paths for key in _keys_in(path)}.values())


def available(settings: Settings, given: Path | None = None) -> list["Identity"]:
    """The keys to open a backup with. If there is none, the error says what is wrong with the key file."""
    if given is None:
        return held(settings) or read(settings.backup_key)
    return read(given) + held(settings)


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
    """Add another machine's keys to the user's file, so that its backups open here from now on.

    If no backup uses the present key yet, they go first and so encrypt new backups: the user has a copy of them.
    """
    from agent_memory.backups import archive

    if not (present := _keys_in(settings.backup_key)):
        _set_aside(settings.backup_key)
    if new := [key for key in read(given) if str(key) not in map(str, present)]:
        backups = snapshots.in_folder(settings.backup_dir)
        is_unused = all(archive.needs_another_key(backup.path, present) for backup in backups)
        files.write(settings.backup_key, "".join(map(_as_text, new + present if is_unused else present + new)).encode())


def advice(settings: Settings) -> str | None:
    """The reminder to keep a copy of a new key, until `mark_told` is called."""
    if not (_advice_file(settings).exists() and settings.backup_key.exists()):
        return None
    advice = (
        f"Backups are encrypted with the key in {settings.backup_key}. Keep a copy of that file away from this "
        "machine, such as in a password manager: without it no backup can be opened."
    )
    return f"{_advice_file(settings).read_text(encoding='utf-8')} {advice}".strip()


def mark_told(settings: Settings) -> None:
    _advice_file(settings).unlink(missing_ok=True)


def _make(settings: Settings) -> None:
    from pyrage.x25519 import Identity

    key = Identity.generate()
    text = _as_text(key).encode()
    is_replacement = _set_aside(settings.backup_key) or bool(snapshots.in_folder(settings.backup_dir))
    if is_replacement:  # it gets a file of its own too, since the user may copy the old key over this one
        files.write(settings.backup_key.with_name(_REPLACEMENT_FILE.format(str(key.to_public())[-8:])), text)
    files.write(_advice_file(settings), _REPLACED.encode() if is_replacement else b"")
    # Two stores may make it at once, and both must use the same.
    with files.staged(settings.backup_key, text) as made, suppress(FileExistsError):
        os.link(made, settings.backup_key)


def _set_aside(damaged: Path) -> bool:
    """Rename a damaged key file, which a person may be able to repair. Return whether there was one."""
    if not os.path.lexists(damaged) or _keys_in(damaged):
        return False
    damaged.rename(damaged.with_name(f"{damaged.name}.damaged-{os.urandom(4).hex()}"))
    return True


def _keys_in(path: Path) -> list["Identity"]:
    with suppress(NotFound, InvalidInput):
        return read(path)
    return []


def _advice_file(settings: Settings) -> Path:
    return settings.backup_key.with_suffix(".untold")


def _as_text(key: "Identity") -> str:
    return f"# Opens Atlas's backups. Public key: {key.to_public()}\n{key}\n"
