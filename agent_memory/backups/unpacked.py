"""A backup made ready for a restore: unpacked, checked, and cleared of what has been forgotten since it was taken."""

import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import NamedTuple

from pyrage.x25519 import Identity

from agent_memory.backups import archive, contents, inspection, ledger, snapshots, workspace
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.privacy import fragments, in_databases, in_memories
from agent_memory.privacy.erasure import Erasure, combined
from agent_memory.text import markdown
from cortexdb import erasure_log, memories, outbox
from cortexdb.database import Database
from cortexdb.model import PASSAGE, Memory, Reach, digest

_MOST_NAMED = 3
Digests = dict[tuple[str, str], float]  # when each project forgot the text that has a digest


class UnpackedBackup(NamedTuple):
    """A backup whose files are in `workspace.for_restore`."""

    settings: Settings
    path: Path
    manifest: archive.Manifest
    keys: list[Identity]
    passed_over: list[str]  # what was wrong with each newer backup

    @classmethod
    def first_good(cls, settings: Settings, backups: Sequence[Path], keys: list[Identity]) -> "UnpackedBackup":
        faults: list[str] = []
        for backup in backups:
            try:
                manifest = archive.unpack(backup, keys, workspace.emptied(workspace.for_restore(settings)))
            except archive.Damaged as error:
                faults.append(str(error))
                continue
            if contents.CLAIMS in manifest.files:
                _keep_tokens_rising(settings)
            return cls(settings, backup, manifest, keys, faults)
        advice = "`agent-memory backups` lists the backups that there are."
        raise InvalidInput(" ".join([*faults[:_MOST_NAMED], advice]))

    def ledger_warning(self) -> str | None:
        if self._ledgers():
            return None
        missing = ledger.file(self.path.parent, self.manifest.store)
        return f"{missing} is missing or does not open, so what was forgotten since the newest backup may come back."

    def forget_again(self) -> tuple[int, list[Memory]]:
        """Erase from the unpacked files what has been forgotten since the backup was taken.

        That is known from the ledgers, or else from the newest backup, and from whatever can still be read of the
        current store. Return how many memories are removed, and those whose notes the service has yet to erase.
        """
        ledgers = self._ledgers()
        forgotten = set().union(*ledgers) if ledgers else self._forgotten_in_newest_backup()
        current = contents.place(self.settings, contents.CORTEX)
        with suppress(sqlite3.Error, UnicodeDecodeError), closing(inspection.connect(current)) as db:
            forgotten |= ledger.in_store(db)
        return _repeat_erasures(workspace.for_restore(self.settings), forgotten)

    def missing_notes(self) -> list[str]:
        """The backup's Markdown files and attachments that the store lacks."""
        names = self.manifest.files
        return contents.missing_markdown(self.settings, names) + contents.missing_attachments(self.settings, names)

    def missing_configuration(self) -> list[str]:
        """The team membership and profiles that this machine lacks. Not `config.env`, which names another's folders."""
        names = [name for name in self.manifest.files if contents.is_configuration(name)]
        return [n for n in names if n != "config/config.env" and not contents.place(self.settings, n).exists()]

    def _ledgers(self) -> list[set[ledger.Entry]]:
        paths = {ledger.file(folder, self.manifest.store) for folder in (self.settings.backup_dir, self.path.parent)}
        return [entries for path in paths if (entries := ledger.read(path, self.keys)) is not None]

    def _forgotten_in_newest_backup(self) -> set[ledger.Entry]:
        own = (backup.path for backup in snapshots.in_folder(self.path.parent) if backup.store == self.manifest.store)
        for newer in takewhile(lambda path: path != self.path, own):
            with tempfile.TemporaryDirectory(dir=workspace.for_restore(self.settings)) as folder, suppress(AtlasError):
                archive.unpack(newer, self.keys, Path(folder))
                with closing(inspection.connect(Path(folder, contents.CORTEX))) as db:
                    return ledger.in_store(db)
        return set()


