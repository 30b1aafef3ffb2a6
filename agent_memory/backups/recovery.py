"""Recovery as the service starts: restores lost or damaged files, and backs up a store before a migration.

Only the files that are lost are restored, so sound ones keep their newer writes. A note that no backup has is rebuilt
from the search index, which lacks its front matter, its secrets and the levels of its headings. A memory whose text has
changed on the disk is noticed by its digest. Tasks and messages have no digest, so in them a changed byte that leaves
the database valid goes unseen.
"""

import logging
import os
import re
import shutil
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_memory.backups import contents, inspection, keys, recovery_notice, snapshots, workspace
from agent_memory.backups.snapshots import Snapshot, local_time
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Unavailable
from agent_memory.platform import files
from agent_memory.text.words import counted
from cortexdb.errors import CortexError
from cortexdb.model import Memory, digest

if TYPE_CHECKING:
    from agent_memory.backups.unpacked import UnpackedBackup

log = logging.getLogger("recovery")

_MISSING = "was missing"
_EMPTY = "was empty"
_BEHIND = "had lost writes that its last backup has"
_SECTION_SOURCE = re.compile(r"(.*?\.md)(?:#(.*))?", re.IGNORECASE | re.DOTALL)
_MOST_NAMED = 5


def prepare(settings: Settings) -> bool:
    """Make the store fit to open, and return whether anything was restored. The caller holds the store's lock."""
    without_wal = [name for name in contents.DATABASES if _has_lost_its_wal(settings, name)]  # before any is opened
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.exclusively(settings, timeout=0))
        except Unavailable:  # a backup that outlived its service, or a restore that has yet to stop this one
            if not _needs_recovery(settings):
                return False
            stack.enter_context(workspace.exclusively(settings))
        return _recover(settings, without_wal)


def _needs_recovery(settings: Settings) -> bool:
    if workspace.swap_is_pending(settings) or _outdated(_formats(settings)):
        return True
    return bool(_lost(settings, _backups(settings)))


def _recover(settings: Settings, without_wal: list[str]) -> bool:
    shutil.rmtree(workspace.for_backup(settings), ignore_errors=True)
    workspace.resume_swap(settings)
    backups, missing = _backups(settings), _missing(settings)
    if not workspace.swap_is_pending(settings) and (lost := _lost(settings, backups)):
        _restore_lost(settings, lost, backups)
    if _outdated(formats := _formats(settings)):
        _back_up_before_migrating(settings, formats)
    restored = workspace.finish_swap(settings)

    if missing and not backups:
        text = f"Atlas found that {_describe(dict.fromkeys(missing, _MISSING))}, and has no backup in"
        _tell(settings, f"{text} {settings.backup_dir}. It starts those files empty.", mended=False)
    if without_wal:
        text = f"Atlas found that {_describe(dict.fromkeys(without_wal, 'had lost its WAL'))} after a crash."
        _tell(settings, f"{text} The last writes before the crash may be missing.")
    if contents.CORTEX not in missing:
        _repair_texts(settings, backups, has_lost_notes=_is_whole_memory_folder(missing))
    return restored


def _tell(settings: Settings, text: str, *, mended: bool = True) -> None:
    log.warning("%s", text)
    with suppress(OSError):
        recovery_notice.add(settings, text, mended=mended)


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


def _is_whole_memory_folder(names: Collection[str], among: Iterable[str] = contents.DATABASES) -> bool:
    """Whether these are all the databases of the memory folder."""
    return all(name in names for name in among if name in contents.DATABASES and name != contents.CORTEX)


def _repair_texts(settings: Settings, backups: list[Snapshot], *, has_lost_notes: bool) -> None:
    """Rebuild lost notes and repair altered memories. A CortexDB that is damaged or too new is left untouched."""
    try:
        if not 0 < _formats(settings).get(contents.CORTEX, 0) <= inspection.current_format(contents.CORTEX):
            return
        if has_lost_notes:
            for text in _rebuild_notes(settings):
                _tell(settings, text)
        if mended := _repair_altered_texts(settings, [backup.path for backup in backups]):
            _tell(settings, mended)
    except (sqlite3.Error, OSError) as error:
        log.warning("could not check CortexDB's texts: %s", error)
    finally:
        shutil.rmtree(workspace.for_backup(settings), ignore_errors=True)


def _backups(settings: Settings) -> list[Snapshot]:
    try:
        return snapshots.restorable(settings)
    except OSError as error:
        log.warning("cannot look for backups: %s", error)
        return []


def _lost(settings: Settings, backups: list[Snapshot]) -> dict[str, str]:
    """The files that a backup should replace, each with what is wrong with it."""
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
        lost |= _sound_but_stale(settings, sound, backups[0])
    return lost


