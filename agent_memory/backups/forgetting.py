"""Repeating, in an unpacked backup, each erasure that was made after it, with the reach that it had."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from agent_memory.backups import contents, inspection, ledger
from agent_memory.privacy import in_databases, in_memories, passages
from agent_memory.privacy.erasure import Erasure, combined
from agent_memory.text import markdown
from cortexdb import erasure_log, memories, outbox
from cortexdb.database import Database
from cortexdb.model import Memory, Reach, digest

Marks = dict[tuple[str, str], float]  # when each project forgot the text that has a digest


def forget_again(folder: Path, entries: set[ledger.Entry]) -> tuple[int, list[Memory]]:
    """How many memories the backup loses, and those of them whose notes the service has yet to erase."""
    others = [folder / name for name in contents.DATABASES.keys() - {contents.CORTEX} if (folder / name).exists()]
    with closing(Database(folder / contents.CORTEX, contents.DATABASES[contents.CORTEX])) as cortex:
        # By id, since an entry's time moves when the clock is set. One done twice would erase what was written since.
        done = {id for id, *_ in cortex.read(ledger.in_store)}
        if not (new := {entry for entry in entries if entry[0] not in done}):
            return 0, []
        lost, erasures, in_notes = cortex.submit(partial(_take, new, others)).result()
        cortex.submit(partial(_erase_from_cortex, erasures), then_truncate_log=True).result()
    for path in others:
        _erase_from_database(path, erasures)
    for erasure in erasures:
        if erasure.reach is Reach.EVERYWHERE:
            _erase_from_markdown(folder, erasure)
    return lost, in_notes


def _take(
    new: set[ledger.Entry], others: Sequence[Path], db: sqlite3.Connection
) -> tuple[int, list[Erasure], list[Memory]]:
    """Take in the ledger's entries. Gives how many memories that removes, what to erase, and whose notes."""
    tombstones, log = ledger.split(new)
    for entry in log:
        erasure_log.add(db, entry)
    erasures = combined(log)
    reach_of = {id: erasure.reach for erasure in erasures for id in erasure.memories}
    marks = {(project, text): at for _, project, text, at in tombstones}
    # 0.1.0 kept no log, and neither does `Cortex`.
    logged_at = {entry.erased_at for entry in log}
    unlogged = {(p, text): at for id, p, text, at in tombstones if id not in reach_of and at not in logged_at}

    lost = [memory for tombstone in tombstones if (memory := _remove(db, *tombstone))]
    lost += _earlier_sections(db, marks, unlogged, {source for each in erasures for source in each.sections})
    # What a teammate forgot changes nothing here but what the log says.
    own = [m for m in lost if reach_of.get(m.id, Reach.SHARED if m.member else Reach.PROJECT) is Reach.PROJECT]
    by_project = defaultdict(list)
    for memory in (*own, *_quoted(db, others, unlogged)):
        by_project[memory.project].append(memory)
    now = max(at for *_, at in new)
    erasures += [Erasure.of_memories(db, some, Reach.PROJECT, now) for some in by_project.values()]
    if in_notes := [memory for memory in own if memory.category in ("section", "lesson")]:
        memories.queue_erasure(db, in_notes, Reach.NOTES)
    return len(lost), erasures, in_notes


def _remove(db: sqlite3.Connection, id: str, project: str, text_digest: str, at: float) -> Memory | None:
    """Remove one memory. Its other wordings have tombstones of their own."""
    memories.add_tombstone(db, id, project, text_digest, at)
    if memory := memories.find(db, id):
        if outbox.may_erase(db, id):
            outbox.note(db, id, "forget")
        memories.withdraw(db, [memory])
    return memory


def _earlier_sections(db: sqlite3.Connection, marks: Marks, unlogged: Marks, sources: Collection[str]) -> list[Memory]:
    """A section gets a new id whenever its file changes, so an earlier one is known by its text."""
    found = []
    for section in map(Memory.from_row, db.execute("SELECT * FROM memories WHERE category = 'section'").fetchall()):
        known = marks if digest(section.source) in sources else unlogged
        whole = [(section.project, digest(section.text))]
        parts = [(section.project, passages.mark(each)) for each in passages.telling(section.text.partition("\n")[2])]
        if said := next((each for each in (whole, parts) if each and all(mark in known for mark in each)), None):
            found += memories.forget(db, section.id, known[said[0]])
    return found


def _quoted(db: sqlite3.Connection, others: Sequence[Path], marks: Marks) -> list[Memory]:
    """With no fingerprints, a forgotten text is known by its digest.

    Every value, line and sentence is tried. Runs of words cost more, and are tried only in prompts and summaries.
    """
    if not marks:
        return []
    projects = defaultdict(list)
    for project, mark in marks:
        projects[mark].append(project)
    derived = {row[0] for row in db.execute("SELECT text FROM memories WHERE category IN ('session', 'fix')")}
    wholes = (passage for text in chain(derived, _texts(others)) for passage in {text, *passages.telling(text)})
    runs = (run for text in derived | _prompts(others) for run in passages.inside_sentences(text, projects))
    parts = chain(wholes, runs)
    found = {(passage, project) for passage in parts for project in projects.get(passages.mark(passage), ())}
    return [Memory(text=passage, project=project) for passage, project in found]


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