def _keep_tokens_rising(settings: Settings) -> None:
    """A claim's token fences off its earlier holders, so none that was granted since may be granted again."""
    with closing(sqlite3.connect(workspace.for_restore(settings) / contents.CLAIMS)) as db, db:
        last = db.execute("SELECT total(seq) FROM sqlite_sequence WHERE name = 'claims'").fetchone()[0]
        db.execute("DELETE FROM sqlite_sequence WHERE name = 'claims'")
        # No store grants a thousand a second, so the clock is ahead of any count, even one that was lost.
        db.execute("INSERT INTO sqlite_sequence VALUES ('claims', ?)", (int(max(last, time.time() * 1000)),))


def _repeat_erasures(folder: Path, entries: set[ledger.Entry]) -> tuple[int, list[Memory]]:
    """Repeat in the unpacked `folder` each erasure that it has not seen, with the reach that it had."""
    others = [folder / name for name in contents.DATABASES.keys() - {contents.CORTEX} if (folder / name).exists()]
    with closing(Database(folder / contents.CORTEX, contents.DATABASES[contents.CORTEX])) as cortex:
        # By id, since an entry's time moves when the clock is set. One done twice would erase what was written since.
        done = {id for id, *_ in cortex.read(ledger.in_store)}
        if not (new := {entry for entry in entries if entry[0] not in done}):
            return 0, []
        lost, erasures, in_notes = cortex.submit(partial(_apply_ledger, new, others)).result()
        cortex.submit(partial(_erase_from_cortex, erasures), then_truncate_log=True).result()
    for path in others:
        _erase_from_database(path, erasures)
    for erasure in erasures:
        if erasure.reach is Reach.EVERYWHERE:
            _erase_from_markdown(folder, erasure)
    return lost, in_notes


def _apply_ledger(
    new: set[ledger.Entry], others: Sequence[Path], db: sqlite3.Connection
) -> tuple[int, list[Erasure], list[Memory]]:
    """Remove the forgotten memories. Return their number, the erasures to repeat, and those that have notes."""
    tombstones, log = ledger.split(new)
    for entry in log:
        erasure_log.add(db, entry)
    erasures = combined(log)
    reach_of = {id: erasure.reach for erasure in erasures for id in erasure.memories}
    unlogged = _unlogged(tombstones, log, reach_of)

    removed = [memory for tombstone in tombstones if (memory := _remove(db, *tombstone))]
    removed += _earlier_sections(db, _digests(tombstones), unlogged, erasures)

    own = [memory for memory in removed if _was_forgotten_here(memory, reach_of)]
    erasures += _erasures_by_project(db, [*own, *_quotations(db, others, unlogged)], max(at for *_, at in new))
    in_notes = [memory for memory in own if memory.category in ("section", "lesson")]
    if in_notes:
        memories.queue_erasure(db, in_notes, Reach.NOTES)
    return len(removed), erasures, in_notes


def _digests(tombstones: Iterable[ledger.Entry]) -> Digests:
    return {(project, text_digest): at for _, project, text_digest, at in tombstones}


def _unlogged(tombstones: list[ledger.Entry], log: list[erasure_log.Entry], logged_ids: Collection[str]) -> Digests:
    """What was forgotten with no entry in the erasure log: 0.1.0 kept no log, and neither does `Cortex`."""
    logged_at = {entry.erased_at for entry in log}
    return {(p, text): at for id, p, text, at in tombstones if id not in logged_ids and at not in logged_at}


def _was_forgotten_here(memory: Memory, reach_of: Mapping[str, Reach]) -> bool:
    """What a teammate forgot erases nothing here beyond what the log says."""
    if memory.category == PASSAGE:  # the log has what was to be erased with it, which for most is nothing
        return False
    if memory.id in reach_of:
        return reach_of[memory.id] is Reach.PROJECT
    return not memory.member


