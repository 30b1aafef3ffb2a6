"""Reading a repository's objects, of which a partial or shallow clone has only some. Nothing here fetches any.

Only git's plumbing commands are used in this package, since the user's settings change what the others print.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_memory.platform.git import GitError, git
from agent_memory.storage.store import batches

_PATHS_AT_ONCE = 200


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
    """Those that this clone has. `cat-file` would try to fetch the others, and end at the first."""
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
    """Those that do have parents, which a shallow clone hides."""
    stored = {sha: await git(path, "cat-file", "commit", sha) for sha in parentless}
    return {sha for sha, text in stored.items() if b"\nparent " in text.partition(b"\n\n")[0]}


async def shallow_until(path: str, tips: Sequence[str]) -> int | None:
    """When the latest commit at a shallow clone's edge was made. What came before may be hidden."""
    if not tips or await git(path, "rev-parse", "--is-shallow-repository") != b"true\n":
        return None
    roots = (await git(path, "rev-list", "--max-parents=0", "--stdin", stdin=tips)).decode().split()
    edge = await headers(path, await cut_off(path, roots))
    return max((header.committed_at for header in edge.values()), default=None)


async def resolve(path: str, names: Collection[str]) -> dict[str, str]:
    """The hash for each `COMMIT:PATH` that exists."""
    by_commit = defaultdict(list)
    for commit, _, file in (name.partition(":") for name in names):
        by_commit[commit].append(file)
    found = {}
    for commit in await with_trees(path, by_commit):
        for files in batches(by_commit[commit], _PATHS_AT_ONCE):
            literals = [f":(literal){file}" for file in files]
            listing = await git(path, "ls-tree", "-z", "-t", "--full-tree", commit, "--", *literals)
            for entry in listing.decode(errors="replace").split("\0")[:-1]:
                about, _, file = entry.partition("\t")
                found[f"{commit}:{file}"] = about.split()[2]
    return {name: found[name] for name in names if name in found}
