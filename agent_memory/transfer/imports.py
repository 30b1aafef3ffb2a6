"""Imports from other tools, one at a time: those that are asked for, and those that follow files as they change."""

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
from agent_memory.transfer import cursors, store
from agent_memory.transfer.cursors import Cursor
from agent_memory.transfer.importers import SOURCES
from agent_memory.transfer.importers.survey import Survey, is_unchanged
from agent_memory.transfer.owners import Owners
from agent_memory.transfer.store import Root
from agent_memory.transfer.sweep import Sweep, blank_report, importer
from cortexdb.model import GLOBAL, iso
from cortexdb.projects import GLOBAL_NAME, move_rows
from cortexdb.redact import clean, scrub

LOOK_EVERY = 10.0
_REPORTS_KEPT = 50


@dataclass(eq=False, slots=True)
class _Job:
    """It is also the topic on which its end is announced."""

    sweep: Sweep
    reset: bool
    here: bool
    error: Exception | None = None


class Following(Component):
    database = "memory_sync.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("roots.read_at",)

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._owners = Owners(hub)
        self._jobs: dict[str, _Job] = {}
        self._active: list[Root] = []  # followed, or waiting for a project
        self._swept: dict[tuple[str, bytes, str], tuple[int, dict[Path, str]]] = {}
        self._failures: dict[tuple[str, bytes, str], str] = {}

    async def open(self) -> None:
        await super().open()
        self._jobs.clear()
        await self._find_lost_projects()
        await self._load()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.hub.bus.follow(Topic.IMPORTS, self._catch_up), name="imports")
            tasks.create_task(self._keep_looking(), name="following")

    async def backlog(self) -> int:
        if self._active:
            await self.hub.bus.settle(Topic.IMPORTS, 0.1)
        return int(self.hub.bus.behind(Topic.IMPORTS))

    def problems(self) -> list[str]:
        return [self._failures[root.key] for root in self._active if root.key in self._failures]

    async def tidy(self) -> None:
        _, files = await self._roots_and_cursors()
        read_through = {(cursor.source, cursor.root) for some in files.values() for cursor in some}
        await self.store.write(lambda db: store.prune(db, read_through, self.hub.clock.confirmed()))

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
        if caller.request not in self._jobs:
            names = ("HOME", *SOURCES[_checked(source)].variables)
            given = dict(variable.partition("=")[::2] for variable in variables)
            environ = {"HOME": str(self.hub.settings.home)} | {name: given[name] for name in names if given.get(name)}
            if here and (not path or caller.project == GLOBAL):
                raise InvalidInput("--here needs a PATH and a project. Run it in the repository, or add --project.")
            survey = Survey(environ, self.hub.clock(), caller.root)
            place = await asyncio.to_thread(lambda: Path(path) if path else importer(source).locate(survey))
            if place is None:
                return {**blank_report(caller.request, source, None), "done": True}
            root = Root(source, Path(await asyncio.to_thread(os.path.realpath, place)), caller.project, environ, follow)
            job = _Job(Sweep(self.hub, self.store, self._owners, root, caller.request), reset, here)
            exists = await asyncio.to_thread(os.path.exists, root.path)
            if exists or (follow and not path) or await self._is_recorded(root):
                job.sweep.report["followed"] = await self.store.write(partial(self._record, root))
            elif path:
                raise NotFound(f"{path} does not exist. Check the path.")
            else:
                return {**job.sweep.report, "done": True}
            finished = [id for id, each in self._jobs.items() if each.sweep.report["done"]]
            for id in finished[:-_REPORTS_KEPT]:
                del self._jobs[id]
            self._jobs[caller.request] = job
            self.hub.bus.wake(Topic.IMPORTS)
        return await self.import_progress(caller, caller.request, wait)

    async def import_progress(self, caller: Caller, id: str, wait: float) -> SourceImport:
        if (job := self._jobs.get(id)) is None:
            raise NotFound("That import is not known; the service may have restarted. Run it again to finish it.")
        report = job.sweep.report

        async def done() -> bool:
            return report["done"]

        await self.hub.bus.until(job, done, wait, caller.peer)
        if job.error:
            raise job.error
        return report if report["done"] else {**report, "skipped": [], "unmapped": []}

    async def import_status(self, caller: Caller) -> list[ImportedPlace]:
        roots, files = await self._roots_and_cursors()
        return [self._present(root, list(filter(root.covers, files[root.source]))) for root in roots]

    async def import_disable(self, caller: Caller, source: str) -> int:
        followed = await self.store.write(lambda db: store.disable(db, _checked(source)))
        await self._load()
        return followed

    def _present(self, root: Root, files: list[Cursor]) -> ImportedPlace:
        project = None if SOURCES[root.source].has_projects else self.hub.projects.name(root.project) or GLOBAL_NAME
        return {
            "source": root.source,
            "path": clean(str(root.path)),
            "project": project,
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
        return roots, await self.hub.cortex.read(lambda db: {each: cursors.of_source(db, each) for each in sources})

    def _record(self, root: Root, db: Connection) -> bool:
        if project := self.hub.projects.with_id(root.project):
            store.add_caller(db, project)
        return store.add_root(db, root, self.hub.clock())

    async def _find_lost_projects(self) -> None:
        """CortexDB may have been put back to a time before they were made."""
        for id, locator in (await self.store.read(store.callers)).items():
            if not self.hub.projects.with_id(id):
                with suppress(AtlasError):  # its roots then say that they cannot be followed
                    place = await self.hub.projects.resolve(locator)
                    await self.store.write(partial(move_rows, project=id, into=place.project))

    async def _is_recorded(self, root: Root) -> bool:
        return any(root.key[:2] == other.key[:2] for other in await self.store.read(store.roots))

    async def _load(self) -> None:
        self._active = [root for root in await self.store.read(store.roots) if root.followed or root.waiting]
        self._swept = {root.key: self._swept[root.key] for root in self._active if root.key in self._swept}
        self.hub.bus.wake(self)

    async def _keep_looking(self) -> None:
        with self.hub.bus.listen(Topic.PROJECTS, self) as woken:
            while True:
                await sleep_until_woken(woken, LOOK_EVERY if any(root.followed for root in self._active) else None)
                if self._active:
                    self.hub.bus.wake(Topic.IMPORTS)

    async def _catch_up(self) -> None:
        swept = False
        while job := next((job for job in self._jobs.values() if not job.sweep.report["done"]), None):
            try:
                await self._sweep(job.sweep, job.sweep.run(reset=job.reset, here=job.here))
            except Exception as error:  # it is the caller's to hear
                job.error = error
            if job.here:  # the shelf may have been waiting under another root
                self._swept.clear()
            await self._load()
            job.sweep.report["done"] = True
            self.hub.bus.wake(job)
        for root in self._active:
            version, seen = self._swept.get(root.key, (-1, {}))
            if version != self.hub.projects.version:
                swept |= await self._follow(root, quick=False)
            elif root.followed and not await asyncio.to_thread(is_unchanged, seen):
                swept |= await self._follow(root, quick=True)
        if swept:
            await self._load()

    async def _follow(self, root: Root, quick: bool) -> bool:
        """One source's failure must hold up neither the others nor the spool."""
        only = None if root.followed else [shelf["path"] for shelf in root.waiting]
        sweep = Sweep(self.hub, self.store, self._owners, root)
        try:
            await self._sweep(sweep, sweep.run(only=only, quick=quick))
        except Exception as error:
            problem = f"Cannot follow {root.source} ({scrub(str(error))}). Run `agent-memory import {root.source}`."
            if self._failures.get(root.key) != problem:
                self.log.warning("%s", problem, exc_info=not isinstance(error, Unavailable))
            self._failures[root.key] = problem
            return False
        return True

    async def _sweep(self, sweep: Sweep, work: Awaitable[None]) -> None:
        version = self.hub.projects.version
        await work
        self._swept[sweep.root.key] = version, sweep.seen
        self._failures.pop(sweep.root.key, None)


def _checked(source: str) -> str:
    if source not in SOURCES:
        raise InvalidInput(f"There is no source {source!r}. These are: {', '.join(SOURCES)}.")
    return source
