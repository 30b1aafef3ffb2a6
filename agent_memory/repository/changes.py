"""What git says of the files that commits changed."""

import asyncio
import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from agent_memory.platform.git import GitError, git
from agent_memory.platform.paths import as_text
from agent_memory.recall import sketches
from agent_memory.recall.sketches import Lines
from agent_memory.repository import objects

_RAW = ("--stdin", "--always", "--root", "--raw", "-z", "-r", "--no-abbrev")
_RENAMES = ("-M", "-l1000")
_EXACT_RENAMES = ("-M100%",)  # which are found without reading any file
_SUBMODULE = "160000"
_MOST_RETRIED = 20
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
    is_submodule: bool = False


class Span(NamedTuple):
    """A commit, and the one to compare it with."""

    sha: str
    base: str | None = None  # for a first commit


class Step(NamedTuple):
    """A commit, against the one before it on its branch: a merge makes all the changes that it brings."""

    sha: str
    parent: str | None
    at: int  # when it was committed, which a rebase renews
    leads_to: frozenset[str]  # itself, and the later commits that were read with it
    changes: list[Change]


async def branches(path: str) -> list[Branch]:
    """The trunk first."""
    output = await git(path, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)%00", "refs/heads")
    found = [Branch(*record.split("\0")) for record in os.fsdecode(output).split("\0\n") if record]
    found = [branch._replace(name=as_text(branch.name)) for branch in found]
    return sorted(found, key=lambda branch: (branch.name not in _TRUNKS, not branch.worktree))


async def leading_to(path: str, tip: str, read: Collection[str], since: float) -> list[str]:
    """A branch's own line of commits, oldest first, without those that `read` lead to."""
    options = ("--first-parent", "--reverse", "--ignore-missing", f"--max-age={max(0, int(since))}", "--stdin")
    return (await git(path, "rev-list", *options, stdin=[tip, *(f"^{sha}" for sha in read)])).decode().split()


async def spans(path: str, line: Sequence[str], stood: str | None) -> list[Span]:
    """How to go along a branch's line of commits, which follows on `stood` if a shallow clone hides its start.

    A commit of which this clone lacks something is passed over, so that its changes count as the next one's.
    """
    if not line:
        return []
    first, *rest = line
    start = next(iter((await objects.headers(path, [first]))[first].parents), None)
    if start is None and await objects.cut_off(path, [first]):
        start, line = (stood, line) if stood and await objects.present(path, [stood]) else (first, rest)
    if await objects.is_partial(path):
        listable = await objects.with_trees(path, [*filter(None, [start]), *line])
        line = [sha for sha in line if sha in listable]
        if start and start not in listable and line:
            start, *line = line
        line = await _with_their_files(path, _pairs(start, line))
    return _pairs(start, line)


def _pairs(start: str | None, line: Sequence[str]) -> list[Span]:
    return [Span(sha, base) for sha, base in zip(line, [start, *line], strict=False)]


async def _with_their_files(path: str, line: Sequence[Span]) -> list[str]:
    """The commits after which this clone has every file that the line has changed; and the last in any case."""
    changed = await within(path, line)
    stored = await objects.present(path, {change.new for some in changed.values() for change in some if change.new})
    lacking: set[str] = set()
    complete = []
    for span in line:
        for change in changed.get(span.sha, ()):
            is_lacking = change.new and change.new not in stored and not change.is_submodule
            (lacking.add if is_lacking else lacking.discard)(change.path)
        if not lacking or span is line[-1]:
            complete.append(span.sha)
    return complete


async def steps(path: str, line: Sequence[Span]) -> list[Step]:
    shas = [span.sha for span in line]
    headers = await objects.headers(path, shas)
    changed = await _with_renames(path, line)
    return [
        Step(sha, base, headers[sha].committed_at, frozenset(shas[number:]), changed.get(sha, []))
        for number, (sha, base) in enumerate(line)
    ]


