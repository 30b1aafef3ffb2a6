"""Imports one file: adds, updates and retires memories until they match its entries.

The memories themselves record what was imported. A cursor only saves work, so a crash before it is saved repeats that
work and changes nothing.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.hub.hub import Hub
from agent_memory.privacy.erasure import Erasure
from agent_memory.storage.store import Store, batches
from agent_memory.team.team import Team
from agent_memory.transfer.importers.interface import Document, Ending, Entry, Log, Skip
from agent_memory.transfer.tool_imports import conversion, imported, store
from agent_memory.transfer.tool_imports.conversion import fingerprints_of, key_of
from agent_memory.transfer.tool_imports.imported import Cursor, ImportedMemory
from agent_memory.transfer.tool_imports.reader import UNFINISHED, Reader
from cortexdb import erasure_log, memories
from cortexdb.model import Memory, Reach, digest

FORGOTTEN = "it was forgotten in Atlas"
ENDED: dict[Ending, str] = {"retired": "a later line supersedes it", "deleted": "a later line redacts it"}

_OUTDATED = "a newer or equal entry has the same key"
_BATCH = 250  # small, so that other writers get their turn

Progress = Callable[[int], None]  # takes the bytes read; each of the two readings counts for half


class _Header(NamedTuple):
    """What is held of each entry between the first reading, which finds the changes, and the second."""

    at: float
    line: int
    fingerprints: tuple[str, str]
    at_is_last_edit: bool


class FileImport:
    def __init__(self, hub: Hub, team: Team, state: Store, cursor: Cursor) -> None:
        self._hub = hub
        self._team = team
        self._state = state
        self._endings: dict[str, Ending] = {}
        self.cursor = cursor
        self.counts: Counter[str] = Counter()
        self.taken: Counter[str] = Counter()  # by category

    async def run(self, file: Log | Document, earlier: Cursor | None, progress: Progress) -> None:
        """`earlier` is the cursor of the last import, from which a log that has only grown is continued."""
        reader = Reader(file)
        if isinstance(file, Log) and file.archived:
            await self._import_events(reader, file.archived, progress)
            return
        if earlier is not None and await asyncio.to_thread(reader.resume, earlier.position, earlier.digest):
            self.cursor.skipped = {reason: skips for reason, skips in earlier.skipped.items() if reason != UNFINISHED}
            wanted = await self._read_keys(reader, progress)
            # Which of two lines with one key wins can be told only from the whole file.
            if not await self._hub.cortex.read(partial(imported.latest, file=self.cursor, keys=wanted)):
                self.cursor.entries = self.counts["unchanged"] = earlier.entries
                await self._apply(reader, wanted, {}, progress)
                return
            reader, self.cursor.skipped = Reader(file), {}
        wanted = await self._read_keys(reader, progress)
        await self._apply(reader, wanted, await self._memories_of(self.cursor), progress)

    async def take_over(self, file: Log | Document, gone: Cursor) -> bool:
        """Take over the memories of a file that has gone, if this one has at least half of its entries."""
        had = {memory.fingerprint for memory in (await self._memories_of(gone)).values() if not memory.retired}
        entries = (item for item in Reader(file).read() if isinstance(item, Entry))
        has = await asyncio.to_thread(lambda: {mark for entry in entries for mark in fingerprints_of(entry, file)})
        if 2 * len(had & has) < len(had):
            return False

        def work(db: Connection) -> None:
            imported.move_to_file(db, gone, self.cursor)
            imported.drop_cursor(db, gone)

        await self._state.write(lambda db: store.move_line_hashes(db, gone.prefix, self.cursor.prefix))
        await self._hub.cortex.write(work)
        return True

    async def retire_all(self) -> None:
        await self._retire(list((await self._memories_of(self.cursor)).values()))

    async def _import_events(self, reader: Reader, archived: Callable[[], Iterable[str]], progress: Progress) -> None:
        """Import a log whose events end one another. It is read whole, since merged logs are in no order."""
        wanted = await self._read_keys(reader, progress)
        is_all_read = not self.cursor.skipped  # or an entry that seems to have left may only be damaged
        for key in self._endings.keys() & wanted.keys():
            self.cursor.skip(Skip(ENDED[self._endings[key]], wanted.pop(key).line))
        stored = await self._memories_of(self.cursor)
        expunged = {key for key in stored if self._endings.get(key) == "deleted"}
        if is_all_read:
            history = await asyncio.to_thread(lambda: {self.cursor.prefix + digest(key) for key in archived()})
            left = stored.keys() - wanted.keys() - self._endings.keys() - history
            expunged |= {key for key in left if stored[key].unrevised}
        if expunged:
            await self._hub.cortex.write(partial(self._expunge, expunged), then_truncate_log=True)
            self.counts["retired"] += len(expunged)
        await self._apply(reader, wanted, {key: stored[key] for key in stored.keys() - expunged}, progress)

    def _expunge(self, keys: Collection[str], db: Connection) -> None:
        """Delete every version, and queue their erasure from the service's other records, as `forget` does.

        Their tombstones hold no digest of the text, since the entry is often written again without its secret.
        """
        project, now = self.cursor.project, self._hub.clock()
        gone = imported.versions(db, project, keys)
        for memory in gone:
            memories.add_tombstone(db, memory.id, project, digest(memory.id), now)
        memories.withdraw(db, gone)
        memories.compact_index(db)
        erasure = Erasure.of_memories(db, gone, Reach.PROJECT, now)
        erasure_log.add(db, erasure.for_log(), pending=True, pending_team=bool(self._team.shared(project)))

    async def _memories_of(self, cursor: Cursor) -> dict[str, ImportedMemory]:
        return await self._hub.cortex.read(lambda db: imported.latest(db, cursor))

    async def _read_keys(self, reader: Reader, progress: Progress) -> dict[str, _Header]:
        wanted: dict[str, _Header] = {}
        items = reader.read()

        def read_batch() -> bool:
            batch = list(islice(items, _BATCH))
            for item in batch:
                if isinstance(item, Skip):
                    self.cursor.skip(item)
                    continue
                key = key_of(item, self.cursor)
                if item.ends:
                    self._endings[key] = "deleted" if self._endings.get(key) == "deleted" else item.ends
                    continue
                new = _Header(item.at or 0, item.line, fingerprints_of(item, reader.file), item.at_is_last_edit)
                if other := wanted.get(key):
                    new, loser = (new, other) if new.at > other.at else (other, new)
                    self.cursor.skip(Skip(_OUTDATED, loser.line))
                wanted[key] = new
            return len(batch) == _BATCH

        while await asyncio.to_thread(read_batch):
            progress(reader.position // 2)
        self.cursor.position, self.cursor.digest = reader.position, reader.digest
        return wanted

    async def _apply(
        self, reader: Reader, wanted: dict[str, _Header], stored: dict[str, ImportedMemory], progress: Progress
    ) -> None:
        changed, returned, gone = await asyncio.to_thread(_compare, wanted, stored)
        is_edited = bool(changed or returned) or any(not old.retired for old in gone)
        is_document = isinstance(reader.file, Document)
        times = _corrected_dates(wanted, stored, is_edited, self._hub.clock()) if is_document else {}
        if times:
            redated = await self._hub.cortex.write(partial(imported.redate, file=self.cursor, times=times))
            stored = await self._memories_of(self.cursor)
            only_redated = sum(key not in changed and not stored[key].retired for key in redated)
            self.counts.update(updated=only_redated, unchanged=-only_redated)
        self.counts["unchanged"] += len(wanted) - len(changed) - len(returned)
        self.cursor.entries += len(wanted) - len(changed)
        await self._retire(gone)
        await self._set_validity(returned, None)
        self.counts["added"] += len(returned)
        self.taken.update(old.category for old in returned)
        if changed:
            await self._add(reader, changed, stored, progress)

    async def _add(
        self, reader: Reader, changed: dict[str, _Header], stored: dict[str, ImportedMemory], progress: Progress
    ) -> None:
        file, cursor, total = reader.file, self.cursor, len(changed)
        is_document = isinstance(file, Document)
        lines = await self._forgotten_lines(stored) if is_document else set()
        digests = await self._hub.cortex.read(lambda db: imported.forgotten_digests(db, cursor.project))
        modified = (await asyncio.to_thread(file.path.stat)).st_mtime

        def converted() -> Iterator[tuple[Entry, Memory]]:
            for entry in reader.read_again({item.line for item in changed.values()}):
                key = key_of(entry, cursor)
                if key in changed and changed[key].fingerprints == fingerprints_of(entry, file):
                    kept, omissions = conversion.without_fragments(entry, digests) if digests else (entry, [])
                    for offset in omissions:
                        cursor.skip(Skip(FORGOTTEN, entry.line + offset if is_document else entry.line))
                    kept = conversion.without_lines(kept, lines) if lines else kept
                    fingerprint = changed.pop(key).fingerprints[0]
                    memory = conversion.to_memory(self._hub, cursor, file, kept, fingerprint, modified)
                    yield kept, conversion.as_revision(memory, stored.get(key))

        pending = converted()
        while batch := await asyncio.to_thread(list, islice(pending, _BATCH)):
            await self._store_batch(batch, stored, is_document=is_document)
            progress(int(reader.position * (1 - len(changed) / total / 2)))

    async def _store_batch(
        self, batch: list[tuple[Entry, Memory]], stored: dict[str, ImportedMemory], is_document: bool
    ) -> None:
        if is_document:
            hashes = await asyncio.to_thread(
                lambda: {memory.id: conversion.line_hashes(entry) for entry, memory in batch}
            )
            await self._state.write(lambda db: store.add_line_hashes(db, self.cursor.prefix, hashes))
        new = [(memory, stored.get(str(memory.key))) for _, memory in batch]
        added = await self._hub.cortex.write(lambda db: imported.add(db, new, self._hub.clock()))
        for entry, memory in batch:
            if memory.id in added:
                self.counts["updated" if memory.revision_of else "added"] += 1
                self.taken[memory.category] += 1
            else:
                self.cursor.skip(Skip(FORGOTTEN, entry.line))
        self.cursor.entries += len(added)

    async def _retire(self, gone: list[ImportedMemory]) -> None:
        current = [old for old in gone if old.unrevised and not old.retired]
        await self._set_validity(current, self._hub.clock())
        self.counts["retired"] += len(current)

    async def _set_validity(self, stored: list[ImportedMemory], until: float | None) -> None:
        for batch in batches(stored, _BATCH):
            await self._hub.cortex.write(partial(imported.set_validity, batch=batch, until=until))

    async def _forgotten_lines(self, stored: dict[str, ImportedMemory]) -> set[str]:
        """The line hashes of this file's forgotten memories. Those of replaced memories are deleted on the way."""
        prefix = self.cursor.prefix
        if not (hashes := await self._state.read(lambda db: store.line_hashes(db, prefix))):
            return set()
        forgotten, replaced = await self._hub.cortex.read(
            lambda db: imported.forgotten_and_replaced(db, self.cursor.project, hashes)
        )
        # Forgetting a revision also forgets what it revised, so the hashes stay while the user has revised any.
        if replaced and all(old.unrevised for old in stored.values()):
            await self._state.write(lambda db: store.drop_line_hashes(db, prefix, replaced))
        return {line for id in forgotten for line in hashes[id]}


