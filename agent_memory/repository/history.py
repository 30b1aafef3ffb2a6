"""Reading a repository's branches and commits. A partial or shallow clone has only some, and nothing here fetches more.

This package uses only git's plumbing commands, since the user's settings change what the others print.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from agent_memory.platform.git import GitError, git
from agent_memory.platform.paths import as_text

_TRUNKS = ("refs/heads/main", "refs/heads/master")


class Branch(NamedTuple):
    name: str
    tip: str
    worktree: str  # where it is checked out, if anywhere

    @property
    def is_in_use(self) -> bool:
        return bool(self.worktree) or self.name in _TRUNKS


class Header(NamedTuple):
    tree: str
    parents: list[str]  # none at a shallow clone's edge, as for a first commit
    committed_at: int


async def is_partial(path: str) -> bool:
    try:
        return bool(await git(path, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"))
    except GitError as error:
        if error.status != 1:  # no such setting
            raise
        return False


async def present(path: str, hashes: Collection[str]) -> set[str]:
    """The objects that this clone has. `cat-file` would try to fetch the others, and end at the first."""
    if not hashes:
        return set()
    options = ("--objects", "--no-walk", "--filter=tree:0", "--missing=allow-any", "--ignore-missing", "--stdin")
    listed = await git(path, "rev-list", *options, stdin=hashes)
    return {line.partition(b" ")[0].decode() for line in listed.splitlines()}.intersection(hashes)


async def describe(path: str, shas: Collection[str], *placeholders: str) -> dict[str, list[str]]:
    """For each commit that this clone has, the values of these placeholders of `git log --format`."""
    if not shas:
        return {}
    form = "".join(f"%x00{placeholder}" for placeholder in ("%H", *placeholders)) + "%x00"
    options = ("--no-walk=unsorted", "--ignore-missing", "--encoding=UTF-8", f"--format={form}", "--stdin")
    fields = (await git(path, "rev-list", *options, stdin=shas)).decode(errors="replace").split("\0")
    width = len(placeholders) + 2  # with the line that rev-list puts before each
    return {fields[start]: fields[start + 1 : start + width - 1] for start in range(1, len(fields), width)}


async def headers(path: str, shas: Collection[str]) -> dict[str, Header]:
    described = await describe(path, shas, "%T", "%P", "%ct")
    return {sha: Header(tree, parents.split(), int(at or 0)) for sha, (tree, parents, at) in described.items()}


async def with_trees(path: str, shas: Collection[str]) -> set[str]:
    """The commits whose files can be listed."""
    trees = {sha: header.tree for sha, header in (await headers(path, shas)).items()}
    stored = await present(path, set(trees.values()))
    return {sha for sha, tree in trees.items() if tree in stored}


async def cut_off(path: str, parentless: Collection[str]) -> set[str]:
    """The commits that only seem to have no parents, because a shallow clone hides them."""
    stored = {sha: await git(path, "cat-file", "commit", sha) for sha in parentless}
    return {sha for sha, text in stored.items() if b"\nparent " in text.partition(b"\n\n")[0]}


async def shallow_until(path: str, tips: Sequence[str]) -> int | None:
    """When the latest commit at a shallow clone's edge was made. What came before may be hidden."""
    if not tips or await git(path, "rev-parse", "--is-shallow-repository") != b"true\n":
        return None
    roots = await _words(path, "rev-list", "--max-parents=0", "--stdin", stdin=tips)
    edge = await headers(path, await cut_off(path, roots))
    return max((header.committed_at for header in edge.values()), default=None)


def refs_on_disk(git_dir: str) -> list[tuple[int, int]]:
    """A fingerprint of the refs, taken without running git.

    It changes when a branch moves (git renames a new file into place) or gets an upstream, or a clone is deepened.
    """
    paths = [f"{git_dir}/{name}" for name in ("packed-refs", "reftable/tables.list", "shallow", "config")]
    for kind in ("heads", "remotes"):
        walk = os.walk(f"{git_dir}/refs/{kind}")
        paths += [f"{folder}/{name}" for folder, _, names in walk for name in names]
    versions = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            versions.append((status.st_ino, status.st_ctime_ns))
    return versions


async def branches(path: str) -> list[Branch]:
    """The trunk first."""
    output = await git(path, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)%00", "refs/heads")
    found = [Branch(*record.split("\0")) for record in os.fsdecode(output).split("\0\n") if record]
    found = [branch._replace(name=as_text(branch.name)) for branch in found]
    return sorted(found, key=lambda branch: (branch.name not in _TRUNKS, not branch.worktree))


async def leading_to(path: str, tip: str, read: Collection[str], since: float) -> list[str]:
    """The first-parent commits up to `tip`, oldest first, without the ancestors of those already `read`."""
    options = ("--first-parent", "--reverse", "--ignore-missing", f"--max-age={max(0, int(since))}", "--stdin")
    return await _words(path, "rev-list", *options, stdin=[tip, *(f"^{sha}" for sha in read)])


async def tips(path: str) -> list[str]:
    """The tips of the local branches, and of their upstreams, which have others' commits that are not yet merged."""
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
    stored = await present(path, shas)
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
    if not shas or (edge := await shallow_until(path, tips)) is None:
        return shas
    return {sha for sha, header in (await headers(path, shas)).items() if header.committed_at > edge}


async def _words(path: str, *arguments: str, stdin: Sequence[str] = ()) -> list[str]:
    return (await git(path, *arguments, stdin=stdin)).decode().split()