def _sound_but_stale(settings: Settings, sound: dict[str, sqlite3.Connection], newest: Snapshot) -> dict[str, str]:
    """The files that pass every check, yet hold less than the newest backup."""
    cortex = sound[contents.CORTEX]
    last, store = snapshots.last_backup(settings), inspection.identity(cortex)
    # A WAL that is lost or damaged leaves a sound database, only an older one.
    if last and last.store == store and inspection.progress(cortex) < last.progress and last.is_whole(settings):
        return {contents.CORTEX: _BEHIND}
    if store != newest.store and inspection.is_empty({contents.CORTEX: cortex}):
        # A start with no key, or `Cortex`, has made a new store in place of the one that was backed up.
        markdown = list(contents.markdown(settings))
        emptied = [*sound, *markdown] if inspection.is_empty(sound, markdown) else [contents.CORTEX]
        return dict.fromkeys(emptied, _EMPTY)
    return {}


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


def _restore_lost(settings: Settings, lost: dict[str, str], backups: list[Snapshot]) -> None:
    """Restore only the lost files, so that every sound one keeps its newer writes."""
    from agent_memory.backups.unpacked import UnpackedBackup

    candidates = [backup.path for backup in _fitting_backups(settings, lost, backups)]
    try:
        unpacked = UnpackedBackup.first_good(settings, candidates, keys.available(settings))
        _, in_notes = unpacked.forget_again()
    except (AtlasError, CortexError, OSError, sqlite3.Error) as error:
        text = f"Atlas found that {_describe(lost)}, and could not restore it from {settings.backup_dir}. {error}"
        log.error("%s", text)
        with suppress(OSError):
            recovery_notice.announce(settings, text, mended=False)
        return
    # A database that is new in this release is in no earlier backup.
    restorable = {name: fault for name, fault in lost.items() if name in unpacked.manifest.files}
    if restorable:
        plan = _swap_plan(settings, restorable, unpacked, in_notes)
        log.warning("%s", plan.news)
        workspace.begin_swap(settings, plan)


def _fitting_backups(settings: Settings, lost: dict[str, str], backups: list[Snapshot]) -> list[Snapshot]:
    if lost.get(contents.CORTEX) == _BEHIND:  # any earlier one may be further behind still
        return backups[:1]
    if contents.CORTEX in lost:
        return backups
    store = inspection.current_identity(settings)  # another store's files would not fit this CortexDB
    return [backup for backup in backups if backup.store == store] or backups


def _swap_plan(
    settings: Settings, lost: dict[str, str], unpacked: "UnpackedBackup", in_notes: list[Memory]
) -> workspace.SwapPlan:
    incoming, outgoing = list(lost), list(lost)
    if _is_whole_memory_folder(lost, among=unpacked.manifest.files):
        _restore_links(settings, unpacked.manifest.links)
        incoming += _notes_to_restore(settings, unpacked, has_index=contents.CORTEX not in lost)
    if lost.get(contents.CORTEX) in (_MISSING, _EMPTY):
        incoming += unpacked.missing_configuration()
    if contents.CORTEX in lost:
        # hot.md and session.md are copied aside, since they may show what is newer than the backup.
        outgoing += [name for name in contents.HOT_FILES if name not in lost]
        erasures = []  # the incoming CortexDB has them queued already
    else:
        erasures = [asdict(memory) for memory in in_notes]
    paths = [path for name in outgoing for path in contents.with_companions(contents.place(settings, name))]
    aside = str(workspace.new_aside_folder(settings)) if any(map(Path.exists, paths)) else None
    return workspace.SwapPlan(incoming, outgoing, aside, _report(lost, unpacked, aside), erasures)


def _report(lost: dict[str, str], unpacked: "UnpackedBackup", aside: str | None) -> str:
    text = (
        f"At {local_time(time.time())} Atlas found that {_describe(lost)}, and restored what was lost from the backup "
        f"of {local_time(unpacked.manifest.at)}. Later writes to those files are missing."
    )
    if aside:
        text += f" The old files are in {aside}."
    if unpacked.passed_over:
        text += f" A newer backup was passed over: {unpacked.passed_over[0]}"
    if warning := unpacked.ledger_warning():
        text += f" {warning}"
    return text


def _restore_links(settings: Settings, links: dict[str, str]) -> None:
    """A linked vault was not lost with the memory folder, so it only needs its link again."""
    for name, target in links.items():
        link = contents.place(settings, name)
        if os.path.isdir(target) and not os.path.lexists(link):
            files.make_folder(link.parent)
            link.symlink_to(target)


def _notes_to_restore(settings: Settings, unpacked: "UnpackedBackup", *, has_index: bool) -> list[str]:
    linked = tuple(f"{folder}/" for folder in contents.links(settings))
    unpacked_cortex = workspace.for_restore(settings) / contents.CORTEX
    deleted = _notes_deleted_since(settings, unpacked_cortex) if has_index else set()
    return [name for name in unpacked.missing_notes() if name not in deleted and not name.startswith(linked)]


def _describe(lost: dict[str, str]) -> str:
    first = contents.CORTEX if contents.CORTEX in lost else next(iter(lost))
    others = f", along with {counted(len(lost) - 1, 'other file')}" if len(lost) > 1 else ""
    return f"{first.partition('/')[2]} {lost[first]}{others}"


def _formats(settings: Settings) -> dict[str, int]:
    """The format of each database that can be opened and is not empty."""
    formats = {}
    for name in contents.DATABASES:
        with suppress(sqlite3.Error):
            formats[name] = inspection.format_of(contents.place(settings, name))
    return {name: number for name, number in formats.items() if number}


