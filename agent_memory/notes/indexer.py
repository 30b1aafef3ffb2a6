"""Keeps each section of the Markdown and directive files in CortexDB, as a memory that follows its file."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.operations.notes import IndexReport
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.notes import directives, files
from agent_memory.notes.files import Source, Version
from agent_memory.notes.sections import FileId, memories_of
from agent_memory.storage.store import batches
from cortexdb import memories, search
from cortexdb.model import FILE_COPIES, GLOBAL, Memory

_BATCH = 500

# The version of each file that was last indexed; None if it is known only from CortexDB.
_Versions = dict[FileId, tuple[Source, Version] | None]


class _Checked(NamedTuple):
    file_id: FileId
    source: Source
    version: Version | None  # None if no note is there, as when a generated page has taken its place


class NoteIndexer(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._indexing = asyncio.Lock()
        self._versions: _Versions | None = None  # until the first scan
        self._unreadable: dict[FileId, str] = {}
        self._refused: list[str] = []
        self._changed: set[str] = set()  # labels

    async def open(self) -> None:
        self._versions = None

    async def index_all_files(self) -> None:
        await self.hub.bus.follow(Topic.FILES, self._rescan)

    async def index_changed_notes(self) -> None:
        await self.hub.bus.follow(Topic.NOTES, self._index_changed)

    def notes_changed(self, labels: Iterable[str]) -> None:
        """Have just these files checked, whereas `Topic.FILES` has all files scanned."""
        self._changed.update(labels)
        self.hub.bus.wake(Topic.NOTES)

    async def backlog(self) -> int:
        """While there are few files, it checks them for an edit that the watcher has yet to report."""

        def is_behind() -> bool:
            return any(map(self.hub.bus.behind, (Topic.FILES, Topic.NOTES, Topic.KNOWLEDGE)))

        if not is_behind() and len(self._versions or ()) <= files.FEW:
            await self.hub.bus.settle(Topic.FILES)
            await self.hub.bus.caught_up(Topic.KNOWLEDGE, 1)
        return int(is_behind())

    def problems(self) -> list[str]:
        return [*self._unreadable.values(), *self._refused]

    async def reindex(self, caller: Caller) -> IndexReport:
        count = await self._rescan(afresh=True)
        among = search.Filter(now=self.hub.clock(), categories=FILE_COPIES)
        sections = await self.hub.cortex.read(lambda db: search.count(db, among))
        return {"files": count, "sections": sections, "problems": self.problems()}

    async def _rescan(self, afresh: bool = False) -> int:
        await self.hub.bus.settle(Topic.KNOWLEDGE, 0.1)  # so that whoever waits for an edit finds the pages fresh too
        async with self._indexing:
            await self._hold_attachments()
            projects = {GLOBAL, *self.hub.projects.by_id}
            if afresh or self._versions is None or any(file_id.project not in projects for file_id in self._versions):
                self._versions = dict.fromkeys(await self.hub.cortex.read(partial(_indexed_files, projects=projects)))
            versions = self._versions
            found = await asyncio.to_thread(self._scan)
            if versions.keys() - found.keys():
                await self.hub.custody.confirm_deletions()
            for file_id in versions.keys() - found.keys():
                await self._replace(file_id, {})
                del versions[file_id]
            self._unreadable = {file_id: why for file_id, why in self._unreadable.items() if file_id in found}
            smallest_first = sorted(found.items(), key=lambda item: item[1][1].size)
            for file_id, (source, version) in smallest_first:
                if versions.get(file_id) != (source, version):
                    await self._index(file_id, source, version)
                    versions[file_id] = source, version
            return len(found)

    async def _index_changed(self) -> None:
        async with self._indexing:
            labels, self._changed = self._changed, set()
            notes = sorted(filter(files.is_markdown, labels))
            if len(notes) < len(labels):
                await self._hold_attachments()
            if not notes or self._versions is None:  # the first scan, which is still to come, covers them
                return
            changed = await asyncio.to_thread(lambda: [self._check(label) for label in notes])
            if any(map(self._has_other_label, changed)):
                self.hub.bus.wake(Topic.FILES)
            else:
                await self._apply(changed, self._versions)

    async def _apply(self, changed: Sequence[_Checked], versions: _Versions) -> None:
        gone = {file.file_id: file.source.path for file in changed if not file.version and file.file_id in versions}
        if gone:
            await self.hub.custody.confirm_deletions(gone.values())
        for file_id, source, version in changed:
            if file_id in gone:
                await self._replace(file_id, {})
                self._unreadable.pop(file_id, None)
                versions.pop(file_id, None)
            elif version and versions.get(file_id) != (source, version):
                await self._index(file_id, source, version)
                versions[file_id] = source, version

    async def _hold_attachments(self) -> None:
        """So that they can be put back with the notes, should the memory folder be deleted."""
        with suppress(OSError):  # a backup will say what cannot be read
            await self.hub.custody.hold(await asyncio.to_thread(files.attachments, self.hub.settings))

    def _check(self, label: str) -> _Checked:
        settings, (folder, _, name) = self.hub.settings, label.partition("/")
        source, version = Source(settings.memory_dir / label, label, GLOBAL, "section"), None
        with suppress(InvalidInput, OSError):
            source = files.source_of(settings, self.hub.projects, label)
            if label in files.HOT_FILES or files.is_note(settings, folder, name):
                version = files.version(source.path.stat())
        return _Checked(FileId.of(source), source, version)

    def _has_other_label(self, checked: _Checked) -> bool:
        """Whether a link makes the file known under another label too. Only a scan can tell which one counts."""
        known = (self._versions or {}).get(checked.file_id)
        return known is not None and known[0].label != checked.source.label

    def _scan(self) -> dict[FileId, tuple[Source, Version]]:
        sources, self._refused = files.sources(self.hub.settings, self.hub.projects)
        found: dict[FileId, tuple[Source, Version]] = {}
        for source in (*sources, *directives.find(self.hub.settings, self.hub.projects.work_trees())):
            try:
                status = source.path.stat()
            except OSError:
                if source.path in (self.hub.settings.directive or ()):
                    self._refused.append(f"AGENT_DIRECTIVE names {source.path}, which is missing. Correct the setting.")
                continue
            found.setdefault(FileId.of(source), (source, files.version(status)))
        return found

    async def _index(self, file_id: FileId, source: Source, version: Version) -> None:
        self._unreadable.pop(file_id, None)
        if source.category == "section":
            await self.hub.custody.copy(self.hub.settings.memory_dir, source.label)
        found = memories_of(file_id, source, self.hub.clock.capped(version.modified))
        try:
            wanted = await asyncio.to_thread(lambda: {str(memory.key): memory for memory in found})
        except NotFound:
            wanted = {}
        except (InvalidInput, OSError) as error:  # what was indexed before stays
            self._unreadable[file_id] = f"{source.label} is not indexed: {error}"
            self.log.warning("%s", self._unreadable[file_id])
            return
        await self._replace(file_id, wanted)

    async def _replace(self, file_id: FileId, wanted: dict[str, Memory]) -> None:
        known = await self.hub.cortex.read(
            lambda db: search.keyed(db, file_id.project, file_id.category, file_id.prefix)
        )
        gone = [id for key, (id, _) in known.items() if key not in wanted]
        new = [memory for key, memory in wanted.items() if key not in known]

        def work(ids: Sequence[str], some: Sequence[Memory], db: Connection) -> None:
            memories.delete(db, ids)
            memories.add_unless_forgotten(db, list(some), self.hub.clock())

        for ids, some in zip_longest(batches(gone, _BATCH), batches(new, _BATCH), fillvalue=()):
            await self.hub.cortex.write(partial(work, ids, some))


def _indexed_files(db: Connection, projects: set[str]) -> set[FileId]:
    return {
        FileId(project, category, key.partition(":")[0] + ":")
        for project in projects
        for category in FILE_COPIES
        for key in search.keyed(db, project, category)
    }
