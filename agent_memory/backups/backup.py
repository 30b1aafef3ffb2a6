"""Takes a backup beside a running service, and rotates the older ones. The caller holds `workspace.exclusively`.

Rotation goes by backup number and never by today's date, so a wrong clock cannot make every backup old at once.
"""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pyrage.x25519 import Identity

from agent_memory.backups import archive, contents, inspection, keys, ledger, recovery_notice, snapshots, workspace
from agent_memory.backups.archive import Manifest
from agent_memory.backups.snapshots import Kind, LastBackup, Snapshot
from agent_memory.config import Settings
from agent_memory.errors import Conflict, Unavailable
from agent_memory.platform import files
from agent_memory.text.words import counted
from agent_memory.version import __version__
from cortexdb.database import copy_database, is_damage

_CONSISTENT_READ_TRIES = 200
_ROOM_LEFT = 16 << 20  # for the service's own writes
# What counts as a change. Presence, counters and the journal move with every conversation, and do not.
_CHANGE_QUERIES = {
    contents.CORTEX: "SELECT name, seq FROM sqlite_sequence WHERE name IN ('memories', 'changes') ORDER BY name",
    contents.TASKS: "SELECT id, status, token, run_at FROM tasks ORDER BY seq",
    contents.MESSAGES: "SELECT id, (SELECT count(*) FROM acknowledgements WHERE message = id) FROM messages",
}
_WEEKS_KEPT = 4
_SPECIAL_KEPT = 2  # of each of the kinds "migration" and "replaced"
_COUNTS = {
    contents.CORTEX: {
        # Without those that follow a file or a branch, or that expire.
        "memories": """SELECT count(*) FROM memories
                       WHERE category IN ('note', 'lesson', 'decision') AND kind != 'working'""",
        "forgotten": "SELECT count(*) FROM tombstones",
    },
    contents.TASKS: {
        "tasks": "SELECT count(*) FROM tasks",
        "open tasks": "SELECT count(*) FROM tasks WHERE status IN ('pending', 'leased')",
    },
}


class EmptyStore(Conflict):
    """There is nothing to back up."""


class _Copy(NamedTuple):
    """What is known of the store's files once they are in the workspace."""

    manifest: Manifest
    state: str
    forgotten: set[ledger.Entry]


def take_backup(
    settings: Settings,
    kind: Kind,
    at: float,
    *,
    if_changed: bool = False,
    rotate: bool = True,
    databases: Sequence[str] | None = None,
) -> Snapshot | None:
    """Return the new backup; or with `if_changed`, `None` when the last one holds the same."""
    try:
        names = contents.databases(settings) if databases is None else databases
        _require_present(settings, list(contents.DATABASES) if kind == "regular" else [contents.CORTEX])
        copy = _copy_store(settings, names, kind, at, if_changed)
        if copy is None:
            return None
        _require_present(settings, names)  # or the notes were listed while their folder was being deleted
        _require_sound_copies(settings, names)
        return _save(settings, copy, kind, rotate)
    except (OSError, sqlite3.Error) as error:
        if is_damage(error):
            raise _damaged("A database", str(error)) from None
        raise Unavailable(
            f"Cannot back up: {error}. Check the free space and permissions there, or set AGENT_BACKUP_DIR."
        ) from None
    finally:
        shutil.rmtree(workspace.for_backup(settings), ignore_errors=True)


def _copy_store(settings: Settings, databases: Sequence[str], kind: Kind, at: float, if_changed: bool) -> _Copy | None:
    folder = workspace.for_backup(settings)
    with _consistent_reads(settings, databases) as connections:
        markdown = list(contents.markdown(settings))
        if contents.CORTEX not in connections:
            raise _damaged(contents.place(settings, contents.CORTEX), "it is empty")
        if kind != "replaced" and inspection.is_empty(connections, markdown):
            raise EmptyStore("Nothing is stored yet, and an empty store is never backed up.")
        attachments = contents.attachments_for_backup(settings).sizes
        _require_room(settings, databases, sum(attachments.values()))

        plain_files = [*markdown, *attachments, *contents.configuration(settings)]
        hashes = _copy_files(settings, plain_files, workspace.emptied(folder))
        state = _state_digest(kind, connections, hashes)
        if if_changed and _is_saved(settings, state):
            return None

        for name, connection in connections.items():
            files.make_folder((folder / name).parent)
            copy_database(connection, folder / name)
        cortex = connections[contents.CORTEX]
        store, counts = inspection.identity(cortex), _counts(connections)
        manifest = Manifest(__version__, at, store, [*databases, *hashes], counts, contents.links(settings))
        return _Copy(manifest, state, ledger.in_store(cortex))


