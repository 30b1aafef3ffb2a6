"""Keeps each section of the Markdown and directive files in CortexDB, as a memory that follows its file."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from sqlite3 import Connection

from agent_memory.backups import attachments, contents
from agent_memory.client.operations.notes import IndexReport
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.notes import directives
from agent_memory.notes import files as notes
from agent_memory.notes.files import Version
from agent_memory.notes.sections import Slot, memories_of
from agent_memory.storage.store import batches
from cortexdb import memories, search
from cortexdb.model import FILE_COPIES, GLOBAL, Memory

_BATCH = 500


class NoteIndexer(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._indexing = asyncio.Lock()
        self._versions: dict[Slot, tuple[notes.Source, Version] | None] | None = None
        self._unreadable: dict[Slot, str] = {}
        self._refused: list[str] = []
        self._changed: set[str] = set()  # labels

    async def run(self) -> None:
        self._versions = None
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.hub.bus.follow(Topic.FILES, self._catch_up), name="all files")
            tasks.create_task(self.hub.bus.follow(Topic.NOTES, self._index_changed), name="changed notes")

    def notes_changed(self, labels: Iterable[str]) -> None:
        """Have just these files of the shelves looked at, where `Topic.FILES` would look at every file."""
        self._changed.update(labels)
        self.hub.bus.wake(Topic.NOTES)

    async def backlog(self) -> int:
        """Among few files, it looks for an edit that the watcher has yet to report."""

        def is_behind() -> bool:
            return any(map(self.hub.bus.behind, (Topic.FILES, Topic.NOTES, Topic.KNOWLEDGE)))

        if not is_behind() and len(self._versions or ()) <= notes.FEW:
            await self.hub.bus.settle(Topic.FILES)
            await self.hub.bus.caught_up(Topic.KNOWLEDGE, 1)
        return int(is_behind())

    def problems(self) -> list[str]:
        return [*self._unreadable.values(), *self._refused]

    async def reindex(self, caller: Caller) -> IndexReport:
        files = await self._catch_up(afresh=True)
        among = search.Filter(now=self.hub.clock(), categories=FILE_COPIES)
        sections = await self.hub.cortex.read(lambda db: search.count(db, among))
        return {"files": files, "sections": sections, "problems": self.problems()}

    async def _catch_up(self, afresh: bool = False) -> int:
        await self.hub.bus.settle(Topic.KNOWLEDGE, 0.1)  # so that whoever waits for an edit finds the pages fresh too
        async with self._indexing:
            await self._hold_attachments()
            projects = {GLOBAL, *self.hub.projects.by_id}
            if afresh or self._versions is None or any(slot.project not in projects for slot in self._versions):
                self._versions = dict.fromkeys(await self.hub.cortex.read(partial(_slots, projects=projects)))
            versions = self._versions
            found = await asyncio.to_thread(self._survey)
            if versions.keys() - found.keys():
                await self.hub.custody.confirm_deletions()
            for slot in versions.keys() - found.keys():
                await self._replace(slot, {})
                del versions[slot]
            self._unreadable = {slot: why for slot, why in self._unreadable.items() if slot in found}
            for slot, (source, version) in sorted(found.items(), key=lambda item: item[1][1][2]):  # small ones first
                if versions.get(slot) != (source, version):
                    await self._index(slot, source, version)
                    versions[slot] = source, version
            return len(found)

    async def _index_changed(self) -> None:
        async with self._indexing:
            labels, self._changed = self._changed, set()
            if any(contents.is_attachment(f"memory/{label}") for label in labels):
                await self._hold_attachments()
            if not labels or (versions := self._versions) is None:  # then `_catch_up` has yet to look at all
                return
            changed = await asyncio.to_thread(lambda: list(filter(None, map(self._look_at, sorted(labels)))))
            if not all(self._stands_alone(slot, source) for slot, source, _ in changed):
                self.hub.bus.wake(Topic.FILES)
                return
            if gone := {slot: source.path for slot, source, version in changed if not version and slot in versions}:
                await self.hub.custody.confirm_deletions(gone.values())
            for slot, source, version in changed:
                if slot in gone:
                    await self._replace(slot, {})
                    self._unreadable.pop(slot, None)
                    versions.pop(slot, None)
                elif version and versions.get(slot) != (source, version):
                    await self._index(slot, source, version)
                    versions[slot] = source, version

    async def _hold_attachments(self) -> None:
        """So that they can be put back with the notes, should the memory folder be deleted."""
        settings = self.hub.settings
        with suppress(OSError):  # a backup will say which folder cannot be read
            names = await asyncio.to_thread(list, attachments.in_store(settings))
            await self.hub.custody.hold(contents.place(settings, name) for name in names)

    def _look_at(self, label: str) -> tuple[Slot, notes.Source, Version | None] | None:
        """The version is None if no note is there, as when a generated page has taken its place."""
        settings, (shelf, _, name) = self.hub.settings, label.partition("/")
        if not name.lower().endswith(".md"):
            return None
        source, version = notes.Source(settings.memory_dir / label, label, GLOBAL, "section"), None
        with suppress(InvalidInput, OSError):
            source = notes.note_source(settings, self.hub.projects, label)
            if notes.is_note(settings, shelf, name):
                version = notes.version(source.path.stat())
        return Slot(source.project, source.category, notes.key_prefix(source.path)), source, version

    def _stands_alone(self, slot: Slot, source: notes.Source) -> bool:
        """A file that links make known under another label takes a look at all of them."""
        known = (self._versions or {}).get(slot)
        return known is None or known[0].label == source.label

    def _survey(self) -> dict[Slot, tuple[notes.Source, Version]]:
        sources, self._refused = notes.sources(self.hub.settings, self.hub.projects)
        found: dict[Slot, tuple[notes.Source, Version]] = {}
        for source in (*sources, *directives.find(self.hub.settings, self.hub.projects.work_trees())):
            try:
                status = source.path.stat()
            except OSError:
                if source.path in (self.hub.settings.directive or ()):
                    self._refused.append(f"AGENT_DIRECTIVE names {source.path}, which is missing. Correct the setting.")
                continue
            slot = Slot(source.project, source.category, notes.key_prefix(source.path))
            found.setdefault(slot, (source, notes.version(status)))
        return found

    async def _index(self, slot: Slot, source: notes.Source, version: Version) -> None:
        self._unreadable.pop(slot, None)
        if source.category == "section":
            await self.hub.custody.copy(self.hub.settings.memory_dir, source.label)
        try:
            wanted = await asyncio.to_thread(
                lambda: {str(m.key): m for m in memories_of(slot, source, self.hub.clock.capped(version[0] / 1e9))}
            )
        except NotFound:
            wanted = {}
        except (InvalidInput, OSError) as error:  # what was indexed before stays
            self._unreadable[slot] = f"{source.label} is not indexed: {error}"
            self.log.warning("%s", self._unreadable[slot])
            return
        await self._replace(slot, wanted)

    async def _replace(self, slot: Slot, wanted: dict[str, Memory]) -> None:
        known = await self.hub.cortex.read(lambda db: search.keyed(db, slot.project, slot.category, slot.prefix))
        gone = [id for key, (id, _) in known.items() if key not in wanted]
        new = [memory for key, memory in wanted.items() if key not in known]

        def work(ids: Sequence[str], some: Sequence[Memory], db: Connection) -> None:
            memories.delete(db, ids)
            memories.add_unless_forgotten(db, list(some), self.hub.clock())

        for ids, some in zip_longest(batches(gone, _BATCH), batches(new, _BATCH), fillvalue=()):
            await self.hub.cortex.write(partial(work, ids, some))


def _slots(db: Connection, projects: set[str]) -> set[Slot]:
    return {
        Slot(project, category, key.partition(":")[0] + ":")
        for project in projects
        for category in FILE_COPIES
        for key in search.keyed(db, project, category)
    }
