"""Which project a folder or a name means.

All subfolders, worktrees and clones of a repository are one project. A plain folder is one from when a conversation
starts in it, or a caller names it.
"""

import asyncio
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.arguments import Locator
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.platform.paths import as_text, on_disk
from agent_memory.projects.checkout import Checkout, and_parents, locate
from agent_memory.projects.exclusion import is_project_excluded
from agent_memory.projects.registry import ProjectListener, Registry, name_for
from agent_memory.projects.repositories import Repositories
from agent_memory.storage.store import Store
from agent_memory.text import names
from cortexdb import projects
from cortexdb.model import GLOBAL
from cortexdb.projects import GLOBAL_NAME, Project

_MOST_WORK_TREES = 100
_MOST_UNUSED_NAMES = 100


class Place(NamedTuple):
    project: str
    root: str | None  # the work tree in which relative paths start


class Projects:
    def __init__(self, store: Store, clock: Callable[[], float], listener: ProjectListener) -> None:
        self._listener = listener
        self._registry = Registry(store, clock, listener)
        self._repositories = Repositories(self._registry)
        self._recent_work_trees: dict[Place, None] = {}
        self._unused_names: dict[str, str] = {}  # by id: names that were only read from, and so are not projects

    async def load(self) -> None:
        await self._registry.load()

    @property
    def by_id(self) -> Mapping[str, Project]:
        return self._registry.by_id

    @property
    def version(self) -> int:
        """It rises whenever a project or an alias changes."""
        return self._registry.version

    def name(self, project: str) -> str | None:
        found = self.by_id.get(project)
        return found.name if found else self._unused_names.get(project)

    def named(self, name: str) -> Project | None:
        """The project that has this name, in upper or lower case, or had it before a merge."""
        known = {project.name: project for project in self.by_id.values()}
        for alias, project in self._registry.by_alias.items():
            if alias.startswith("name:"):
                known[alias.removeprefix("name:")] = project
        return known.get(name) or known.get(names.find(name, known) or "")

    def with_id(self, id: str) -> Project | None:
        """The project that has this id, here or in a store that was imported."""
        return self._registry.with_id(id)

    def current_id(self, id: str) -> str:
        """The id of the project that this one was merged into, and otherwise the same id."""
        project = self.with_id(id)
        return project.id if project else id

    def once_at(self, folder: str) -> Project | None:
        """The project whose root this is, or was."""
        return self._registry.by_alias.get(as_text(f"folder:{folder}")) or self._repository_once_at(folder)

    def finish_merges(self, db: Connection) -> None:
        """Give merged projects' rows to their successors. Every database does so after a merge and as it opens."""
        for alias, successor in self._registry.by_alias.items():
            if alias.startswith("merged:"):
                projects.move_rows(db, alias.removeprefix("merged:"), successor.id)

    async def resolve(self, locator: Locator, *, only_reading: bool = False) -> Place:
        """A project is made when it is first used; but not by reading a name, which may be mistyped."""
        if (name := locator.get("name")) is not None:
            if locator.get("typed") and not only_reading:
                self._refuse_typo(name)
            return await self._of_name(name, only_reading)
        if folder := locator.get("folder"):
            return await self._of_named_folder(str(folder))
        if cwd := locator.get("cwd"):
            return await self._of_repository(str(cwd)) or Place(GLOBAL, None)
        return Place(GLOBAL, None)

    async def of_conversation(self, folder: str) -> Place:
        """Where a conversation that starts in `folder` belongs. It is never global, even if the folder is gone."""
        return await self._of_repository(folder) or await self._of_plain_folder(folder)

    async def of_checkout(self, checkout: Checkout) -> Place:
        return self._note_work_tree(Place(await self.identify(checkout), as_text(checkout.root)))

    async def identify(self, checkout: Checkout) -> str:
        """The id of a repository's project, which is made if it is new."""
        return (await self._repositories.identify(checkout)).id

    def work_trees(self) -> dict[str, str]:
        """The project of each project's root, and of each other work tree that has been used lately."""
        places = [*(Place(project.id, project.root) for project in self.by_id.values()), *self._recent_work_trees]
        return {place.root: project.id for place in places if place.root and (project := self.with_id(place.project))}

    def is_excluded(self, id: str, patterns: Sequence[str] | None) -> bool:
        project = self.with_id(id)
        return project is not None and is_project_excluded(patterns, project.name, project.root)

    async def receive(self, id: str, name: str, aliases: Mapping[str, str]) -> None:
        """Match another store's project to one of ours by id or alias, and create it if none matches."""
        async with self._registry.changing:
            owners = self._registry.by_alias
            origins_first = sorted(aliases, key=lambda alias: not alias.startswith("origin:"))
            found = self.with_id(id) or next((owners[alias] for alias in origins_first if alias in owners), None)
            fresh = {
                alias: stamp
                for alias, stamp in aliases.items()
                if alias not in owners and not alias.startswith("merged:")
            }
            if found is None:
                await self._registry.create(name, fresh, id=id)
            else:
                await self._registry.update(found, fresh if found.id == id else {**fresh, f"id:{id}": ""})

    async def add_id(self, project: str, id: str) -> None:
        """Let `with_id` find a project by the id that it has elsewhere."""
        async with self._registry.changing:
            if found := self.with_id(project):
                await self._registry.update(found, {f"id:{id}": ""})

    async def unite(self, one: str, other: str) -> None:
        """The user says that these are one project."""
        async with self._registry.changing:
            first, second = self.with_id(one), self.with_id(other)
            if first and second and first is not second:
                await self._registry.merge(first, second)

    def _refuse_typo(self, name: str) -> None:
        if self.named(name) or names.same(name, GLOBAL_NAME):
            return
        if meant := names.slip_for(name, [GLOBAL_NAME, *(project.name for project in self.by_id.values())]):
            raise NotFound(
                f"Nothing was stored: no project is called {name!r}. Did you mean {meant}? "
                f"To start a new project, give its folder, or run the command with `--new-project {shlex.quote(name)}`."
            )

    async def _of_name(self, name: str, only_reading: bool) -> Place:
        project = self.named(name)
        if names.same(name, GLOBAL_NAME) and not (project and project.name == name):
            return Place(GLOBAL, None)
        alias = f"name:{name}"
        id = projects.id_for(alias)
        if project is None and only_reading:
            self._unused_names = dict([*self._unused_names.items(), (id, name)][-_MOST_UNUSED_NAMES:])
            return Place(id, None)
        if project is None:
            async with self._registry.changing:
                project = self.named(name) or await self._registry.create(name, {alias: ""}, id=id)
        return Place(project.id, project.root)

    async def _of_named_folder(self, folder: str) -> Place:
        if await asyncio.to_thread(_exists, folder):
            return await self.of_conversation(folder)
        if known := self.once_at(folder):  # a project outlives its folder
            return Place(known.id, folder)
        if place := self._of_deleted_repository(and_parents(folder)):
            return place
        raise InvalidInput(f"The project folder {folder} does not exist. Give a folder, or a name without a slash.")

    async def _of_repository(self, folder: str) -> Place | None:
        exists, checkout = await asyncio.to_thread(lambda: (_exists(folder), locate(folder)))
        if checkout:
            return await self.of_checkout(checkout)
        return self._of_deleted_repository([folder] if exists else and_parents(folder))

    def _of_deleted_repository(self, roots: Sequence[str]) -> Place | None:
        return next((Place(known.id, root) for root in roots if (known := self._repository_once_at(root))), None)

    def _repository_once_at(self, folder: str) -> Project | None:
        return self._registry.by_alias.get(as_text(f"git:{folder}/.git"))

    async def _of_plain_folder(self, folder: str) -> Place:
        root = as_text(await asyncio.to_thread(on_disk, folder))
        if (project := self.once_at(root)) is None:
            async with self._registry.changing:
                aliases = {f"folder:{root}": ""}
                project = self.once_at(root) or await self._registry.create(name_for(root), aliases, root)
        return Place(project.id, root)

    def _note_work_tree(self, place: Place) -> Place:
        if place not in self._recent_work_trees:
            self._recent_work_trees = dict.fromkeys([*self._recent_work_trees, place][-_MOST_WORK_TREES:])
            self._listener.on_new_work_tree()
        return place


def _exists(folder: str) -> bool:
    return os.path.exists(on_disk(folder))
