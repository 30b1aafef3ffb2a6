"""Stores lessons: those that it is told, and those that it draws from loops."""

from sqlite3 import Connection

from agent_memory import results
from agent_memory.core.caller import Caller
from agent_memory.core.hub import Daemon
from agent_memory.core.memories import draft, present, relative, write
from cortexdb import memories
from cortexdb.model import Memory

LOOP_LESSON_LIFE = 7 * 86_400
RECURRING_LOOP_LESSON_LIFE = 90 * 86_400


class LessonEngine(Daemon):
    name = "lesson_engine"

    async def lesson(
        self, caller: Caller, text: str, when: str | None, files: list[str], block: bool, scope: str
    ) -> results.Memory:
        lesson = self._draft(caller, text, scope, when=when, block=block)
        lesson.files = await relative(caller, files)

        def work(db: Connection, now: float) -> list[Memory]:
            known = memories.lesson_with_text(db, lesson.project, lesson.text, now)
            if known is None:
                return [memories.add(db, lesson, now)]
            if not (when or files or block) or (known.details, known.files) == (lesson.details, lesson.files):
                return [known]  # said again, a lesson loses nothing that it was given before
            changes = {"details": lesson.details, "files": lesson.files, "importance": lesson.importance}
            return [memories.revise(db, known, now, **changes)]

        return present(self.hub, (await write(self.hub, caller, work))[0])

    async def learn_from_loop(self, caller: Caller, signature: str, text: str) -> None:
        """One lesson for each kind of loop. It expires, unless the loop comes back."""
        lesson = self._draft(caller, text, "project", when=None, block=False)
        lesson.key, lesson.source, lesson.tags, lesson.importance = f"loop:{signature}", "loop_detector", ["loop"], 0.4

        def work(db: Connection, now: float) -> list[Memory]:
            known = memories.by_key(db, lesson.project, "lesson", f"loop:{signature}")
            if known is None:
                lesson.expires_at = now + LOOP_LESSON_LIFE
                return [memories.add(db, lesson, now)]
            memories.set_expiry(db, known.id, now + RECURRING_LOOP_LESSON_LIFE)
            return [known]

        await write(self.hub, caller, work)

    def _draft(self, caller: Caller, text: str, scope: str, *, when: str | None, block: bool) -> Memory:
        lesson = draft(self.hub, caller, text, scope=scope, kind="procedural", category="lesson")
        lesson.importance, lesson.details = 0.9 if block else 0.7, {"when": when, "block": block}
        return lesson
