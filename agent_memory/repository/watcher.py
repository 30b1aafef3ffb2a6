"""The git watcher: which repositories are watched, and when each is read for new commits."""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, get_args

from agent_memory.client.operations.repository import Repository as RepositoryResult
from agent_memory.errors import AtlasError, InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.git import GitError
from agent_memory.platform.paths import as_text, on_disk
from agent_memory.projects.checkout import Checkout, locate
from agent_memory.repository import store
from agent_memory.repository.commits import CommitIndexer, Progress
from agent_memory.repository.staleness import StalenessCheck
from agent_memory.repository.store import Repository
from agent_memory.team.team import Team
from cortexdb import StoreUnavailable, bookmarks

MISSING_LIFE = 90 * 86_400  # every throwaway clone that a conversation was in gets watched


class GitWatcher(Component):
    database = "git_watcher_state.db"
    migrations = Path(__file__).with_name("migrations")
    timestamps = ("repositories.watched_at", "repositories.missing_since")

    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub)
        self._team = team
        self._progress: defaultdict[int, Progress] = defaultdict(Progress)

    async def keep_polling(self) -> None:
        await self.hub.bus.follow(Topic.REPOSITORIES, self._poll, every=self.hub.settings.git_poll_interval)

    async def tidy(self) -> None:
        """A repository that has long been gone is given up. Its memories stay."""
        now = self.hub.clock()
        for repository in await self.store.read(store.watched):
            id, since = repository.id, repository.missing_since
            is_missing = await asyncio.to_thread(self._locate, repository) is None
            if is_missing != (since is not None):
                await self.store.write(partial(store.set_missing, id=id, since=now if is_missing else None))
            elif since is not None and self.hub.clock.age(since) > MISSING_LIFE:
                for name in map(repository.bookmark, get_args(store.Stage)):
                    await self.hub.cortex.write(partial(bookmarks.drop, project=repository.project, name=name))
                await self.store.write(partial(store.drop, id=id))
                self._progress.pop(id, None)

    async def backlog(self) -> int:
        return sum(self._pending(repository) for repository in await self.store.read(store.watched))

    def problems(self) -> list[str]:
        return [progress.error for progress in self._progress.values() if progress.error]

    async def git_watch(self, caller: Caller, path: str) -> RepositoryResult:
        checkout = await asyncio.to_thread(lambda: locate(path) if os.path.exists(on_disk(path)) else None)
        if checkout is None:
            raise InvalidInput(f"{path} is not in a git repository. Give a repository's folder, or run `git init`.")
        project = await self.hub.projects.identify(checkout)
        if self.hub.projects.is_excluded(project, self.hub.settings.exclude):
            raise InvalidInput(f"AGENT_EXCLUDE covers {path}. Take it out of that setting to have it watched.")
        repository = await self.store.write(lambda db: store.watch(db, checkout, project, self.hub.clock()))
        await self._update_briefly([repository], timeout=5)
        return await self._present(repository)

    async def git_unwatch(self, caller: Caller, path: str) -> RepositoryResult:
        repositories = await self.store.read(store.watched)
        checkout = await asyncio.to_thread(locate, path)
        matches = [r for r in repositories if r.path == path]
        if checkout and not matches:
            matches = [r for r in repositories if r.git_dir == as_text(checkout.git_dir)]
        if not matches:
            raise NotFound(f"{path} is not watched. `agent-memory git status` lists what is.")
        last = await self._present(matches[0])
        await self.store.write(lambda db: store.unwatch(db, matches[0].id))
        self._progress.pop(matches[0].id, None)
        return {**last, "state": "unwatched", "pending": 0}

    async def git_status(self, caller: Caller) -> list[RepositoryResult]:
        await self._update_briefly(await self.store.read(store.watched), timeout=1)
        return [await self._present(repository) for repository in await self.store.read(store.watched)]

    async def adopt(self, root: str) -> None:
        """Watch the repository that a conversation is in, unless the user has unwatched it."""
        checkout = await asyncio.to_thread(locate, root)
        if checkout and not await self.store.read(lambda db: store.is_known(db, checkout.git_dir)):
            project = await self.hub.projects.identify(checkout)
            await self.store.write(lambda db: store.watch(db, checkout, project, self.hub.clock()))

    async def refresh(self, project: str) -> None:
        """Take in the project's latest commits now, if that is quick."""
        repositories = await self.store.read(store.watched)
        await self._update_briefly([r for r in repositories if r.project == project], timeout=0.5)

    async def _update_briefly(self, repositories: list[Repository], timeout: float) -> None:
        """Whatever this leaves undone goes on in the background."""
        for repository in repositories:
            self._progress[repository.id].asked += 1
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                for repository in repositories:
                    if not self._progress[repository.id].pending:
                        await self._update(repository.id, only_newest=True)
        if any(self._pending(repository) for repository in repositories):
            self.hub.bus.wake(Topic.REPOSITORIES)

    async def _poll(self) -> None:
        for repository in await self.store.read(store.watched):
            await self._update(repository.id, only_newest=False)

    async def _update(self, id: int, *, only_newest: bool) -> None:
        progress = self._progress[id]
        async with progress.lock:
            before, asked = progress.error, progress.asked
            try:
                repository = await self._find(id)
                progress.missing = repository is None
                if repository is None or self.hub.projects.is_excluded(repository.project, self.hub.settings.exclude):
                    progress.pending = 0
                else:
                    await self._read(repository, progress, only_newest=only_newest)
                progress.error = None
            except StoreUnavailable:
                raise
            except Exception as error:  # one broken repository must not stop the others
                progress.error, progress.pending = as_text(f"Cannot read a watched repository: {error}"), 0
                if progress.error != before:
                    self.log.warning("%s", progress.error, exc_info=not isinstance(error, GitError | AtlasError))
            progress.answered = asked

    async def _read(self, repository: Repository, progress: Progress, *, only_newest: bool) -> None:
        """Staleness comes first, so that memories are marked by the time that their commit stops being pending."""
        failure = None
        try:
            await StalenessCheck(self.hub, self.store, repository, progress).run()
        except GitError as error:  # a damaged repository may lack the files, and still have the commits
            failure = error
        await CommitIndexer(self.hub, self._team, self.store, repository, progress).run(only_newest=only_newest)
        if failure:
            raise failure

    async def _find(self, id: int) -> Repository | None:
        """The repository as it is now: it may have been deleted, moved, or replaced by another."""
        repository = await self.store.read(lambda db: store.get(db, id))
        if not repository or not (checkout := await asyncio.to_thread(self._locate, repository)):
            return None
        project = await self.hub.projects.identify(checkout)
        if as_text(checkout.git_dir) != repository.git_dir:
            await self.hub.cortex.write(partial(_move_bookmarks, repository, checkout))
            await self.store.write(lambda db: store.move(db, id, checkout))
        known = self.hub.projects.with_id(repository.project)
        if known is None and checkout.stamp == repository.stamp:  # CortexDB is from before the project was made
            await self.store.write(lambda db: store.set_project(db, id, project))
        elif known is not self.hub.projects.with_id(project):
            await self.store.write(lambda db: store.watch(db, checkout, project, self.hub.clock()))
            self.hub.bus.wake(Topic.REPOSITORIES)
        found = await self.store.read(lambda db: store.get(db, id))
        if found is None:
            return None
        return found._replace(path=await asyncio.to_thread(on_disk, found.path), git_dir=checkout.git_dir)

    def _locate(self, repository: Repository) -> Checkout | None:
        if (checkout := locate(repository.path)) and as_text(checkout.git_dir) == repository.git_dir:
            return checkout
        project = self.hub.projects.with_id(repository.project)
        for alias, stamp in project.aliases.items() if project else ():
            if stamp == repository.stamp and (moved := locate(alias.removeprefix("git:"))) and moved.stamp == stamp:
                return moved
        return None

    def _pending(self, repository: Repository) -> int:
        """At least one while a pass is owed, which may find any number."""
        progress = self._progress[repository.id]
        if progress.pending:
            return progress.pending
        return 1 if progress.pending is None or progress.answered < progress.asked else 0

    async def _present(self, repository: Repository) -> RepositoryResult:
        progress, pending = self._progress[repository.id], self._pending(repository)
        listed = await self.store.read(lambda db: store.count(db, repository.id))
        return {
            "path": repository.path,
            "project": self.hub.projects.name(repository.project),
            "commits": max(0, listed - (progress.pending or 0)),
            "pending": pending,
            "state": _state(progress),
            "error": progress.error,
        }


def _state(progress: Progress) -> Literal["missing", "error", "ok"]:
    if progress.missing:
        return "missing"
    return "error" if progress.error else "ok"


def _move_bookmarks(repository: Repository, checkout: Checkout, db: Connection) -> None:
    for stage in get_args(store.Stage):
        bookmarks.rename(db, repository.bookmark(stage), repository._replace(git_dir=checkout.git_dir).bookmark(stage))
