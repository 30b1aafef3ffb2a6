"""What `doctor` says of a store's files and its backups. It changes nothing."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from agent_memory.backups import contents, inspection, keys, latest, ledger, news, snapshots, swap
from agent_memory.config import Settings
from agent_memory.errors import AtlasError


def databases(settings: Settings) -> Iterator[tuple[Literal["problem"], str]]:
    for name in contents.databases(settings):
        path = contents.place(settings, name)
        try:
            damage = inspection.damage(path, name)
        except sqlite3.Error as error:
            yield "problem", f"{path} cannot be read ({error}). Check the free space and permissions of its folder."
            continue
        if damage and _can_restore(settings):
            yield "problem", f"{path} is damaged ({damage}). `agent-memory restart` restores it from the latest backup."
        elif damage:
            yield (
                "problem",
                f"{path} is damaged ({damage}), and has no backup that opens. Start it empty: `agent-memory stop; "
                f'for f in {shlex.quote(str(path))}*; do mv "$f" "$f.damaged"; done; agent-memory start`.',
            )


def _can_restore(settings: Settings) -> bool:
    recovery = news.latest(settings)
    with suppress(OSError):
        return bool(snapshots.of_this_location(settings)) and (recovery is None or recovery.mended)
    return False


def backups(settings: Settings) -> Iterator[tuple[str, Literal["ok", "note", "problem"], str]]:
    """Each finding's subject, level and message."""
    if recovery := news.latest(settings):
        yield "recovery", "note" if recovery.mended else "problem", recovery.text
    if swap.is_pending(settings):
        yield "recovery", "problem", "A restore was cut short. `agent-memory start` finishes it."
    if settings.aside_dir.is_dir() and any(settings.aside_dir.iterdir()):
        yield "recovery", "note", f"{settings.aside_dir} holds old files, until you delete them."
    try:
        yield "backups", *_state(settings)
    except (AtlasError, OSError) as error:
        yield "backups", "problem", f"The backups cannot be opened. {error}"


def _state(settings: Settings) -> tuple[Literal["ok", "problem"], str]:
    key, folder, last = settings.backup_key, settings.backup_dir, latest.read(settings)
    if not (taken := snapshots.of_this_location(settings)):
        return "ok", "none yet; one is taken after a conversation ends"
    opens = ledger.read(ledger.file(folder, taken[0].store), keys.read(key)) is not None
    if not opens or (last and not last.is_whole(settings)):
        fault = f"The latest backup or its ledger in {folder} is damaged, or does not open with {key}."
        return "problem", f"{fault} Run `agent-memory backup`."
    if key.stat().st_mode & 0o077:
        return "problem", f"Others may read {key}. Run `chmod 600 {shlex.quote(str(key))}`."
    return "ok", f"the latest is of {snapshots.local_time(taken[0].at)}, in {folder}; the key is {key}"
