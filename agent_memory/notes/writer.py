"""Writes the Markdown files: one at a time, atomically, and around whatever the user has written there."""

import asyncio
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes import files, hand_edits, hot_files, store
from agent_memory.notes.indexer import NoteIndexer
from agent_memory.platform.files import make_folder, remove_temporaries
from agent_memory.text import markdown

# Takes a file's text (None if it is missing) and the marks of the lines that Atlas wrote there, and gives both anew.
Change = Callable[[str | None, set[str]], tuple[str, set[str]]]


class NoteWriter(Component):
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

    async def keep_hot_files_current(self) -> None:
        await self.hub.bus.follow(Topic.HOT_FILES, self._refresh_hot_files)

    def problems(self) -> list[str]:
        return list(self._problems.values())

    async def tidy(self) -> None:
        """Drop the marks of deleted files. One whose folder is missing too may be on a disk that is not mounted."""

        def is_deleted(file: str) -> bool:
            path = self.hub.settings.memory_dir / file
            return not os.path.lexists(path) and os.access(path.parent, os.X_OK)

        async with self._writing:
            written = await self.store.read(store.files)
            if deleted := await asyncio.to_thread(list, filter(is_deleted, written)):
                await self.store.write(lambda db: store.drop(db, deleted))

    async def write_warm(self, caller: Caller, slug: str, text: str, overwrite: bool) -> str:
        return await self._write(files.WARM, slug, text, overwrite)

    async def write_knowledge(self, caller: Caller, slug: str, text: str, overwrite: bool) -> str:
        return await self._write(files.KNOWLEDGE, slug, text, overwrite)

    async def adopt(self, path: Path, text: str) -> None:
        """Create a file from elsewhere. Any line of it may have been written by hand, so all count as the user's."""
        await self.change(path, lambda current, _: (text if current is None else current, set()))
        self.hub.bus.wake(Topic.FILES)

    async def create(self, path: Path, text: str) -> None:
        """Write a note of Atlas's own, unless it is there already."""

        def first_version(current: str | None, marks: set[str]) -> tuple[str, set[str]]:
            return (text, hand_edits.marks_of(markdown.parse(text))) if current is None else (current, marks)

        await self.change(path, first_version)
        self.hub.bus.wake(Topic.FILES)

    async def change(self, path: Path, change: Change) -> str:
        """Rewrite a file, and give its new text."""
        file = self._key(path)
        async with self._writing:
            before = await self.store.read(lambda db: store.marks(db, file))
            text, after = await asyncio.to_thread(files.rewrite, path, lambda text: change(text, before))
            # After the file: a crash in between makes Atlas's lines look like the user's, and never the reverse.
            if after != before:
                await self.store.write(lambda db: store.save(db, file, after))
        return text

    async def rename(self, path: Path, candidates: Iterable[Path]) -> Path:
        """Move a file to the first of these paths that is free."""
        async with self._writing:
            new = await asyncio.to_thread(lambda: path.rename(next(free for free in candidates if not free.exists())))
            await self.store.write(lambda db: store.rename(db, self._key(path), self._key(new)))
        return new

    async def delete_if_empty(self, path: Path) -> bool:
        async with self._writing:
            if (await asyncio.to_thread(files.read, path)).strip():
                return False
            await self.store.write(lambda db: store.drop(db, [self._key(path)]))
            await asyncio.to_thread(path.unlink)
        return True

    def keeps_up_to_date(self, label: str) -> bool:
        """Whether it is a hot file, and the last attempt to refresh its entries worked."""
        return label in files.HOT_FILES and label not in self._problems

    def _key(self, path: Path) -> str:
        """What the store knows a file by."""
        memory_dir = self.hub.settings.memory_dir
        return str(path.relative_to(memory_dir) if path.is_relative_to(memory_dir) else path)

    async def _write(self, folder: str, slug: str, text: str, overwrite: bool) -> str:
        async with self._naming:
            slug = await asyncio.to_thread(files.existing_spelling, self.hub.settings, folder, slug)
            path = await asyncio.to_thread(files.note_path, self.hub.settings, folder, slug)
            text = files.decode(path, text.encode())
            result = await self.change(path, partial(hand_edits.around_hand_edits, text, overwrite))
        if label := await asyncio.to_thread(files.label_of, self.hub.settings, str(path)):
            await self.hub.custody.copy(self.hub.settings.memory_dir, label)  # the indexer may be busy or down
            with suppress_outages():
                self.hub.get(NoteIndexer).notes_changed([label])
        await self.hub.bus.settle(Topic.NOTES if label else Topic.FILES)
        return result

    async def _refresh_hot_files(self) -> None:
        entries = await self.hub.cortex.read(
            lambda db: hot_files.entries(db, self.hub.projects.by_id, self.hub.clock())
        )
        for name, sections in entries.items():
            try:
                await self.change(self.hub.settings.memory_dir / name, partial(hot_files.update, name, sections))
                self._problems.pop(name, None)
            except (AtlasError, OSError) as error:  # CortexDB has it all, so the file can catch up later
                problem = f"{name} is not kept up to date: {error}"
                if self._problems.get(name) != problem:
                    self.log.warning("%s", problem)
                self._problems[name] = problem

    def _prepare_folders(self) -> None:
        settings = self.hub.settings
        remove_temporaries(settings.memory_dir)
        for folder in files.FOLDERS:
            if not (settings.memory_dir / folder).is_symlink():
                make_folder(settings.memory_dir / folder)
            for current, _ in files.walk(settings, folder):
                remove_temporaries(current)
