"""`Cortex`, the library's public class: a store that is opened directly, with no service."""

import os
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from cortexdb import fulltext, memories, projects, search
from cortexdb.database import Database, Work
from cortexdb.errors import InvalidMemory, StoreLocked, UnknownMemory
from cortexdb.lock import WriterLock
from cortexdb.model import GLOBAL, KINDS, LONGEST_TEXT, Memory, expiry, seconds_of
from cortexdb.redact import clean, scrub

FILE_NAME = "agent_system.db"
MIGRATIONS = Path(__file__).with_name("migrations")

_LONGEST_NAME = 256
_LONGEST_PATH = 4096
_MOST_LABELS = 1000
_LONGEST_TTL = 1e9


class Cortex:
    """The memory engine with no service. Beside a running service it is read-only.

    `path` is the store's folder or its `.db` file; by default `$AGENT_CORTEX_DIR`, else `~/.cortexdb`. A `project` is
    a project's name, and `None` is global. Results are the same dicts as `MemoryAPI` gives.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        file = Path(path or os.environ.get("AGENT_CORTEX_DIR") or "~/.cortexdb").expanduser()
        if file.suffix != ".db":
            file /= FILE_NAME
        self._lock: WriterLock | None
        try:
            self._lock = WriterLock(file.parent)
        except StoreLocked:
            self._lock = None
        try:
            self._db = Database(file, MIGRATIONS, read_only=self.read_only, keep_old_in=file.parent / "set-aside")
        except BaseException:
            if self._lock:
                self._lock.release()
            raise

    @property
    def read_only(self) -> bool:
        return self._lock is None

    def remember(
        self,
        text: str,
        *,
        kind: str = "semantic",
        tags: Sequence[str] = (),
        importance: float = 0.5,
        at: datetime | str | None = None,
        session: str | None = None,
        key: str | None = None,
        files: Sequence[str] = (),
        ttl: float | None = None,
        project: str | None = None,
    ) -> dict[str, Any]:
        """Store a memory. A later one with the same `key` supersedes it."""
        _check("text", text, LONGEST_TEXT)
        _check_kind(kind)
        if not 0 <= importance <= 1:
            raise InvalidMemory(f"importance must be from 0 to 1, not {importance!r}.")
        if ttl is not None and not 0 < ttl <= _LONGEST_TTL:
            raise InvalidMemory(f"ttl must be a number of seconds from 0 to {_LONGEST_TTL:,.0f}, not {ttl!r}.")
        tags, files = ([value] if isinstance(value, str) else list(value) for value in (tags, files))
        if max(len(tags), len(files)) > _MOST_LABELS:
            raise InvalidMemory(f"A memory has at most {_MOST_LABELS:,} tags, and as many files. Give fewer.")
        for name in (*tags, *filter(None, (session, key, project))):
            _check("A name, tag or key", name, _LONGEST_NAME)
        for file in files:
            _check("A path", file, _LONGEST_PATH)
        memory = Memory(text=text, kind=kind, tags=tags, importance=importance, session=session, key=key, files=files)
        memory.at, memory.expires_at = _seconds(at), expiry(kind, ttl, time.time())

        def work(db: Connection) -> Memory:
            memory.project = _project_id(db, project, create=True)
            return memories.add(db, memory, time.time())

        return self._write(work)

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        kind: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        as_of: datetime | str | None = None,
        project: str | None = None,
    ) -> list[dict[str, Any]]:
        """The best matches in `project` and the global memories; with no project, in the whole store."""
        if len(query) > LONGEST_TEXT:
            raise InvalidMemory(f"query is over the limit of {LONGEST_TEXT:,} characters. Shorten it.")
        if kind is not None:
            _check_kind(kind)

        def work(db: Connection) -> list[dict[str, Any]]:
            among = search.Filter(
                now=time.time(),
                projects=None if project is None else (_project_id(db, project), GLOBAL),
                kind=kind,
                since=_seconds(since),
                until=_seconds(until),
                as_of=_seconds(as_of),
            )
            hits = search.recall(db, clean(query), among, max(limit, 0))
            return [{**_present(db, hit.memory), "score": hit.score / hits[0].score} for hit in hits]

        return self._db.read(work)

    def get(self, id: str) -> dict[str, Any]:
        return self._db.read(lambda db: _present(db, memories.get(db, clean(id), time.time())))

    def revise(self, id: str, text: str) -> dict[str, Any]:
        """Supersede a memory by a new wording."""
        _check("text", text, LONGEST_TEXT)
        now = time.time()
        return self._write(lambda db: memories.revise(db, memories.get(db, clean(id), now), now, text=text))

    def forget(self, id: str) -> dict[str, Any]:
        """Erase a memory and its earlier wordings."""

        def work(db: Connection) -> Memory:
            memory = memories.get(db, clean(id), time.time())
            memories.forget(db, memory.id, time.time())
            memories.compact_index(db)
            return memory

        return self._write(work, then_truncate_log=True)

    def count(self) -> int:
        """How many memories are current."""
        return self._db.read(lambda db: search.count(db, search.Filter(now=time.time())))

    def rebuild_index(self) -> None:
        """Derive the full-text index from the memories again."""
        self._db.submit(fulltext.rebuild).result()

    def close(self) -> None:
        self._db.close()
        if self._lock:
            self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, work: Work[Memory], *, then_truncate_log: bool = False) -> dict[str, Any]:
        return self._db.submit(lambda db: _present(db, work(db)), then_truncate_log=then_truncate_log).result()


def _present(db: Connection, memory: Memory) -> dict[str, Any]:
    return memory.as_dict(projects.name_of(db, memory.project))


def _project_id(db: Connection, name: str | None, *, create: bool = False) -> str:
    name = clean(name or projects.GLOBAL_NAME)
    if name != projects.GLOBAL_NAME and (id := projects.named(db, name)):
        return id
    if name.casefold() == projects.GLOBAL_NAME:
        return GLOBAL
    if not create:
        raise UnknownMemory(f"No project is called {name!r}. Leave `project` out to search them all.")
    id = projects.create(db, name, time.time(), projects.id_for(f"name:{name}"))
    projects.add_alias(db, id, f"name:{name}")
    return id


def _check(what: str, text: str, longest: int) -> None:
    if isinstance(text, str) and len(text) > longest:
        raise InvalidMemory(f"{what} is over the limit of {longest:,} characters. Shorten it.")
    if not isinstance(text, str) or not scrub(text).strip():
        raise InvalidMemory(f"{what} must be text that is not blank.")


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InvalidMemory(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")


def _seconds(moment: datetime | str | None) -> float | None:
    if moment is None:
        return None
    if (seconds := seconds_of(str(moment))) is None:
        raise InvalidMemory(f"{moment!r} is not a time. Use ISO 8601, such as 2026-03-01T14:30.")
    return seconds
