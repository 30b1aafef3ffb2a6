"""Finding and erasing a text in the log, the spool and the files that were set aside."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.privacy import in_databases
from agent_memory.privacy.erasure import Place
from agent_memory.privacy.traces import Traces
from cortexdb import fulltext

_BLOCK = 4 << 20
_OVERLAP = 256 << 10  # bytes, which the longest text fits in


def find(settings: Settings, traces: Traces, *, set_aside: bool) -> list[Place]:
    """The files that were set aside may be whole stores, so they are searched only if `set_aside` is set."""
    paths = [*_logs(settings), *_files_under(settings.spool_dir)]
    if set_aside:
        paths += _files_under(settings.aside_dir)
    return [Place("file", str(path)) for path in paths if _holds(path, traces)]


def is_anything_set_aside(settings: Settings) -> bool:
    return bool(_files_under(settings.aside_dir))


def erase_from_logs(settings: Settings, traces: Traces) -> None:
    for path in _logs(settings):
        _blank_out(path, traces)


def erase_from_spool_and_set_aside(settings: Settings, traces: Traces) -> None:
    for path in _files_under(settings.aside_dir):
        if path.suffix == ".db" and _holds(path, traces):
            with suppress(sqlite3.Error, ValueError):  # it may well be damaged, and is then overwritten below
                _rewrite_database(path, traces)
    for path in (*_files_under(settings.spool_dir), *_files_under(settings.aside_dir)):
        _blank_out(path, traces)


def _logs(settings: Settings) -> list[Path]:
    return sorted(settings.log_file.parent.glob(f"{settings.log_file.name}*"))


def _files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def _holds(path: Path, traces: Traces) -> bool:
    with suppress(FileNotFoundError):
        if any(_byte_spans(path, traces)):
            return True
    if path.suffix != ".db":
        return False
    # A long value lies on several pages, so its bytes may not be together.
    uri = f"{path.as_uri()}?immutable=1"
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(uri, uri=True)) as db:
        return any(in_databases.matches(db, traces, table) for table in in_databases.table_names(db))
    return False


def _rewrite_database(path: Path, traces: Traces) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA foreign_keys = ON")
        with db:
            in_databases.erase_from_every_table(db, traces)
            if "memory_index" in in_databases.table_names(db):
                fulltext.rebuild(db)
                db.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")
        db.execute("VACUUM")


def _blank_out(path: Path, traces: Traces) -> None:
    """In place and at the same length, since the file may be open, or in a format that cannot be read."""
    with suppress(FileNotFoundError):  # a spooled write that has just been replayed
        if spans := list(_byte_spans(path, traces)):
            with path.open("r+b") as file:
                for start, end in spans:
                    file.seek(start)
                    file.write(b"*" * (end - start))


def _byte_spans(path: Path, traces: Traces) -> Iterator[tuple[int, int]]:
    with path.open("rb") as file:
        for block in range(0, path.stat().st_size, _BLOCK):
            file.seek(block)
            text = file.read(_BLOCK + _OVERLAP).decode(errors="surrogateescape")
            offset, position = block, 0
            for start, end in traces.spans(text):
                first = offset + _size(text[position:start])
                offset, position = first + _size(text[start:end]), end
                yield first, offset


def _size(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))
