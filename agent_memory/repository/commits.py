"""Commits as memories: one for each commit on a repository's branches or their upstreams."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection

from agent_memory.hub.hub import Hub
from agent_memory.projects.exclusion import is_excluded
from agent_memory.repository import changes, history, store
from agent_memory.repository.changes import Commit
from agent_memory.repository.store import Repository
from agent_memory.storage.store import Store, batches
from agent_memory.team.team import Team
from cortexdb import bookmarks, memories, search
from cortexdb.model import Memory, digest, new_id
from cortexdb.redact import scrub

_FIRST_BATCH = 200  # read while a caller waits
_BATCH = 1000  # for one run of git and one transaction; other writers get their turn in between
_LONGEST_MESSAGE = 50_000
_FILES_IN_TEXT = 20

Known = Mapping[str, tuple[str, bool]]  # for each stored commit: its memory's id, and whether that is current


@dataclass(slots=True)
class Progress:
    """How far a repository has been read since the service started."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    indexed_at: object = None  # the state of the refs when the last complete pass stored their commits
    checked_at: object = None  # and when memories were last checked for staleness
    pending: int | None = None  # commits to read; unknown until the first pass
    asked: int = 0  # how many passes callers have asked for
    answered: int = 0  # and how many of those requests came before the last pass
    error: str | None = None
    missing: bool = False


class CommitIndexer:
    """One pass over one repository. If it is cut off at any point, the next pass finishes the work."""

    def __init__(self, hub: Hub, team: Team, database: Store, repository: Repository, progress: Progress) -> None:
        self._hub = hub
        self._database = database
        self._repository = repository
        self._project = repository.project
        self._progress = progress
        self._share = team.shared(repository.project)
        self._scope = self._id_scope()

    async def run(self, *, only_newest: bool) -> None:
        cortex, progress = self._hub.cortex, self._progress
        refs = await asyncio.to_thread(history.refs_on_disk, self._repository.git_dir)
        state = (refs, self._scope, self._share)
        if state == progress.indexed_at:  # the usual case, in which git need not run at all
            return
        tips = await history.tips(self._repository.path)
        known = await cortex.read(lambda db: search.keyed(db, self._project, "commit"))
        missing = await self._reconcile(tips, known)
        if self._share:  # with no team, it matters more that an id which has been cited stays
            await self._adopt_team_ids(known)
        wanted = missing[:_FIRST_BATCH] if only_newest else missing
        await self._read(wanted)
        if len(wanted) == len(missing):
            await cortex.write(lambda db: bookmarks.put(db, self._project, self._repository.bookmark("commits"), tips))
            progress.indexed_at, progress.pending = state, 0

    def _id_scope(self) -> str:
        """What tells a repository from its forks. A team's members go by the team's origin, whatever their own."""
        if share := self._share:
            return f"origin:{share.origin}" if share.origin else share.id
        project = self._hub.projects.with_id(self._project)
        aliases = project.aliases if project else ()
        return next((alias for alias in aliases if alias.startswith("origin:")), self._project)

    def _memory_id(self, sha: str) -> str:
        """It is the same wherever the repository is seen, so that teammates can cite it."""
        return digest(f"{self._scope} {sha}")[:16]

    async def _reconcile(self, tips: list[str], known: Known) -> list[str]:
        """Retire the commits that have left the branches, revive those that are back, and return those yet to be read.

        Either database may have been restored from a backup, so neither is assumed to know all that the other does.
        """
        hub, repository, path = self._hub, self._repository, self._repository.path
        old_tips = await hub.cortex.read(lambda db: bookmarks.get(db, self._project, repository.bookmark("commits")))
        wanted = await history.newest(path, tips, hub.settings.git_history_limit)
        if old_tips is not None:
            wanted = list(dict.fromkeys(wanted + await history.added(path, tips, old_tips, repository.watched_at)))
        listed = await self._database.read(lambda db: store.commits(db, repository.id))
        older = listed.difference(wanted)
        gone = await history.unreachable(path, older, tips)
        wanted += sorted(older - gone - known.keys())
        if self._progress.indexed_at is None and old_tips and old_tips != tips:
            gone.update(await history.left_behind(path, old_tips, tips))
        elsewhere = await self._database.read(lambda db: store.in_other_clones(db, repository)) if gone else set()

        def relist(db: Connection) -> None:
            store.remove_commits(db, repository.id, gone)
            store.add_commits(db, repository.id, set(wanted) - listed)

        missing = [sha for sha in wanted if sha not in known]
        self._progress.pending = len(missing)
        await hub.cortex.write(lambda db: _retire_and_revive(db, known, gone - elsewhere, wanted, hub.clock()))
        await self._database.write(relist)
        return missing

    async def _adopt_team_ids(self, known: Known) -> None:
        """Give the team's ids to commits that were read under another scope. A revision keeps its own."""

        def rename(db: Connection, shas: Sequence[str]) -> None:
            found = search.by_keys(db, self._project, "commit", shas)
            new_ids = {memory.id: self._memory_id(str(memory.key)) for memory in found if memory.revision_of is None}
            unused = {old: new for old, new in new_ids.items() if not memories.find(db, new)}
            memories.change_ids(db, unused, self._hub.clock())

        misnamed = await asyncio.to_thread(lambda: [sha for sha in known if known[sha][0] != self._memory_id(sha)])
        for batch in batches(misnamed, _BATCH):
            await self._hub.cortex.write(partial(rename, shas=batch))

    async def _read(self, shas: list[str]) -> None:
        """Each batch is stored while git reads the next."""
        commits: list[Commit] = []
        for batch in batches(shas, _BATCH):
            reading = asyncio.create_task(changes.commits(self._repository.path, batch), name="git log")
            try:
                await self._store(commits)
                commits = await reading
            finally:
                reading.cancel()
                await asyncio.gather(reading, return_exceptions=True)
        await self._store(commits)

    async def _store(self, commits: list[Commit]) -> None:
        if not commits:
            return
        kept = await asyncio.to_thread(_without_excluded, commits, self._repository.path, self._hub.settings.exclude)
        await self._hub.cortex.write(lambda db: self._add(db, kept))
        self._progress.pending = (self._progress.pending or 0) - len(commits)

    def _add(self, db: Connection, commits: list[Commit]) -> None:
        # A pass over another clone may have stored some since they were found missing.
        stored = {m.key for m in search.by_keys(db, self._project, "commit", [commit.sha for commit in commits])}
        # Oldest first, which keeps the order of commits made within one second.
        new = [self._memory(commit) for commit in reversed(commits) if commit.sha not in stored]
        for memory in new:
            if memories.find(db, memory.id):  # an import has put it in another project
                memory.id = new_id()
        memories.add_unless_forgotten(db, new, self._hub.clock())

    def _memory(self, commit: Commit) -> Memory:
        return Memory(
            id=self._memory_id(commit.sha),
            text=_text(commit),
            project=self._project,
            kind="episodic",
            category="commit",
            key=commit.sha,
            source=f"git:{commit.sha[:12]}",
            author=commit.author[:256],
            at=self._hub.clock.capped(commit.at),
            importance=0.3,
            files=commit.files,
            commit=commit.sha,
        )


