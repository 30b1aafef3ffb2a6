"""Writes the Markdown files: one at a time, atomically, and around whatever the user has written there."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from agent_memory.errors import AtlasError, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes import erasure, hand_edits, hot_files, promoted, store
from agent_memory.notes import files as notes
from agent_memory.notes.indexer import NoteIndexer
from agent_memory.notes.rewrite import rewrite
from agent_memory.platform import files
from agent_memory.privacy.erasure import Erasable, Found, Place, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.text import markdown
from cortexdb import memories, search
from cortexdb.model import Memory

# From a file's text (None if it is missing) and the lines that Atlas wrote there, to both as they should become.
Change = Callable[[str | None, set[str]], tuple[str, set[str]]]

_BOARDS = (notes.HOT, notes.SESSION)


class NoteWriter(Component, Erasable):
    database = "md_writer.db"
    migrations = Path(__file__).with_name("migrations")

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._writing = asyncio.Lock()
        self._naming = asyncio.Lock()  # or two spellings that are written at once would make two notes
        self._problems: dict[str, str] = {}

    async def open(self) -> None:
        await super().open()
        await asyncio.to_thread(self._prepare_folders)

    async def run(self) -> None:
        await self.hub.bus.follow(Topic.HOT_FILES, self._refresh_boards)

    def problems(self) -> list[str]:
        return list(self._problems.values())

    async def tidy(self) -> None:
        """A file's marks go with it. One whose folder is missing too may be on a disk that is not mounted."""

        def is_deleted(file: str) -> bool:
            path = self.hub.settings.memory_dir / file
            return not os.path.lexists(path) and os.access(path.parent, os.X_OK)

        async with self._writing:
            written = await self.store.read(store.files)
            if deleted := await asyncio.to_thread(list, filter(is_deleted, written)):
                await self.store.write(lambda db: store.drop(db, deleted))

    async def write_warm(self, caller: Caller, slug: str, text: str, overwrite: bool) -> str:
        return await self._write(notes.WARM, slug, text, overwrite)

    async def write_knowledge(self, caller: Caller, slug: str, text: str, overwrite: bool) -> str:
        return await self._write(notes.KNOWLEDGE, slug, text, overwrite)

    async def adopt(self, path: Path, text: str) -> None:
        """Create a file from elsewhere. Any line of it may have been written by hand, so all count as the user's."""
        await self._change(path, lambda current, _: (text if current is None else current, set()))
        self.hub.bus.wake(Topic.FILES)

    async def create(self, path: Path, text: str) -> None:
        """Write a note of Atlas's own, unless it is there already."""
        first = partial(hand_edits.around_hand_edits, text, True)
        await self._change(path, lambda current, marks: first(None, marks) if current is None else (current, marks))
        self.hub.bus.wake(Topic.FILES)

    async def names_quoting(self, forgotten: Sequence[Memory]) -> list[str]:
        """What the notes of these lessons are called, where that quotes them."""
        found = await asyncio.to_thread(self._promoted, forgotten)
        return [name for source, lesson, text in found for name in promoted.names(lesson, source.path, text)]

    async def erase_from_files(self, traces: Traces, forgotten: Sequence[Memory]) -> list[str]:
        """Remove the forgotten sections and promoted lessons, erase the traces from every line, and give remarks."""
        await self.hub.bus.settle(Topic.HOT_FILES, 5)
        remarks: list[str] = []
        for source, lesson, _ in await asyncio.to_thread(self._promoted, forgotten):
            with _noting_failure(source, remarks):
                if kept := await self._withdraw(source.path, lesson):
                    label = f"{source.label.rpartition('/')[0]}/{kept.name}"
                    remarks.append(f"The lesson's note is gone. What was added to it is kept in {label}: check that.")
        for source, _, sections in await asyncio.to_thread(self._holding, Traces(), forgotten):
            if source.label not in _BOARDS:
                with _noting_failure(source, remarks):
                    remarks += await self._remove_sections(source, sections)
        for source, _, _ in await asyncio.to_thread(self._holding, traces, ()):
            with _noting_failure(source, remarks):
                await self._change(source.path, partial(erasure.without_text, traces))
        await self.hub.bus.settle(Topic.KNOWLEDGE, 5)
        await self.hub.bus.settle(Topic.FILES, 5)
        for section in (memory for memory in forgotten if memory.category == "section"):
            await self.hub.cortex.write(partial(_forget_what_is_left, section, self.hub.clock()))
        return remarks

    async def search_files(self, found: Found, traces: Traces, forgotten: Sequence[Memory]) -> None:
        """The files that hold a trace or a line of a forgotten section, and those whose name holds a trace."""

        def look() -> tuple[list[Place], list[str]]:
            found = self._holding(traces, forgotten)
            places = [Place("file", source.label, None, excerpt(traces.erased(text))) for source, text, _ in found]
            return places, self._names_holding(traces)

        places, named = await asyncio.to_thread(look)
        found.places.extend(places)
        found.out_of_reach.extend(f"It stays in the name of {label}. Rename that file." for label in named)

    async def _remove_sections(self, source: notes.Source, sections: Sequence[Memory]) -> list[str]:
        left = await self._change(source.path, partial(erasure.without_sections, sections))
        if not left.strip():
            await self._remove_if_empty(source.path)
        elif any(erasure.still_heads(each, left) and not erasure.still_has(each, left) for each in sections):
            return [f"Its title or heading stays in {source.label}, over other text. Edit that file."]
        return []

    def _notes(self) -> Iterator[tuple[notes.Source, str]]:
        for source in notes.sources(self.hub.settings, self.hub.projects)[0]:
            with suppress(AtlasError, OSError):  # Atlas writes no file that it cannot read
                if source.category == "section":
                    yield source, notes.read(source.path)

    def _promoted(self, forgotten: Sequence[Memory]) -> list[tuple[notes.Source, Memory, str]]:
        found = self._notes() if any(memory.category == "lesson" for memory in forgotten) else ()
        return [(source, lesson, text) for source, text in found if (lesson := promoted.lesson_of(text, forgotten))]

    def _holding(self, traces: Traces, forgotten: Sequence[Memory]) -> list[tuple[notes.Source, str, list[Memory]]]:
        """The files that hold a trace or a forgotten section, each with its text and its sections."""
        found, sections = [], [memory for memory in forgotten if memory.category == "section"]
        for source, text in self._notes() if sections or traces.hints else ():
            if source.label in _BOARDS and source.label not in self._problems:  # entries follow their memories
                text = "\n".join(line for line in text.split("\n") if not markdown.is_entry(line))
            own = [section for section in sections if str(section.key).startswith(notes.key_prefix(source.path))]
            if traces.spans(text) or any(erasure.still_has(section, text) for section in own):
                found.append((source, text, own))
        return found

    def _names_holding(self, traces: Traces) -> list[str]:
        sources = notes.sources(self.hub.settings, self.hub.projects)[0]
        labels = (source.label for source in sources if source.category == "section")
        return [label for label in labels if traces.spans(label.partition("/")[2])]

    async def _withdraw(self, path: Path, lesson: Memory) -> Path | None:
        """Gives where the additions to a lesson's note are kept. The name goes first, so a crash cannot leave it."""
        async with self._writing:
            kept = await asyncio.to_thread(lambda: path.rename(promoted.neutral_path(path)))
            await self.store.write(lambda db: store.rename(db, self._file(path), self._file(kept)))

        def change(current: str | None, written: set[str]) -> tuple[str, set[str]]:
            if current is None:
                raise NotFound("The file has been deleted.")
            return promoted.additions(lesson, current), written

        await self._change(kept, change)
        return None if await self._remove_if_empty(kept) else kept

    async def _remove_if_empty(self, path: Path) -> bool:
        """Its name may tell what it said."""
        async with self._writing:
            if (await asyncio.to_thread(notes.read, path)).strip():
                return False
            await self.store.write(lambda db: store.drop(db, [self._file(path)]))
            await asyncio.to_thread(path.unlink)
        return True

    def _file(self, path: Path) -> str:
        memory_dir = self.hub.settings.memory_dir
        return str(path.relative_to(memory_dir) if path.is_relative_to(memory_dir) else path)

    async def _write(self, shelf: str, slug: str, text: str, overwrite: bool) -> str:
        async with self._naming:
            slug = await asyncio.to_thread(notes.spelled, self.hub.settings, shelf, slug)
            path = await asyncio.to_thread(notes.note_path, self.hub.settings, shelf, slug)
            text = notes.decode(path, text.encode())
            result = await self._change(path, partial(hand_edits.around_hand_edits, text, overwrite))
        if label := await asyncio.to_thread(notes.label_of, self.hub.settings, str(path)):
            await self.hub.custody.copy(self.hub.settings.memory_dir, label)  # the indexer may be busy or down
            with suppress_outages():
                self.hub.get(NoteIndexer).notes_changed([label])
        await self.hub.bus.settle(Topic.NOTES if label else Topic.FILES)
        return result

    async def _refresh_boards(self) -> None:
        entries = await self.hub.cortex.read(
            lambda db: hot_files.entries(db, self.hub.projects.by_id, self.hub.clock())
        )
        for name, sections in entries.items():
            try:
                await self._change(self.hub.settings.memory_dir / name, partial(hot_files.update, name, sections))
                self._problems.pop(name, None)
            except (AtlasError, OSError) as error:  # CortexDB has it all, so the file can catch up later
                problem = f"{name} is not kept up to date: {error}"
                if self._problems.get(name) != problem:
                    self.log.warning("%s", problem)
                self._problems[name] = problem

    async def _change(self, path: Path, change: Change) -> str:
        file = self._file(path)
        async with self._writing:
            before = await self.store.read(lambda db: store.marks(db, file))
            text, after = await asyncio.to_thread(rewrite, path, lambda text: change(text, before))
            # After the file: a crash in between makes Atlas's lines look like the user's, and never the reverse.
            if after != before:
                await self.store.write(lambda db: store.save(db, file, after))
        return text

    def _prepare_folders(self) -> None:
        settings = self.hub.settings
        folders = [settings.memory_dir]
        for shelf in notes.FOLDERS:
            if not (settings.memory_dir / shelf).is_symlink():
                files.make_folder(settings.memory_dir / shelf)
            folders += [folder for folder, _ in notes.notes_in(settings, shelf)]
        for folder in folders:
            files.remove_temporaries(folder)


@contextmanager
def _noting_failure(source: notes.Source, remarks: list[str]) -> Iterator[None]:
    try:
        yield
    except (AtlasError, OSError) as error:
        remarks.append(f"{source.label} could not be changed. {error}")


def _forget_what_is_left(section: Memory, now: float, db: Connection) -> None:
    """The user's lines of a section stay in its file, where they have just been indexed without Atlas's."""
    prefix, lines = str(section.key).partition(":")[0], set(section.text.split("\n"))
    keys = list(search.keyed(db, section.project, "section", prefix))
    for rest in search.by_keys(db, section.project, "section", keys):
        if rest.source == section.source and lines.issuperset(rest.text.split("\n")):
            memories.forget(db, rest.id, now)