def _corrected_dates(
    wanted: dict[str, _Header], stored: dict[str, ImportedMemory], is_edited: bool, now: float
) -> dict[str, float]:
    """The right date of each memory whose note's date has been corrected.

    A note's `updated` also changes when any one section is edited. So a later one is a correction only if no text has
    changed, and only for the sections that had the date before it.
    """
    newest = max((old.at for old in stored.values() if old.unrevised), default=0)
    times = {}
    for key, entry in wanted.items():
        if not (entry.at and (old := stored.get(key))):
            continue
        is_earlier = entry.at < old.at - imported.SAME_TIME
        is_later = old.at + imported.SAME_TIME < entry.at <= now and not old.retired
        follows_note = not entry.at_is_last_edit or (not is_edited and old.at > newest - imported.SAME_TIME)
        if is_earlier or (is_later and follows_note):
            times[key] = entry.at
    return times


def _compare(
    wanted: dict[str, _Header], stored: dict[str, ImportedMemory]
) -> tuple[dict[str, _Header], list[ImportedMemory], list[ImportedMemory]]:
    """What is new or edited, what is back after it was retired, and what has gone."""
    changed, returned = {}, []
    for key, entry in wanted.items():
        old = stored.get(key)
        if old is None or old.fingerprint not in (*entry.fingerprints, None):
            changed[key] = entry
        elif old.retired and old.absent and not old.replaced:
            returned.append(old)
    return changed, returned, [old for key, old in stored.items() if key not in wanted and old.fingerprint]
