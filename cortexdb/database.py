"""A durable SQLite file: numbered migrations, one writing thread with group commit, pooled readers.

A unit of work is a function of a connection. The whole function runs in the writer's thread, so a transaction costs
one thread hop however many statements it has, and units that wait together share one fsync.
"""

import os
import queue
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cortexdb.errors import StoreUnavailable

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
FileId = tuple[int, int]

_IDLE_READERS = 2
_LARGEST_GROUP = 64
_BUSY_TIMEOUT = 5  # seconds for which a statement waits for another connection
_TRUNCATION_RETRY = 1.0
_IDLE = 1.0  # seconds without a write, after which the WAL is folded into the file

_held_logs: set[Path] = set()


def held_logs() -> set[Path]:
    """The databases whose WAL should have been emptied, and that a reader still holds. Their writers keep trying."""
    return set(_held_logs)


def scripts_in(migrations: Path) -> list[Path]:
    """In order. Their number is the format that they lead to."""
    return sorted(migrations.glob("[0-9]*.sql"))


def is_damage(error: Exception) -> bool:
    """Whether it blames the file's content, and not the disk or a permission."""
    name = getattr(error, "sqlite_errorname", None) or ""
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "unsupported file format" in str(error)


def copy_database(source: sqlite3.Connection, path: Path) -> None:
    """Into one file that needs no WAL. The caller syncs it."""
    with closing(sqlite3.connect(path)) as copy:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        source.backup(copy)
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = DELETE")


class Harm(StrEnum):
    """Each completes "the database was …"."""

    DELETED = "deleted"
    REPLACED = "replaced by another file"
    LOG_LOST = "parted from its WAL"
    OVERWRITTEN = "overwritten by another program"


class _Stamp(NamedTuple):
    modified: int
    log_size: int


def file_id(path: str | Path) -> FileId | None:
    """An inode's number is not used again while it is open."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


class OpenFiles:
    """Detects that a database, its WAL or its index was deleted, replaced or overwritten while the writer had it open.

    SQLite goes on committing to a deleted file, and all of that is lost when the last connection closes. Create this
    once the writer has opened all three files. Any thread may call it.
    """

    def __init__(self, database: Path) -> None:
        self._database = str(database)
        self._id = file_id(database)
        self._logs = {path: file_id(path) for path in (f"{database}-wal", f"{database}-shm")}
        self._stamp = self._take_stamp()  # `None` while the writer is at work
        self._is_overwritten = False

    def harm(self) -> Harm | None:
        try:
            if (found := file_id(self._database)) is None:
                return Harm.DELETED
            if found != self._id:
                return Harm.REPLACED
            if any(file_id(path) != id for path, id in self._logs.items()):
                return Harm.LOG_LOST
            return Harm.OVERWRITTEN if self._was_overwritten() else None
        except OSError:  # a folder that cannot be searched may well hold them still
            return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Changes to the file meanwhile are the writer's own."""
        self._was_overwritten()
        self._stamp = None
        try:
            yield
        finally:
            self._stamp = self._take_stamp()

    def _was_overwritten(self) -> bool:
        known, found = self._stamp, self._take_stamp()
        if known and found and known is self._stamp:
            self._is_overwritten |= found.modified != known.modified or found.log_size < known.log_size
        return self._is_overwritten

    def _take_stamp(self) -> _Stamp | None:
        try:
            return _Stamp(os.stat(self._database).st_mtime_ns, os.stat(f"{self._database}-wal").st_size)
        except OSError:
            return None


@dataclass(frozen=True, slots=True)
class _Job:
    work: Work[Any]
    then_truncate_log: bool
    future: Future[Any] = field(default_factory=Future)


