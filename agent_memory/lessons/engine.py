"""Stores lessons, learns them from conversations and loops, and says when one applies."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from sqlite3 import Connection

from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.client.tags import STANDING_ORDER
from agent_memory.errors import Conflict, InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.lessons.action import Action
from agent_memory.lessons.fixes import Fix
from agent_memory.lessons.fixes.failures import signatures
from agent_memory.lessons.index import LessonIndex
from agent_memory.lessons.orders import standing_orders
from agent_memory.lessons.orders.reversal import reverses
from agent_memory.recall.store import draft, present, present_written, relative, write
from agent_memory.text.markdown import one_line
from cortexdb import memories, search
from cortexdb.authorship import Own
from cortexdb.model import GLOBAL, Memory, digest
from cortexdb.outbox import LOOP_SOURCE

LOOP_LESSON_LIFE = 7 * 86_400
RECURRING_LOOP_LESSON_LIFE = 90 * 86_400


class LessonEngine(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._index = LessonIndex()

    async def run(self) -> None:
        await self.hub.bus.follow(Topic.LESSONS, self._prepare)

    async def _prepare(self) -> None:
        """Read the lessons of live conversations' projects now, so that no tool call waits for it."""
        if not self.hub.conversations.live:
            return
        projects = {GLOBAL, *(conversation.project for conversation in self.hub.conversations.live.values())}
        version = self.hub.bus.version(Topic.HOT_FILES)
        trial = Action(command="ls", path="src/file")  # patterns are compiled when they are first matched
        await self.hub.cortex.read(lambda db: self._index.matches(db, projects, version, trial, self.hub.clock()))

    async def lessons_for(self, caller: Caller, path: str | None, **action: str | None) -> list[MemoryResult]:
        path = (await relative(caller, [path]))[0] if path else None
        matches = await self._matching(caller, Action(path=path, calls=None, **action))
        return [present(self.hub, lesson) for lesson, _ in matches]

    async def applying(self, caller: Caller, action: Action) -> list[tuple[Memory, bool]]:
        """Fixes for its error, then lessons, each with whether it clearly forbids this action.

        One that has not been accepted neither forbids nor blocks.
        """
        return [
            (lesson if lesson.accepted else replace(lesson, details={**lesson.details, "block": False}), forbids)
            for lesson, forbids in await self._matching(caller, action)
        ]

    async def accept(self, caller: Caller, id: str) -> MemoryResult:
        def work(db: Connection, now: float) -> list[Memory]:
            lesson = memories.get(db, id, now)
            if lesson.category != "lesson":
                raise InvalidInput(f"Memory {lesson.id} is a {lesson.category}. Only a lesson needs accepting.")
            if lesson.valid_until is not None:
                raise Conflict(f"Lesson {lesson.id} no longer holds. `agent-memory lessons` lists those that do.")
            memories.accept(db, lesson.id)
            return [replace(lesson, accepted=True)]

        return present(self.hub, (await write(self.hub, caller, work))[0])

    async def _matching(self, caller: Caller, action: Action) -> list[tuple[Memory, bool]]:
        version, now = self.hub.bus.version(Topic.HOT_FILES), self.hub.clock()  # every change to a lesson wakes that

        def work(db: Connection) -> list[tuple[Memory, bool]]:
            keys = list(signatures(action.error)) if action.error else []
            fixes = [fix for project in caller.visible if keys for fix in search.by_keys(db, project, "fix", keys)]
            lessons = self._index.matches(db, caller.visible, version, action, now)
            return [(fix, False) for fix in fixes if not fix.muted and fix.valid_until is None] + lessons

        return await self.hub.cortex.read(work)

    async def count_firing(self, lessons: Sequence[Memory]) -> None:
        await self.hub.cortex.write(lambda db: memories.count_firing(db, [lesson.id for lesson in lessons]))

    async def learn_orders(self, caller: Caller, source: str, prompt: str, at: float) -> list[Memory]:
        """The new lessons in a user's own words. Nothing that a tool or a model wrote may be given to this."""
        orders = [
            self._draft(caller, text, "project", when=None, block=False)
            for text in await asyncio.to_thread(standing_orders, prompt)
        ]
        for order in orders:
            order.source, order.tags, order.at, order.created_at = source, [STANDING_ORDER], at, at

        def work(db: Connection) -> list[Memory]:
            unknown = (order for order in orders if not _known(db, order, self.hub.clock()))
            new = [order for order in unknown if not _retired_since(db, order)]
            among = Own(now=self.hub.clock(), projects=[caller.project], categories=["lesson"], until=at)
            earlier = [old for old in search.newest(db, among, 500) if STANDING_ORDER in old.tags] if new else []
            stored = memories.add_unless_forgotten(db, new, self.hub.clock())
            for order, old in product(stored, earlier):
                if reverses(order.text, old.text):
                    memories.retire(db, old.id, at, by=order.id)
            return stored

        if learned := await self.hub.cortex.write(work) if orders else []:
            self.hub.bus.wake(Topic.HOT_FILES)
        return learned

    async def keep_fix(self, caller: Caller, source: str, fix: Fix, at: float) -> bool:
        """A fix quotes a tool's output, so it is in no brief, stops nothing, and comes only to its error."""
        steps = (f"edit {s.text}" if s.kind == "edit" else f"run `{one_line(s.text, 160)}`" for s in fix.steps)
        remedy = f": {', then '.join(steps)}. It had failed with: "
        text = f'What fixed `{one_line(fix.command, 120)}`{remedy}"{fix.error}"'
        memory = draft(
            caller,
            text,
            session=self.hub.sessions.of(caller),
            kind="procedural",
            category="fix",
            key=fix.signature,
            at=at,
            created_at=at,
        )
        memory.source, memory.files = source, [step.text for step in fix.steps if step.kind == "edit"]
        memory.details = {"commands": len(fix.steps) - len(memory.files)}

        def work(db: Connection) -> bool:
            known = memories.by_key(db, memory.project, "fix", fix.signature)
            if known and (known.text == memory.text or remedy in known.text or known.muted or (known.at or 0) >= at):
                return False
            if known and known.details.get("commands") and not memory.details["commands"]:
                return False  # a pass after some edits may be chance, and must not displace a command that worked
            memory.revision_of, memory.fired = (known.id, known.fired) if known else (None, 0)
            return bool(memories.add_unless_forgotten(db, [memory], self.hub.clock()))

        return await self.hub.cortex.write(work)

    async def lesson(
        self, caller: Caller, text: str, when: str | None, files: Sequence[str], block: bool, scope: str
    ) -> MemoryResult:
        lesson = self._draft(caller, text, scope, when=when, block=block)
        lesson.files = await relative(caller, files)

        def work(db: Connection, now: float) -> list[Memory]:
            if (known := _known(db, lesson, now)) is None:
                return [memories.add(db, lesson, now)]
            # Said again, a lesson loses nothing that it was given before, and an imported one gets its full force.
            details = {name: value for name, value in known.details.items() if name != "advisory"}
            given = lesson if when or files or block else known
            details |= lesson.details if given is lesson else {}
            if (details, given.files) == (known.details, known.files):
                return [known]
            return [memories.revise(db, known, now, details=details, files=given.files, importance=given.importance)]

        return present_written(self.hub, self.hub.team, (await write(self.hub, caller, work))[0])

    async def learn_from_loop(self, caller: Caller, signature: str, text: str) -> None:
        """One lesson for each kind of loop. It expires, unless the loop comes back."""
        lesson = self._draft(caller, text, "project", when=None, block=False)
        lesson.key, lesson.source, lesson.tags, lesson.importance = f"loop:{signature}", LOOP_SOURCE, ["loop"], 0.4

        def work(db: Connection, now: float) -> list[Memory]:
            known = memories.by_key(db, lesson.project, "lesson", f"loop:{signature}")
            if known is None:
                lesson.expires_at = now + LOOP_LESSON_LIFE
                return [memories.add(db, lesson, now)]
            memories.set_expiry(db, known.id, now + RECURRING_LOOP_LESSON_LIFE)
            return [known]

        await write(self.hub, caller, work)

    def _draft(self, caller: Caller, text: str, scope: str, *, when: str | None, block: bool) -> Memory:
        lesson = draft(
            caller, text, session=self.hub.sessions.of(caller), scope=scope, kind="procedural", category="lesson"
        )
        lesson.importance, lesson.details = 0.9 if block else 0.7, {"when": when, "block": block}
        return lesson


def _retired_since(db: Connection, order: Memory) -> bool:
    """A transcript that is read again must not bring back an order that has ended since it was given."""
    query = "SELECT 1 FROM memories WHERE category = 'lesson' AND digest = ? AND project = ? AND valid_until > ?"
    return db.execute(query, (digest(order.text), order.project, order.at)).fetchone() is not None


def _known(db: Connection, lesson: Memory, now: float) -> Memory | None:
    """The stored lesson that this one repeats. Saying a teammate's very lesson accepts it; saying less does not."""
    alike = memories.lessons_with_text(db, lesson.project, lesson.text, now)
    theirs = next((known for known in alike if known.member and memories.same_lesson(known, lesson)), None)
    known = theirs or next((known for known in alike if known.member is None), None)
    if known and (theirs or (not known.accepted and memories.same_lesson(known, lesson))):
        memories.accept(db, known.id)
        return replace(known, accepted=True)
    return known
