"""Watches Markdown, directives and the spool, and wakes whoever looks after them."""

import asyncio
import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes import directives
from agent_memory.notes import files as notes
from agent_memory.notes.indexer import NoteIndexer
from agent_memory.platform import file_events, files
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.platform.paths import as_text

_ANY_NAME = "*"  # among the watched paths, it stands for all that its folder holds


class FileWatcher(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._folders: frozenset[str] = frozenset()
        self._paths: frozenset[str] = frozenset()

    async def watched_folders(self, caller: Caller) -> list[str]:
        return sorted(map(as_text, self._folders or (await asyncio.to_thread(self._survey))[0]))

    async def keep_watching(self) -> None:
        loop = asyncio.get_running_loop()
        with self.hub.bus.listen(Topic.PROJECTS) as woken:

            def noticed() -> None:
                for topic in (Topic.FILES, Topic.HOT_FILES, Topic.SPOOL):
                    self.hub.bus.wake(topic)
                woken.set()

            def edited(labels: Collection[str], is_spooled: bool) -> None:
                if is_spooled:
                    self.hub.bus.wake(Topic.SPOOL)
                if labels:
                    with suppress_outages():  # it looks at all files when it is back
                        self.hub.get(NoteIndexer).notes_changed(labels)

            while True:
                self._folders, self._paths = await asyncio.to_thread(self._survey)
                stop = threading.Event()
                watching = loop.run_in_executor(
                    None,
                    self._watch,
                    stop,
                    lambda: loop.call_soon_threadsafe(noticed),
                    lambda labels, is_spooled: loop.call_soon_threadsafe(edited, labels, is_spooled),
                )
                watching.add_done_callback(lambda _: woken.set())
                try:
                    folders = self._folders
                    while folders == self._folders and not watching.done():
                        await sleep_until_woken(woken, None)
                        folders, self._paths = await asyncio.to_thread(self._survey)
                finally:
                    stop.set()
                    await watching

    def _survey(self) -> tuple[frozenset[str], frozenset[str]]:
        """The folders to watch, and the paths in them whose change calls for a look at all files.

        None is watched recursively: a project's root may hold a million files.
        """
        settings = self.hub.settings
        files.make_folder(settings.spool_dir)
        sources, _ = notes.sources(settings, self.hub.projects)
        sources = [source for source in sources if not notes.is_plain(settings, source)]
        work_trees = self.hub.projects.work_trees()
        sources += directives.find(settings, work_trees)
        paths = {path for source in sources for path in (source.path, Path(os.path.realpath(source.path)))}
        paths |= {settings.memory_dir / source.label for source in sources if source.category == "section"}
        paths |= {Path(os.path.realpath(settings.memory_dir / shelf)) for shelf in notes.FOLDERS}
        paths |= {settings.memory_dir / shelf for shelf in notes.FOLDERS}
        folders = {folder for shelf in notes.FOLDERS for folder, _ in notes.notes_in(settings, shelf)}
        folders.add(settings.spool_dir)
        rule_folders = set(directives.rule_folders(settings, work_trees))
        paths |= {*rule_folders, directives.connections_file(settings)}
        paths |= {folder / _ANY_NAME for folder in rule_folders}
        folders |= rule_folders
        for path in list(paths):
            for folder in path.parents:  # up to the first that exists, so that the others are seen to appear
                paths.add(folder)
                if os.path.isdir(folder):
                    folders.add(folder)
                    break
        readable = (str(folder) for folder in folders if os.access(folder, os.R_OK))
        return frozenset(readable), frozenset(map(str, paths | folders))

    def _concerns_all(self, path: str) -> bool:
        """Whether a change here may bear on other files, or on what is to be watched."""
        if path in self._paths or os.path.join(os.path.dirname(path), _ANY_NAME) in self._paths:
            return True
        label = self._label(path)
        is_folder = label and str(self.hub.settings.memory_dir / label) in self._folders
        return bool(label and (is_folder or os.path.isdir(path) or os.path.islink(path)))

    def _label(self, path: str) -> str | None:
        return None if os.path.basename(path).startswith(".") else notes.label_of(self.hub.settings, path)

    def _watch(
        self, stop: threading.Event, noticed: Callable[[], object], edited: Callable[[Collection[str], bool], object]
    ) -> None:
        spool = f"{self.hub.settings.spool_dir}/"
        for changed in file_events.watch(self._folders, stop):
            if changed is None or any(map(self._concerns_all, changed)):
                noticed()
            elif changed:
                edited(set(filter(None, map(self._label, changed))), any(path.startswith(spool) for path in changed))
