"""Watched repositories."""

from agent_memory import results
from agent_memory.arguments import Folder
from agent_memory.operations.declaring import served_by


class RepositoryOperations:
    @served_by("git_watcher")
    def git_watch(self, path: Folder) -> results.Repository:
        """Keep a repository's commits as memories. The newest are in when this returns; the rest follow."""

    @served_by("git_watcher")
    def git_unwatch(self, path: Folder) -> results.Repository:
        """Stop watching a repository. Its memories stay."""

    @served_by("git_watcher", reads=True)
    def git_status(self) -> list[results.Repository]:
        """Every watched repository."""
