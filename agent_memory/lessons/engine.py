"""Stores lessons, learns them from conversations and loops, and says when one applies."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from sqlite3 import Connection

from agent_memory import triggers
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.errors import Conflict, InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.lessons.fixes.store import Fixes
from agent_memory.lessons.index import LessonIndex, Match
from agent_memory.lessons.orders import proposals
from agent_memory.recall.store import draft, lesson_importance, present, present_written, relative, write
from agent_memory.team.team import Team
from agent_memory.triggers.patterns import Action
from cortexdb import memories
from cortexdb.model import GLOBAL, Memory
from cortexdb.outbox import LOOP_SOURCE

LOOP_LESSON_LIFE = 7 * 86_400
RECURRING_LOOP_LESSON_LIFE = 90 * 86_400


class LessonEngine(Component):
    def __init__(
        self, hub: Hub, team: Team, session_of: Callable[[Caller], str], active_projects: Callable[[], set[str]]
    ) -> None:
        super().__init__(hub)
        self._team = team
        self._session_of = session_of
        self._active_projects = active_projects
        self._index = LessonIndex()

    async def keep_index_warm(self) -> None:
        """Read the lessons of live conversations' projects ahead of time, so that no tool call waits for that."""
        await self.hub.bus.follow(Topic.LESSONS, self._warm_index)

    async def lesson(
        self, caller: Caller, text: str, when: str | None, files: Sequence[str], block: bool, scope: str
    ) -> MemoryResult:
        await asyncio.to_thread(triggers.check_when, when or "")
        lesson = self._draft(caller, text, scope, when=when, block=block)
        lesson.files = await relative(caller, files)
        [stored] = await write(self.hub, caller, lambda db, now: [_add_or_revise(db, lesson, now)])
        await asyncio.to_thread(triggers.patterns_of, stored)  # read off the loop, and kept for the result
        return present_written(self.hub, self._team, stored)

    async def accept(self, caller: Caller, id: str) -> MemoryResult:
        def work(db: Connection, now: float) -> list[Memory]:
            lesson = memories.get(db, id, now)
            if lesson.category not in ("lesson", proposals.CATEGORY):
                raise InvalidInput(f"Memory {lesson.id} is a {lesson.category}. Only a lesson needs accepting.")
            if lesson.valid_until is not None:
                raise Conflict(f"Lesson {lesson.id} no longer holds. `agent-memory lessons` lists those that do.")
            if lesson.category == proposals.CATEGORY:
                return [proposals.accept(db, lesson, now)]
            memories.accept(db, lesson.id)
            return [replace(lesson, accepted=True)]

        return present(self.hub, (await write(self.hub, caller, work))[0])

    async def lessons_for(
        self, caller: Caller, command: str | None, path: str | None, content: str | None, error: str | None
    ) -> list[MemoryResult]:
        path = (await relative(caller, [path]))[0] if path else None
        matches = await self.applying(caller, Action(command=command, path=path, content=content, error=error))
        fixes = await self.hub.get(Fixes).for_error(caller, error) if error else []
        return [present(self.hub, found) for found in (*fixes, *(match.lesson for match in matches))]

    async def applying(self, caller: Caller, action: Action) -> list[Match]:
        version, now = self._version(), self.hub.clock()
        return await self.hub.cortex.read(lambda db: self._index.matches(db, caller.visible, version, action, now))

    async def count_firing(self, lessons: Sequence[Memory]) -> None:
        await self.hub.cortex.write(lambda db: memories.count_firing(db, [lesson.id for lesson in lessons]))

    async def learn_from_loop(self, caller: Caller, signature: str, text: str) -> None:
        """One lesson for each kind of loop. It expires, unless the loop comes back."""
        key, lesson = f"loop:{signature}", self._draft(caller, text)
        lesson.key, lesson.source, lesson.tags, lesson.importance = key, LOOP_SOURCE, ["loop"], 0.4

        def work(db: Connection, now: float) -> list[Memory]:
            known = memories.by_key(db, lesson.project, "lesson", key)
            if known is None:
                lesson.expires_at = now + LOOP_LESSON_LIFE
                return [memories.add(db, lesson, now)]
            memories.set_expiry(db, known.id, now + RECURRING_LOOP_LESSON_LIFE)
            return [known]

        await write(self.hub, caller, work)

    async def _warm_index(self) -> None:
        if not (active := self._active_projects()):
            return
        projects, version = {GLOBAL, *active}, self._version()
        trial = Action(command="ls", path="src/file")  # patterns are compiled when they are first matched
        await self.hub.cortex.read(lambda db: self._index.matches(db, projects, version, trial, self.hub.clock()))

    def _version(self) -> int:
        """It rises with every change to a lesson."""
        return self.hub.bus.version(Topic.HOT_FILES)

    def _draft(
        self, caller: Caller, text: str, scope: str = "project", *, when: str | None = None, block: bool = False
    ) -> Memory:
        session = self._session_of(caller)
        lesson = draft(caller, text, session=session, scope=scope, kind="procedural", category="lesson")
        lesson.importance = lesson_importance(block)
        lesson.details = {"when": when, "block": block}
        return lesson


def _add_or_revise(db: Connection, lesson: Memory, now: float) -> Memory:
    """Said again, a lesson loses nothing that it was given before, and an imported one gets its full force."""
    known = _known(db, lesson, now)
    if known is None:
        return memories.add(db, lesson, now)
    details = {name: value for name, value in known.details.items() if name != "advisory"}
    files, importance = known.files, known.importance
    if lesson.details["when"] or lesson.details["block"] or lesson.files:
        details |= lesson.details
        files, importance = lesson.files, lesson.importance
    if (details, files) == (known.details, known.files):
        return known
    return memories.revise(db, known, now, details=details, files=files, importance=importance)


def _known(db: Connection, lesson: Memory, now: float) -> Memory | None:
    """The stored lesson that this one repeats. To repeat a lesson exactly, a teammate's too, is to accept it."""
    alike = memories.lessons_with_text(db, lesson.project, lesson.text, now)
    teammates = next((known for known in alike if known.member and memories.same_lesson(known, lesson)), None)
    known = teammates or next((known for known in alike if known.member is None), None)
    if known and (teammates or (not known.accepted and memories.same_lesson(known, lesson))):
        memories.accept(db, known.id)
        return replace(known, accepted=True)
    return known
