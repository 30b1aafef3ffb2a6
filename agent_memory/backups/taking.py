"""Taking a backup beside a running service. The caller holds `workspace.exclusively`."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from agent_memory.backups import (
    archive,
    attachments,
    contents,
    inspection,
    inventory,
    keys,
    latest,
    ledger,
    rotation,
    snapshots,
    workspace,
)
from agent_memory.backups.snapshots import Kind, Snapshot
from agent_memory.config import Settings
from agent_memory.errors import Conflict, Unavailable
from agent_memory.platform import files
from agent_memory.version import __version__
from cortexdb.database import copy_database, is_damage

_TRIES_AT_AN_INSTANT = 200
_ROOM_LEFT = 16 << 20  # for the service's own writes
# What counts as a change. Presence, counters and the journal move with every conversation, and do not.
_TELLTALES = {
    contents.CORTEX: "SELECT name, seq FROM sqlite_sequence WHERE name IN ('memories', 'changes') ORDER BY name",
    contents.TASKS: "SELECT id, status, token, run_at FROM tasks ORDER BY seq",
    contents.MESSAGES: "SELECT id, (SELECT count(*) FROM acknowledgements WHERE message = id) FROM messages",
}


class Empty(Conflict):
    """There is nothing to back up."""


def take(
    settings: Settings,
    kind: Kind,
    at: float,
    *,
    if_changed: bool = False,
    rotate: bool = True,
    databases: Sequence[str] | None = None,
) -> Snapshot | None:
    """The new backup; or with `if_changed`, `None` when the last one holds the same."""
    folder = workspace.taking(settings)
    try:
        names = contents.databases(settings) if databases is None else databases
        _require_present(settings, list(contents.DATABASES) if kind == "regular" else [contents.CORTEX])
        with _at_one_instant(settings, names) as connections:
            markdown = list(contents.markdown(settings))
            if contents.CORTEX not in connections:
                raise _damaged(contents.place(settings, contents.CORTEX), "it is empty")
            if kind != "replaced" and inspection.is_empty(connections, markdown):
                raise Empty("Nothing is stored yet, and an empty store is never backed up.")
            attached = attachments.for_backup(settings).sizes
            _require_room(settings, names, sum(attached.values()))
            plain = [*markdown, *attached, *contents.configuration(settings)]
            hashes = _copy_files(settings, plain, workspace.afresh(folder))
            store, state = inspection.identity(connections[contents.CORTEX]), _state(kind, connections, hashes)
            if if_changed and _is_saved(settings, state):
                return None
            own = keys.own(settings)
            tombstones = ledger.in_store(connections[contents.CORTEX])
            counts = inventory.counts(connections)
            manifest = archive.Manifest(__version__, at, store, [*names, *hashes], counts, contents.links(settings))
            for name, connection in connections.items():
                files.make_folder((folder / name).parent)
                copy_database(connection, folder / name)
        _require_present(settings, names)  # or the notes were listed while their folder was being deleted
        for name in names:
            if damage := inspection.damage(folder / name, name):
                raise _damaged(contents.place(settings, name), damage)
        ledger.record(settings, store, tombstones)
        snapshot = snapshots.following(settings, store, kind, at)
        rotation.protect_previous(settings, snapshot, manifest, own)
        archive.pack(folder, manifest, own[0], snapshot.path)
        size = snapshot.path.stat().st_size
        latest.write(settings, latest.Latest(snapshot.path.name, size, state, store, manifest.count("progress")))
        if rotate:
            rotation.rotate(settings, snapshot, own)
        files.remove_temporaries(settings.backup_dir, older_than=86_400)  # a newer one may be another store's
        return snapshot
    except (OSError, sqlite3.Error) as error:
        if is_damage(error):
            raise _damaged("A database", str(error)) from None
        raise Unavailable(
            f"Cannot back up: {error}. Check the free space and permissions there, or set AGENT_BACKUP_DIR."
        ) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _at_one_instant(settings: Settings, names: Sequence[str]) -> Iterator[dict[str, sqlite3.Connection]]:
    """A read transaction on each database, which holds up no writer.

    They are begun again if anything was committed in between. Should writes never pause for that long, the order of
    `names` still keeps cursors and ids behind what they point to.
    """
    with ExitStack() as stack:
        readers, witnesses = (
            {name: stack.enter_context(closing(inspection.connect(contents.place(settings, name)))) for name in names}
            for _ in range(2)
        )

        def commits() -> list[int]:
            return [db.execute("PRAGMA data_version").fetchone()[0] for db in witnesses.values()]

        for _ in range(_TRIES_AT_AN_INSTANT):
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
    """With a hash of each. A note may be deleted meanwhile."""
    copied = {}
    for name in names:
        files.make_folder((folder / name).parent)
        with suppress(FileNotFoundError):
            shutil.copy2(contents.place(settings, name), folder / name)
            with (folder / name).open("rb") as copy:
                copied[name] = hashlib.file_digest(copy, "sha256").hexdigest()
    return copied


def _state(kind: Kind, connections: Mapping[str, sqlite3.Connection], hashes: Mapping[str, str]) -> str:
    state = hashlib.sha256(ascii((kind, hashes)).encode())
    for name, db in connections.items():
        for query in filter(None, ("PRAGMA user_version", _TELLTALES.get(name))):
            for row in db.execute(query):
                state.update(ascii(row).encode())
    return state.hexdigest()


def _is_saved(settings: Settings, state: str) -> bool:
    """The last backup counts only while it and its key are there."""
    last = latest.read(settings)
    if last is None or last.state != state or not last.is_whole(settings):
        return False
    return archive.manifest_of(settings.backup_dir / last.name, keys.held(settings)) is not None


def _damaged(what: Path | str, how: str) -> Unavailable:
    return Unavailable(f"{what} is damaged ({how}), so no backup was taken. `agent-memory doctor` says how to mend it.")
