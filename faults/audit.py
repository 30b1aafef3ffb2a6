"""What a store holds, set against what was acknowledged; and whether its files are sound."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from agent_memory import AtlasError, MemoryAPI, Unavailable
from agent_memory.client import control
from faults.harness import Failure, require
from faults.service import Service

T = TypeVar("T")

_PAGE = 5000


def none(found: Collection[object], what: str) -> None:
    require(not found, f"{len(found)} {what}, such as {str(next(iter(found), ''))[:200]}")


def repeated(items: Iterable[T]) -> list[T]:
    return [item for item, times in Counter(items).items() if times > 1]


def stored(api: MemoryAPI) -> list[str]:
    """The text of each note, the title of each task and the subject of each message."""
    return [
        *(memory["text"] for memory in _all(lambda offset: api.list_memories("note", limit=_PAGE, offset=offset))),
        *(task["title"] for task in api.task_list()),
        *(message["subject"] for message in _all(lambda offset: api.msg_list(_PAGE, offset))),
    ]


def each_once(found: list[str], acknowledged: Iterable[str]) -> None:
    none(set(acknowledged) - set(found), "acknowledged writes were lost")
    none(repeated(found), "writes were doubled")


def is_clear(error: AtlasError, cause: str) -> None:
    """`cause` is a word that the remedy must have."""
    require(isinstance(error, Unavailable) and cause in str(error), f"an unclear error: {error!r}")


def databases(service: Service) -> list[Path]:
    return [*service.settings.cortex_dir.glob("*.db"), *service.settings.memory_dir.glob("*.db")]


def integrity(service: Service) -> int:
    """Stop the service, and check every database and full-text index. Gives how many databases there are."""
    service.stop()
    control.stop(service.settings)
    paths = databases(service)
    require(paths, "there is no database")
    for path in paths:
        try:
            _check(path)
        except sqlite3.DatabaseError as error:
            raise Failure(f"{path.name} is damaged: {error}") from None
    return len(paths)


def _check(path: Path) -> None:
    with closing(sqlite3.connect(path)) as db:
        verdict = db.execute("PRAGMA integrity_check").fetchone()[0]
        require(verdict == "ok", f"{path.name} is damaged: {verdict}")
        none(db.execute("PRAGMA foreign_key_check").fetchall(), f"rows of {path.name} refer to nothing")
        for (index,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'").fetchall():
            db.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")


def _all(page: Callable[[int], list[T]]) -> Iterator[T]:
    offset = 0
    while rows := page(offset):
        yield from rows
        offset += len(rows)
