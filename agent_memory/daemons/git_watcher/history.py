"""What git says of a repository's local branches and their upstreams."""

import asyncio
from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_memory.core.git import git

MOST_FILES = 100  # of one commit; a vendored tree is not worth more

# Each of these overrides something that a user's git configuration could change.
_AS_STORED = ("--root", "--no-renames", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8")


class Commit(NamedTuple):
    sha: str
    author: str
    at: float
    message: str
    files: list[str]
    more_files: int


async def tips(path: str) -> list[str]:
    """An upstream has the commits of others that have been fetched and not yet merged."""
    form = "--format=%(refname) %(objectname) %(upstream)"
    output = await git(path, "for-each-ref", form, "refs/heads", "refs/remotes")
    refs = [line.decode(errors="replace").split(" ", 2) for line in output.splitlines()]
    upstreams = {upstream for _, _, upstream in refs}
    return sorted({sha for name, sha, _ in refs if name.startswith("refs/heads/") or name in upstreams})


async def newest(path: str, tips: Sequence[str], limit: int) -> list[str]:
    return await _words(path, "rev-list", f"--max-count={limit}", "--stdin", stdin=tips) if tips else []


async def added(path: str, tips: Sequence[str], old_tips: Sequence[str], since: float) -> list[str]:
    """Commits made since the last look, however many: the limit is on past history."""
    revisions = [*tips, *(f"^{sha}" for sha in old_tips)]
    options = ("--ignore-missing", f"--max-age={int(since)}", "--stdin")
    return await _words(path, "rev-list", *options, stdin=revisions) if tips else []


async def unreachable(path: str, shas: Collection[str], tips: Sequence[str]) -> set[str]:
    """Those of `shas` that no branch leads to, whether or not git still has them."""
    if not shas:
        return set()
    answers = await git(path, "cat-file", "--batch-check=%(objectname)", stdin=shas)
    stored = {line for line in answers.decode().splitlines() if " " not in line}
    revisions = [*stored, *(f"^{sha}" for sha in tips)]
    off_branch = await _words(path, "rev-list", "--stdin", stdin=revisions) if stored else []
    return set(shas) - (stored - set(off_branch))


async def left_behind(path: str, old_tips: Sequence[str], tips: Sequence[str]) -> list[str]:
    """Commits that were on a branch and are on none now, as far as git still has them."""
    return await _words(path, "rev-list", "--ignore-missing", "--stdin", stdin=[*old_tips, *(f"^{s}" for s in tips)])


async def read(path: str, shas: Sequence[str]) -> list[Commit]:
    form = "--format=tformat:%x00%H%x00%an%x00%at%x00%B"
    output = await git(path, "log", "--no-walk=unsorted", "--stdin", "-z", "--name-only", form, *_AS_STORED, stdin=shas)
    return await asyncio.to_thread(_parse, output)


def _parse(output: bytes) -> list[Commit]:
    """Fields end in NUL. A record is an empty field, four more, and then its files, whose names are never empty."""
    fields = output.decode(errors="replace").split("\0")
    commits = []
    start = 0
    while start + 5 < len(fields):
        sha, author, at, message = fields[start + 1 : start + 5]
        end = fields.index("", start + 5)
        files = fields[start + 5 : min(end, start + 5 + MOST_FILES)]
        if files:
            files[0] = files[0].removeprefix("\n")
        seconds = float(at) if at.isdecimal() and len(at) < 12 else 0.0
        commits.append(Commit(sha, author, seconds, message.strip(), files, end - start - 5 - len(files)))
        start = end
    return commits


async def _words(path: str, *arguments: str, stdin: Sequence[str] = ()) -> list[str]:
    return (await git(path, *arguments, stdin=stdin)).decode().split()
