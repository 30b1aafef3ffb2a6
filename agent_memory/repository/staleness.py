"""Staleness: marking the memories whose files new commits have deleted or rewritten, and following renames.

A subject is a file, folder or glob that a memory is about. Its sketch is a sample of the file's lines at the time.
In a project with no subjects, git is not run at all.

- A file is stale once it is deleted or over half of its lines are gone, in one commit or many.
- A folder or glob is stale once over half of its files are. A lesson's folder or glob, and a fix's file, are stale only
  when nothing of them is left.
- The sketch is taken from the disk, so the commit that lands the work that a memory describes does not outdate it.
- Commits on local branches count, and those that are only fetched do not. A mark follows a rebase or a squash, and goes
  if its commit is reverted or dropped.
"""

import asyncio
import os
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.recall.sketches import ABSENT, Lines, is_rewritten, sketch, survives
from agent_memory.repository import changes, history, store
from agent_memory.repository.changes import Change, Step
from agent_memory.repository.commits import Progress
from agent_memory.repository.history import Branch
from agent_memory.repository.store import Repository
from agent_memory.storage.store import Store, batches
from agent_memory.text import globs
from cortexdb import bookmarks, subjects
from cortexdb.model import PASSAGE
from cortexdb.redact import scrub_name
from cortexdb.subjects import Group, Subject

_STEPS_AT_ONCE = 200
_SOON = 86_400  # seconds

Contents = Mapping[str, Lines | None]

_SAMPLED_FILES = 200