def _outdated(formats: dict[str, int]) -> bool:
    return any(number < inspection.current_format(name) for name, number in formats.items())


def _back_up_before_migrating(settings: Settings, formats: dict[str, int]) -> None:
    from agent_memory.backups.backup import EmptyStore, take_backup

    names = [name for name in formats if name == contents.CORTEX or not _fault(settings, name)]
    try:
        if snapshot := take_backup(settings, "migration", time.time(), if_changed=True, databases=names):
            log.info("backed up to %s before migrating", snapshot.path)
    except EmptyStore:
        pass
    except AtlasError as error:
        raise Unavailable(f"The store needs a migration, which waits until it has been backed up. {error}") from None


class _Section(NamedTuple):
    heading: str | None
    text: str  # in a note, its first line is the headings that lead to it
    at: float


def _notes_deleted_since(settings: Settings, unpacked_cortex: Path) -> set[str]:
    """The notes that the backup's index has and the current one lacks: the user has deleted them."""
    present = _indexed_sections(contents.place(settings, contents.CORTEX))
    return _indexed_sections(unpacked_cortex).keys() - present.keys() - set(contents.HOT_FILES)


def _rebuild_notes(settings: Settings) -> Iterator[str]:
    """Write out the notes that only CortexDB's index still has, before it drops them. Yield what to tell the user."""
    rebuilt, newer = 0, {}
    for name, sections in _indexed_sections(contents.place(settings, contents.CORTEX)).items():
        path, text = contents.place(settings, name), _render_note(name, sections).encode()
        if not path.exists():
            files.write(path, text)
            rebuilt += 1
        elif max(section.at for section in sections) > path.stat().st_mtime + 0.001:
            newer[name] = text
    if rebuilt:
        yield f"It rebuilt {counted(rebuilt, 'note')} from its search index, which has the text and not the layout."
    if newer:
        aside = workspace.new_aside_folder(settings)
        for name, text in newer.items():
            files.write(aside / name, text)
        yield f"The later text of {counted(len(newer), 'note')} that changed after the backup is in {aside}."


def _indexed_sections(cortex: Path) -> dict[str, list[_Section]]:
    """Each Markdown file's sections, by the file's name in a backup."""
    found = defaultdict(list)
    query = "SELECT source, text, at FROM memories WHERE category = 'section' ORDER BY seq"
    with suppress(sqlite3.Error), closing(inspection.connect(cortex)) as db:
        for source, text, at in db.execute(query):
            if (match := _SECTION_SOURCE.fullmatch(source or "")) and contents.is_known(name := f"memory/{match[1]}"):
                found[name].append(_Section(match[2], text, at))
    return found


def _render_note(name: str, sections: Iterable[_Section]) -> str:
    blocks, last = [], None
    for heading, text, _ in sections:
        if heading and heading != last:
            blocks.append(f"## {heading}")
        blocks.append(text.partition("\n")[2] if heading and name not in contents.HOT_FILES else text)
        last = heading
    return "\n\n".join(filter(None, blocks)) + "\n"


def _repair_altered_texts(settings: Settings, backups: Sequence[Path]) -> str | None:
    """Restore from a backup the text of each memory that changed on the disk. Return what to tell the user."""
    path = contents.place(settings, contents.CORTEX)
    with closing(inspection.connect(path)) as db:
        altered = inspection.altered_texts(db)
    if not altered or inspection.damage(path, contents.CORTEX):
        return None
    with closing(sqlite3.connect(path)) as db, db:
        query = "SELECT CAST(digest AS BLOB) FROM memories WHERE id = ?"
        originals = _original_texts(settings, backups, {id: db.execute(query, (id,)).fetchone()[0] for id in altered})
        # One that no backup has is taken as it is, so that it can be read and is reported only once.
        rows = [(text, digest(text), id) for id, text in (altered | originals).items()]
        db.executemany("UPDATE memories SET text = ?, digest = ? WHERE id = ?", rows)
    text = f"Atlas found that the text of {counted(len(altered), 'memory', 'memories')} had changed on the disk"
    if left := sorted(altered.keys() - originals.keys()):
        return f"{text}. No backup has {', '.join(left[:_MOST_NAMED])}: check backup with `agent-memory get ID`."
    return f"{text}, and restored it from a backup."


def _original_texts(settings: Settings, backups: Sequence[Path], digests: dict[str, bytes]) -> dict[str, str]:
    from agent_memory.backups import archive

    found: dict[str, str] = {}
    for backup in backups:
        folder = workspace.emptied(workspace.for_backup(settings))
        with suppress(AtlasError, OSError):
            archive.unpack(backup, keys.available(settings), folder)
            with closing(inspection.connect(folder / contents.CORTEX)) as db:
                for id in digests.keys() - found.keys():
                    for (data,) in db.execute("SELECT CAST(text AS BLOB) FROM memories WHERE id = ?", (id,)):
                        if digest(text := data.decode(errors="replace")).encode() == digests[id]:
                            found[id] = text
        if len(found) == len(digests):
            break
    return found
