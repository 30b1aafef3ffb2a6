"""Each project's lessons, read once and kept ready to match."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory import triggers
from agent_memory.client.operations.memory import Stops
from agent_memory.triggers.patterns import Action, Pattern
from cortexdb import memories, overruled, search
from cortexdb.model import Memory


class Match(NamedTuple):
    lesson: Memory
    stops: Stops


class LessonIndex:
    """It is used from reader threads."""

    def __init__(self) -> None:
        self._projects: defaultdict[str, _ProjectIndex] = defaultdict(_ProjectIndex)
        self._lock = threading.Lock()

    def matches(self, db: Connection, projects: Iterable[str], version: int, action: Action, now: float) -> list[Match]:
        """Those that stop the action first, then the most important and the newest."""
        hits: dict[str, Pattern] = {}
        with self._lock:
            for project in projects:
                index = self._projects[project]
                if index.version < version:
                    index.refresh(db, project, version, now)
                hits |= index.matcher.match(action)
        found = []
        for id, pattern in hits.items():
            lesson = memories.find(db, id)
            if lesson and (lesson.expires_at is None or lesson.expires_at > now):
                found.append(Match(lesson, triggers.stops(lesson, pattern)))
        return sorted(found, key=lambda each: (bool(each.stops), each.lesson.importance, each.lesson.at), reverse=True)


class _ProjectIndex:
    def __init__(self) -> None:
        from agent_memory.triggers.matching import Matcher  # slow to import, so not at the service's start

        self.matcher = Matcher()
        self.version = -1
        self._files: dict[str, str] = {}  # by lesson. Nothing else changes under an id, and these only by a rename.

    def refresh(self, db: Connection, project: str, version: int, now: float) -> None:
        where, values = search.Filter(now=now, projects=[project], categories=["lesson"], include_muted=False).sql()
        files = dict(db.execute(f"SELECT id, files FROM memories WHERE {where}", values).fetchall())
        for id in overruled.held(db, project):
            files[id] = db.execute("SELECT files FROM memories WHERE id = ?", (id,)).fetchone()[0]
        for id in self._files.keys() - files.keys():
            self.matcher.remove(id)
        for id, _ in files.items() - self._files.items():
            if lesson := memories.find(db, id):
                self.matcher.add(id, triggers.patterns_of(lesson))
        self._files, self.version = files, version
