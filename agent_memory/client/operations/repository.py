"""Watching git repositories."""

from typing import Literal, TypedDict

from agent_memory.client.arguments import Folder
from agent_memory.client.operations.declaration import served_by


class Repository(TypedDict):
    path: str
    project: str | None
    commits: int
    pending: int
    state: Literal["ok", "missing", "error", "unwatched"]
    error: str | None


class RepositoryOperations:
    @served_by("git_watcher", creates_project=False)
    def git_watch(self, path: Folder) -> Repository:
        """Keep a repository's commits as memories. The newest are in when this returns; the rest follow."""

    @served_by("git_watcher", creates_project=False)
    def git_unwatch(self, path: Folder) -> Repository:
        """Stop watching a repository. Its memories stay."""

    @served_by("git_watcher", reads=True)
    def git_status(self) -> list[Repository]:
        """Every watched repository."""