class StalenessCheck:
    """One pass over one repository. If it is cut off at any point, the next pass finishes the work."""

    def __init__(self, hub: Hub, database: Store, repository: Repository, progress: Progress) -> None:
        self._hub = hub
        self._database = database
        self._repository = repository
        self._path = repository.path
        self._progress = progress

    async def run(self) -> None:
        cortex, project = self._hub.cortex, self._repository.project
        refs = await asyncio.to_thread(history.refs_on_disk, self._repository.git_dir)
        checked, unchecked = await cortex.read(self._groups)
        if not unchecked and (not checked or refs == self._progress.checked_at):
            return
        branches = await history.branches(self._path)
        tips = {branch.name: branch.tip for branch in branches}
        if await self._clear_marks_of_lost_commits(list(tips.values())):
            checked, unchecked = await cortex.read(self._groups)
        bookmark = self._repository.bookmark("staleness")
        if checked:
            old_tips = await cortex.read(lambda db: bookmarks.get(db, project, bookmark))
            await self._replay(checked, branches, old_tips or {})
        if unchecked:
            await self._replay(unchecked, branches, {})
            await cortex.write(partial(subjects.mark_checked, among=unchecked))
        await cortex.write(lambda db: bookmarks.put(db, project, bookmark, tips))
        self._progress.checked_at = refs
        await self._hub.bus.caught_up(Topic.HOT_FILES, 0.3)

    def _groups(self, db: Connection) -> tuple[Group | None, Group | None]:
        """The subjects that an earlier pass has checked, and those that are new."""
        project = self._repository.project
        return subjects.group(db, project, unchecked=False), subjects.group(db, project, unchecked=True)

    async def _clear_marks_of_lost_commits(self, tips: list[str]) -> bool:
        """A commit that has left every branch makes nothing stale. Returns whether there was any."""
        project = self._repository.project
        blamed = await self._hub.cortex.read(lambda db: subjects.outdating_commits(db, project))
        gone = await history.unreachable(self._path, blamed, tips)
        if not gone:
            return False
        gone -= await self._database.read(lambda db: store.in_other_clones(db, self._repository))
        await self._hub.cortex.write(lambda db: subjects.withdraw(db, project, gone))
        self._hub.bus.wake(Topic.HOT_FILES)
        return True

    async def _replay(self, among: Group, branches: Sequence[Branch], old_tips: Mapping[str, str]) -> None:
        """A branch is read from its old tip, and a new one from where it leaves the others."""
        read = set(old_tips.values())
        for branch in branches:
            old_tip = old_tips.get(branch.name)
            if branch.tip == old_tip or (old_tip is None and branch.tip in read):
                continue
            shas = await history.leading_to(self._path, branch.tip, [old_tip] if old_tip else read, among.since)
            read.add(branch.tip)
            in_use = {other.tip for other in branches if other.is_in_use and other is not branch}
            async for steps in self._steps(shas, old_tip, branch.tip):
                await self._apply(among, steps, branch.worktree or self._path, in_use)

    async def _steps(self, shas: list[str], old_tip: str | None, tip: str) -> AsyncIterator[list[Step]]:
        if old_tip and (undone := await changes.renames_undone(self._path, old_tip, tip)):
            yield undone
        for batch in batches(await changes.spans(self._path, shas, old_tip), _STEPS_AT_ONCE):
            yield await changes.steps(self._path, batch)

    async def _apply(self, among: Group, steps: list[Step], worktree: str, tips_in_use: Collection[str]) -> None:
        files, patterns = await self._hub.cortex.read(lambda db: _touched_subjects(db, among, steps))
        before = {subject.id: replace(subject) for subject in (*files, *patterns)}
        await _follow_files(self._path, files, steps)
        folders = _Folders(self._path, worktree, steps)
        for subject in patterns:
            await folders.follow(subject)
        changed = [subject for subject in (*files, *patterns) if subject != before[subject.id]]
        if not changed:
            return
        # While a branch in use still has the old name, the memory is about both.
        moved = [before[subject.id] for subject in changed if subject.path != before[subject.id].path]
        kept = await self._still_present(moved, tips_in_use)

        def save(db: Connection) -> int:
            return sum(subjects.save(db, s, before[s.id], keep_old_path=s.id in kept) for s in changed)

        if await self._hub.cortex.write(save):
            self._hub.bus.wake(Topic.HOT_FILES)

    async def _still_present(self, moved: list[Subject], tips: Collection[str]) -> set[int]:
        """The ids of the subjects whose path exists at any of these tips."""
        paths = {subject.id: _literal_part(subject.path) for subject in moved}
        present = await changes.resolve(
            self._path, {f"{tip}:{path}" for tip in tips for path in paths.values() if path}
        )
        return {id for id, path in paths.items() if any(f"{tip}:{path}" in present for tip in tips)}


def _touched_subjects(db: Connection, among: Group, steps: list[Step]) -> tuple[list[Subject], list[Subject]]:
    """The files that these commits changed, and the folders and globs that may cover any."""
    touched = {name for step in steps for change in step.changes for name in (change.path, change.new_path)}
    parents = {folder for name in touched for folder in _parents(name)}
    folders = subjects.at_paths(db, among, [folder for folder in parents - touched if not globs.is_glob(folder)])
    patterns = [subject for subject in subjects.with_globs(db, among) if subject.path not in touched]
    return subjects.at_paths(db, among, touched), folders + patterns


async def _follow_files(path: str, files: list[Subject], steps: list[Step]) -> None:
    by_path: defaultdict[str, list[Subject]] = defaultdict(list)
    for subject in files:
        by_path[subject.path].append(subject)
    names, relevant = set(by_path), []
    for step in steps:
        for change in step.changes:
            if change.path in names or change.new_path in names:
                names.add(change.new_path)
                relevant.append((step, change))
    blobs = {blob for _, change in relevant for blob in (change.old, change.new) if blob}
    contents = await changes.contents(path, blobs | {_excused_version(s) for s in files if s.excused})

    def follow() -> None:
        for step, change in relevant:
            for subject in [s for name in {change.path, change.new_path} for s in by_path.pop(name, ())]:
                if _is_later(step, subject):
                    if _may_land_its_work(step, subject) and (new := contents.get(change.new or "")):
                        subject.sketch = sketch(new)
                    _follow_file(subject, step.sha, change, contents)
                by_path[subject.path].append(subject)

    await asyncio.to_thread(follow)