def _erasures_by_project(db: sqlite3.Connection, forgotten: Iterable[Memory], at: float) -> list[Erasure]:
    by_project = defaultdict(list)
    for memory in forgotten:
        by_project[memory.project].append(memory)
    return [Erasure.of_memories(db, group, Reach.PROJECT, at) for group in by_project.values()]


def _remove(db: sqlite3.Connection, id: str, project: str, text_digest: str, at: float) -> Memory | None:
    """Remove one memory. Its other wordings have tombstones of their own."""
    memories.add_tombstone(db, id, project, text_digest, at)
    if memory := memories.find(db, id):
        if outbox.may_erase(db, id):
            outbox.note(db, id, "forget")
        memories.withdraw(db, [memory])
    return memory


def _earlier_sections(
    db: sqlite3.Connection, digests: Digests, unlogged: Digests, erasures: Sequence[Erasure]
) -> list[Memory]:
    """A section gets a new id whenever its file changes, so an earlier one is known by its text."""
    sources = {source for erasure in erasures for source in erasure.sections}
    found = []
    for section in map(Memory.from_row, db.execute("SELECT * FROM memories WHERE category = 'section'").fetchall()):
        known = digests if digest(section.source) in sources else unlogged
        whole = [(section.project, digest(section.text))]
        parts = [(section.project, fragments.mark(part)) for part in fragments.telling(section.text.partition("\n")[2])]
        for marks in (whole, parts):
            if marks and all(mark in known for mark in marks):
                found += memories.forget(db, section.id, known[marks[0]])
                break
    return found


def _quotations(db: sqlite3.Connection, others: Sequence[Path], digests: Digests) -> list[Memory]:
    """Find the fragments that quote a forgotten text of which only the digest is known.

    Every value, line and sentence is tried. Runs of words cost more, and are tried only in prompts and summaries.
    """
    if not digests:
        return []
    projects = defaultdict(list)
    for project, mark in digests:
        projects[mark].append(project)
    derived = {row[0] for row in db.execute("SELECT text FROM memories WHERE category IN ('session', 'fix')")}
    wholes = (fragment for text in chain(derived, _texts(others)) for fragment in {text, *fragments.telling(text)})
    runs = (run for text in derived | _prompts(others) for run in fragments.inside_sentences(text, projects))
    parts = chain(wholes, runs)
    found = {(fragment, project) for fragment in parts for project in projects.get(fragments.mark(fragment), ())}
    return [Memory(text=fragment, project=project) for fragment, project in found]


def _prompts(databases: Iterable[Path]) -> set[str]:
    for path in databases:
        if path.match(contents.JOURNAL):
            with closing(inspection.connect(path)) as db:
                return {row[0] for row in db.execute("SELECT text FROM entries WHERE kind = 'prompt'")}
    return set()


def _texts(databases: Iterable[Path]) -> Iterator[str]:
    for path in databases:
        with closing(inspection.connect(path)) as db:
            for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                rows = db.execute(f'SELECT * FROM "{table}"')
                yield from {cell for row in rows for cell in row if isinstance(cell, str) and " " in cell}


def _erase_from_cortex(erasures: Sequence[Erasure], db: sqlite3.Connection) -> None:
    for erasure in erasures:
        in_databases.erase(db, erasure)
        in_memories.erase(db, erasure)
    memories.compact_index(db)


def _erase_from_database(path: Path, erasures: Sequence[Erasure]) -> None:
    with closing(sqlite3.connect(path)) as db:
        with db:
            for erasure in erasures:
                in_databases.erase(db, erasure)
        db.execute("VACUUM")


def _erase_from_markdown(folder: Path, erasure: Erasure) -> None:
    """Atlas's entries in hot.md and session.md are left to the service, which writes them afresh before it answers."""
    for path in folder.rglob("*"):
        if path.is_file() and contents.is_markdown(str(path.relative_to(folder))):
            text = path.read_bytes().decode(errors="surrogateescape")
            if (erased := markdown.around_entries(text, erasure.traces.erased)) != text:
                path.write_bytes(erased.encode(errors="surrogateescape"))
