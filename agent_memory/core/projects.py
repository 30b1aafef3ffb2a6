"""Which project a folder or a name means.

All subfolders, worktrees and clones of a repository are one project. It is recognised by any of its aliases, so
adding a remote or moving the folder loses nothing.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.core import recognition
from agent_memory.core.checkout import Checkout, and_parents, local_path, locate, origin_url, remote_name
from agent_memory.core.recognition import has_moved_on, has_remote, has_work_tree, name_for
from agent_memory.errors import InvalidInput
from agent_memory.privacy.exclusion import is_excluded
from agent_memory.runtime.bus import Bus, Topic
from agent_memory.runtime.requests import Locator
from agent_memory.runtime.store import Store
from cortexdb import projects
from cortexdb.model import GLOBAL
from cortexdb.projects import GLOBAL_NAME, Project
from cortexdb.redact import clean

_LONGEST_CLONE_CHAIN = 4
_MOST_WORK_TREES = 100
_MOST_UNMADE = 100


class Place(NamedTuple):
    project: str
    root: str | None  # the work tree in which relative paths start


class Projects:
    def __init__(self, store: Store, bus: Bus, clock: Callable[[], float], merged: Callable[[], Awaitable[None]]):
        self._store = store
        self._bus = bus
        self._clock = clock
        self._merged = merged
        self._changing = asyncio.Lock()
        self._owners: dict[str, Project] = {}
        self._identified: dict[str, tuple[Checkout, str]] = {}
        self.by_id: Mapping[str, Project] = {}
        self.version = 0
        self._visited: dict[Place, None] = {}
        self._unmade: dict[str, str] = {}  # by id, the names that have only been read

    async def load(self) -> None:
        self._adopt(await self._store.read(projects.load))

    def name(self, project: str) -> str | None:
        found = self.by_id.get(project)
        return found.name if found else self._unmade.get(project)

    def named(self, name: str) -> Project | None:
        return self._owners.get(f"name:{name}") or next((p for p in self.by_id.values() if p.name == name), None)

    def with_id(self, id: str) -> Project | None:
        """The project that has this id, here or in a store that was imported."""
        return self.by_id.get(id) or self._owners.get(f"id:{id}") or self._owners.get(f"merged:{id}")

    def once_at(self, folder: str) -> Project | None:
        """The project whose root this is, or was."""
        return self._owners.get(f"folder:{folder}") or self._owners.get(f"git:{folder}/.git")

    def finish_merges(self, db: Connection) -> None:
        """Hand the rows of merged projects to their heirs. Every database does so, after a merge and as it opens."""
        for alias, heir in list(self._owners.items()):
            if alias.startswith("merged:"):
                projects.move_rows(db, alias.removeprefix("merged:"), heir.id)

    async def resolve(self, locator: Locator, *, only_reading: bool = False) -> Place:
        """A project is made when it is first used; but not by reading a name, which may be mistyped."""
        if (name := locator.get("name")) is not None:
            return Place(GLOBAL, None) if name == GLOBAL_NAME else await self._called(name, only_reading)
        path = str(locator.get("folder") or locator.get("cwd") or "")
        if not path:
            return Place(GLOBAL, None)
        exists, checkout = await asyncio.to_thread(lambda: (os.path.exists(path), locate(path)))
        if checkout and (exists or "cwd" in locator):
            return self._visit(Place(await self.identify(checkout), clean(checkout.root)))
        for folder in [path] if exists else and_parents(path):  # a project outlives its folder
            if known := self.once_at(folder):
                return Place(known.id, folder)
        if "cwd" in locator:
            return Place(GLOBAL, None)
        if not exists:
            raise InvalidInput(f"The project folder {path} does not exist. Give a folder, or a name without a slash.")
        async with self._changing:
            alias = f"folder:{path}"
            project = self._owners.get(alias) or await self._record(None, name_for(path), {alias: ""}, path)
        return Place(project.id, path)

    def work_trees(self) -> dict[str, str]:
        """The project of each project's root, and of each other work tree that has been used lately."""
        places = [*(Place(project.id, project.root) for project in self.by_id.values()), *self._visited]
        return {place.root: project.id for place in places if place.root and (project := self.with_id(place.project))}

    async def _called(self, name: str, only_reading: bool) -> Place:
        alias = f"name:{name}"
        id = projects.id_for(alias)
        if only_reading and not self.named(name):
            self._unmade = dict([*self._unmade.items(), (id, name)][-_MOST_UNMADE:])
            return Place(id, None)
        async with self._changing:
            project = self.named(name) or await self._record(None, name, {alias: ""}, id=id)
        return Place(project.id, project.root)

    def _visit(self, place: Place) -> Place:
        if place not in self._visited:
            self._visited = dict.fromkeys([*self._visited, place][-_MOST_WORK_TREES:])
            self._bus.wake(Topic.PROJECTS)
            self._bus.wake(Topic.FILES)
        return place

    async def identify(self, checkout: Checkout, clones: tuple[Checkout, ...] = ()) -> str:
        """The id of a repository's project, which is made if it is new. `clones` are those that led here as origins."""
        seen, project = self._identified.get(checkout.git_dir, (None, ""))
        unchanged = seen and (seen.stamp, seen.config_version) == (checkout.stamp, checkout.config_version)
        if unchanged and project in self.by_id:
            return project
        origin = await self._origin_alias(checkout, clones)
        async with self._changing:
            by_origin = self._owners.get(origin or "")
            by_folder = await asyncio.to_thread(
                recognition.by_folder, checkout, origin, self.by_id.values(), self._owners
            )
            if by_origin and by_folder and by_origin is not by_folder and not has_remote(by_folder):
                by_origin = await self._merge(by_folder, by_origin)
            introduced = clean(f"by {checkout.git_dir}")
            if origin and not by_origin and by_folder and has_moved_on(by_folder, introduced):
                by_folder = None
            found = by_origin or by_folder
            aliases = {origin: introduced} if origin and not by_origin else {}
            aliases[here := clean(f"git:{checkout.git_dir}")] = checkout.stamp
            has_root = await asyncio.to_thread(has_work_tree, found)
            root = None if has_root or clones else clean(checkout.main_root)
            name, id = name_for((*clones, checkout)[0].main_root), projects.id_for(here, checkout.stamp)
            project = (await self._record(found, name, aliases, root, id)).id
        self._identified[checkout.git_dir] = (checkout, project)
        return project

    async def of_past_work(self, folder: str) -> Place:
        """Work in a folder that is gone is still no other project's, and not global."""
        place = await self.resolve({"cwd": folder})
        exists = await asyncio.to_thread(os.path.exists, folder)
        if place.project or exists:
            return place
        async with self._changing:
            return Place((await self._record(None, name_for(folder), {f"folder:{folder}": ""})).id, folder)

    def is_excluded(self, id: str, patterns: Sequence[str] | None) -> bool:
        """One that is excluded by its name or its folder is so in every worktree and clone."""
        project = self.with_id(id)
        return bool(project and any(is_excluded(patterns, each) for each in (project.name, project.root) if each))

    async def receive(self, id: str, name: str, aliases: Mapping[str, str]) -> None:
        """Match another store's project to one of ours, or take it on."""
        async with self._changing:
            matches = (self._owners.get(alias) for alias in sorted(aliases, key=lambda a: not a.startswith("origin:")))
            found = self.with_id(id) or next(filter(None, matches), None)
            fresh = {a: stamp for a, stamp in aliases.items() if a not in self._owners and not a.startswith("merged:")}
            if found and found.id != id:
                fresh[f"id:{id}"] = ""
            await self._record(found, name, fresh, id=id)

    async def add_id(self, project: str, id: str) -> None:
        """Let `with_id` find a project by the id that it has elsewhere."""
        async with self._changing:
            if found := self.with_id(project):
                await self._record(found, found.name, {f"id:{id}": ""})

    async def unite(self, one: str, other: str) -> None:
        """The user says that these are one project."""
        async with self._changing:
            first, second = self.with_id(one), self.with_id(other)
            if first and second and first is not second:
                await self._merge(first, second)

    async def _origin_alias(self, checkout: Checkout, clones: tuple[Checkout, ...]) -> str | None:
        url = await origin_url(checkout)
        if not url:
            return None
        if name := remote_name(url):
            return clean(f"origin:{name}")
        path = await asyncio.to_thread(local_path, url, checkout)
        upstream = await asyncio.to_thread(locate, path)
        if not upstream or path not in (upstream.root, upstream.git_dir):
            return clean(f"git:{path}")
        if len(clones) < _LONGEST_CLONE_CHAIN:
            await self.identify(upstream, (*clones, checkout))
        return clean(f"git:{upstream.git_dir}")

    async def _merge(self, one: Project, other: Project) -> Project:
        heir, merged = (project for project in self.by_id.values() if project in (one, other))  # the older stays

        def work(db: Connection) -> dict[str, Project]:
            projects.merge(db, merged.id, heir.id)
            projects.add_alias(db, heir.id, f"merged:{merged.id}")
            projects.add_alias(db, heir.id, f"name:{merged.name}")
            return projects.load(db)

        self._adopt(await self._store.write(work))
        await self._merged()
        return self.by_id[heir.id]

    async def _record(
        self, known: Project | None, name: str, aliases: Mapping[str, str], root: str | None = None, id: str = ""
    ) -> Project:
        if known and root in (None, known.root) and aliases.items() <= known.aliases.items():
            return known
        free_id = None if self.with_id(id) else id

        def work(db: Connection) -> tuple[str, dict[str, Project]]:
            project = known.id if known else projects.create(db, name, self._clock(), free_id)
            for alias, stamp in aliases.items():
                projects.add_alias(db, project, alias, stamp)
            if root:
                projects.set_root(db, project, root)
            return project, projects.load(db)

        project, everything = await self._store.write(work)
        self._adopt(everything)
        return everything[project]

    def _adopt(self, everything: dict[str, Project]) -> None:
        self.by_id = everything
        self._owners = {alias: project for project in everything.values() for alias in project.aliases}
        self.version += 1
        for topic in (Topic.PROJECTS, Topic.FILES, Topic.EVENTS):
            self._bus.wake(topic)
