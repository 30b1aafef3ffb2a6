"""What `doctor` says of a store's files and its backups. It changes nothing."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from agent_memory.backups import archive, contents, inspection, keys, ledger, recovery_notice, snapshots, workspace
from agent_memory.backups.snapshots import Snapshot
from agent_memory.config import Settings
from agent_memory.errors import AtlasError
from agent_memory.text.words import counted

Level = Literal["ok", "note", "problem"]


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
    notice = recovery_notice.read(settings)
    with suppress(OSError):
        return bool(snapshots.restorable(settings)) and (notice is None or notice.mended)
    return False


def backups(settings: Settings) -> Iterator[tuple[str, Level, str]]:
    """Each finding's subject, level and message."""
    if notice := recovery_notice.read(settings):
        yield "recovery", "note" if notice.mended else "problem", notice.text
    if workspace.swap_is_pending(settings):
        yield "recovery", "problem", "A restore was cut short. `agent-memory start` finishes it."
    if settings.aside_dir.is_dir() and any(settings.aside_dir.iterdir()):
        yield "recovery", "note", f"{settings.aside_dir} holds old files, until you delete them."
    try:
        yield from (("backups", level, message) for level, message in _backups(settings))
    except (AtlasError, OSError) as error:
        yield "backups", "problem", f"The backups cannot be opened. {error}"


def _backups(settings: Settings) -> Iterator[tuple[Level, str]]:
    if not (taken := snapshots.restorable(settings)):
        yield "ok", "none yet; one is taken after a conversation ends"
        return
    yield from _keys_and_rotation(settings, taken[0])
    if left_out := contents.attachments_for_backup(settings).left_out:
        yield "note", _not_backed_up(settings, left_out)
    store = inspection.current_identity(settings)
    if earlier := next((backup for backup in taken if store and backup.store != store), None):
        yield "note", _of_an_earlier_store(earlier)


def _keys_and_rotation(settings: Settings, newest: Snapshot) -> Iterator[tuple[Level, str]]:
    here, held = snapshots.made_here(settings), keys.held(settings)
    locked = [backup for backup in here if archive.needs_another_key(backup.path, held)]
    if locked:
        yield "problem" if newest in locked else "note", _without_their_key(settings, locked)
    if newest not in locked:
        yield _latest(settings, newest)
    for kept in here:
        if kept not in locked and (why := kept.why_kept()):
            yield "note", f"Backup {kept.number} is not rotated, since {why}. To let it go, delete {kept.keep_file}."


def _of_an_earlier_store(backup: Snapshot) -> str:
    return (
        f"Backup {backup.number}, of {snapshots.local_time(backup.at)}, is of an earlier store in this folder. "
        f"`agent-memory restore {backup.number}` goes back to that store."
    )


def _without_their_key(settings: Settings, locked: list[Snapshot]) -> str:
    names = ", ".join(backup.path.name for backup in locked)
    return (
        f"{counted(len(locked), 'backup')} cannot be read, since the key is missing or damaged: {names}. To read "
        f"them, copy the old key to {settings.backup_key}. Backups go on under a new key, which is kept if you do."
    )


def _not_backed_up(settings: Settings, names: list[str]) -> str:
    limit = contents.MAX_ATTACHMENT_BYTES >> 20
    return (
        f"Backups leave out {counted(len(names), 'attachment')}, such as {contents.place(settings, names[-1])}: they "
        f"take readable ones, up to {limit} MiB in all. Keep a copy of the rest elsewhere."
    )


def _latest(settings: Settings, backup: Snapshot) -> tuple[Literal["ok", "problem"], str]:
    key, folder, last = settings.backup_key, settings.backup_dir, snapshots.last_backup(settings)
    opens = ledger.read(ledger.file(folder, backup.store), keys.held(settings)) is not None
    if not opens or (last and not last.is_whole(settings)):
        fault = f"The latest backup or its ledger in {folder} is damaged, or does not open with {key}."
        return "problem", f"{fault} Run `agent-memory backup`."
    if not key.exists():
        return "problem", f"{key} is missing. Copy it back, or `agent-memory backup` makes a new one."
    if key.stat().st_mode & 0o077:
        return "problem", f"Others may read {key}. Run `chmod 600 {shlex.quote(str(key))}`."
    return "ok", f"the latest is of {snapshots.local_time(backup.at)}, in {folder}; the key is {key}"
