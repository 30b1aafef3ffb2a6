"""What the service does before it opens a store: put back what is lost, and back up what is about to be migrated."""

import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from agent_memory.backups import (
    altered_text,
    attachments,
    contents,
    inspection,
    keys,
    latest,
    lost_notes,
    news,
    snapshots,
    swap,
    workspace,
)
from agent_memory.backups.snapshots import Snapshot, local_time
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Unavailable
from agent_memory.platform import files
from agent_memory.text.words import counted
from cortexdb.errors import CortexError

if TYPE_CHECKING:
    from agent_memory.backups.archive import Manifest

log = logging.getLogger("recovery")

_MISSING = "was missing"
_EMPTY = "was empty"
_BEHIND = "had lost writes that its last backup has"


def prepare(settings: Settings) -> bool:
    """Whether anything was restored. The caller holds the store's lock."""
    without_wal = [name for name in contents.DATABASES if _has_lost_its_wal(settings, name)]  # before any is opened
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.exclusively(settings, patience=0))
        except Unavailable:  # a backup that outlived its service, or a restore that has yet to stop this one
            if not (swap.is_pending(settings) or _outdated(_formats(settings)) or _lost(settings, _backups(settings))):
                return False
            stack.enter_context(workspace.exclusively(settings))
        shutil.rmtree(workspace.taking(settings), ignore_errors=True)
        swap.put_in_place(settings)
        backups, missing = _backups(settings), _missing(settings)
        if not swap.is_pending(settings) and (lost := _lost(settings, backups)):
            _put_back(settings, lost, backups)
        if _outdated(formats := _formats(settings)):
            _back_up_before_migrating(settings, formats)
        restored = swap.conclude(settings)
        if missing and not backups:
            text = f"Atlas found that {_told(dict.fromkeys(missing, _MISSING))}, and has no backup in"
            _tell(settings, f"{text} {settings.backup_dir}. It starts those files empty.", mended=False)
        if without_wal:
            text = f"Atlas found that {_told(dict.fromkeys(without_wal, 'had lost its WAL'))} after a crash."
            _tell(settings, f"{text} The last writes before the crash may be missing.")
        if contents.CORTEX not in missing:
            _mend_from_cortex(settings, backups, has_lost_notes=_is_whole_folder(missing))
        return restored


def _tell(settings: Settings, text: str, *, mended: bool = True) -> None:
    log.warning("%s", text)
    with suppress(OSError):
        news.add(settings, text, mended=mended)


def _has_lost_its_wal(settings: Settings, name: str) -> bool:
    """SQLite removes a WAL and its index together."""
    path = contents.place(settings, name)
    return os.path.exists(path) and os.path.exists(f"{path}-shm") and not os.path.exists(f"{path}-wal")


def _missing(settings: Settings) -> list[str]:
    """The databases that are gone from a store on which a service has run."""
    missing = [name for name in contents.DATABASES if not contents.place(settings, name).exists()]
    if contents.CORTEX in missing:
        return missing if len(missing) < len(contents.DATABASES) else []
    if contents.TASKS in missing or contents.MESSAGES in missing:  # any other may be new in this release
        with suppress(sqlite3.Error), closing(inspection.connect(contents.place(settings, contents.CORTEX))) as db:
            return missing if inspection.has_been_served(db) else []
    return []


def _is_whole_folder(names: Collection[str], among: Iterable[str] = contents.DATABASES) -> bool:
    """Whether these are all the databases of the memory folder."""
    return all(name in names for name in among if name in contents.DATABASES and name != contents.CORTEX)


def _mend_from_cortex(settings: Settings, backups: list[Snapshot], *, has_lost_notes: bool) -> None:
    """What needs less than a whole file put back. A CortexDB that is damaged or too new is left untouched."""
    try:
        if not 0 < _formats(settings).get(contents.CORTEX, 0) <= inspection.current_format(contents.CORTEX):
            return
        for text in lost_notes.rebuild(settings) if has_lost_notes else ():
            _tell(settings, text)
        if mended := altered_text.mend(settings, [each.path for each in backups]):
            _tell(settings, mended)
    except (sqlite3.Error, OSError) as error:
        log.warning("could not check CortexDB's texts: %s", error)
    finally:
        shutil.rmtree(workspace.taking(settings), ignore_errors=True)


def _backups(settings: Settings) -> list[Snapshot]:
    try:
        return snapshots.of_this_location(settings)
    except OSError as error:
        log.warning("cannot look for backups: %s", error)
        return []


def _lost(settings: Settings, backups: list[Snapshot]) -> dict[str, str]:
    """What is wrong with each file that a backup should replace."""
    if not backups:
        return {}
    lost = {name: fault for name in contents.DATABASES if (fault := _fault(settings, name))}
    if contents.CORTEX in lost:
        return lost
    with suppress(sqlite3.Error, OSError), ExitStack() as stack:
        sound = {
            name: stack.enter_context(closing(inspection.connect(contents.place(settings, name))))
            for name in contents.DATABASES.keys() - lost
        }
        cortex = sound[contents.CORTEX]
        last, store = latest.read(settings), inspection.identity(cortex)
        # A WAL that is lost or damaged leaves a sound database, only an older one.
        if last and last.store == store and inspection.progress(cortex) < last.progress and last.is_whole(settings):
            lost[contents.CORTEX] = _BEHIND
        elif store != backups[0].store and inspection.is_empty({contents.CORTEX: cortex}):
            # A start with no key, or `Cortex`, has made a new store in place of the one that was backed up.
            markdown = list(contents.markdown(settings))
            emptied = [*sound, *markdown] if inspection.is_empty(sound, markdown) else [contents.CORTEX]
            lost |= dict.fromkeys(emptied, _EMPTY)
    return lost


