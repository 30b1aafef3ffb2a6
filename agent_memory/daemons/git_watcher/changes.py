"""What git says of the files that commits changed."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_memory.core import sketches
from agent_memory.core.git import git
from agent_memory.core.sketches import Lines

_RAW = ("--raw", "-z", "-r", "--no-abbrev", "-M", "--no-relative", "--no-color", "--no-ext-diff")
_TRUNKS = ("refs/heads/main", "refs/heads/master")
_AT_ONCE = 16 << 20  # bytes of files that are read in one go


class Branch(NamedTuple):
    name: str
    tip: str
    worktree: str  # where it is checked out, if anywhere

    @property
    def is_in_use(self) -> bool:
        return bool(self.worktree) or self.name in _TRUNKS


class Change(NamedTuple):
    path: str
    new_path: str  # another if it was renamed
    old: str | None  # its blob; `None` if it was added
    new: str | None


class Step(NamedTuple):
    """A commit, against its first parent: a merge makes all the changes that it brings to its branch."""

    sha: str
    parent: str | None
    at: int  # when it was committed, which a rebase renews
    leads_to: frozenset[str]  # itself, and the later commits that were read with it
    changes: list[Change]


async def branches(path: str) -> list[Branch]:
    """The trunk first."""
    output = await git(path, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)%00", "refs/heads")
    found = [Branch(*record.split("\0")) for record in output.decode(errors="replace").split("\0\n") if record]
    return sorted(found, key=lambda branch: (branch.name not in _TRUNKS, not branch.worktree))


async def leading_to(path: str, tip: str, read: Collection[str], since: float) -> list[str]:
    """A branch's own line of commits, oldest first, without those that `read` lead to."""
    options = ("--first-parent", "--reverse", "--ignore-missing", f"--max-age={max(0, int(since))}", "--stdin")
    return (await git(path, "rev-list", *options, stdin=[tip, *(f"^{sha}" for sha in read)])).decode().split()


async def steps(path: str, shas: Sequence[str]) -> list[Step]:
    options = ("--no-walk=unsorted", "--stdin", "--root", "--diff-merges=first-parent", "--no-show-signature")
    output = await git(path, "log", *options, "--no-notes", "--format=tformat:%H %ct %P", *_RAW, stdin=shas)

    def parse() -> list[Step]:
        found: list[Step] = []
        for item in _parse(output):
            if isinstance(item, Change):
                found[-1].changes.append(item)
            else:
                sha, at, *parents = item.split(" ")
                found.append(Step(sha, parents[0] or None, int(at or 0), frozenset(shas[len(found) :]), []))
        return found

    return await asyncio.to_thread(parse)


async def between(path: str, old: str, new: str) -> list[Change]:
    output = await git(path, "diff-tree", *_RAW, old, new)
    return await asyncio.to_thread(lambda: [item for item in _parse(output) if isinstance(item, Change)])


async def renames_undone(path: str, stood: str, tip: str) -> list[Step]:
    """A branch that is reset takes back its renames without any commit to say so."""
    if not await leading_to(path, stood, [tip], 0):
        return []
    moves = [c._replace(old=c.new) for c in await between(path, stood, tip) if c.path != c.new_path]
    return [Step(tip, stood, int(time.time()), frozenset(), moves)] if moves else []


async def files_in(path: str, commit: str) -> list[str]:
    output = await git(path, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    return output.decode(errors="replace").split("\0")[:-1]


async def sizes(path: str, names: Collection[str]) -> dict[str, int]:
    """Of those that exist. A name is an object's hash, or `COMMIT:PATH`."""
    if not names:
        return {}
    answers = (await git(path, "cat-file", "--batch-check=%(objectsize)", stdin=names)).split(b"\n")
    return {name: int(answer) for name, answer in zip(names, answers, strict=False) if answer.isdigit()}


async def contents(path: str, names: Collection[str]) -> dict[str, Lines | None]:
    """The lines of those that exist, or `None` for one that is too large to compare."""
    known = await sizes(path, names)
    found: dict[str, Lines | None] = dict.fromkeys(known)
    waiting = [name for name, size in known.items() if size <= sketches.LARGEST_FILE]

    def split(output: bytes, batch: list[str]) -> None:
        end = -1
        for name in batch:
            start = output.index(b"\n", end + 1) + 1
            end = start + known[name]
            found[name] = sketches.lines_of(output[start:end])

    while waiting:
        batch, total = [], 0
        while waiting and total < _AT_ONCE:
            batch.append(waiting.pop())
            total += known[batch[-1]]
        await asyncio.to_thread(split, await git(path, "cat-file", "--batch", stdin=batch), batch)
    return found


def _parse(output: bytes) -> Iterator[str | Change]:
    """Fields end in NUL. A change is `:MODE MODE BLOB BLOB STATUS` and its one or two paths; all else is a heading."""
    fields = iter(output.decode(errors="replace").split("\0"))
    for field in fields:
        if field.lstrip("\n").startswith(":"):
            _, _, old, new, status = field.split()
            path = next(fields)
            new_path = next(fields) if status.startswith("R") else path
            yield Change(path, new_path, old if old.strip("0") else None, new if new.strip("0") else None)
        elif field.strip():
            yield field.strip("\n")
