"""What one commit means for a memory about a file, and a run of commits for one about a folder or glob."""

import asyncio
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from agent_memory.recall.sketches import ABSENT, Lines, is_rewritten, sketch, survives
from agent_memory.repository import changes
from agent_memory.repository.changes import Change, Step
from agent_memory.text import globs
from cortexdb.redact import scrub_name
from cortexdb.subjects import Subject

Contents = Mapping[str, Lines | None]

_SAMPLED_FILES = 200


def counts(subject: Subject, step: Step) -> bool:
    """git's times are whole seconds. Within the memory's own second, its head or sketch tells before from after."""
    return step.at >= int(subject.since) and subject.head not in step.leads_to


def excused_version(subject: Subject) -> str:
    return f"{subject.excused}:{subject.path}"


def follow_file(subject: Subject, sha: str, change: Change, contents: Contents) -> None:
    old, new = contents.get(change.old or ""), contents.get(change.new or "")
    if subject.excused and subject.sketch is None:  # a merge or a rebase may bring the excused change once more
        excused = contents.get(excused_version(subject))
        if change.new is None and excused_version(subject) not in contents:
            return
        if excused and new and survives(sketch(excused), new):
            subject.sketch = sketch(new)
    subject.excused = None
    if change.new is None:
        subject.outdated_by = subject.outdated_by or (None if subject.sketch == ABSENT else sha)
        subject.sketch = sketch(old) if subject.sketch is None and old else subject.sketch
        return
    if change.path == subject.path != change.new_path:
        _move(subject, change.new_path)
    if not new:
        return
    subject.sketch = subject.sketch or sketch(old or new)
    if old and old.essence == new.essence and survives(subject.sketch, old) and not survives(subject.sketch, new):
        subject.sketch = sketch(new)  # its lines were only wrapped anew
    if survives(subject.sketch, new) or subject.category == "fix":  # a fix names a file to edit, whatever is in it
        subject.outdated_by = None
    # A small change to a version that the memory was never about, as on an old branch, says nothing.
    elif old and (survives(subject.sketch, old) or is_rewritten(old, new)):
        subject.outdated_by = subject.outdated_by or sha


def covers(pattern: str, path: str) -> bool:
    if globs.is_glob(pattern):
        return globs.covers_anywhere(pattern, path)
    return path.startswith(f"{pattern}/")


class Folders:
    """Judges folders and globs by the files that they held, against the last commit of a run."""

    def __init__(self, path: str, worktree: str, steps: Sequence[Step]) -> None:
        self._path = path
        self._worktree = worktree
        self._steps = steps
        self._touching: dict[str, list[tuple[Step, list[Change]]]] = {}
        self._fates: dict[tuple[str, str], tuple[int, int, int, str | None]] = {}

    async def follow(self, subject: Subject) -> None:
        if subject.path not in self._touching:
            self._touching[subject.path] = await asyncio.to_thread(self._touches, subject.path)
        touching = [(step, some) for step, some in self._touching[subject.path] if counts(subject, step)]
        if not touching:
            return
        if subject.base is None and subject.excused:
            subject.base, subject.excused = subject.excused, None
        elif subject.base is None:
            first, some = touching[0]
            landed = subject.sketch == ABSENT or await asyncio.to_thread(self._were_on_disk, some, subject.since)
            subject.base = first.sha if landed else first.parent or first.sha
        if (subject.base, subject.path) not in self._fates:
            self._fates[subject.base, subject.path] = await self._fate(subject.base, subject.path)
        held, deleted, rewritten, new_path = self._fates[subject.base, subject.path]
        # A lesson's glob says where it applies, as in "these are generated", and not what the files say.
        is_outdated = deleted == held if subject.category == "lesson" else 2 * (deleted + rewritten) > held
        if held and is_outdated:
            subject.outdated_by = subject.outdated_by or max(reversed(touching), key=lambda pair: len(pair[1]))[0].sha
            return
        subject.outdated_by = None
        if new_path:
            _move(subject, new_path)
        if new_path or not held:
            subject.base = self._steps[-1].sha

    def _touches(self, pattern: str) -> list[tuple[Step, list[Change]]]:
        covered = ((step, [c for c in step.changes if covers(pattern, c.path)]) for step in self._steps)
        return [(step, some) for step, some in covered if some]

    def _were_on_disk(self, some: list[Change], since: float) -> bool:
        """Whether a commit only lands what had been written by the time of the memory."""
        with suppress(OSError):
            written = [os.lstat(os.path.join(self._worktree, c.new_path)).st_mtime for c in some if c.new]
            # A file's time comes from a clock that lags by up to one tick. A rename keeps it.
            return bool(written) and max(written) < since - 0.01 and all(c.path == c.new_path for c in some)
        return False

    async def _fate(self, base: str, pattern: str) -> tuple[int, int, int, str | None]:
        """How many files it held, how many of them are deleted and rewritten, and where it has moved to."""
        if not (files := await changes.files_in(self._path, base)):
            return 0, 0, 0, None
        held = await asyncio.to_thread(lambda: {file for file in files if covers(pattern, file)})
        changed = [c for c in await changes.between(self._path, base, self._steps[-1].sha) if c.path in held]
        edited = [(c.old, c.new) for c in changed if c.old and c.new and c.old != c.new]
        sample = sorted(edited)[:_SAMPLED_FILES]
        lines = await changes.contents(self._path, {blob for pair in sample for blob in pair})
        versions = [(lines.get(old), lines.get(new)) for old, new in sample]
        rewritten = sum(is_rewritten(old, new) for old, new in versions if old and new)
        deleted = sum(change.new is None for change in changed)
        moved_to = _destination(pattern, changed, len(held) - deleted)
        return len(held), deleted, rewritten * len(edited) // max(len(sample), 1), moved_to


def _destination(pattern: str, changed: list[Change], remaining: int) -> str | None:
    """The pattern under its folder's new name, if none of its files stayed and most went to one place."""
    parts = pattern.split("/")
    folder = "/".join(parts[: next((n for n, part in enumerate(parts) if globs.is_glob(part)), len(parts))])
    left = [c for c in changed if c.new and not covers(pattern, c.new_path)]
    if not folder or len(left) < remaining:
        return None
    tails = ((c.new_path, c.path.removeprefix(folder)) for c in left)
    places = Counter(new_path.removesuffix(tail) for new_path, tail in tails if new_path.endswith(tail))
    return next((place + pattern[len(folder) :] for place, n in places.most_common(1) if 2 * n > remaining), None)


def _move(subject: Subject, path: str) -> None:
    if "\n" not in path:  # git could not be asked about it again
        subject.path = scrub_name(path)
