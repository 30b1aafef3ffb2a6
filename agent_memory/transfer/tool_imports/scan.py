"""One scan of an imported path: finds its files, matches them to projects, and imports those that have changed."""

import asyncio
import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from agent_memory.client.operations.transfer import Skipped, SourceImport
from agent_memory.errors import InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.notes.files import FOLDERS, HOT, SESSION
from agent_memory.projects.checkout import Checkout, locate, origin_url
from agent_memory.projects.exclusion import is_excluded
from agent_memory.recall.store import HOT_CATEGORIES
from agent_memory.storage.store import Store
from agent_memory.team.team import Team
from agent_memory.transfer.importers.interface import Context, Document, FileGroup, KnownProject, Log, Skip
from agent_memory.transfer.importers.sources import SOURCES
from agent_memory.transfer.tool_imports import imported, store
from agent_memory.transfer.tool_imports.file_import import ENDED, FORGOTTEN, FileImport
from agent_memory.transfer.tool_imports.imported import Cursor
from agent_memory.transfer.tool_imports.reader import UNFINISHED
from agent_memory.transfer.tool_imports.store import Root
from cortexdb.model import GLOBAL
from cortexdb.projects import GLOBAL_NAME
from cortexdb.redact import clean

_EXCLUDED = "AGENT_EXCLUDE covers it"
_HARMLESS = {FORGOTTEN, UNFINISHED, *ENDED.values()}  # a file with only such skips was read as it should be
_MOST_IGNORED = 1000  # that are listed one by one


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