def _is_later(step: Step, subject: Subject) -> bool:
    """Whether the commit came after the memory. Within the same second, its head or sketch has to tell."""
    return step.at >= int(subject.since) and subject.head not in step.leads_to


def _may_land_its_work(step: Step, subject: Subject) -> bool:
    """Nobody saw the files of an imported passage. If they are committed soon after, that is how they were."""
    return subject.category == PASSAGE and subject.sketch is None and step.at - subject.since < _SOON


def _excused_version(subject: Subject) -> str:
    return f"{subject.excused}:{subject.path}"


def _follow_file(subject: Subject, sha: str, change: Change, contents: Contents) -> None:
    """Update a subject for one commit's change to its file."""
    old, new = contents.get(change.old or ""), contents.get(change.new or "")
    if subject.excused and subject.sketch is None:  # a merge or a rebase may bring the excused change once more
        if change.new is None and _excused_version(subject) not in contents:
            return
        excused = contents.get(_excused_version(subject))
        if excused and new and survives(sketch(excused), new):
            subject.sketch = sketch(new)
    subject.excused = None
    if change.new is None:
        _follow_deletion(subject, sha, old)
    else:
        if subject.path == change.path and change.path != change.new_path:
            _move(subject, change.new_path)
        _follow_edit(subject, sha, old, new)


def _follow_deletion(subject: Subject, sha: str, old: Lines | None) -> None:
    if subject.sketch != ABSENT:
        _outdate(subject, sha)
    if subject.sketch is None and old:
        subject.sketch = sketch(old)


def _follow_edit(subject: Subject, sha: str, old: Lines | None, new: Lines | None) -> None:
    if not new:  # too large to compare, or not fetched
        return
    if not subject.sketch:
        subject.sketch = sketch(old or new)
    matched_before = old is not None and survives(subject.sketch, old)
    if survives(subject.sketch, new):
        subject.outdated_by = None
    elif old and matched_before and old.essence == new.essence:  # its lines were only wrapped anew
        subject.sketch, subject.outdated_by = sketch(new), None
    elif subject.category == "fix":  # a fix names a file to edit, whatever is in it
        subject.outdated_by = None
    # A small change to a version that the memory was never about, as on an old branch, says nothing.
    elif matched_before or (old and is_rewritten(old, new)):
        _outdate(subject, sha)


def _outdate(subject: Subject, sha: str) -> None:
    """The first commit that made it stale stays the one that is blamed."""
    if not subject.outdated_by:
        subject.outdated_by = sha


def _covers(pattern: str, path: str) -> bool:
    if globs.is_glob(pattern):
        return globs.covers_anywhere(pattern, path)
    return path.startswith(f"{pattern}/")


class _Fate(NamedTuple):
    """What has become of the files that a folder or glob held."""

    held: int = 0
    deleted: int = 0
    rewritten: int = 0
    moved_to: str | None = None

    def outdates(self, subject: Subject) -> bool:
        if subject.category == "lesson":  # its glob says where it applies, and not what the files say
            return 0 < self.deleted == self.held
        return 2 * (self.deleted + self.rewritten) > self.held


