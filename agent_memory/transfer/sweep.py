"""One pass over one place where another tool keeps its memory."""

import asyncio
import importlib
import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import cast

from agent_memory.client.operations.transfer import Skipped, SourceImport
from agent_memory.errors import InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.notes.files import FOLDERS, HOT, SESSION
from agent_memory.projects.exclusion import is_excluded
from agent_memory.recall.store import HOT_CATEGORIES
from agent_memory.storage.store import Store
from agent_memory.transfer import cursors, store
from agent_memory.transfer.cursors import Cursor
from agent_memory.transfer.entries import UNFINISHED
from agent_memory.transfer.importers import SOURCES
from agent_memory.transfer.importers.model import Document, Importer, Log, Shelf, Skip
from agent_memory.transfer.importers.survey import Survey
from agent_memory.transfer.intake import ENDED, FORGOTTEN, Intake
from agent_memory.transfer.owners import Owners
from agent_memory.transfer.store import Root
from cortexdb.model import GLOBAL
from cortexdb.projects import GLOBAL_NAME
from cortexdb.redact import clean

_EXCLUDED = "AGENT_EXCLUDE covers it"
_HARMLESS = {FORGOTTEN, UNFINISHED, *ENDED.values()}  # a file with only such skips was read as it should be
_MOST_PASSED_OVER = 1000  # that are listed one by one


def importer(source: str) -> Importer:
    """Loaded on first use, so call it in a thread."""
    return cast(Importer, importlib.import_module(f"agent_memory.transfer.importers.{SOURCES[source].module}"))


def blank_report(id: str, source: str, path: Path | None) -> SourceImport:
    return SourceImport(
        id=id,
        source=source,
        path=clean(str(path)) if path else None,
        found=False,
        followed=False,
        done=False,
        bytes_read=0,
        bytes_total=0,
        files=0,
        added=0,
        updated=0,
        retired=0,
        unchanged=0,
        taken={},
        skipped=[],
        unmapped=[],
    )