def _retire_and_revive(db: Connection, known: Known, gone: set[str], wanted: list[str], now: float) -> None:
    for sha in gone & known.keys():
        id, is_current = known[sha]
        if is_current:
            memories.retire(db, id, now)
    for sha in known.keys() & wanted:
        id, is_current = known[sha]
        if not is_current:
            memories.retire(db, id, None)


def _without_excluded(commits: list[Commit], root: str, entries: Sequence[str] | None) -> list[Commit]:
    """A commit of nothing but excluded files is left out, since its message can only be about them."""
    kept = []
    for commit in commits:
        files = [name for name in commit.files if not is_excluded(entries, f"{root}/{name}")]
        if files or not commit.files:
            kept.append(commit._replace(files=files))
    return kept


def _text(commit: Commit) -> str:
    message = commit.message or "(no message)"
    if len(message) > _LONGEST_MESSAGE:
        message = scrub(message[: 2 * _LONGEST_MESSAGE])[:_LONGEST_MESSAGE] + "…"  # so that no secret is cut in two
    files = ", ".join(name[:500] for name in commit.files[:_FILES_IN_TEXT])
    if more := max(0, len(commit.files) - _FILES_IN_TEXT) + commit.more_files:
        files += f" and {more:,} more"
    return f"{message}\n\n{commit.sha[:7]} by {commit.author[:256]}" + (f", in {files}" if files else "")
