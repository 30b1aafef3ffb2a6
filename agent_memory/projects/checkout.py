"""Finding the repository around a folder. Git is asked once about each `.git`, and its answer is cached."""

import os
import stat
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from agent_memory.errors import Unavailable
from agent_memory.platform.git import GitError, git, git_in_thread
from agent_memory.platform.paths import as_text, on_disk


class Checkout(NamedTuple):
    root: str  # of this work tree
    git_dir: str  # the one that all its worktrees share
    stamp: str  # survives a move, and differs for another repository in the same place
    config_version: tuple[int, int]

    @property
    def main_root(self) -> str:
        return os.path.dirname(self.git_dir) if os.path.basename(self.git_dir) == ".git" else self.root

    @property
    def alias(self) -> str:
        """The alias under which its project knows it."""
        return as_text(f"git:{self.git_dir}")

    async def ask(self, *arguments: str) -> str:
        """What a git command prints about it, or nothing if the command fails.

        With `--git-dir`, git reads a repository even if another user owns it. So give only commands that run no hooks.
        """
        try:
            return os.fsdecode(await git("/", f"--git-dir={self.git_dir}", *arguments)).strip()
        except GitError as error:
            if error.status is None:
                raise Unavailable(str(error)) from None
            return ""


def locate(path: str) -> Checkout | None:
    """The innermost repository around `path`, which need not exist. It blocks, so call it in a thread."""
    for folder in (*and_parents(os.path.realpath(on_disk(path))), "/"):
        try:
            if git_dir := _git_dir(folder):
                config = os.stat(f"{git_dir}/config")
                return Checkout(folder, git_dir, _stamp(git_dir), (config.st_mtime_ns, config.st_ino))
        except OSError:
            continue
        except GitError as error:
            if error.status is None:
                raise Unavailable(str(error)) from None
    return None


def locate_alias(alias: str, stamp: str) -> Checkout | None:
    """The repository that a project knows by this alias, if it is still there. It blocks."""
    checkout = locate(alias.removeprefix("git:")) if alias.startswith("git:") else None
    return checkout if checkout and (checkout.alias, checkout.stamp) == (alias, stamp) else None


async def origin_url(checkout: Checkout) -> str:
    """As the user wrote it; empty if it has no origin."""
    return await checkout.ask("config", "--get", "remote.origin.url")


def local_path(url: str, checkout: Checkout) -> str:
    """The path of an origin that is on this machine."""
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
    return os.path.realpath(os.path.join(checkout.main_root, path))


def and_parents(folder: str) -> list[str]:
    """Innermost first, and without the root of the file system."""
    parts = folder.rstrip("/").split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), 1, -1)]


def created_ns(stamp: str) -> int | None:
    """When git made the repository, if its stamp tells."""
    return int(stamp.removeprefix("born ")) if stamp.startswith("born ") else None


def _git_dir(folder: str) -> str | None:
    """The shared git folder of the repository whose top is `folder`. Every hook comes here, and pathlib is slow."""
    dot_git = os.path.join(folder, ".git")
    if os.path.exists(f"{dot_git}/HEAD") or os.path.isfile(dot_git):
        entry = dot_git
    elif not folder.endswith("/.git") and os.path.exists(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects"):
        entry = folder  # it may be a bare repository
    else:
        return None
    status = os.stat(entry)
    # A `.git` folder's time changes with every commit, so only that of a `.git` file is part of the cache's key.
    return _common_dir(entry, (status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns))


@lru_cache(maxsize=1024)
def _common_dir(entry: str, version: tuple[int, int]) -> str:
    """A failure is not cached, so a repository that is being made or repaired is asked about again."""
    answer = git_in_thread("/", f"--git-dir={entry}", "rev-parse", "--git-common-dir")
    return os.path.realpath(os.path.join("/", os.fsdecode(answer).removesuffix("\n")))


def _stamp(git_dir: str) -> str:
    """git writes `description` once, as it makes the repository, and a move keeps its time even across disks."""
    description = f"{git_dir}/description"
    born = os.stat(description).st_mtime_ns if os.path.exists(description) else 0
    return f"born {born}" if born % 10**9 else f"inode {os.stat(git_dir).st_ino}"
