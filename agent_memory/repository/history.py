"""What git says of a repository's local branches and their upstreams."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_memory.platform.git import git
from agent_memory.repository import changes, objects

MOST_FILES = 100  # of one commit; a vendored tree is not worth more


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
    stored = await objects.present(path, shas)
    revisions = [*stored, *(f"^{sha}" for sha in tips)]
    off_branch = await _words(path, "rev-list", "--stdin", stdin=revisions) if stored else []
    return await _unless_hidden(path, set(shas) - (stored - set(off_branch)), tips)


async def left_behind(path: str, old_tips: Sequence[str], tips: Sequence[str]) -> set[str]:
    """Commits that were on a branch and are on none now, as far as git still has them."""
    revisions = [*old_tips, *(f"^{sha}" for sha in tips)]
    left = await _words(path, "rev-list", "--ignore-missing", "--stdin", stdin=revisions)
    return await _unless_hidden(path, set(left), tips)


async def _unless_hidden(path: str, shas: set[str], tips: Sequence[str]) -> set[str]:
    """A shallow fetch hides the commits before its depth, though they are still part of the branch."""
    if not shas or (edge := await objects.shallow_until(path, tips)) is None:
        return shas
    return {sha for sha, header in (await objects.headers(path, shas)).items() if header.committed_at > edge}


async def read(path: str, shas: Sequence[str]) -> list[Commit]:
    """A merge has no files of its own. Nor has a commit whose changes this clone cannot tell."""
    described = await objects.describe(path, shas, "%P", "%an", "%at", "%B")
    parents = {sha: fields[0].split() for sha, fields in described.items()}
    cut_off = await objects.cut_off(path, [sha for sha in parents if not parents[sha]])
    own = [changes.Span(sha, *some) for sha, some in parents.items() if len(some) <= 1 and sha not in cut_off]
    changed = await changes.within(path, own)
    commits = []
    for sha, (_, author, at, message) in described.items():
        seconds = float(at) if at.isdecimal() and len(at) < 12 else 0.0
        files = [change.path for change in changed.get(sha, ())]
        more = max(0, len(files) - MOST_FILES)
        commits.append(Commit(sha, author, seconds, message.strip(), files[:MOST_FILES], more))
    return commits


async def _words(path: str, *arguments: str, stdin: Sequence[str] = ()) -> list[str]:
    return (await git(path, *arguments, stdin=stdin)).decode().split()
