"""Watches the Markdown files, the directive files and the spool, and wakes whoever looks after them."""

import asyncio
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes import directives, files
from agent_memory.notes.indexer import NoteIndexer
from agent_memory.platform import file_events
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.platform.files import make_folder
from agent_memory.platform.paths import as_text

_ANY_NAME = "*"  # among the watched paths, it stands for all that its folder holds


class _Changes(NamedTuple):
    """What a batch of file events means."""

    anything: bool = False  # any file may have changed, and so may the folders to watch
    labels: frozenset[str] = frozenset()  # or else just these files have
    spool: bool = False


class FileWatcher(Component):
    """An edit of a note is reported by its name. Only a change of folders, links or directives rescans all files."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._folders: frozenset[str] = frozenset()
        self._rescan_paths: frozenset[str] = frozenset()

    async def watched_folders(self, caller: Caller) -> list[str]:
        folders = self._folders
        if not folders:
            folders, _ = await asyncio.to_thread(self._what_to_watch)
        return sorted(map(as_text, folders))

    async def keep_watching(self) -> NoReturn:
        with self.hub.bus.listen(Topic.PROJECTS) as woken:
            while True:
                await self._watch_until_folders_change(woken)

    async def _watch_until_folders_change(self, woken: asyncio.Event) -> None:
        """Changes are reported in order, so one that is reported by name follows every rescan that was due."""
        bus, loop = self.hub.bus, asyncio.get_running_loop()
        projects_seen = bus.version(Topic.PROJECTS)
        self._folders, self._rescan_paths = await asyncio.to_thread(self._what_to_watch)
        pending: list[_Changes] = []

        def receive(changes: _Changes) -> None:
            pending.append(changes)
            woken.set()

        stop = threading.Event()
        watching = loop.run_in_executor(
            None, self._watch, stop, lambda changes: loop.call_soon_threadsafe(receive, changes)
        )
        watching.add_done_callback(lambda _: woken.set())
        try:
            while not watching.done():
                await sleep_until_woken(woken, None)
                batches = pending.copy()
                pending.clear()
                if rescan := any(changes.anything for changes in batches):
                    for topic in (Topic.FILES, Topic.HOT_FILES, Topic.SPOOL):
                        bus.wake(topic)
                if rescan or projects_seen != bus.version(Topic.PROJECTS):
                    projects_seen = bus.version(Topic.PROJECTS)
                    folders, self._rescan_paths = await asyncio.to_thread(self._what_to_watch)
                    if folders != self._folders:
                        return  # the next watch begins with a rescan, so nothing is missed
                for changes in batches:
                    self._report(changes)
        finally:
            stop.set()
            await watching

    def _report(self, changes: _Changes) -> None:
        if changes.spool:
            self.hub.bus.wake(Topic.SPOOL)
        if not changes.labels.isdisjoint(files.HOT_FILES):
            self.hub.bus.wake(Topic.HOT_FILES)
        if changes.labels:
            with suppress_outages():  # it scans all files when it is back
                self.hub.get(NoteIndexer).notes_changed(changes.labels)

    def _watch(self, stop: threading.Event, report: Callable[[_Changes], object]) -> None:
        """Runs in a thread. Most events are writes to the databases beside the notes, and wake nobody."""
        spool = f"{self.hub.settings.spool_dir}/"
        for paths in file_events.watch(self._folders, stop):
            if paths is None or any(map(self._needs_rescan, paths)):
                report(_Changes(anything=True))
                continue
            labels = frozenset(filter(None, map(self._label, paths)))
            is_spooled = any(path.startswith(spool) for path in paths)
            if labels or is_spooled:
                report(_Changes(labels=labels, spool=is_spooled))

    def _needs_rescan(self, path: str) -> bool:
        """Whether a change here may bear on other files, or on what is to be watched."""
        if path in self._rescan_paths or os.path.join(os.path.dirname(path), _ANY_NAME) in self._rescan_paths:
            return True
        if not (label := self._label(path)):
            return False
        was_folder = str(self.hub.settings.memory_dir / label) in self._folders
        return was_folder or os.path.isdir(path) or os.path.islink(path)

    def _label(self, path: str) -> str | None:
        return None if os.path.basename(path).startswith(".") else files.label_of(self.hub.settings, path)

    def _what_to_watch(self) -> tuple[frozenset[str], frozenset[str]]:
        """The folders to watch, and the paths in them whose change calls for a rescan.

        No folder is watched recursively: a project's root may hold a million files.
        """
        settings, work_trees = self.hub.settings, self.hub.projects.work_trees()
        make_folder(settings.spool_dir)
        rule_folders = set(directives.rule_folders(settings, work_trees))
        note_folders = {folder for name in files.FOLDERS for folder, _ in files.walk(settings, name)}
        folders = {settings.spool_dir, *note_folders, *rule_folders}

        paths = self._linked_notes() | {settings.memory_dir / name for name in files.FOLDERS}
        paths |= {source.path for source in directives.find(settings, work_trees)}
        paths |= {Path(os.path.realpath(path)) for path in paths}
        paths |= {directives.connections_file(settings), *(folder / _ANY_NAME for folder in rule_folders)}
        for path in paths | rule_folders:
            for folder in path.parents:  # up to the first that exists, so that the others are seen to appear
                paths.add(folder)
                if os.path.isdir(folder):
                    folders.add(folder)
                    break
        readable = (str(folder) for folder in folders if os.access(folder, os.R_OK))
        return frozenset(readable), frozenset(map(str, paths | folders))

    def _linked_notes(self) -> set[Path]:
        settings = self.hub.settings
        sources, _ = files.sources(settings, self.hub.projects)
        return {settings.memory_dir / source.label for source in sources if files.is_link(settings, source)}
