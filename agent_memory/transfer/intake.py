"""Bringing one file's memories into line with the file.

The memories are the record of what was taken. A cursor only saves work, so a crash before it is saved repeats that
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
from agent_memory.transfer import copies, cursors, store
from agent_memory.transfer import omissions as omitting
from agent_memory.transfer.copies import Copy
from agent_memory.transfer.cursors import Cursor
from agent_memory.transfer.drafts import as_successor, draft, fingerprints_of, key_of
from agent_memory.transfer.entries import UNFINISHED, Reader
from agent_memory.transfer.importers.model import Document, Ending, Entry, Log, Skip
from cortexdb import erasure_log, memories
from cortexdb.model import Memory, Reach, digest

FORGOTTEN = "it was forgotten in Atlas"
ENDED: dict[Ending, str] = {"retired": "a later line supersedes it", "deleted": "a later line redacts it"}

_OUTDATED = "a newer or equal entry has the same key"
_BATCH = 250  # small, so that other writers get their turn

Advance = Callable[[int], None]  # is told how many bytes have been read


class _Wanted(NamedTuple):
    at: float
    line: int
    fingerprints: tuple[str, str]
    at_is_last_edit: bool


class Intake:
    def __init__(self, hub: Hub, state: Store, cursor: Cursor) -> None:
        self._hub = hub
        self._state = state
        self._endings: dict[str, Ending] = {}
        self.cursor = cursor
        self.counts: Counter[str] = Counter()
        self.taken: Counter[str] = Counter()  # by category

    async def take(self, file: Log | Document, earlier: Cursor | None, advance: Advance) -> None:
        reader = Reader(file)
        if isinstance(file, Log) and file.archived:
            await self._replay(reader, file.archived, advance)
            return
        if earlier is not None and await asyncio.to_thread(reader.resume, earlier.position, earlier.digest):
            self.cursor.skipped = {reason: skips for reason, skips in earlier.skipped.items() if reason != UNFINISHED}
            wanted = await self._survey(reader, advance)
            # Which of two lines with one key wins can be told only from the whole file.
            if not await self._hub.cortex.read(partial(copies.latest, file=self.cursor, keys=wanted)):
                self.cursor.entries = self.counts["unchanged"] = earlier.entries
                await self._apply(reader, wanted, {}, advance)
                return
            reader, self.cursor.skipped = Reader(file), {}
        wanted = await self._survey(reader, advance)
        await self._apply(reader, wanted, await self._copies_of(self.cursor), advance)

    async def inherit(self, file: Log | Document, gone: Cursor) -> bool:
        """Take over the memories of a file that has gone, if this one says at least half of what that said."""
        said = {copy.fingerprint for copy in (await self._copies_of(gone)).values() if not copy.retired}
        entries = (item for item in Reader(file).read() if isinstance(item, Entry))
        says = await asyncio.to_thread(lambda: {each for entry in entries for each in fingerprints_of(entry, file)})
        if 2 * len(said & says) < len(said):
            return False

        def work(db: Connection) -> None:
            copies.hand_over(db, gone, self.cursor)
            cursors.drop(db, gone)

        await self._state.write(lambda db: store.move_outlines(db, gone.prefix, self.cursor.prefix))
        await self._hub.cortex.write(work)
        return True

    async def retire_all(self) -> None:
        await self._retire(list((await self._copies_of(self.cursor)).values()))

    async def _replay(self, reader: Reader, archived: Callable[[], Iterable[str]], advance: Advance) -> None:
        """Take a log whose events end one another. It is read whole, since merged logs are in no order."""
        wanted = await self._survey(reader, advance)
        is_all_read = not self.cursor.skipped  # or an entry that seems to have left may only be damaged
        for key in self._endings.keys() & wanted.keys():
            self.cursor.skip(Skip(ENDED[self._endings[key]], wanted.pop(key).line))
        stored = await self._copies_of(self.cursor)
        expunged = {key for key in stored if self._endings.get(key) == "deleted"}
        if is_all_read:
            history = await asyncio.to_thread(lambda: {self.cursor.prefix + digest(key) for key in archived()})
            left = stored.keys() - wanted.keys() - self._endings.keys() - history
            expunged |= {key for key in left if stored[key].unrevised}
        if expunged:
            await self._hub.cortex.write(partial(self._expunge, expunged), then_truncate_log=True)
            self.counts["retired"] += len(expunged)
        await self._apply(reader, wanted, {key: stored[key] for key in stored.keys() - expunged}, advance)

    def _expunge(self, keys: Collection[str], db: Connection) -> None:
        """Delete every version, and leave word for the service to erase them from its records, as `forget` does.

        Their tombstones know them by id alone, since the entry is often written again without its secret.
        """
        project, now = self.cursor.project, self._hub.clock()
        gone = copies.versions(db, project, keys)
        for memory in gone:
            memories.add_tombstone(db, memory.id, project, digest(memory.id), now)
        memories.withdraw(db, gone)
        memories.compact_index(db)
        erasure = Erasure.of_memories(db, gone, Reach.PROJECT, now)
        erasure_log.add(db, erasure.for_log(), pending=True, pending_team=bool(self._hub.team.shared(project)))

    async def _copies_of(self, cursor: Cursor) -> dict[str, Copy]:
        return await self._hub.cortex.read(lambda db: copies.latest(db, cursor))

    async def _survey(self, reader: Reader, advance: Advance) -> dict[str, _Wanted]:
        wanted: dict[str, _Wanted] = {}
        items = reader.read()

        def some() -> bool:
            batch = list(islice(items, _BATCH))
            for item in batch:
                if isinstance(item, Skip):
                    self.cursor.skip(item)
                    continue
                key = key_of(item, self.cursor)
                if item.ends:
                    self._endings[key] = "deleted" if self._endings.get(key) == "deleted" else item.ends
                    continue
                new = _Wanted(item.at or 0, item.line, fingerprints_of(item, reader.file), item.at_is_last_edit)
                if rival := wanted.get(key):
                    new, loser = (new, rival) if new.at > rival.at else (rival, new)
                    self.cursor.skip(Skip(_OUTDATED, loser.line))
                wanted[key] = new
            return len(batch) == _BATCH

        while await asyncio.to_thread(some):
            advance(reader.position // 2)
        self.cursor.position, self.cursor.digest = reader.position, reader.digest
        return wanted

    async def _apply(
        self, reader: Reader, wanted: dict[str, _Wanted], stored: dict[str, Copy], advance: Advance
    ) -> None:
        changed, returned, gone = await asyncio.to_thread(_compare, wanted, stored)
        is_edited = bool(changed or returned) or any(not old.retired for old in gone)
        if isinstance(reader.file, Document) and (times := _corrections(wanted, stored, is_edited, self._hub.clock())):
            redated = await self._hub.cortex.write(partial(copies.redate, file=self.cursor, times=times))
            stored = await self._copies_of(self.cursor)
            only_redated = sum(key not in changed and not stored[key].retired for key in redated)
            self.counts.update(updated=only_redated, unchanged=-only_redated)
        self.counts["unchanged"] += len(wanted) - len(changed) - len(returned)
        self.cursor.entries += len(wanted) - len(changed)
        await self._retire(gone)
        await self._set_validity(returned, None)
        self.counts["added"] += len(returned)
        self.taken.update(old.category for old in returned)
        if changed:
            await self._add(reader, changed, stored, advance)

    async def _add(
        self, reader: Reader, changed: dict[str, _Wanted], stored: dict[str, Copy], advance: Advance
    ) -> None:
        file, cursor, total = reader.file, self.cursor, len(changed)
        is_document = isinstance(file, Document)
        lines = await self._forgotten_lines(stored) if is_document else set()
        digests = await self._hub.cortex.read(lambda db: copies.forgotten_digests(db, cursor.project))
        modified = (await asyncio.to_thread(file.path.stat)).st_mtime

        def drafts() -> Iterator[tuple[Entry, Memory]]:
            for entry in reader.again({each.line for each in changed.values()}):
                key = key_of(entry, cursor)
                if key in changed and changed[key].fingerprints == fingerprints_of(entry, file):
                    kept, omissions = omitting.without_passages(entry, digests) if digests else (entry, [])
                    for offset in omissions:
                        cursor.skip(Skip(FORGOTTEN, entry.line + offset * is_document))
                    kept = omitting.without_lines(kept, lines) if lines else kept
                    memory = draft(self._hub, cursor, file, kept, changed.pop(key).fingerprints[0], modified)
                    yield kept, as_successor(memory, stored.get(key))

        pending = drafts()
        while batch := await asyncio.to_thread(list, islice(pending, _BATCH)):
            await self._store_batch(batch, stored, outlined=is_document)
            advance(int(reader.position * (1 - len(changed) / total / 2)))

    async def _store_batch(self, batch: list[tuple[Entry, Memory]], stored: dict[str, Copy], outlined: bool) -> None:
        if outlined:
            outlines = await asyncio.to_thread(lambda: {memory.id: omitting.outline(entry) for entry, memory in batch})
            await self._state.write(lambda db: store.add_outlines(db, self.cursor.prefix, outlines))
        new = [(memory, stored.get(str(memory.key))) for _, memory in batch]
        added = await self._hub.cortex.write(lambda db: copies.add(db, new, self._hub.clock()))
        for entry, memory in batch:
            if memory.id in added:
                self.counts["updated" if memory.revision_of else "added"] += 1
                self.taken[memory.category] += 1
            else:
                self.cursor.skip(Skip(FORGOTTEN, entry.line))
        self.cursor.entries += len(added)

    async def _retire(self, gone: list[Copy]) -> None:
        current = [old for old in gone if old.unrevised and not old.retired]
        await self._set_validity(current, self._hub.clock())
        self.counts["retired"] += len(current)

    async def _set_validity(self, some: list[Copy], until: float | None) -> None:
        for batch in batches(some, _BATCH):
            await self._hub.cortex.write(partial(copies.set_validity, some=batch, until=until))

    async def _forgotten_lines(self, stored: dict[str, Copy]) -> set[str]:
        """The marks of the lines of this file's forgotten memories. Outlines that are spent are dropped on the way."""
        prefix = self.cursor.prefix
        if not (outlines := await self._state.read(lambda db: store.outlines(db, prefix))):
            return set()
        forgotten, spent = await self._hub.cortex.read(lambda db: copies.fates(db, self.cursor.project, outlines))
        if spent and all(old.unrevised for old in stored.values()):  # forgetting a revision buries what it revised
            await self._state.write(lambda db: store.drop_outlines(db, prefix, spent))
        return {line for id in forgotten for line in outlines[id]}


