"""Keeps each section of the Markdown and directive files in CortexDB, as a memory that follows its file."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from sqlite3 import Connection

from agent_memory import results
from agent_memory.core import markdown, notes
from agent_memory.core.caller import Caller
from agent_memory.core.hub import Daemon, Hub
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.runtime.bus import Topic
from cortexdb import memories, search
from cortexdb.model import GLOBAL, Memory, digest
from cortexdb.redact import clean, scrub

LONGEST_PIECE = 4000
MOST_SECTIONS = 10_000
_BATCH = 500
_CATEGORIES = ("section", "directive")
_COMMENT = re.compile(r"\s*<!--[^>]*-->\s*")

Version = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class _Slot:
    """Where one file's memories are: their keys are its prefix and the digest of their text."""

    project: str
    category: str
    prefix: str


class MdIndexer(Daemon):
    name = "md_indexer"

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._indexing = asyncio.Lock()
        self._versions: dict[_Slot, Version | None] | None = None
        self._unreadable: dict[_Slot, str] = {}
        self._refused: list[str] = []

    async def run(self) -> None:
        self._versions = None
        await self.hub.bus.follow(Topic.FILES, self._catch_up)

    async def backlog(self) -> int:
        await self.hub.bus.settle(Topic.FILES, 0.1)  # it counts an edit that the watcher has yet to report
        return int(self.hub.bus.behind(Topic.FILES))

    def problems(self) -> list[str]:
        return [*self._unreadable.values(), *self._refused]

    async def reindex(self, caller: Caller) -> results.IndexReport:
        files = await self._catch_up(afresh=True)
        among = search.Filter(now=self.hub.clock(), categories=_CATEGORIES)
        sections = await self.hub.cortex.read(lambda db: search.count(db, among))
        return {"files": files, "sections": sections, "problems": self.problems()}

    async def _catch_up(self, afresh: bool = False) -> int:
        async with self._indexing:
            projects = {GLOBAL, *self.hub.projects.by_id}
            if afresh or self._versions is None or any(slot.project not in projects for slot in self._versions):
                self._versions = dict.fromkeys(await self.hub.cortex.read(partial(_slots, projects=projects)))
            versions = self._versions
            found = await asyncio.to_thread(self._survey)
            for slot in versions.keys() - found.keys():
                await self._replace(slot, {})
                del versions[slot]
            self._unreadable = {slot: why for slot, why in self._unreadable.items() if slot in found}
            for slot, (source, version) in sorted(found.items(), key=lambda item: item[1][1][2]):  # small ones first
                if versions.get(slot) != version:
                    await self._index(slot, source, version)
                    versions[slot] = version
            return len(found)

    def _survey(self) -> dict[_Slot, tuple[notes.Source, Version]]:
        sources, self._refused = notes.sources(self.hub.settings, self.hub.projects)
        found: dict[_Slot, tuple[notes.Source, Version]] = {}
        for source in sources:
            try:
                status = source.path.stat()
            except OSError:
                if self.hub.settings.directive and source.category == "directive":
                    self._refused.append(f"AGENT_DIRECTIVE names {source.path}, which is missing. Correct the setting.")
                continue
            slot = _Slot(source.project, source.category, notes.key_prefix(source.path))
            found.setdefault(slot, (source, (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)))
        return found

    async def _index(self, slot: _Slot, source: notes.Source, version: Version) -> None:
        self._unreadable.pop(slot, None)
        try:
            wanted = await asyncio.to_thread(lambda: {str(m.key): m for m in _sections(slot, source, version[0] / 1e9)})
        except NotFound:
            wanted = {}
        except (InvalidInput, OSError) as error:  # what was indexed before stays
            self._unreadable[slot] = f"{source.label} is not indexed: {error}"
            self.log.warning("%s", self._unreadable[slot])
            return
        await self._replace(slot, wanted)

    async def _replace(self, slot: _Slot, wanted: dict[str, Memory]) -> None:
        known = await self.hub.cortex.read(lambda db: search.keyed(db, slot.project, slot.category, slot.prefix))
        gone = [id for key, (id, _) in known.items() if key not in wanted]
        new = [memory for key, memory in wanted.items() if key not in known]

        def work(db: Connection, start: int) -> None:
            memories.delete(db, gone[start : start + _BATCH])
            memories.add_unless_forgotten(db, new[start : start + _BATCH], self.hub.clock())

        for start in range(0, max(len(gone), len(new)), _BATCH):
            await self.hub.cortex.write(partial(work, start=start))


def _slots(db: Connection, projects: set[str]) -> set[_Slot]:
    return {
        _Slot(project, category, key.partition(":")[0] + ":")
        for project in projects
        for category in _CATEGORIES
        for key in search.keyed(db, project, category)
    }


def _sections(slot: _Slot, source: notes.Source, modified: float) -> Iterator[Memory]:
    is_board = source.label in (notes.HOT, notes.SESSION)
    sections = markdown.parse(notes.read(source.path))
    if len(sections) > MOST_SECTIONS:  # no note, but a dump: in pieces, it does not keep other files waiting
        sections = [markdown.Section(blocks=[markdown.render(sections)])]
    parents: list[markdown.Section] = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        parents = [parent for parent in parents if 0 < parent.level < section.level] + [section]
        # An entry that Atlas wrote is a memory already.
        lines = [b for b in section.blocks if not (is_board and markdown.is_entry(b)) and not _COMMENT.fullmatch(b)]
        body = scrub("\n".join(lines)).strip()  # whole, so that no secret is cut in two first
        if not body and (is_board or not section.title or (following and following.level > section.level)):
            continue
        title = section.title[:200]
        heading = "" if is_board else " > ".join(parent.title[:200] for parent in parents if parent.title)
        for piece in _pieces(body):
            text = f"{heading}\n{piece}".strip()
            cited = f"{source.label}#{title}" if title else source.label
            yield Memory(
                text=text,
                project=slot.project,
                category=slot.category,
                kind="procedural" if slot.category == "directive" else "semantic",
                key=slot.prefix + digest(clean(cited + text)),
                source=cited,
                at=modified,
                details={"worktree": source.worktree} if source.worktree else {},
            )


def _pieces(body: str) -> Iterator[str]:
    """Cut at a paragraph if there is one, else at a line, else at a word."""
    start = 0
    while len(body) - start > LONGEST_PIECE:
        end = start + LONGEST_PIECE
        cuts = (body.rfind(gap, start + LONGEST_PIECE // 2, end) for gap in ("\n\n", "\n", " "))
        cut = next((cut for cut in cuts if cut > 0), end)
        yield body[start:cut].strip()
        start = cut
    yield body[start:].strip()