class Sweep:
    def __init__(self, hub: Hub, state: Store, owners: Owners, root: Root, id: str = "") -> None:
        self._hub = hub
        self._state = state
        self._owners = owners
        self._has_projects = SOURCES[root.source].has_projects
        self._cursors: dict[Path, dict[str, Cursor]] = defaultdict(dict)  # by file, then by project
        self._elsewhere: dict[str, list[Cursor]] = defaultdict(list)  # of other places, by what outlasts a move
        project = hub.projects.with_id(root.project)
        self._callers = project.id if project else GLOBAL
        self._survey = Survey(root.variables, hub.clock(), project.root if project else None)
        self.root = root
        self.report = blank_report(id, root.source, root.path)

    @property
    def seen(self) -> dict[Path, str]:
        """While none of these changes, and no project does, another pass would find nothing."""
        return self._survey.seen

    async def run(
        self, *, reset: bool = False, here: bool = False, only: Collection[str] | None = None, quick: bool = False
    ) -> None:
        """`only` names shelves, and leaves all else alone. `quick` passes over those in which no file has changed."""
        source, report = self.root.source, self.report
        if self._callers == GLOBAL != self.root.project and not self._has_projects:
            raise Unavailable("its project is no longer known")
        self._survey.projects = await self._owners.known() if self._has_projects else ()
        for cursor in await self._hub.cortex.read(lambda db: cursors.of_source(db, source)):
            self._cursors[cursor.path][cursor.project] = cursor
            for sign in () if self.root.covers(cursor) else _signs(cursor):
                self._elsewhere[sign].append(cursor)
        shelves, sizes = await asyncio.to_thread(self._look, only)
        if here and len(shelves) > 1:
            raise InvalidInput(
                f"{report['path']} holds {len(shelves)} projects' files. With --here, name one's folder."
            )
        report["bytes_total"] = sum(sizes.values())
        for folder in self._survey.unreadable:
            self._skip(folder, "the folder cannot be read. Check its permissions")
        for cursor in await asyncio.to_thread(self._deleted) if only is None else ():
            await self._retire(cursor)
        pins = await self._state.read(lambda db: store.pins(db, source))
        pins = {shelf: project for shelf, project in pins.items() if self._hub.projects.with_id(project)}
        for shelf in shelves:
            if quick and all(map(self._is_read, shelf.files)):
                continue
            project = await self._project(shelf, self._callers if here else pins.get(shelf.path), pins)
            for file in shelf.files:
                before = report["bytes_read"]
                if project is not None:
                    await self._read(file, project, reset)
                report["bytes_read"] = before + sizes[file.path]
                await asyncio.sleep(0)  # a file that has not changed awaits nothing
        self._list_passed_over()
        await self._state.write(lambda db: store.finish_root(db, self.root, report["unmapped"], self._hub.clock()))
        if report["retired"] or any(
            category in HOT_CATEGORIES for taken in report["taken"].values() for category in taken
        ):
            await self._hub.bus.settle(Topic.HOT_FILES)

    def _look(self, only: Collection[str] | None) -> tuple[list[Shelf], dict[Path, int]]:
        self.report["found"] = bool(self._survey.version(self.root.path))
        found = importer(self.root.source).shelves(self.root.path, self._survey) if self.report["found"] else ()
        shelves = [shelf for shelf in found if shelf.files and (only is None or clean(str(shelf.path)) in only)]
        versions = {file.path: self._survey.version(file.path) for shelf in shelves for file in shelf.files}
        return shelves, {path: int(version.split()[1]) if version else 0 for path, version in versions.items()}

    def _list_passed_over(self) -> None:
        """They come last, after what more likely needs a look."""
        within = [item for item in self._survey.passed_over.items() if item[0].is_relative_to(self.root.path)]
        for path, reason in within[:_MOST_PASSED_OVER]:
            self._skip(path, reason)
        for reason, count in Counter(reason for _, reason in within[_MOST_PASSED_OVER:]).items():
            self._skip(self.root.path, f"{count:,} more in it, each because {reason}", count)

    def _is_read(self, file: Log | Document) -> bool:
        return any(cursor.version == self.seen[file.path] for cursor in self._cursors[file.path].values())

    def _deleted(self) -> list[Cursor]:
        """A whole folder that is missing may be on a disk that is not mounted, so its memories stay."""
        covered = [c for each in self._cursors.values() for c in each.values() if self.root.covers(c)]
        return [c for c in covered if (self.report["found"] or c.path == self.root.path) and _is_gone(c.path)]

    async def _project(self, shelf: Shelf, pinned: str | None, pins: dict[Path, str]) -> str | None:
        """If it has none that can be used, the report says why."""
        found: set[str] | None
        by_choice = pinned is not None or shelf.owner == "caller"
        if by_choice:
            found = {self._callers if pinned is None else pinned}
        elif callable(owner := shelf.owner):
            found = await self._owners.projects_of(await asyncio.to_thread(lambda: list(owner())))
            if by_choice := found == set() and shelf.loose and self._callers != GLOBAL:
                found = {self._callers}
        else:
            found = {GLOBAL}
        if found is None or any(self._hub.projects.is_excluded(id, self._hub.settings.exclude) for id in found):
            self._skip(shelf.path, _EXCLUDED, len(shelf.files))
            return None
        if len(found) != 1:
            self.report["unmapped"].append(self._unmapped(shelf, found))
            return None
        (project,) = found
        if by_choice and self._has_projects and pins.get(shelf.path) != project:
            await self._state.write(lambda db: store.pin(db, self.root.source, shelf.path, project))
        return project

    def _unmapped(self, shelf: Shelf, fitting: set[str]) -> Skipped:
        path = clean(str(shelf.path))
        command = f"`agent-memory import {self.root.source} {shlex.quote(path)} --here`"
        if fitting:
            names = " and ".join(sorted(map(self._name, fitting)))
            reason = f"its name fits {names}. In the right one, run {command}"
        else:
            reason = f"no known project fits. Use Atlas in its repository, or run {command} there"
        return {"path": path, "reason": reason, "count": len(shelf.files), "lines": []}

    async def _read(self, file: Log | Document, project: str, reset: bool) -> None:
        report, source = self.report, self.root.source
        if reason := self._left_out(file.path):
            self._skip(file.path, reason)
            return
        for other in list(self._cursors[file.path].values()) if self._has_projects else ():
            if other.project != project:
                await self._retire(other)
        earlier = self._cursors[file.path].get(project)
        if reset or (earlier and earlier.edition != cursors.EDITION):
            earlier = None
        # One that gave nothing is tried again, since an update may have taught Atlas to read it.
        if earlier and earlier.version == self.seen[file.path] and (earlier.entries or earlier.skipped):
            cursor = earlier
            report["unchanged"] += cursor.entries
        else:
            cursor = Cursor(source, file.path, project, self.root.path, self.seen[file.path], edition=cursors.EDITION)
            intake, before = Intake(self._hub, self._state, cursor), report["bytes_read"]
            try:
                if project not in self._cursors[file.path]:
                    await self._follow_move(intake, file)
                await intake.take(file, earlier, lambda done: report.update({"bytes_read": before + done}))
            except (InvalidInput, NotFound, OSError) as error:  # what was taken from it before stays
                cursor.position, cursor.entries, cursor.skipped = 0, 0, {}
                cursor.version = cursor.version if isinstance(error, InvalidInput) else ""
                cursor.skip(Skip(f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)))
            await self._hub.cortex.write(lambda db: cursors.save(db, cursor))
            self._count(intake)
        if cursor.entries or cursor.skipped:
            report["files"] += bool(cursor.entries) or cursor.skipped.keys() <= _HARMLESS
            report["skipped"] += cursor.skips()
        else:
            self._skip(file.path, "it holds nothing to import")

    async def _follow_move(self, intake: Intake, file: Log | Document) -> None:
        for old in (old for sign in _signs(intake.cursor) for old in self._elsewhere[sign]):
            is_free = self._cursors[old.path].get(intake.cursor.project) is old
            if is_free and await asyncio.to_thread(_is_gone, old.path) and await intake.inherit(file, old):
                del self._cursors[old.path][old.project]
                return

    def _left_out(self, path: Path) -> str | None:
        own = self._hub.settings.memory_dir
        if path in (own / HOT, own / SESSION) or any(path.is_relative_to(own / shelf) for shelf in FOLDERS):
            return "it is in Atlas's own folder, which is indexed already"
        return _EXCLUDED if is_excluded(self._hub.settings.exclude, str(path)) else None

    async def _retire(self, cursor: Cursor) -> None:
        intake = Intake(self._hub, self._state, cursor)
        await intake.retire_all()
        await self._hub.cortex.write(lambda db: cursors.drop(db, cursor))
        del self._cursors[cursor.path][cursor.project]
        self._count(intake)

    def _count(self, intake: Intake) -> None:
        for outcome in ("added", "updated", "retired", "unchanged"):
            self.report[outcome] += intake.counts[outcome]
        for category, count in intake.taken.items():
            taken = self.report["taken"].setdefault(self._name(intake.cursor.project), {})
            taken[category] = taken.get(category, 0) + count

    def _name(self, project: str) -> str:
        return self._hub.projects.name(project) or GLOBAL_NAME

    def _skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report["skipped"].append({"path": clean(str(path)), "reason": reason, "count": count, "lines": []})


def _signs(cursor: Cursor) -> tuple[str, str]:
    """Its inode, and for a move to another disk its path within the imported folder."""
    return f"inode {cursor.version.partition(' ')[0]}", f"path {os.path.relpath(cursor.path, cursor.root)}"


def _is_gone(path: Path) -> bool:
    """One that merely cannot be reached is not."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