class _Folders:
    """Judges folders and globs by what has become of their files at the last of some commits."""

    def __init__(self, path: str, worktree: str, steps: Sequence[Step]) -> None:
        self._path = path
        self._worktree = worktree
        self._steps = steps
        self._touching: dict[str, list[tuple[Step, list[Change]]]] = {}
        self._fates: dict[tuple[str, str], _Fate] = {}

    async def follow(self, subject: Subject) -> None:
        if subject.path not in self._touching:
            self._touching[subject.path] = await asyncio.to_thread(self._touches, subject.path)
        touching = [(step, some) for step, some in self._touching[subject.path] if _is_later(step, subject)]
        if not touching:
            return
        if subject.base is None:
            subject.base = await self._choose_base(subject, *touching[0])
        if (subject.base, subject.path) not in self._fates:
            self._fates[subject.base, subject.path] = await self._fate(subject.base, subject.path)
        fate = self._fates[subject.base, subject.path]
        if fate.outdates(subject):
            largest, _ = max(reversed(touching), key=lambda pair: len(pair[1]))
            _outdate(subject, largest.sha)
            return
        subject.outdated_by = None
        if fate.moved_to:
            _move(subject, fate.moved_to)
        if fate.moved_to or not fate.held:
            subject.base = self._steps[-1].sha

    async def _choose_base(self, subject: Subject, first: Step, changed: list[Change]) -> str:
        """The commit whose files the memory is about. An excused commit is used up by becoming that."""
        if base := subject.excused:
            subject.excused = None
            return base
        if subject.sketch == ABSENT or await asyncio.to_thread(self._were_on_disk, changed, subject.since):
            return first.sha
        return first.parent or first.sha

    def _touches(self, pattern: str) -> list[tuple[Step, list[Change]]]:
        covered = ((step, [c for c in step.changes if _covers(pattern, c.path)]) for step in self._steps)
        return [(step, some) for step, some in covered if some]

    def _were_on_disk(self, some: list[Change], since: float) -> bool:
        """Whether a commit only lands what had been written by the time of the memory."""
        with suppress(OSError):
            written = [os.lstat(os.path.join(self._worktree, c.new_path)).st_mtime for c in some if c.new]
            # A file's time comes from a clock that lags by up to one tick. A rename keeps it.
            return bool(written) and max(written) < since - 0.01 and all(c.path == c.new_path for c in some)
        return False

    async def _fate(self, base: str, pattern: str) -> _Fate:
        if not (files := await changes.files_in(self._path, base)):
            return _Fate()
        held = await asyncio.to_thread(lambda: {file for file in files if _covers(pattern, file)})
        changed = [c for c in await changes.between(self._path, base, self._steps[-1].sha) if c.path in held]
        deleted = sum(change.new is None for change in changed)
        moved_to = _destination(pattern, changed, len(held) - deleted)
        return _Fate(len(held), deleted, await self._count_rewritten(changed), moved_to)

    async def _count_rewritten(self, changed: list[Change]) -> int:
        """Estimated from a sample, if there are many."""
        edited = [(c.old, c.new) for c in changed if c.old and c.new and c.old != c.new]
        sample = sorted(edited)[:_SAMPLED_FILES]
        lines = await changes.contents(self._path, {blob for pair in sample for blob in pair})
        versions = [(lines.get(old), lines.get(new)) for old, new in sample]
        rewritten = sum(is_rewritten(old, new) for old, new in versions if old and new)
        return rewritten * len(edited) // max(len(sample), 1)


def _destination(pattern: str, changed: list[Change], remaining: int) -> str | None:
    """The pattern under its folder's new name, if none of its files stayed and most went to one place."""
    folder = "/".join(takewhile(lambda part: not globs.is_glob(part), pattern.split("/")))
    left = [c for c in changed if c.new and not _covers(pattern, c.new_path)]
    if not folder or len(left) < remaining:
        return None
    tails = ((c.new_path, c.path.removeprefix(folder)) for c in left)
    places = Counter(new_path.removesuffix(tail) for new_path, tail in tails if new_path.endswith(tail))
    for place, count in places.most_common(1):
        if 2 * count > remaining:
            return place + pattern.removeprefix(folder)
    return None


def _move(subject: Subject, path: str) -> None:
    if "\n" not in path:  # git could not be asked about it again
        subject.path = scrub_name(path)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _literal_part(path: str) -> str:
    return next(name for name in (path, *_parents(path), "") if not globs.is_glob(name))