def _require_sound_copies(settings: Settings, databases: Sequence[str]) -> None:
    for name in databases:
        if damage := inspection.damage(workspace.for_backup(settings) / name, name):
            raise _damaged(contents.place(settings, name), damage)


def _save(settings: Settings, copy: _Copy, kind: Kind, rotate: bool) -> Snapshot:
    manifest, identities = copy.manifest, keys.own(settings)
    ledger.record(settings, manifest.store, copy.forgotten)
    snapshot = snapshots.next_snapshot(settings, manifest.store, kind, manifest.at)
    protect_previous(settings, snapshot, manifest, identities)
    archive.pack(workspace.for_backup(settings), manifest, identities[0], snapshot.path)
    size, progress = snapshot.path.stat().st_size, manifest.count("progress")
    snapshots.save_last_backup(settings, LastBackup(snapshot.path.name, size, copy.state, manifest.store, progress))
    if rotate:
        rotate_backups(settings, snapshot, identities)
    files.remove_temporaries(settings.backup_dir, older_than=86_400)  # a newer one may be another store's
    return snapshot


@contextmanager
def _consistent_reads(settings: Settings, names: Sequence[str]) -> Iterator[dict[str, sqlite3.Connection]]:
    """A read transaction on each database, which holds up no writer.

    If anything was committed while they were opened, they are opened again. Should that never succeed, the order of
    `names` still ensures that no cursor or id points past the end of the CortexDB that is read.
    """
    with ExitStack() as stack:
        readers, observers = (
            {name: stack.enter_context(closing(inspection.connect(contents.place(settings, name)))) for name in names}
            for _ in range(2)
        )

        def commits() -> list[int]:
            return [db.execute("PRAGMA data_version").fetchone()[0] for db in observers.values()]

        for _ in range(_CONSISTENT_READ_TRIES):
            before = commits()
            for db in readers.values():
                db.rollback()
                db.execute("BEGIN")
                db.execute("PRAGMA schema_version").fetchone()
            if commits() == before:
                break
        yield readers


def _require_present(settings: Settings, names: Sequence[str]) -> None:
    for path in (contents.place(settings, name) for name in names):
        if not path.exists():
            raise Unavailable(f"{path} is missing, so no backup was taken. `agent-memory start` brings it back.")


def _require_room(settings: Settings, names: Sequence[str], attached_bytes: int) -> None:
    """A backup must not be what fills the disk."""
    paths = [path for name in names for path in contents.with_companions(contents.place(settings, name))]
    needed = 2 * (sum(path.stat().st_size for path in paths if path.exists()) + attached_bytes) + _ROOM_LEFT
    if (free := shutil.disk_usage(settings.cortex_dir).free) < needed:
        raise Unavailable(
            f"A backup needs {needed >> 20} MiB in {settings.cortex_dir} while it is made, and {free >> 20} are free. "
            "Make room; `df -h` shows which disk."
        )


def _copy_files(settings: Settings, names: Sequence[str], folder: Path) -> dict[str, str]:
    """Return the hash of each file copied. A note that is deleted meanwhile is skipped."""
    copied = {}
    for name in names:
        files.make_folder((folder / name).parent)
        with suppress(FileNotFoundError):
            shutil.copy2(contents.place(settings, name), folder / name)
            with (folder / name).open("rb") as copy:
                copied[name] = hashlib.file_digest(copy, "sha256").hexdigest()
    return copied


def _state_digest(kind: Kind, connections: Mapping[str, sqlite3.Connection], hashes: Mapping[str, str]) -> str:
    state = hashlib.sha256(ascii((kind, hashes)).encode())
    for name, db in connections.items():
        for query in filter(None, ("PRAGMA user_version", _CHANGE_QUERIES.get(name))):
            for row in db.execute(query):
                state.update(ascii(row).encode())
    return state.hexdigest()


def _is_saved(settings: Settings, state: str) -> bool:
    """The last backup counts only while it and its key are there."""
    last = snapshots.last_backup(settings)
    if last is None or last.state != state or not last.is_whole(settings):
        return False
    return archive.manifest_of(settings.backup_dir / last.name, keys.held(settings)) is not None


def _damaged(what: Path | str, how: str) -> Unavailable:
    return Unavailable(f"{what} is damaged ({how}), so no backup was taken. `agent-memory doctor` says how to mend it.")


