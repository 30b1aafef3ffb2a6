"""What the service does before it opens a store: put back what is lost, and back up what is about to be migrated."""

import logging
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict

from agent_memory.backups import contents, inspection, keys, latest, news, snapshots, swap, workspace
from agent_memory.backups.snapshots import Snapshot, local_time
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Unavailable
from agent_memory.plurals import counted
from cortexdb.errors import CortexError

log = logging.getLogger("recovery")

_MISSING = "was missing"
_EMPTY = "was empty"
_BEHIND = "had lost writes that its last backup has"


def prepare(settings: Settings) -> bool:
    """Whether anything was restored. The caller holds the store's lock."""
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.exclusively(settings, patience=0))
        except Unavailable:  # a backup that outlived its service, or a restore that has yet to stop this one
            if not (swap.is_pending(settings) or _outdated(_formats(settings)) or _lost(settings, _backups(settings))):
                return False
            stack.enter_context(workspace.exclusively(settings))
        shutil.rmtree(workspace.taking(settings), ignore_errors=True)
        swap.put_in_place(settings)
        if not swap.is_pending(settings) and (lost := _lost(settings, backups := _backups(settings))):
            _put_back(settings, lost, backups)
        if _outdated(formats := _formats(settings)):
            _back_up_before_migrating(settings, formats)
        return swap.conclude(settings)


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
    if all(name in lost for name in held if name in contents.DATABASES and name != contents.CORTEX):
        incoming += [n for n in held if contents.is_markdown(n) and not contents.place(settings, n).exists()]
    if lost.get(contents.CORTEX) in (_MISSING, _EMPTY):
        incoming += unpacking.membership(settings, unpacked)
    if contents.CORTEX in lost:  # the boards are copied aside, since they may show what is newer than the backup
        outgoing += [name for name in contents.BOARDS if name not in lost]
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
