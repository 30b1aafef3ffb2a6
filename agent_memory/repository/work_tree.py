"""A work tree as it is now: its branch, and its uncommitted files."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agent_memory.platform.git import GitError, git, git_in_thread
from agent_memory.platform.paths import as_text, on_disk
from agent_memory.projects.exclusion import is_excluded
from cortexdb.redact import scrub_name

WAIT = 0.3  # seconds that an agent may be kept waiting for git
_WAIT_IF_ASKED = 3

# A file-system monitor is a program that the repository's own configuration names.
_STATUS = (
    *("-c", "core.fsmonitor=false", "status", "--porcelain=v2", "--branch", "-z", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty"),
)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
_MOST_NAMED = 50


class WorkTree(NamedTuple):
    branch: str  # empty if HEAD is detached
    head: str  # empty before the first commit
    uncommitted: frozenset[str]  # a new folder is one entry, which ends in a slash
    ignored: frozenset[str]
    named: Sequence[str]  # the first of the uncommitted files, fit to be shown; untracked ones come last

    def is_uncommitted(self, path: str) -> bool:
        return _covers(self.uncommitted, path)


class WorkTrees:
    """Asks git without ever waiting long. In a large repository it goes on in the background, for `late`."""

    def __init__(self, excluded: Sequence[str] | None) -> None:
        self._excluded = excluded
        self._runs: dict[str, asyncio.Task[WorkTree | None]] = {}  # by root: the one under way, or the last slow one
        self._slow: set[str] = set()  # the roots whose last run was not worth waiting for

    async def now(self, root: str, *, is_asked_for: bool) -> WorkTree | None:
        """`None` if git fails or is slow. Only who asked waits for a repository that is known to be slow."""
        run, waits = self._runs.get(root), is_asked_for or root not in self._slow
        if run is None or run.done():
            run = self._runs[root] = asyncio.create_task(self._read(root, 0 if waits else WAIT), name="git status")
        if waits:
            await asyncio.wait([run], timeout=_WAIT_IF_ASKED if is_asked_for else WAIT)
        if not run.done():
            self._slow.add(root)
            return None
        self._runs.pop(root, None)
        return run.result()

    def late(self, root: str) -> WorkTree | None:
        """The answer that `now` did not wait for, once it has come."""
        run = self._runs.get(root)
        return run.result() if run and run.done() else None

    async def close(self) -> None:
        runs, self._runs = list(self._runs.values()), {}
        for run in runs:
            run.cancel()
        await asyncio.gather(*runs, return_exceptions=True)

    async def _read(self, root: str, delay: float) -> WorkTree | None:
        await asyncio.sleep(delay)  # git takes every core, and would slow the brief that does not wait for it
        began = time.monotonic()
        try:
            status = await git(await asyncio.to_thread(on_disk, root), *_STATUS)
            tree = await asyncio.to_thread(_parse, status, root, self._excluded)
        except GitError:
            tree = None
        if time.monotonic() - began < WAIT:
            self._slow.discard(root)
        else:
            self._slow.add(root)
        return tree


async def checked_out(root: str) -> tuple[str | None, str | None]:
    """The branch, unless the head is detached, and the commit."""
    with suppress(GitError):  # there may be no commit, or no repository
        answer = await git(await asyncio.to_thread(on_disk, root), "rev-parse", "HEAD", "--abbrev-ref", "HEAD")
        commit, _, branch = answer.decode(errors="replace").strip().partition("\n")
        return None if branch == "HEAD" else branch, commit
    return None, None


def undone(tree: WorkTree, root: str, base: str, edited: Sequence[str]) -> list[str]:
    """Those of the edited files that are just as they were in the commit `base`. It may run git, so use a thread."""
    clean = [path for path in edited if not tree.is_uncommitted(path) and not _covers(tree.ignored, path)]
    if not clean or base == tree.head:
        return clean
    command = ("--literal-pathspecs", "diff-tree", "-r", "-z", "--name-only", "--end-of-options", base, tree.head)
    try:
        committed = frozenset(_records(git_in_thread(on_disk(root), *command, "--", *clean)))
    except GitError:
        return []
    return [path for path in clean if not _covers(committed, path)]


def _parse(status: bytes, root: str, excluded: Sequence[str] | None) -> WorkTree:
    headers: dict[str, str] = {}
    uncommitted: list[str] = []
    ignored: list[str] = []
    for record in _records(status):
        if record.startswith("# "):
            name, _, value = record[2:].partition(" ")
            headers[name] = "" if value in ("(detached)", "(initial)") else value
        elif fields := _FIELDS_BEFORE_PATH.get(record[:1]):
            (ignored if record[0] == "!" else uncommitted).append(record.split(" ", fields)[-1])
    named = [scrub_name(path) for path in uncommitted[:_MOST_NAMED] if not is_excluded(excluded, f"{root}/{path}")]
    branch = scrub_name(headers["branch.head"])
    return WorkTree(branch, headers["branch.oid"], frozenset(uncommitted), frozenset(ignored), named)


def _records(output: bytes) -> list[str]:
    return [as_text(record) for record in os.fsdecode(output).split("\0")]


def _covers(entries: frozenset[str], path: str) -> bool:
    """The entry may be a folder above it, or a submodule, which has no slash."""
    parts = path.split("/")
    above = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
    return any(each in entries or f"{each}/" in entries for each in above)