def _fault(settings: Settings, name: str) -> str | None:
    path = contents.place(settings, name)
    try:
        if not path.exists():
            return _MISSING
        if damage := inspection.damage(path, name):
            return f"was damaged ({damage})"
        return None if inspection.format_of(path) else _EMPTY
    except (sqlite3.Error, OSError):  # such as a permission, which no backup mends; opening it will say so
        return None


def _put_back(settings: Settings, lost: dict[str, str], backups: list[Snapshot]) -> None:
    """Only what is lost: every sound file keeps its newer writes."""
    from agent_memory.backups import unpacking

    if lost.get(contents.CORTEX) == _BEHIND:  # any earlier one may be further behind still
        backups = backups[:1]
    elif contents.CORTEX not in lost:  # another store's files would not fit it
        store = inspection.present_identity(settings)
        backups = [each for each in backups if each.store == store] or backups
    try:
        unpacked = unpacking.first_good(settings, [each.path for each in backups], keys.available(settings))
        _, erasures = unpacking.forget_again(settings, unpacked)
    except (AtlasError, CortexError, OSError, sqlite3.Error) as error:
        text = f"Atlas found that {_told(lost)}, and could not restore it from {settings.backup_dir}. {error}"
        log.error("%s", text)
        with suppress(OSError):
            news.announce(settings, text, mended=False)
        return
    held = unpacked.manifest.files
    if not (lost := {name: fault for name, fault in lost.items() if name in held}):  # this release is the first with it
        return
    incoming, outgoing = list(lost), list(lost)
    if _is_whole_folder(lost, among=held):
        incoming += _notes_to_put_back(settings, unpacked.manifest, has_index=contents.CORTEX not in lost)
    if lost.get(contents.CORTEX) in (_MISSING, _EMPTY):
        incoming += unpacking.membership(settings, unpacked)
    if contents.CORTEX in lost:  # the boards are copied aside, since they may show what is newer than the backup
        outgoing += [name for name in contents.HOT_FILES if name not in lost]
    paths = [path for name in outgoing for path in contents.with_companions(contents.place(settings, name))]
    aside = str(workspace.new_aside(settings)) if any(path.exists() for path in paths) else None
    text = " ".join(
        [
            f"At {local_time(time.time())} Atlas found that {_told(lost)}, and restored what was lost from the backup",
            f"of {local_time(unpacked.manifest.at)}. Later writes to those files are missing.",
            *([f"The old files are in {aside}."] if aside else []),
            *(f"A newer backup was passed over: {fault}" for fault in unpacked.passed_over[:1]),
            *filter(None, [unpacking.warning(settings, unpacked)]),
        ]
    )
    log.warning("%s", text)
    quoted = [] if contents.CORTEX in lost else [asdict(memory) for memory in erasures]
    swap.begin(settings, swap.Plan(incoming, outgoing, aside, text, quoted))


def _notes_to_put_back(settings: Settings, manifest: "Manifest", *, has_index: bool) -> list[str]:
    """A vault that was linked has not gone with the folder, so it only needs its link again."""
    for shelf, target in manifest.links.items():
        if os.path.isdir(target) and not os.path.lexists(link := contents.place(settings, shelf)):
            files.make_folder(link.parent)
            link.symlink_to(target)
    linked = tuple(f"{shelf}/" for shelf in contents.links(settings))
    unpacked_cortex = workspace.restoring(settings) / contents.CORTEX
    deleted = lost_notes.deleted_since(settings, unpacked_cortex) if has_index else set()
    missing = contents.missing_markdown(settings, manifest.files) + attachments.missing(settings, manifest.files)
    return [name for name in missing if name not in deleted and not name.startswith(linked)]


def _told(lost: dict[str, str]) -> str:
    first = contents.CORTEX if contents.CORTEX in lost else next(iter(lost))
    others = f", along with {counted(len(lost) - 1, 'other file')}" if len(lost) > 1 else ""
    return f"{first.partition('/')[2]} {lost[first]}{others}"


def _formats(settings: Settings) -> dict[str, int]:
    """Of the databases that hold anything and can be opened."""
    formats = {}
    for name in contents.DATABASES:
        with suppress(sqlite3.Error):
            formats[name] = inspection.format_of(contents.place(settings, name))
    return {name: number for name, number in formats.items() if number}


def _outdated(formats: dict[str, int]) -> bool:
    return any(number < inspection.current_format(name) for name, number in formats.items())


def _back_up_before_migrating(settings: Settings, formats: dict[str, int]) -> None:
    from agent_memory.backups import taking

    names = [name for name in formats if name == contents.CORTEX or not _fault(settings, name)]
    try:
        if snapshot := taking.take(settings, "migration", time.time(), if_changed=True, databases=names):
            log.info("backed up to %s before migrating", snapshot.path)
    except taking.Empty:
        pass
    except AtlasError as error:
        raise Unavailable(f"The store needs a migration, which waits until it has been backed up. {error}") from None