class Database:
    """The caller must hold the folder's `WriterLock` unless `read_only` is set.

    Before a migration, the file is copied into the folder `keep_old_in`. Without one, the caller has backed it up.
    """

    def __init__(
        self,
        path: Path,
        migrations: Path,
        *,
        read_only: bool = False,
        keep_old_in: Path | None = None,
        collations: Mapping[str, Callable[[str, str], int]] | None = None,
    ) -> None:
        self.path = path
        self._collations = collations or {}
        self._readers: list[sqlite3.Connection] = []
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._writer: threading.Thread | None = None
        self._files: OpenFiles | None = None
        self._writing = threading.Lock()  # the writer's connection is in use
        self._closed = False
        self._closing = threading.Lock()
        scripts = scripts_in(migrations)
        try:
            # SQLite gives the WAL the database's mode. An existing file is never opened here: closing any
            # descriptor of it would drop this process's POSIX locks on it.
            if not read_only and not path.exists():
                path.touch(mode=0o600)
            with closing(self._connect("ro")) as probe:
                version = probe.execute("PRAGMA user_version").fetchone()[0]
                if keep_old_in and not read_only and 0 < version < len(scripts):
                    _copy(probe, keep_old_in / f"format-{version}-{path.name}")
            if version > len(scripts):
                raise StoreUnavailable(
                    f"{path} has format {version}, newer than this release's {len(scripts)}, and was left untouched. "
                    "Update Atlas to open it."
                )
            if read_only:
                if version < len(scripts):
                    raise StoreUnavailable(f"{path} awaits a migration. Restart the process that writes to it.")
                return
            self._connection = self._open_writer(scripts, version)
            self._files = OpenFiles(path.absolute())
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._unavailable(error) from error
        self._writer = threading.Thread(target=self._write_forever, args=(self._files,), name=path.name, daemon=True)
        self._writer.start()

    def submit(self, work: Work[T], *, then_truncate_log: bool = False) -> Future[T]:
        """Run `work` in a transaction. The future resolves once it is on disk; if `work` raises, it is undone.

        With `then_truncate_log`, nothing that has been deleted is left in the file or its WAL; but see `held_logs`.
        """
        job = _Job(work, then_truncate_log)
        with self._closing:
            if self._closed:
                raise StoreUnavailable(f"{self.path} is closed.")
            if self._writer is None:
                raise StoreUnavailable(
                    f"{self.path} is read-only here, because another process writes to it. "
                    "Write through MemoryAPI, or run `agent-memory stop` first."
                )
            self._jobs.put(job)
        return job.future

    def read(self, work: Work[T]) -> T:
        """Run `work` on one snapshot, in the calling thread."""
        with self._reader() as connection:
            return work(connection)

    def harm(self) -> Harm | None:
        """What has been done to its files since they were opened. After that, no write is acknowledged."""
        return self._files.harm() if self._files else None

    def copy_to(self, path: Path) -> None:
        """All that has been committed, through the writer's connection, which can still read a deleted file."""
        try:
            with self._writing:
                copy_database(self._connection, path)
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(f"Cannot copy {self.path}: {error}.") from error

    def drop_caches(self) -> None:
        """Free the pages that idle connections have cached. It waits for the writer."""

        def shrink(connection: sqlite3.Connection) -> None:
            connection.execute("PRAGMA shrink_memory")

        with ExitStack() as stack:
            for _ in range(len(self._readers)):
                shrink(stack.enter_context(self._reader()))
        self.submit(shrink).result()

    def close(self) -> None:
        """Finish what was submitted, then close."""
        with self._closing:
            self._closed = True
        while self._readers:  # first, since only a writer that closes last folds the WAL into the file
            self._readers.pop().close()
        self._jobs.put(None)
        if self._writer is not None:
            self._writer.join()

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode={mode}"
        connection = sqlite3.connect(
            uri, uri=True, isolation_level=None, check_same_thread=False, timeout=_BUSY_TIMEOUT
        )
        connection.row_factory = sqlite3.Row
        for name, compare in self._collations.items():
            connection.create_collation(name, compare)
        return connection

    def _open_writer(self, scripts: list[Path], version: int) -> sqlite3.Connection:
        connection = self._connect("rw")
        try:
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"
            )
            if sql := "\n".join(script.read_text(encoding="utf-8") for script in scripts[version:]):
                connection.executescript(f"BEGIN IMMEDIATE;\n{sql}\nPRAGMA user_version = {len(scripts)};\nCOMMIT;")
            connection.execute("PRAGMA schema_version").fetchone()  # a new WAL has no file until the first read
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StoreUnavailable(f"{self.path} is closed.")
        try:
            try:
                connection = self._readers.pop()
            except IndexError:
                self._require_unharmed()  # or it would open another file, or make an empty WAL
                connection = self._connect("ro")
            try:
                connection.execute("BEGIN")
                yield connection
            finally:
                connection.rollback()
                if self._closed or len(self._readers) >= _IDLE_READERS:
                    connection.close()
                else:
                    self._readers.append(connection)
        except sqlite3.DatabaseError as error:
            raise self._unavailable(error) from error

    def _require_unharmed(self) -> None:
        if harm := self.harm():
            raise StoreUnavailable(f"{self.path} was {harm} while it was open. Open the store again.")

    def _write_forever(self, files: OpenFiles) -> None:
        with closing(self._connection) as connection:
            with self._writing, files.writing():
                self._truncate_log(connection, timeout=0)  # a crash may have come between an erasure and this
            has_written = False
            while True:
                group = self._next_group(self._idle_timeout(has_written))
                jobs = [job for job in group if job and job.future.set_running_or_notify_cancel()]
                with self._writing, files.writing():
                    self._commit(connection, jobs)
                    if self.path in _held_logs:
                        self._truncate_log(connection, timeout=0)
                    elif not group and not self.harm():
                        with suppress(sqlite3.Error):  # so that a WAL which is lost after a crash holds next to nothing
                            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
                if None in group:
                    _held_logs.discard(self.path)
                    return
                has_written = bool(group)
                del group, jobs  # an idle writer must not keep the last results alive

    def _idle_timeout(self, has_written: bool) -> float | None:
        """How long the writer waits for a job before it looks after the WAL."""
        if self.path in _held_logs:
            return _TRUNCATION_RETRY
        return _IDLE if has_written else None

    def _next_group(self, timeout: float | None) -> list[_Job | None]:
        try:
            group = [self._jobs.get(timeout=timeout)]
        except queue.Empty:
            return []
        while len(group) < _LARGEST_GROUP and not self._jobs.empty():
            group.append(self._jobs.get())
        return group

    def _commit(self, connection: sqlite3.Connection, jobs: list[_Job]) -> None:
        if not jobs:
            return
        try:
            connection.execute("BEGIN IMMEDIATE")
            done, refused = _run_jobs(connection, jobs)
            connection.execute("COMMIT")
            self._require_unharmed()
        except Exception as error:
            done, refused = [], [(job, error) for job in jobs]
            with suppress(sqlite3.Error):
                connection.rollback()
        if any(job.then_truncate_log for job, _ in done):
            self._rewrite(connection)
            self._truncate_log(connection, timeout=_BUSY_TIMEOUT)
        for job, result in done:
            job.future.set_result(result)
        for job, cause in refused:
            job.future.set_exception(self._unavailable(cause) if isinstance(cause, sqlite3.DatabaseError) else cause)

    def _rewrite(self, connection: sqlite3.Connection) -> None:
        """`secure_delete` misses the copies that rows leave in a page's free space as they move between pages."""
        # The copy is made in an unnamed file, not in memory.
        for statement in ("PRAGMA temp_store = FILE", "VACUUM", "PRAGMA temp_store = MEMORY"):
            with suppress(sqlite3.Error):  # a full disk must not keep the WAL from being emptied
                connection.execute(statement)

    def _truncate_log(self, connection: sqlite3.Connection, timeout: int) -> None:
        connection.execute(f"PRAGMA busy_timeout = {timeout * 1000}")
        try:
            held = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.Error:
            held = True
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT * 1000}")
        if held:
            _held_logs.add(self.path)
        else:
            _held_logs.discard(self.path)

    def _unavailable(self, error: Exception) -> StoreUnavailable:
        remedy = (
            "The file is damaged. `agent-memory restart` restores it from the latest backup; "
            "with none that opens, move it aside to start an empty one."
            if is_damage(error)
            else "Check the free space and the permissions of its folder."
        )
        return StoreUnavailable(f"Cannot use {self.path}: {error}. {remedy}")


def _run_jobs(
    connection: sqlite3.Connection, jobs: list[_Job]
) -> tuple[list[tuple[_Job, Any]], list[tuple[_Job, Exception]]]:
    """The jobs that succeeded, with their results, and those that raised and were undone, with their errors."""
    if len(jobs) == 1:  # the transaction can undo it, and a savepoint would copy each page that it changes
        return [(jobs[0], jobs[0].work(connection))], []
    done, refused = [], []
    for job in jobs:
        connection.execute("SAVEPOINT job")
        try:
            done.append((job, job.work(connection)))
        except Exception as error:
            if not connection.in_transaction:  # a full disk or an I/O error undid the whole group
                raise
            connection.execute("ROLLBACK TO job")
            refused.append((job, error))
        connection.execute("RELEASE job")
    return done, refused


def _copy(source: sqlite3.Connection, path: Path) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as copy:
        source.backup(copy)
