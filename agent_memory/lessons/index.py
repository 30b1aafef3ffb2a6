"""Each project's lessons, read once and kept ready to match."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.lessons.action import Action
from cortexdb import memories, overruled, search
from cortexdb.model import Memory
from cortexdb.outbox import LOOP_SOURCE


class Match(NamedTuple):
    lesson: Memory
    forbids: bool  # it clearly prohibits the action


class LessonIndex:
    """It is used from reader threads."""

    def __init__(self) -> None:
        self._projects: defaultdict[str, _ProjectIndex] = defaultdict(_ProjectIndex)
        self._lock = threading.Lock()

    def matches(self, db: Connection, projects: Iterable[str], version: int, action: Action, now: float) -> list[Match]:
        """Those that forbid the action first, then the most important and the newest."""
        hits = []
        with self._lock:
            for project in projects:
                index = self._projects[project]
                if index.version < version:
                    index.refresh(db, project, version, now)
                hits += index.matcher.match(action)
        found = []
        for hit in hits:
            lesson = memories.find(db, hit.id)
            if lesson and (lesson.expires_at is None or lesson.expires_at > now):
                found.append(Match(lesson, forbids=hit.prohibited and _may_forbid(lesson)))
        return sorted(found, key=lambda match: (match.forbids, match.lesson.importance, match.lesson.at), reverse=True)


class _ProjectIndex:
    def __init__(self) -> None:
        from agent_memory.lessons.matching import Matcher  # slow to import, so not at the service's start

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
            # A loop's lesson names a command that is fine to run once.
            if (lesson := memories.find(db, id)) and lesson.source != LOOP_SOURCE:
                self.matcher.add(id, lesson.text, lesson.details.get("when"), lesson.files)
        self._files, self.version = files, version


def _may_forbid(lesson: Memory) -> bool:
    return lesson.accepted and not lesson.details.get("advisory")
