"""Marking the memories whose files new commits have deleted or rewritten, and following renames.

Cut off at any point, it can simply run again. Where no memory is about a file, git is not run at all.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from sqlite3 import Connection

from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.repository import changes, effects, history, objects, store
from agent_memory.repository.changes import Branch, Step
from agent_memory.repository.intake import Progress, refs_on_disk
from agent_memory.repository.store import Repository
from agent_memory.storage.store import Store, batches
from agent_memory.text.globs import is_glob
from cortexdb import bookmarks, subjects
from cortexdb.subjects import Group, Subject

_STEPS_AT_ONCE = 200


async def check(hub: Hub, state: Store, repository: Repository, progress: Progress) -> None:
    project, path = repository.project, repository.path
    refs = await asyncio.to_thread(refs_on_disk, repository)
    checked, unchecked = await hub.cortex.read(partial(_groups, project=project))
    if not unchecked and (not checked or refs == progress.checked_at):
        return
    branches = await changes.branches(path)
    tips = {branch.name: branch.tip for branch in branches}
    blamed = await hub.cortex.read(lambda db: subjects.outdating_commits(db, project))
    if gone := await history.unreachable(path, blamed, list(tips.values())):
        gone -= await state.read(lambda db: store.in_other_clones(db, repository))
        await hub.cortex.write(lambda db: subjects.withdraw(db, project, gone))
        hub.bus.wake(Topic.HOT_FILES)
        checked, unchecked = await hub.cortex.read(partial(_groups, project=project))
    bookmark = repository.bookmark("staleness")
    if checked:
        stood = await hub.cortex.read(lambda db: bookmarks.get(db, project, bookmark))
        await _replay(hub, path, checked, branches, stood or {})
    if unchecked:
        await _replay(hub, path, unchecked, branches, {})
        await hub.cortex.write(partial(subjects.mark_checked, among=unchecked))
    await hub.cortex.write(lambda db: bookmarks.put(db, project, bookmark, tips))
    progress.checked_at = refs
    await hub.bus.caught_up(Topic.HOT_FILES, 0.3)


def _groups(db: Connection, project: str) -> tuple[Group | None, Group | None]:
    return subjects.group(db, project, unchecked=False), subjects.group(db, project, unchecked=True)


async def _replay(hub: Hub, path: str, among: Group, branches: Sequence[Branch], read: Mapping[str, str]) -> None:
    """A branch is read from where it stood, and a new one from where it leaves the others."""
    others = set(read.values())
    for branch in branches:
        stood = read.get(branch.name)
        if branch.tip == stood or (stood is None and branch.tip in others):
            continue
        shas = await changes.leading_to(path, branch.tip, [stood] if stood else others, among.since)
        others.add(branch.tip)
        in_use = {other.tip for other in branches if other.is_in_use and other is not branch}
        if stood and (undone := await changes.renames_undone(path, stood, branch.tip)):
            await _apply(hub, path, among, undone, branch.worktree or path, in_use)
        for some in batches(await changes.spans(path, shas, stood), _STEPS_AT_ONCE):
            steps = await changes.steps(path, some)
            await _apply(hub, path, among, steps, branch.worktree or path, in_use)


async def _apply(hub: Hub, path: str, among: Group, steps: list[Step], worktree: str, in_use: Collection[str]) -> None:
    def concerned(db: Connection) -> tuple[list[Subject], list[Subject]]:
        touched = {name for step in steps for change in step.changes for name in (change.path, change.new_path)}
        folders = {folder for name in touched for folder in _folders(name)}
        globs = [subject for subject in subjects.with_globs(db, among) if subject.path not in touched]
        wide = subjects.at_paths(db, among, [f for f in folders - touched if not is_glob(f)]) + globs
        return subjects.at_paths(db, among, touched), wide

    files, wide = await hub.cortex.read(concerned)
    before = {subject.id: replace(subject) for subject in (*files, *wide)}
    await _follow_files(path, files, steps)
    folders = effects.Folders(path, worktree, steps)
    for subject in wide:
        await folders.follow(subject)
    changed = [subject for subject in (*files, *wide) if subject != before[subject.id]]
    # While a branch in use still has the old name, the memory is about both.
    old_names = {s.id: _spelled_out(before[s.id].path) for s in changed if s.path != before[s.id].path}
    present = await objects.resolve(path, {f"{tip}:{name}" for tip in in_use for name in old_names.values() if name})
    kept = {id for id, name in old_names.items() if any(f"{tip}:{name}" in present for tip in in_use)}

    def save(db: Connection) -> int:
        return sum(subjects.save(db, s, before[s.id], keep_old_path=s.id in kept) for s in changed)

    shown = await hub.cortex.write(save) if changed else 0
    if shown:
        hub.bus.wake(Topic.HOT_FILES)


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
    contents = await changes.contents(path, blobs | {effects.excused_version(s) for s in files if s.excused})

    def follow() -> None:
        for step, change in relevant:
            for subject in [s for name in {change.path, change.new_path} for s in by_path.pop(name, ())]:
                if effects.counts(subject, step):
                    effects.follow_file(subject, step.sha, change, contents)
                by_path[subject.path].append(subject)

    await asyncio.to_thread(follow)


def _folders(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _spelled_out(path: str) -> str:
    return next(name for name in (path, *_folders(path), "") if not is_glob(name))
