"""Export, import and backups. Restoring and purging stop the service, so they are commands and not operations."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from agent_memory.client.arguments import Folder, Items, Name, Records, Wait
from agent_memory.client.operations.declaration import served_by

Variables = Annotated[Sequence[Folder], Items(100)]


class ExportPage(TypedDict):
    records: list[dict[str, Any]]
    cursor: str | None  # `None` on the last page


class Rejection(TypedDict):
    index: int
    reason: str


class ImportReport(TypedDict):
    added: int
    known: int  # here already
    forgotten: int  # left out, or erased here, because one of the stores forgot them
    rejected: list[Rejection]


class Skipped(TypedDict):
    path: str
    reason: str
    count: int
    lines: list[int]  # the first few; none if it is the whole file or folder


class SourceImport(TypedDict):
    id: str  # for `import_progress`
    source: str
    path: str | None
    found: bool  # whether there is anything at `path`
    followed: bool
    done: bool
    bytes_read: int
    bytes_total: int
    files: int
    added: int
    updated: int  # each superseded its earlier version
    retired: int  # no longer in the source
    unchanged: int
    taken: dict[str, dict[str, int]]  # what was added or updated, by project's name and category
    skipped: list[Skipped]
    unmapped: list[Skipped]  # these wait for their project; `count` is of files


class ImportedPlace(TypedDict):
    source: str
    path: str
    project: str | None  # of a source whose files name none
    followed: bool
    read_at: str
    files: int
    entries: int
    skipped: list[Skipped]
    unmapped: list[Skipped]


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


class TransferOperations:
    @served_by("memory_sync", reads=True)
    def export_page(self, cursor: Name | None = None) -> ExportPage:
        """One page of the whole store's export.

        cursor: The last page's cursor.
        """

    @served_by("memory_sync")
    def import_records(self, records: Records) -> ImportReport:
        """Bring in records of an export, in their order. It is safe to repeat."""

    @served_by("memory_sync")
    def import_source(
        self,
        source: Name,
        path: Folder | None = None,
        *,
        reset: bool = False,
        follow: bool = False,
        here: bool = False,
        variables: Variables = (),
        wait: Wait = 5,
    ) -> SourceImport:
        """Bring in another tool's memory: gstack, claude-memory, mcp-memory or markdown. It is safe to repeat.

        path: A file or folder; by default the tool's usual place.
        reset: Read every file again, whatever its cursor says.
        follow: Go on importing as the files change, until `import_disable`.
        here: Give what is at `path` to this project, now and in later imports.
        variables: `NAME=value` for each of the tool's own that is set, such as GSTACK_HOME.
        wait: Seconds to wait for its end. If it is not `done` by then it goes on, and `import_progress` tells.
        """

    @served_by("memory_sync")
    def import_progress(self, id: Name, *, wait: Wait = 5) -> SourceImport:
        """The report of an import that `import_source` began.

        wait: Seconds to wait for its end.
        """

    @served_by("memory_sync", reads=True)
    def import_status(self) -> list[ImportedPlace]:
        """What has been imported from other tools, what is followed, and what waits for its project."""

    @served_by("memory_sync")
    def import_disable(self, source: Name) -> int:
        """Stop following a source, and give how many places were followed. Its memories and cursors stay."""

    @served_by("memory_sync")
    def drain_spool(self) -> int:
        """Replay the spooled writes now, and give how many were applied."""

    @served_by("subconscious", creates_project=False, extra_time=1800)
    def backup(self) -> Backup:
        """Take a verified, encrypted backup of the whole store, without holding up writers."""
