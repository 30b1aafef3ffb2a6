"""Backups. Restoring and purging stop the service, so they are commands and not operations."""

from typing import Literal, NotRequired, TypedDict

from agent_memory.client.operations.declaration import served_by


class Backup(TypedDict):
    number: int
    at: str
    kind: Literal["regular", "migration", "replaced"]  # the last two were taken before a migration or a restore
    store: str  # tells the backups of one store from another's
    path: str
    size: int  # bytes
    notice: NotRequired[str]  # where the key is, the first time


class Restored(TypedDict):
    path: str
    at: str  # of the backup
    replaced: str | None  # the backup or folder that keeps what was there
    forgotten: int  # memories in the backup that had been forgotten since, and stay so
    passed_over: list[str]  # why each newer backup was not used
    warning: str | None


class BackupOperations:
    @served_by("subconscious", extra_time=1800)
    def backup(self) -> Backup:
        """Take a verified, encrypted backup of the whole store, without holding up writers."""
