"""Backups. Restoring and purging stop the service, so they are commands and not operations."""

from agent_memory import results
from agent_memory.operations.declaring import served_by


class BackupOperations:
    @served_by("subconscious", extra_time=1800)
    def backup(self) -> results.Backup:
        """Take a verified, encrypted backup of the whole store, without holding up writers."""
