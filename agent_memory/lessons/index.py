"""Each project's lessons, read once and kept ready to match."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import TYPE_CHECKING

from agent_memory.lessons.action import Action
from cortexdb import memories, overruled, search
from cortexdb.model import Memory
from cortexdb.outbox import LOOP_SOURCE

if TYPE_CHECKING:
    from agent_memory.lessons.matching import Matcher


def _new_matcher() -> "Matcher":
    from agent_memory.lessons.matching import Matcher  # slow to import, so not at the service's start

    return Matcher()


@dataclass(slots=True)
class _Shelf:
    matcher: "Matcher" = field(default_factory=_new_matcher)
    files: dict[str, str] = field(default_factory=dict)  # of each lesson, by its id
    version: int = -1


class LessonIndex:
    """Used from reader threads. Nothing of a lesson changes under its id but its files, when they are renamed."""

    def __init__(self) -> None:
        self._shelves: dict[str, _Shelf] = {}
        self._lock = threading.Lock()

    def matches(
        self, db: Connection, projects: Iterable[str], version: int, action: Action, now: float
    ) -> list[tuple[Memory, bool]]:
        """Those that stop a call first, then the most important and the newest."""
        with self._lock:
            matches = [m for project in projects for m in self._current(db, project, version, now).match(action)]
        found = [(lesson, match.prohibited) for match in matches if (lesson := memories.find(db, match.id))]
        found = [pair for pair in found if pair[0].expires_at is None or pair[0].expires_at > now]
        found = [(lesson, forbids and _has_force(lesson)) for lesson, forbids in found]
        return sorted(found, key=lambda pair: (pair[1], pair[0].importance, pair[0].at), reverse=True)

    def _current(self, db: Connection, project: str, version: int, now: float) -> "Matcher":
        shelf = self._shelves.get(project) or self._shelves.setdefault(project, _Shelf())
        if shelf.version < version:
            where, values = search.Filter(now=now, projects=[project], categories=["lesson"], include_muted=False).sql()
            files = dict(db.execute(f"SELECT id, files FROM memories WHERE {where}", values).fetchall())
            for id in overruled.held(db, project):
                files[id] = db.execute("SELECT files FROM memories WHERE id = ?", (id,)).fetchone()[0]
            for id in shelf.files.keys() - files.keys():
                shelf.matcher.remove(id)
            for id, _ in files.items() - shelf.files.items():
                # A loop's lesson names a command that is fine to run once.
                if (lesson := memories.find(db, id)) and lesson.source != LOOP_SOURCE:
                    shelf.matcher.add(id, lesson.text, lesson.details.get("when"), lesson.files)
            shelf.files, shelf.version = files, version
        return shelf.matcher


def _has_force(lesson: Memory) -> bool:
    return lesson.accepted and not lesson.details.get("advisory")
