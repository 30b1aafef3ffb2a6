"""The known projects and their aliases: kept in memory, and changed only here."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from sqlite3 import Connection
from typing import Protocol

from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.storage.store import Store
from cortexdb import mirror, projects
from cortexdb.projects import Project
from cortexdb.redact import clean


class ProjectListener(Protocol):
    """Whoever keeps something that depends on the projects."""

    def on_change(self) -> None:
        """A project or an alias was added, changed or removed."""

    def on_branch(self) -> None:
        """A new project has been given a copy of another's memories."""

    def on_new_work_tree(self) -> None: ...

    async def on_merge(self) -> None:
        """Two projects have become one."""


class Registry:
    """Hold `changing` from looking a project up until the change that follows from it has been made."""

    def __init__(self, store: Store, clock: Callable[[], float], listener: ProjectListener) -> None:
        self._store = store
        self._clock = clock
        self._listener = listener
        self.changing = asyncio.Lock()
        self.by_id: Mapping[str, Project] = {}
        self.by_alias: Mapping[str, Project] = {}
        self.version = 0

    async def load(self) -> None:
        self._replace_all(await self._store.read(projects.load))

    def with_id(self, id: str) -> Project | None:
        """The project that has this id, here or in a store that was imported."""
        return self.by_id.get(id) or self.by_alias.get(f"id:{id}") or self.by_alias.get(f"merged:{id}")

    async def is_shared(self, project: Project) -> bool:
        return project.id in await self._store.read(mirror.attached)

    async def create(self, name: str, aliases: Mapping[str, str], root: str | None = None, id: str = "") -> Project:
        free_id = None if self.with_id(id) else id

        def work(db: Connection) -> str:
            return _save_aliases_and_root(db, projects.create(db, name, self._clock(), free_id), aliases, root)

        return await self._change(work)

    async def update(self, project: Project, aliases: Mapping[str, str], root: str | None = None) -> Project:
        if root in (None, project.root) and aliases.items() <= project.aliases.items():
            return project
        return await self._change(lambda db: _save_aliases_and_root(db, project.id, aliases, root))

    async def leave_origins(self, project: Project, aliases: Sequence[str]) -> Project:
        def work(db: Connection) -> str:
            projects.leave_origins(db, project.id, aliases, self._clock())
            return project.id

        return await self._change(work) if aliases else project

    async def branch(self, project: Project, root: str, aliases: Mapping[str, str], until: float | None) -> Project:
        """A new project for the work tree at `root`, which knows what `project` knew at `until`, or knows now."""

        def work(db: Connection) -> str:
            now = self._clock()
            new = projects.create(db, name_for(root), now)
            projects.branch(db, project.id, new, root, until or now, now)
            return _save_aliases_and_root(db, new, aliases, root)

        branched = await self._change(work)
        self._listener.on_branch()
        return branched

    async def merge(self, one: Project, other: Project) -> Project:
        older, newer = (project for project in self.by_id.values() if project.id in (one.id, other.id))
        root = older.root or newer.root

        def work(db: Connection) -> str:
            projects.merge(db, newer.id, older.id)
            return _save_aliases_and_root(db, older.id, {f"merged:{newer.id}": "", f"name:{newer.name}": ""}, root)

        merged = await self._change(work)
        await self._listener.on_merge()
        return merged

    async def _change(self, work: Callable[[Connection], str]) -> Project:
        id, everything = await self._store.write(lambda db: (work(db), projects.load(db)))
        self._replace_all(everything)
        return everything[id]

    def _replace_all(self, everything: dict[str, Project]) -> None:
        self.by_id = everything
        self.by_alias = {alias: project for project in everything.values() for alias in project.aliases}
        self.version += 1
        self._listener.on_change()


def name_for(root: str) -> str:
    """The name of a new project in this folder."""
    return CONTROL_CHARACTERS.sub("", clean(os.path.basename(root))).removesuffix(".git")[:200] or "project"


def _save_aliases_and_root(db: Connection, project: str, aliases: Mapping[str, str], root: str | None) -> str:
    for alias, stamp in aliases.items():
        projects.add_alias(db, project, alias, stamp)
    if root:
        projects.set_root(db, project, root)
    return project
