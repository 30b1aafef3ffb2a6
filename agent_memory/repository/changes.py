"""Reading which files commits changed, and what was in them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from agent_memory.platform.git import GitError, git
from agent_memory.recall import sketches
from agent_memory.recall.sketches import Lines
from agent_memory.repository import history
from agent_memory.storage.store import batches

_RAW = ("--stdin", "--always", "--root", "--raw", "-z", "-r", "--no-abbrev")
_RENAMES = ("-M", "-l1000")
_EXACT_RENAMES = ("-M100%",)  # which are found without reading any file
_SUBMODULE = "160000"
_MOST_RETRIED = 20
_MOST_FILES = 100  # of one commit; a vendored tree is not worth more
_PATHS_AT_ONCE = 200
_BYTES_AT_ONCE = 16 << 20


class Commit(NamedTuple):
    sha: str
    author: str
    at: float
    message: str
    files: list[str]
    more_files: int


class Change(NamedTuple):
    path: str
    new_path: str  # differs from `path` if it was renamed
    old: str | None  # its blob; `None` if it was added
    new: str | None
    is_submodule: bool = False


class Span(NamedTuple):
    """A commit, and the one to compare it with."""

    sha: str
    base: str | None = None  # none for a first commit


class Step(NamedTuple):
    """A commit, against the one before it on its branch: a merge makes all the changes that it brings."""

    sha: str
    parent: str | None
    at: int  # when it was committed, which a rebase renews
    leads_to: frozenset[str]  # itself, and the later commits that were read with it
    changes: list[Change]


async def commits(path: str, shas: Sequence[str]) -> list[Commit]:
    """A merge lists no files, and neither does a commit whose changes this clone lacks."""
    described = await history.describe(path, shas, "%P", "%an", "%at", "%B")
    parents = {sha: fields[0].split() for sha, fields in described.items()}
    cut_off = await history.cut_off(path, [sha for sha in parents if not parents[sha]])
    own = [Span(sha, *some) for sha, some in parents.items() if len(some) <= 1 and sha not in cut_off]
    changed = await within(path, own)
    found = []
    for sha, (_, author, at, message) in described.items():
        seconds = float(at) if at.isdecimal() and len(at) < 12 else 0.0
        files = [change.path for change in changed.get(sha, ())]
        more = max(0, len(files) - _MOST_FILES)
        found.append(Commit(sha, author, seconds, message.strip(), files[:_MOST_FILES], more))
    return found


async def spans(path: str, line: Sequence[str], old_tip: str | None) -> list[Span]:
    """Pair each of a branch's commits with the one before, which is `old_tip` if a shallow clone hides the first's.

    A commit whose trees or files this clone lacks is skipped, so that its changes count as the next one's.
    """
    if not line:
        return []
    first, *rest = line
    start = next(iter((await history.headers(path, [first]))[first].parents), None)
    if start is None and await history.cut_off(path, [first]):
        if old_tip and await history.present(path, [old_tip]):
            start = old_tip
        else:
            start, line = first, rest
    if await history.is_partial(path):
        listable = await history.with_trees(path, [*filter(None, [start]), *line])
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
    stored = await history.present(path, {change.new for some in changed.values() for change in some if change.new})
    lacking: set[str] = set()
    complete = []
    for span in line:
        for change in changed.get(span.sha, ()):
            if change.new and change.new not in stored and not change.is_submodule:
                lacking.add(change.path)
            else:
                lacking.discard(change.path)
        if not lacking or span is line[-1]:
            complete.append(span.sha)
    return complete


async def steps(path: str, line: Sequence[Span]) -> list[Step]:
    shas = [span.sha for span in line]
    headers = await history.headers(path, shas)
    changed = await _with_renames(path, line)
    return [
        Step(sha, base, headers[sha].committed_at, frozenset(shas[number:]), changed.get(sha, []))
        for number, (sha, base) in enumerate(line)
    ]


async def between(path: str, old: str, new: str) -> list[Change]:
    return (await _with_renames(path, [Span(new, old)])).get(new, [])


async def within(path: str, some: Sequence[Span]) -> dict[str, list[Change]]:
    """Each commit's changes, if this clone has its trees. A rename counts as a deletion and an addition."""
    if not await history.is_partial(path):
        return await _diff(path, some)
    listable = await history.with_trees(path, {sha for span in some for sha in span if sha})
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
        if not await history.is_partial(path):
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


async def renames_undone(path: str, old_tip: str, tip: str) -> list[Step]:
    """A branch that is reset takes back its renames without any commit to say so."""
    if not await history.leading_to(path, old_tip, [tip], 0):
        return []
    moves = [c._replace(old=c.new) for c in await between(path, old_tip, tip) if c.path != c.new_path]
    return [Step(tip, old_tip, int(time.time()), frozenset(), moves)] if moves else []


async def files_in(path: str, commit: str) -> list[str]:
    """Empty if git has dropped the commit since a rebase, or never fetched its tree."""
    if not await history.with_trees(path, [commit]):
        return []
    output = await git(path, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    return output.decode(errors="replace").split("\0")[:-1]


async def contents(path: str, names: Collection[str]) -> dict[str, Lines | None]:
    """The lines of those that exist, or `None` for one that is too large to compare or has not been fetched.

    A name is a blob's hash, or `COMMIT:PATH`.
    """
    hashes = {name: name for name in names if ":" not in name}
    hashes |= await resolve(path, [name for name in names if ":" in name])
    lines = await _read(path, await history.present(path, set(hashes.values())))
    return {name: lines.get(blob) for name, blob in hashes.items()}


async def resolve(path: str, names: Collection[str]) -> dict[str, str]:
    """The hash for each `COMMIT:PATH` that exists."""
    by_commit = defaultdict(list)
    for commit, _, file in (name.partition(":") for name in names):
        by_commit[commit].append(file)
    found = {}
    for commit in await history.with_trees(path, by_commit):
        for files in batches(by_commit[commit], _PATHS_AT_ONCE):
            literals = [f":(literal){file}" for file in files]
            listing = await git(path, "ls-tree", "-z", "-t", "--full-tree", commit, "--", *literals)
            for entry in listing.decode(errors="replace").split("\0")[:-1]:
                about, _, file = entry.partition("\t")
                found[f"{commit}:{file}"] = about.split()[2]
    return {name: found[name] for name in names if name in found}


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
        while waiting and total < _BYTES_AT_ONCE:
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