async def between(path: str, old: str, new: str) -> list[Change]:
    return (await _with_renames(path, [Span(new, old)])).get(new, [])


async def within(path: str, some: Sequence[Span]) -> dict[str, list[Change]]:
    """Each commit's changes, with a rename as two. One is left out if this clone lacks its trees."""
    if not await objects.is_partial(path):
        return await _diff(path, some)
    listable = await objects.with_trees(path, {sha for span in some for sha in span if sha})
    some = [span for span in some if listable.issuperset(filter(None, span))]
    with suppress(GitError):
        return await _diff(path, some)
    found: dict[str, list[Change]] = {}
    for span in some[:_MOST_RETRIED]:  # the clone has its top trees, and not all that are below them
        with suppress(GitError):
            found |= await _diff(path, [span])
    return found


async def _with_renames(path: str, some: Sequence[Span]) -> dict[str, list[Change]]:
    """To see that a file was renamed and edited, git needs both versions, and a partial clone may lack one."""
    try:
        return await _diff(path, some, *_RENAMES)
    except GitError:
        if not await objects.is_partial(path):
            raise
    if len(some) > 1:
        middle = len(some) // 2
        return await _with_renames(path, some[:middle]) | await _with_renames(path, some[middle:])
    with suppress(GitError):
        return await _diff(path, some, *_EXACT_RENAMES)
    return {}


async def _diff(path: str, some: Sequence[Span], *options: str) -> dict[str, list[Change]]:
    if not some:
        return {}
    output = await git(path, "diff-tree", *_RAW, *options, stdin=[" ".join(filter(None, span)) for span in some])
    return await asyncio.to_thread(_parse, output)


async def renames_undone(path: str, stood: str, tip: str) -> list[Step]:
    """A branch that is reset takes back its renames without any commit to say so."""
    if not await leading_to(path, stood, [tip], 0):
        return []
    moves = [c._replace(old=c.new) for c in await between(path, stood, tip) if c.path != c.new_path]
    return [Step(tip, stood, int(time.time()), frozenset(), moves)] if moves else []


async def files_in(path: str, commit: str) -> list[str]:
    """None if git has dropped the commit since a rebase, or never fetched its tree."""
    if not await objects.with_trees(path, [commit]):
        return []
    output = await git(path, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    return output.decode(errors="replace").split("\0")[:-1]


async def contents(path: str, names: Collection[str]) -> dict[str, Lines | None]:
    """The lines of those that exist, or `None` for one that is too large to compare or has not been fetched.

    A name is a blob's hash, or `COMMIT:PATH`.
    """
    hashes = {name: name for name in names if ":" not in name}
    hashes |= await objects.resolve(path, [name for name in names if ":" in name])
    lines = await _read(path, await objects.present(path, set(hashes.values())))
    return {name: lines.get(blob) for name, blob in hashes.items()}


async def _read(path: str, blobs: Collection[str]) -> dict[str, Lines | None]:
    sizes = await git(path, "cat-file", "--batch-check=%(objectsize)", stdin=blobs) if blobs else b""
    known = dict(zip(blobs, map(int, sizes.split()), strict=True))
    found: dict[str, Lines | None] = {}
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


def _parse(output: bytes) -> dict[str, list[Change]]:
    """Fields end in NUL. A change is `:MODE MODE BLOB BLOB STATUS` and its one or two paths; all else is a commit."""
    found: dict[str, list[Change]] = {}
    changes: list[Change] = []
    fields = iter(output.decode(errors="replace").split("\0")[:-1])
    for field in fields:
        if not field.startswith(":"):
            changes = found[field] = []
            continue
        _, mode, old, new, status = field.split()
        path = next(fields)
        new_path = next(fields) if status.startswith("R") else path
        blobs = (old if old.strip("0") else None, new if new.strip("0") else None)
        changes.append(Change(path, new_path, *blobs, is_submodule=mode == _SUBMODULE))
    return found