def _corrections(wanted: dict[str, _Wanted], stored: dict[str, Copy], is_edited: bool, now: float) -> dict[str, float]:
    """The right date of each memory whose note's date has been corrected.

    `updated` also moves on when any one section is edited. So a later one is a correction only if no text has changed,
    and only for the sections that had the date before it.
    """
    newest = max((old.at for old in stored.values() if old.unrevised), default=0)
    times = {}
    for key, entry in wanted.items():
        if not (entry.at and (old := stored.get(key))):
            continue
        is_earlier = entry.at < old.at - copies.SAME_TIME
        is_later = old.at + copies.SAME_TIME < entry.at <= now and not old.retired
        follows_note = not entry.at_is_last_edit or (not is_edited and old.at > newest - copies.SAME_TIME)
        if is_earlier or (is_later and follows_note):
            times[key] = entry.at
    return times


def _compare(wanted: dict[str, _Wanted], stored: dict[str, Copy]) -> tuple[dict[str, _Wanted], list[Copy], list[Copy]]:
    """What is new or edited, what is back after it was retired, and what has gone."""
    changed, returned = {}, []
    for key, entry in wanted.items():
        old = stored.get(key)
        if old is None or old.fingerprint not in (*entry.fingerprints, None):
            changed[key] = entry
        elif old.retired and old.absent and not old.replaced:
            returned.append(old)
    return changed, returned, [old for key, old in stored.items() if key not in wanted and old.fingerprint]