class Scan:
    def __init__(self, hub: Hub, team: Team, state: Store, matcher: "ProjectMatcher", root: Root, id: str = "") -> None:
        self._hub = hub
        self._team = team
        self._state = state
        self._matcher = matcher
        self._has_projects = SOURCES[root.source].has_projects
        self._cursors: dict[Path, dict[str, Cursor]] = defaultdict(dict)  # by file, then by project
        self._elsewhere: dict[str, list[Cursor]] = defaultdict(list)  # of other roots, by `_move_keys`
        project = hub.projects.with_id(root.project)
        self._callers_project = project.id if project else GLOBAL
        self._context = Context(root.variables, hub.clock(), project.root if project else None)
        self.root = root
        self.report = blank_report(id, root.source, root.path)

    @property
    def seen(self) -> dict[Path, str]:
        """The version of each path looked at. Until one of them or a project changes, a scan finds nothing new."""
        return self._context.seen

    async def run(
        self, *, reset: bool = False, here: bool = False, only: Collection[str] | None = None, quick: bool = False
    ) -> None:
        """`only` limits the scan to the groups at these paths. `quick` skips groups in which no file has changed."""
        await self._prepare()
        groups, sizes = await asyncio.to_thread(self._find_files, only)
        if here and len(groups) > 1:
            raise InvalidInput(
                f"{self.report['path']} holds {len(groups)} projects' files. With --here, name one's folder."
            )
        self.report["bytes_total"] = sum(sizes.values())
        for folder in self._context.unreadable:
            self._skip(folder, "the folder cannot be read. Check its permissions")
        if only is None:
            for cursor in await asyncio.to_thread(self._deleted):
                await self._retire(cursor)
        pins = await self._pins()
        for group in groups:
            if not (quick and all(map(self._is_read, group.files))):
                project = await self._project(group, here, pins.get(group.path))
                await self._import_group(group, project, sizes, reset)
        await self._finish()

    async def _prepare(self) -> None:
        """Load the known projects and this source's cursors."""
        if self._has_projects:
            self._context.projects = await self._matcher.known()
        elif self.root.project != GLOBAL and self._callers_project == GLOBAL:
            raise Unavailable("its project is no longer known")
        for cursor in await self._hub.cortex.read(lambda db: imported.cursors(db, self.root.source)):
            self._cursors[cursor.path][cursor.project] = cursor
            if not self.root.covers(cursor):
                for key in _move_keys(cursor):
                    self._elsewhere[key].append(cursor)

    async def _pins(self) -> dict[Path, str]:
        pins = await self._state.read(lambda db: store.pins(db, self.root.source))
        return {path: project for path, project in pins.items() if self._hub.projects.with_id(project)}

    async def _import_group(self, group: FileGroup, project: str | None, sizes: dict[Path, int], reset: bool) -> None:
        for file in group.files:
            before = self.report["bytes_read"]
            if project is not None:
                await self._import_file(file, project, reset)
            self.report["bytes_read"] = before + sizes[file.path]
            await asyncio.sleep(0)  # a file that has not changed awaits nothing

    async def _finish(self) -> None:
        report = self.report
        self._report_ignored()
        await self._state.write(lambda db: store.finish_root(db, self.root, report["unmapped"], self._hub.clock()))
        categories = {category for taken in report["taken"].values() for category in taken}
        if report["retired"] or categories.intersection(HOT_CATEGORIES):
            await self._hub.bus.settle(Topic.HOT_FILES)

    def _find_files(self, only: Collection[str] | None) -> tuple[list[FileGroup], dict[Path, int]]:
        """The groups to import, and the size of each file."""
        self.report["found"] = bool(self._context.version(self.root.path))
        if not self.report["found"]:
            return [], {}
        found = SOURCES[self.root.source].load().find_files(self.root.path, self._context)
        groups = [group for group in found if group.files and (only is None or clean(str(group.path)) in only)]
        versions = {file.path: self._context.version(file.path) for group in groups for file in group.files}
        return groups, {path: int(version.split()[1]) if version else 0 for path, version in versions.items()}

    def _report_ignored(self) -> None:
        """Ignored files come last in the report, after the skips that are more likely to need attention."""
        within = [item for item in self._context.ignored.items() if item[0].is_relative_to(self.root.path)]
        for path, reason in within[:_MOST_IGNORED]:
            self._skip(path, reason)
        for reason, count in Counter(reason for _, reason in within[_MOST_IGNORED:]).items():
            self._skip(self.root.path, f"{count:,} more in it, each because {reason}", count)

    def _is_read(self, file: Log | Document) -> bool:
        return any(cursor.version == self.seen[file.path] for cursor in self._cursors[file.path].values())

    def _deleted(self) -> list[Cursor]:
        """A whole folder that is missing may be on a disk that is not mounted, so its memories stay."""
        covered = [c for by_project in self._cursors.values() for c in by_project.values() if self.root.covers(c)]
        return [c for c in covered if (self.report["found"] or c.path == self.root.path) and _is_gone(c.path)]

    async def _project(self, group: FileGroup, here: bool, pinned: str | None) -> str | None:
        """The group's project. If it has none that can be used, the report says why."""
        found, is_chosen = await self._fitting_projects(group, self._callers_project if here else pinned)
        if found is None or any(self._hub.projects.is_excluded(id, self._hub.settings.exclude) for id in found):
            self._skip(group.path, _EXCLUDED, len(group.files))
            return None
        if len(found) != 1:
            self.report["unmapped"].append(self._unmapped(group, found))
            return None
        (project,) = found
        if is_chosen and self._has_projects and project != pinned:
            await self._state.write(lambda db: store.pin(db, self.root.source, group.path, project))
        return project

    async def _fitting_projects(self, group: FileGroup, chosen: str | None) -> tuple[set[str] | None, bool]:
        """The projects that fit (`None` if one is excluded), and whether that is the user's choice, to be pinned."""
        if chosen is not None:
            return {chosen}, True
        if group.project == "caller":
            return {self._callers_project}, True
        if not callable(candidates := group.project):
            return {GLOBAL}, False
        found = await self._matcher.projects_of(await asyncio.to_thread(lambda: list(candidates())))
        if found == set() and group.defaults_to_caller and self._callers_project != GLOBAL:
            return {self._callers_project}, True
        return found, False

    def _unmapped(self, group: FileGroup, fitting: set[str]) -> Skipped:
        path = clean(str(group.path))
        command = f"`agent-memory import {self.root.source} {shlex.quote(path)} --here`"
        if fitting:
            names = " and ".join(sorted(map(self._name, fitting)))
            reason = f"its name fits {names}. In the right one, run {command}"
        else:
            reason = f"no known project fits. Use Atlas in its repository, or run {command} there"
        return {"path": path, "reason": reason, "count": len(group.files), "lines": []}

    async def _import_file(self, file: Log | Document, project: str, reset: bool) -> None:
        if reason := self._why_left_out(file.path):
            self._skip(file.path, reason)
            return
        if self._has_projects:
            await self._retire_from_other_projects(file.path, project)
        cursor = self._cursors[file.path].get(project)
        if reset or (cursor and cursor.edition != imported.EDITION):
            cursor = None
        if cursor and self._is_current(cursor):
            self.report["unchanged"] += cursor.entries
        else:
            cursor = await self._read(file, project, cursor)
        self._report_file(cursor)

    def _is_current(self, cursor: Cursor) -> bool:
        """A file that gave nothing is tried again, since an update may have taught Atlas to read it."""
        return cursor.version == self.seen[cursor.path] and bool(cursor.entries or cursor.skipped)

    async def _read(self, file: Log | Document, project: str, earlier: Cursor | None) -> Cursor:
        root, before = self.root, self.report["bytes_read"]
        cursor = Cursor(root.source, file.path, project, root.path, self.seen[file.path], edition=imported.EDITION)
        file_import = FileImport(self._hub, self._team, self._state, cursor)
        try:
            if project not in self._cursors[file.path]:
                await self._detect_move(file_import, file)
            await file_import.run(file, earlier, lambda done: self.report.update({"bytes_read": before + done}))
        except (InvalidInput, NotFound, OSError) as error:  # what was imported from it before stays
            cursor.position, cursor.entries, cursor.skipped = 0, 0, {}
            if not isinstance(error, InvalidInput):
                cursor.version = ""  # so it is tried again even if it does not change
            cursor.skip(Skip(f"it cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)))
        await self._hub.cortex.write(lambda db: imported.save_cursor(db, cursor))
        self._count(file_import)
        return cursor

    def _report_file(self, cursor: Cursor) -> None:
        if not (cursor.entries or cursor.skipped):
            self._skip(cursor.path, "it holds nothing to import")
            return
        if cursor.entries or cursor.skipped.keys() <= _HARMLESS:
            self.report["files"] += 1
        self.report["skipped"] += cursor.skips()

    async def _retire_from_other_projects(self, path: Path, project: str) -> None:
        for cursor in list(self._cursors[path].values()):
            if cursor.project != project:
                await self._retire(cursor)

    async def _detect_move(self, file_import: FileImport, file: Log | Document) -> None:
        """If the file was imported under another path that is now gone, take over those memories."""
        for old in (old for key in _move_keys(file_import.cursor) for old in self._elsewhere[key]):
            is_free = self._cursors[old.path].get(file_import.cursor.project) is old
            if is_free and await asyncio.to_thread(_is_gone, old.path) and await file_import.take_over(file, old):
                del self._cursors[old.path][old.project]
                return

    def _why_left_out(self, path: Path) -> str | None:
        own = self._hub.settings.memory_dir
        if path in (own / HOT, own / SESSION) or any(path.is_relative_to(own / folder) for folder in FOLDERS):
            return "it is in Atlas's own folder, which is indexed already"
        return _EXCLUDED if is_excluded(self._hub.settings.exclude, str(path)) else None

    async def _retire(self, cursor: Cursor) -> None:
        file_import = FileImport(self._hub, self._team, self._state, cursor)
        await file_import.retire_all()
        await self._hub.cortex.write(lambda db: imported.drop_cursor(db, cursor))
        del self._cursors[cursor.path][cursor.project]
        self._count(file_import)

    def _count(self, file_import: FileImport) -> None:
        for outcome in ("added", "updated", "retired", "unchanged"):
            self.report[outcome] += file_import.counts[outcome]
        for category, count in file_import.taken.items():
            taken = self.report["taken"].setdefault(self._name(file_import.cursor.project), {})
            taken[category] = taken.get(category, 0) + count

    def _name(self, project: str) -> str:
        return self._hub.projects.name(project) or GLOBAL_NAME

    def _skip(self, path: Path, reason: str, count: int = 1) -> None:
        self.report["skipped"].append({"path": clean(str(path)), "reason": reason, "count": count, "lines": []})


def _move_keys(cursor: Cursor) -> tuple[str, str]:
    """What a file keeps when it moves: its inode, or across disks its path within the imported folder."""
    return f"inode {cursor.version.partition(' ')[0]}", f"path {os.path.relpath(cursor.path, cursor.root)}"


def _is_gone(path: Path) -> bool:
    """Whether it has been deleted, as opposed to being out of reach."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class ProjectMatcher:
    """Tells which of Atlas's projects another tool's folders belong to."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._origins: dict[str, tuple[Checkout, str]] = {}

    async def known(self) -> list[KnownProject]:
        trees = defaultdict(list)
        for folder, id in self._hub.projects.work_trees().items():
            trees[id].append(folder)
        found = []
        for project in list(self._hub.projects.by_id.values()):
            aliases = [alias.partition(":")[::2] for alias in project.aliases]
            folders = trees[project.id] + [n.removesuffix("/.git") for kind, n in aliases if kind in ("git", "folder")]
            origins = [name for kind, name in aliases if kind == "origin"]
            origins += filter(None, [await self._origin(project.root)] if project.root else [])
            found.append(KnownProject(project.id, list(dict.fromkeys(folders)), origins))
        return found

    async def projects_of(self, candidates: Sequence[str | KnownProject]) -> set[str] | None:
        """The ids of their projects, or `None` if any is excluded. A folder outside every project is ignored."""
        found = {candidate.id for candidate in candidates if isinstance(candidate, KnownProject)}
        folders = dict.fromkeys(candidate for candidate in candidates if isinstance(candidate, str))
        if any(map(self._is_excluded, folders)):
            return None
        for folder in folders:
            checkout = await asyncio.to_thread(locate, folder)
            if checkout and self._is_excluded(checkout.main_root):
                return None
            if id := await self._project_at(folder, checkout):
                found.add(id)
        return {project.id for project in map(self._hub.projects.with_id, found) if project}

    def _is_excluded(self, folder: str) -> bool:
        return is_excluded(self._hub.settings.exclude, folder)

    async def _project_at(self, folder: str, checkout: Checkout | None) -> str | None:
        # A folder that is gone may have been a repository of its own, and not part of the one around it.
        exists = await asyncio.to_thread(os.path.exists, folder)
        if checkout and (exists or _was_worktree(folder, checkout)):
            return await self._hub.projects.identify(checkout)
        project = self._hub.projects.once_at(folder)
        return project.id if project else None

    async def _origin(self, folder: str) -> str:
        """The `origin` URL as it was typed. A project's aliases are lower-cased, and omit local origins."""
        checkout = await asyncio.to_thread(locate, folder)
        if not checkout or checkout.root != folder:
            return ""
        if self._origins.get(folder, (None, ""))[0] != checkout:
            self._origins[folder] = checkout, await origin_url(checkout)
        return self._origins[folder][1]


def _was_worktree(folder: str, checkout: Checkout) -> bool:
    return os.path.basename(os.path.dirname(folder)).lstrip(".") == "worktrees" and folder.startswith(checkout.root)
