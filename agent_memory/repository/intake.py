"""Bringing one repository's memories into line with its branches. Cut off at any point, it can simply run again."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection

from agent_memory.hub.hub import Hub
from agent_memory.projects.exclusion import is_excluded
from agent_memory.repository import commit_ids, history, store
from agent_memory.repository.store import Repository
from agent_memory.storage.clock import Clock
from agent_memory.storage.store import Store, batches
from cortexdb import bookmarks, memories, search
from cortexdb.model import Memory, new_id
from cortexdb.redact import scrub

_FIRST_BATCH = 200
_BATCH = 1000  # for one run of git and one transaction; other writers get their turn in between
_LONGEST_MESSAGE = 50_000
_FILES_IN_TEXT = 20


@dataclass(slots=True)
class Progress:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    settled_at: object = None  # the state of the branches at this run's last complete pass
    checked_at: object = None  # and when memories were last checked against them
    pending: int | None = None  # unknown until the first look
    asked: int = 0  # how many looks callers have asked for
    answered: int = 0  # and how many of those came before the last complete one
    error: str | None = None
    missing: bool = False


async def take_in(hub: Hub, state: Store, repository: Repository, progress: Progress, *, only_newest: bool) -> None:
    project = repository.project
    branches = await asyncio.to_thread(refs_on_disk, repository)
    scope, share = commit_ids.scope(hub, project), hub.team.shared(project)
    if (branches, scope, share) == progress.settled_at:  # as it mostly is, and then git need not run at all
        return
    tips = await history.tips(repository.path)
    known = await hub.cortex.read(lambda db: search.keyed(db, project, "commit"))
    missing = await _reconcile(hub, state, repository, progress, tips, known)
    if share:  # with no team, an id that has been cited is worth more
        misnamed = await asyncio.to_thread(lambda: [s for s in known if known[s][0] != commit_ids.id_of(scope, s)])
        for some in batches(misnamed, _BATCH):
            await hub.cortex.write(partial(commit_ids.rename, project=project, scope=scope, shas=some, now=hub.clock()))
    todo = missing[:_FIRST_BATCH] if only_newest else missing
    await _read_in(hub, repository, scope, todo, progress)
    if len(todo) == len(missing):
        await hub.cortex.write(lambda db: bookmarks.put(db, project, repository.bookmark("commits"), tips))
        progress.settled_at, progress.pending = (branches, scope, share), 0


async def _reconcile(
    hub: Hub,
    state: Store,
    repository: Repository,
    progress: Progress,
    tips: list[str],
    known: Mapping[str, tuple[str, bool]],
) -> list[str]:
    """Retire the commits that have left the branches, revive those that are back, and give those yet to be read.

    Either database may have been put back from a backup, so neither is taken to know all that the other does.
    """
    path = repository.path
    old_tips = await hub.cortex.read(lambda db: bookmarks.get(db, repository.project, repository.bookmark("commits")))
    wanted = await history.newest(path, tips, hub.settings.git_history_limit)
    if old_tips is not None:
        wanted = list(dict.fromkeys(wanted + await history.added(path, tips, old_tips, repository.watched_at)))
    listed = await state.read(lambda db: store.commits(db, repository.id))
    older = listed.difference(wanted)
    gone = await history.unreachable(path, older, tips)
    wanted += sorted(older - gone - known.keys())
    if progress.settled_at is None and old_tips and old_tips != tips:
        gone.update(await history.left_behind(path, old_tips, tips))
    elsewhere = await state.read(lambda db: store.in_other_clones(db, repository)) if gone else set()

    def settle(db: Connection) -> None:
        for sha in (gone - elsewhere) & known.keys():
            if known[sha][1]:
                memories.retire(db, known[sha][0], hub.clock())
        for sha in wanted:
            if sha in known and not known[sha][1]:
                memories.retire(db, known[sha][0], None)

    def relist(db: Connection) -> None:
        store.remove_commits(db, repository.id, gone)
        store.add_commits(db, repository.id, set(wanted) - listed)

    missing = [sha for sha in wanted if sha not in known]
    progress.pending = len(missing)
    await hub.cortex.write(settle)
    await state.write(relist)
    return missing


async def _read_in(hub: Hub, repository: Repository, scope: str, shas: list[str], progress: Progress) -> None:
    async def remember(commits: list[history.Commit]) -> None:
        if commits:
            kept = await asyncio.to_thread(_without_excluded, commits, repository.path, hub.settings.exclude)
            await hub.cortex.write(lambda db: _remember(db, repository.project, scope, kept, hub.clock))
            progress.pending = (progress.pending or 0) - len(commits)

    batch: list[history.Commit] = []
    for some in batches(shas, _BATCH):
        reading = asyncio.create_task(history.read(repository.path, some), name="git log")
        try:
            await remember(batch)  # while git reads the next
            batch = await reading
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)
    await remember(batch)


def refs_on_disk(repository: Repository) -> list[tuple[int, int]]:
    """Differs when a branch moves (git renames a new file into place), gets an upstream, or a clone is deepened."""
    paths = [f"{repository.git_dir}/{name}" for name in ("packed-refs", "reftable/tables.list", "shallow", "config")]
    for kind in ("heads", "remotes"):
        walk = os.walk(f"{repository.git_dir}/refs/{kind}")
        paths += [f"{folder}/{name}" for folder, _, names in walk for name in names]
    versions = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            versions.append((status.st_ino, status.st_ctime_ns))
    return versions


def _without_excluded(commits: list[history.Commit], root: str, entries: Sequence[str] | None) -> list[history.Commit]:
    """A commit of nothing but excluded files is left out, since its message can only be about them."""
    kept = []
    for commit in commits:
        files = [name for name in commit.files if not is_excluded(entries, f"{root}/{name}")]
        if files or not commit.files:
            kept.append(commit._replace(files=files))
    return kept


def _remember(db: Connection, project: str, scope: str, commits: list[history.Commit], clock: Clock) -> None:
    # Another clone's intake may have stored some since they were found missing.
    stored = {memory.key for memory in search.by_keys(db, project, "commit", [commit.sha for commit in commits])}
    new = [
        Memory(
            id=commit_ids.id_of(scope, commit.sha),
            text=_text(commit),
            project=project,
            kind="episodic",
            category="commit",
            key=commit.sha,
            source=f"git:{commit.sha[:12]}",
            author=commit.author[:256],
            at=clock.capped(commit.at),
            importance=0.3,
            files=commit.files,
            commit=commit.sha,
        )
        for commit in reversed(commits)  # oldest first, which keeps the order of commits made within one second
        if commit.sha not in stored
    ]
    for memory in new:
        if memories.find(db, memory.id):  # an import has put it in another project
            memory.id = new_id()
    memories.add_unless_forgotten(db, new, clock())


def _text(commit: history.Commit) -> str:
    message = commit.message or "(no message)"
    if len(message) > _LONGEST_MESSAGE:
        message = scrub(message[: 2 * _LONGEST_MESSAGE])[:_LONGEST_MESSAGE] + "…"  # so that no secret is cut in two
    files = ", ".join(name[:500] for name in commit.files[:_FILES_IN_TEXT])
    if more := max(0, len(commit.files) - _FILES_IN_TEXT) + commit.more_files:
        files += f" and {more:,} more"
    return f"{message}\n\n{commit.sha[:7]} by {commit.author[:256]}" + (f", in {files}" if files else "")
