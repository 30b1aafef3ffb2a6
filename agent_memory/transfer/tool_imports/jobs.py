"""The `import` operations, and the loop that runs imports one at a time: requested ones, then followed paths."""

import asyncio
import os
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.transfer import ImportedPlace, SourceImport
from agent_memory.errors import AtlasError, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.team.team import Team
from agent_memory.transfer.importers.interface import Context, is_unchanged
from agent_memory.transfer.importers.sources import SOURCES
from agent_memory.transfer.tool_imports import imported, store
from agent_memory.transfer.tool_imports.imported import Cursor
from agent_memory.transfer.tool_imports.scan import ProjectMatcher, Scan, blank_report
from agent_memory.transfer.tool_imports.store import Root
from cortexdb.model import GLOBAL, iso
from cortexdb.projects import GLOBAL_NAME, move_rows
from cortexdb.redact import clean, scrub

POLL_INTERVAL = 10.0
_REPORTS_KEPT = 50


@dataclass(eq=False, slots=True)
class _Job:
    """A requested import. The job itself is the bus topic on which its end is announced."""

    scan: Scan
    reset: bool
    here: bool
    error: Exception | None = None


class ToolImports(Component):
    database = "memory_sync.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("roots.read_at",)

    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub)
        self._team = team
        self._matcher = ProjectMatcher(hub)
        self._jobs: dict[str, _Job] = {}
        self._active: list[Root] = []  # followed, or waiting for a project
        # For each root: the version of the projects, and of each path, when it was last scanned.
        self._scanned: dict[tuple[str, bytes, str], tuple[int, dict[Path, str]]] = {}
        self._failures: dict[tuple[str, bytes, str], str] = {}
        self._following = asyncio.Lock()  # so that no scan of a path is still running once it has been disabled

    async def open(self) -> None:
        await super().open()
        self._jobs.clear()
        await self._find_lost_projects()
        await self._load()

    async def run_imports(self) -> None:
        await self.hub.bus.follow(Topic.IMPORTS, self._catch_up)

    async def poll_followed(self) -> None:
        """Wake `run_imports` regularly while any path is followed, and whenever the projects change."""
        with self.hub.bus.listen(Topic.PROJECTS, self) as woken:
            while True:
                await sleep_until_woken(woken, POLL_INTERVAL if any(root.followed for root in self._active) else None)
                if self._active:
                    self.hub.bus.wake(Topic.IMPORTS)

    async def backlog(self) -> int:
        if self._active:
            await self.hub.bus.settle(Topic.IMPORTS, 0.1)
        return int(self.hub.bus.behind(Topic.IMPORTS))

    def problems(self) -> list[str]:
        return [self._failures[root.key] for root in self._active if root.key in self._failures]

    async def tidy(self) -> None:
        _, files = await self._roots_and_cursors()
        in_use = {(cursor.source, cursor.root) for cursors in files.values() for cursor in cursors}
        await self.store.write(lambda db: store.prune(db, in_use, self.hub.clock.confirmed()))

    async def import_source(
        self,
        caller: Caller,
        source: str,
        path: str | None,
        reset: bool,
        follow: bool,
        here: bool,
        variables: Sequence[str],
        wait: float,
    ) -> SourceImport:
        if caller.request in self._jobs:  # a retry
            return await self.import_progress(caller, caller.request, wait)
        environ = self._environ_for(_known_source(source), variables)
        if here and (not path or caller.project == GLOBAL):
            raise InvalidInput("--here needs a PATH and a project. Run it in the repository, or add --project.")
        place = await asyncio.to_thread(_locate, source, path, Context(environ, self.hub.clock(), caller.root))
        if place is None:
            return {**blank_report(caller.request, source, None), "done": True}

        root = Root(source, place, caller.project, environ, follow)
        may_appear_later = follow and not path
        if not (await asyncio.to_thread(os.path.exists, place) or may_appear_later or await self._is_recorded(root)):
            if path:
                raise NotFound(f"{path} does not exist. Check the path.")
            return {**blank_report(caller.request, source, place), "done": True}

        scan = self._new_scan(root, caller.request)
        scan.report["followed"] = await self.store.write(partial(self._record, root))
        self._enqueue(caller.request, _Job(scan, reset, here))
        return await self.import_progress(caller, caller.request, wait)

    async def import_progress(self, caller: Caller, id: str, wait: float) -> SourceImport:
        if (job := self._jobs.get(id)) is None:
            raise NotFound("That import is not known; the service may have restarted. Run it again to finish it.")
        report = job.scan.report

        async def done() -> bool:
            return report["done"]

        await self.hub.bus.until(job, done, wait, caller.peer)
        if job.error:
            raise job.error
        return report if report["done"] else {**report, "skipped": [], "unmapped": []}

    async def import_status(self, caller: Caller) -> list[ImportedPlace]:
        roots, files = await self._roots_and_cursors()
        return [self._status_of(root, list(filter(root.covers, files[root.source]))) for root in roots]

    async def import_disable(self, caller: Caller, source: str) -> int:
        followed = await self.store.write(lambda db: store.disable(db, _known_source(source)))
        async with self._following:
            await self._load()
        return followed

    def _environ_for(self, source: str, variables: Sequence[str]) -> dict[str, str]:
        """Of the caller's NAME=VALUE pairs, only those that the importer reads, since they are saved."""
        given = dict(variable.partition("=")[::2] for variable in variables)
        names = ("HOME", *SOURCES[source].variables)
        return {"HOME": str(self.hub.settings.home)} | {name: given[name] for name in names if given.get(name)}

    def _new_scan(self, root: Root, id: str = "") -> Scan:
        return Scan(self.hub, self._team, self.store, self._matcher, root, id)

    def _enqueue(self, id: str, job: _Job) -> None:
        finished = [old_id for old_id, old in self._jobs.items() if old.scan.report["done"]]
        for old_id in finished[:-_REPORTS_KEPT]:
            del self._jobs[old_id]
        self._jobs[id] = job
        self.hub.bus.wake(Topic.IMPORTS)

    def _status_of(self, root: Root, files: list[Cursor]) -> ImportedPlace:
        project = self.hub.projects.name(root.project) or GLOBAL_NAME
        return {
            "source": root.source,
            "path": clean(str(root.path)),
            "project": None if SOURCES[root.source].has_projects else project,
            "followed": root.followed,
            "read_at": iso(root.read_at),
            "files": len(files),
            "entries": sum(cursor.entries for cursor in files),
            "skipped": [skip for cursor in files for skip in cursor.skips()],
            "unmapped": list(root.waiting),
        }

    async def _roots_and_cursors(self) -> tuple[list[Root], dict[str, list[Cursor]]]:
        roots = await self.store.read(store.roots)
        sources = {root.source for root in roots}
        cursors = await self.hub.cortex.read(lambda db: {source: imported.cursors(db, source) for source in sources})
        return roots, cursors

    def _record(self, root: Root, db: Connection) -> bool:
        if project := self.hub.projects.with_id(root.project):
            store.add_caller(db, project)
        return store.add_root(db, root, self.hub.clock())

    async def _find_lost_projects(self) -> None:
        """Make the roots' projects again if CortexDB was restored to a time before they existed."""
        for id, locator in (await self.store.read(store.callers)).items():
            if not self.hub.projects.with_id(id):
                with suppress(AtlasError):  # its roots then say that they cannot be followed
                    place = await self.hub.projects.resolve(locator)
                    await self.store.write(partial(move_rows, project=id, into=place.project))

    async def _is_recorded(self, root: Root) -> bool:
        return any(root.key[:2] == other.key[:2] for other in await self.store.read(store.roots))

    async def _load(self) -> None:
        self._active = [root for root in await self.store.read(store.roots) if root.followed or root.waiting]
        self._scanned = {root.key: self._scanned[root.key] for root in self._active if root.key in self._scanned}
        self.hub.bus.wake(self)

    async def _catch_up(self) -> None:
        while job := next((job for job in self._jobs.values() if not job.scan.report["done"]), None):
            try:
                await self._run_scan(job.scan, job.scan.run(reset=job.reset, here=job.here))
            except Exception as error:  # raised to the caller by `import_progress`
                job.error = error
            if job.here:  # the group may have been waiting under another root
                self._scanned.clear()
            async with self._following:
                await self._load()
            job.scan.report["done"] = True
            self.hub.bus.wake(job)
        async with self._following:
            await self._follow_changed_roots()

    async def _follow_changed_roots(self) -> None:
        scanned = False
        for root in self._active:
            version, seen = self._scanned.get(root.key, (-1, {}))
            if version != self.hub.projects.version:
                scanned |= await self._follow(root, quick=False)
            elif root.followed and not await asyncio.to_thread(is_unchanged, seen):
                scanned |= await self._follow(root, quick=True)
        if scanned:
            await self._load()

    async def _follow(self, root: Root, quick: bool) -> bool:
        """Return whether the scan succeeded. One source's failure must not hold up the others."""
        only = None if root.followed else [group["path"] for group in root.waiting]
        scan = self._new_scan(root)
        try:
            await self._run_scan(scan, scan.run(only=only, quick=quick))
        except Exception as error:
            problem = f"Cannot follow {root.source} ({scrub(str(error))}). Run `agent-memory import {root.source}`."
            if self._failures.get(root.key) != problem:
                self.log.warning("%s", problem, exc_info=not isinstance(error, Unavailable))
            self._failures[root.key] = problem
            return False
        return True

    async def _run_scan(self, scan: Scan, work: Awaitable[None]) -> None:
        version = self.hub.projects.version
        await work
        self._scanned[scan.root.key] = version, scan.seen
        self._failures.pop(scan.root.key, None)


def _locate(source: str, path: str | None, context: Context) -> Path | None:
    place = Path(path) if path else SOURCES[source].load().locate(context)
    return Path(os.path.realpath(place)) if place else None


def _known_source(source: str) -> str:
    if source not in SOURCES:
        raise InvalidInput(f"There is no source {source!r}. These are: {', '.join(SOURCES)}.")
    return source
