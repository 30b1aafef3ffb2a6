"""Finding the repository around a folder, and naming its origin the same way for every transport."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from agent_memory.core.git import GitError, git
from agent_memory.errors import Unavailable

_REMOTE = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?(\[[^\]]+\]|[^/:]+)(?::\d*)?/|(?:[^/:]*@)?([^/:]+):(?!//))(.*)", re.I)
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "ssh.dev.azure.com": "dev.azure.com"}


class Checkout(NamedTuple):
    root: str  # of this work tree
    git_dir: str  # the one that all its worktrees share
    stamp: str  # survives a move, and differs for another repository in the same place
    config_version: tuple[int, int]

    @property
    def main_root(self) -> str:
        return os.path.dirname(self.git_dir) if os.path.basename(self.git_dir) == ".git" else self.root


def locate(path: str) -> Checkout | None:
    """The innermost repository around `path`, which need not exist. It reads the disk, and runs no git."""
    start = Path(os.path.realpath(path))
    for folder in (start, *start.parents):
        try:
            if git_dir := _git_dir(folder):
                config = (git_dir / "config").stat()
                return Checkout(str(folder), str(git_dir), _stamp(git_dir), (config.st_mtime_ns, config.st_ino))
        except OSError:
            continue
    return None


async def origin_url(checkout: Checkout) -> str:
    """Empty if it has no origin."""
    try:
        # With --file, git reads a repository that another user owns too.
        answer = await git("/", "config", "--file", f"{checkout.git_dir}/config", "--get", "remote.origin.url")
    except GitError as error:
        if error.status is None:
            raise Unavailable(str(error)) from None
        return ""
    return os.fsdecode(answer).strip()


def remote_name(url: str) -> str | None:
    """`git@github.com:Acme/App.git` and `https://user:pw@github.com/acme/app` both give `github.com/acme/app`."""
    match = _REMOTE.fullmatch(url)
    if not match:
        return None
    host = (match[1] or match[2]).lower()
    host = _SSH_HOSTS.get(host, host)
    path = match[3].partition("?")[0].lower().strip("/").removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path}"


def local_path(url: str, checkout: Checkout) -> str:
    """Where an origin that is not remote lies."""
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else os.path.expanduser(url)
    return os.path.realpath(os.path.join(checkout.main_root, path))


def and_parents(folder: str) -> list[str]:
    """Innermost first, and without the root of the file system."""
    parts = folder.rstrip("/").split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), 1, -1)]


def _git_dir(folder: Path) -> Path | None:
    git_dir = folder / ".git"
    if git_dir.is_file():  # a worktree or a submodule
        git_dir = folder / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
    elif folder.name != ".git" and (folder / "objects").is_dir() and (folder / "refs").is_dir():
        git_dir = git_dir if git_dir.is_dir() else folder  # bare
    if not (git_dir / "HEAD").is_file():
        return None
    if (git_dir / "commondir").is_file():
        git_dir /= os.fsdecode((git_dir / "commondir").read_bytes()).strip()
    return Path(os.path.realpath(git_dir))


def _stamp(git_dir: Path) -> str:
    """git writes `description` once, as it makes the repository, and a move keeps its time even across disks."""
    description = git_dir / "description"
    born = description.stat().st_mtime_ns if description.exists() else 0
    return f"born {born}" if born % 10**9 else f"inode {git_dir.stat().st_ino}"