def protect_previous(settings: Settings, new: Snapshot, manifest: Manifest, identities: list[Identity]) -> None:
    """Take the backup before `new` out of rotation if `new` may lack part of it. Call it before `new` is written."""
    previous = next((backup for backup in snapshots.made_here(settings) if backup.store == new.store), None)
    if previous is None or previous.kind == "replaced":  # a restore drops newer data on purpose
        return
    if (notice := recovery_notice.read(settings)) and not notice.mended:
        previous.keep("it was taken before a loss that could not be restored")
    elif archive.needs_another_key(previous.path, identities):
        previous.keep("it is the last that was made with an earlier key")
    elif (old := archive.manifest_of(previous.path, identities)) and (lost := _what_is_lost(manifest, old)):
        previous.keep(f"it holds {lost} that the next one lacks")


def rotate_backups(settings: Settings, new: Snapshot, identities: list[Identity]) -> None:
    """Delete the backups that `new` makes unnecessary. Those that need another key stay."""
    readable = [b for b in snapshots.made_here(settings) if not archive.needs_another_key(b.path, identities)]
    for backup in _surplus(readable, new, identities):
        if backup != new and backup.why_kept() is None:
            backup.path.unlink(missing_ok=True)


def _surplus(backups: list[Snapshot], new: Snapshot, identities: list[Identity]) -> list[Snapshot]:
    """Regular backups of another store stay, so a store that starts from nothing never pushes out the old one's."""
    regular = [backup for backup in backups if backup.kind == "regular" and backup.store == new.store]
    weekly = _first_of_each_week(regular)[:_WEEKS_KEPT]
    surplus = []
    if new.kind == "regular":
        surplus += [backup for backup in regular if backup not in weekly]
    for kind in ("migration", "replaced"):
        surplus += _surplus_special([backup for backup in backups if backup.kind == kind], weekly, identities)
    return surplus


def _first_of_each_week(backups: Sequence[Snapshot]) -> list[Snapshot]:
    # Newest first, so each week keeps its place in that order and ends up with its first backup.
    return list({datetime.fromtimestamp(backup.at, UTC).isocalendar()[:2]: backup for backup in backups}.values())


def _surplus_special(backups: list[Snapshot], weekly: list[Snapshot], identities: list[Identity]) -> Iterator[Snapshot]:
    """Keep the latest few and the fullest: of several restores in a row, only the first replaced real work."""

    def progress(backup: Snapshot) -> int:
        manifest = archive.manifest_of(backup.path, identities)
        return manifest.count("progress") if manifest else -1

    oldest = weekly[-1].number if len(weekly) == _WEEKS_KEPT else 0
    yield from (backup for backup in backups if backup.number < oldest)
    earlier = [backup for backup in backups if backup.number >= oldest][_SPECIAL_KEPT:]
    if len(earlier) > 1:
        fullest = max(reversed(earlier), key=progress)
        yield from (backup for backup in earlier if backup != fullest)


def _counts(databases: Mapping[str, sqlite3.Connection]) -> dict[str, int]:
    """How much the store holds, so that a backup which lacks part of it can be told from a whole one."""
    cortex = databases[contents.CORTEX]
    found = {"progress": inspection.progress(cortex), "altered": len(inspection.altered_texts(cortex))}
    for name in _COUNTS.keys() & databases.keys():
        found |= {what: databases[name].execute(query).fetchone()[0] for what, query in _COUNTS[name].items()}
    return found


def _what_is_lost(new: Manifest, old: Manifest) -> str | None:
    """Describe what `old` holds and `new` lacks, if that is more than ordinary use would remove."""
    if databases := [name for name in old.files if name in contents.DATABASES and name not in new.files]:
        return databases[0].partition("/")[2]
    if new.count("progress") < old.count("progress"):
        return "writes to CortexDB"
    if new.count("altered") > old.count("altered"):
        return "undamaged text"
    if new.count("tasks") < old.count("open tasks"):
        return counted(old.count("open tasks"), "open task")
    forgotten = new.count("forgotten") - old.count("forgotten")
    if 2 * (new.count("memories") + forgotten) < old.count("memories"):
        return counted(old.count("memories") - new.count("memories"), "memory", "memories")
    return _lost_files(new, old, forgotten)


def _lost_files(new: Manifest, old: Manifest, forgotten: int) -> str | None:
    for folder in contents.NOTE_FOLDERS:
        before, now = _count_notes(old, folder), _count_notes(new, folder)
        if 2 * (now + forgotten) < before:
            return f"{counted(before - now, 'note')} in {folder.partition('/')[2]}/"
    before, now = (sum(map(contents.is_attachment, backup.files)) for backup in (old, new))
    return counted(before - now, "attachment") if 2 * now < before else None


def _count_notes(manifest: Manifest, folder: str) -> int:
    notes = filter(contents.is_markdown, manifest.files)
    return sum(name.startswith(f"{folder}/") and name not in contents.GENERATED for name in notes)
