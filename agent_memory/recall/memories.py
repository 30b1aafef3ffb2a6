"""The operations that store, read and change single memories. `search` has `recall`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, get_args

from agent_memory.client.arguments import Category
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.client.operations.memory import Version
from agent_memory.client.operations.service import Project
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.recall import validity
from agent_memory.recall.revision import Revision
from agent_memory.recall.store import anchor, draft, full_text, present, present_written, relative, write
from agent_memory.storage.store import drop_old_receipts
from agent_memory.team.team import Team
from cortexdb import memories, outbox, search
from cortexdb.model import PASSAGE, Memory, expiry

_LISTED = [category for category in get_args(Category) if category != PASSAGE]  # those would drown the rest
_ZONE_SLACK = 86_400  # a time may be this far ahead merely because it was given in the wrong zone
_MOST_ON_THE_LOOP = 500  # memories to handle before other requests get a turn
_STAYS_PRIVATE = (
    "This revision stays on this machine, since it keeps the reason or labels of a memory that the team does not have. "
    "Store it afresh to share it, or run `agent-memory team share` to share all that the project holds."
)


class Memories(Component):
    def __init__(self, hub: Hub, team: Team, session_of: Callable[[Caller, str | None], str]) -> None:
        super().__init__(hub)
        self._team = team
        self._session_of = session_of

    async def remember(
        self,
        caller: Caller,
        text: str,
        kind: str,
        tags: Sequence[str],
        importance: float,
        at: float | None,
        session: str | None,
        key: str | None,
        files: Sequence[str],
        ttl: float | None,
        scope: str,
    ) -> MemoryResult:
        item = {"text": text, "kind": kind, "tags": tags, "importance": importance, "at": at}
        item |= {"session": session, "key": key, "files": files, "ttl": ttl, "scope": scope}
        [stored] = await self.remember_many(caller, [item])
        return stored

    async def remember_many(self, caller: Caller, items: Sequence[Mapping[str, Any]]) -> list[MemoryResult]:
        paths = list({path for item in items for path in item.get("files", ())})
        relative_paths = dict(zip(paths, await relative(caller, paths), strict=True))
        drafts = []
        for item in items:
            drafts.append(self._draft(caller, item, relative_paths))
            if len(drafts) % _MOST_ON_THE_LOOP == 0:
                await asyncio.sleep(0)
        stored = await write(self.hub, caller, lambda db, now: memories.add_many(db, drafts, now))
        if len(stored) > _MOST_ON_THE_LOOP:
            return await asyncio.to_thread(lambda: [self._written(memory) for memory in stored])
        return [self._written(memory) for memory in stored]

    async def decide(self, caller: Caller, text: str, rationale: str) -> MemoryResult:
        details = {"rationale": rationale}
        decision = {"text": full_text(text, details), "category": "decision", "importance": 0.7, "details": details}
        [stored] = await self.remember_many(caller, [decision])
        return stored

    async def list_memories(
        self, caller: Caller, category: str | None, limit: int, offset: int, all_projects: bool
    ) -> list[MemoryResult]:
        projects = None if all_projects else caller.visible
        among = search.Filter(now=self.hub.clock(), projects=projects, categories=[category] if category else _LISTED)
        return await self.hub.cortex.read(
            lambda db: [present(self.hub, memory) for memory in search.newest(db, among, limit, offset)]
        )

    async def get(self, caller: Caller, id: str) -> MemoryResult:
        return await self.hub.cortex.read(lambda db: present(self.hub, memories.get(db, id, self.hub.clock())))

    async def history(self, caller: Caller, id: str) -> list[Version]:
        def work(db: Connection) -> list[Version]:
            versions = validity.history(db, caller.visible, id, self.hub.clock())
            return [
                {
                    **present(self.hub, version),
                    "state": validity.state(version),
                    "successor_gone": validity.successor_gone(db, version, self.hub.clock()),
                }
                for version in versions
            ]

        return await self.hub.cortex.read(work)

    async def retire(self, caller: Caller, id: str, by: str | None, at: float | None) -> MemoryResult:
        def work(db: Connection, now: float) -> list[Memory]:
            return [validity.retire(db, id, by, at, caller.spooled_at or now)]

        return self._written((await write(self.hub, caller, work))[0])

    async def confirm(self, caller: Caller, id: str) -> MemoryResult:
        confirmed = await write(self.hub, caller, lambda db, now: [validity.confirm(db, id, now)])
        await anchor(self.hub, caller, confirmed)
        return self._written(confirmed[0])

    async def revise(
        self,
        caller: Caller,
        id: str,
        text: str | None,
        when: str | None,
        files: Sequence[str] | None,
        block: bool | None,
        rationale: str | None,
    ) -> MemoryResult:
        revision = Revision(text, when, None if files is None else await relative(caller, files), block, rationale)
        notices = []

        def work(db: Connection, now: float) -> list[Memory]:
            old = memories.get(db, id, now)
            # A private version must not lend its reason or pattern to one that the team will see.
            history = [each for each in memories.history(db, old.id, now) if not self._is_kept_private(db, each)]
            changes = {**revision.changes(old, history), "author": caller.agent}
            if old.member:  # the new wording is not from their agent or conversation
                changes |= {"source": f"agent:{caller.agent}", "session": self._session_of(caller, None)}
            if self._is_kept_private(db, old) and _has_more_than_wording(old):
                changes["created_at"] = old.created_at  # dating it back keeps it, and what it inherits, private
            new = memories.revise(db, old, now, **changes)
            notices.append(revision.notice(old, new))
            return [new]

        [revised] = await write(self.hub, caller, work)
        shown = await asyncio.to_thread(self._written, revised)
        if await self.hub.cortex.read(lambda db: self._is_kept_private(db, revised)):
            await anchor(self.hub, caller, [revised])
            shown["notice"] = _STAYS_PRIVATE
        if notice := " ".join([shown.get("notice", ""), *notices]).strip():
            shown["notice"] = notice
        return shown

    async def mute(self, caller: Caller, id: str, muted: bool) -> MemoryResult:
        def work(db: Connection, now: float) -> list[Memory]:
            memory = memories.get(db, id, now)
            memories.set_muted(db, memory.id, muted)
            return [replace(memory, muted=muted)]

        return present(self.hub, (await write(self.hub, caller, work))[0])

    async def list_projects(self, caller: Caller) -> list[Project]:
        projects = self.hub.projects.by_id.values()
        return [{"id": p.id, "name": p.name, "root": p.root, "aliases": list(p.aliases)} for p in projects]

    async def tidy(self) -> None:
        def work(db: Connection) -> int:
            drop_old_receipts(db, self.hub.clock.confirmed())
            return memories.delete_expired(db, self.hub.clock(), self.hub.clock.age)

        if await self.hub.cortex.write(work):
            self.hub.bus.wake(Topic.HOT_FILES)

    def _draft(self, caller: Caller, item: Mapping[str, Any], relative_paths: Mapping[str, str]) -> Memory:
        if item.get("key") and (item.get("at") or 0) > self.hub.clock() + _ZONE_SLACK:
            raise InvalidInput(
                f"The key {item['key']!r} replaces its last fact at once, so `at` cannot be in the future. "
                "Store it on that day, or without the key."
            )
        fields = {**item, "files": [relative_paths[path] for path in item.get("files", ())]}
        fields["expires_at"] = expiry(item.get("kind", ""), fields.pop("ttl", None), self.hub.clock())
        fields["session"] = self._session_of(caller, item.get("session"))
        return draft(caller, **fields)

    def _written(self, memory: Memory) -> MemoryResult:
        return present_written(self.hub, self._team, memory)

    def _is_kept_private(self, db: Connection, memory: Memory) -> bool:
        """Whether it is private although its project is shared, because it dates from before the sharing."""
        share = self._team.shared(memory.project)
        could_go = share is not None and not share.read_only and outbox.is_shareable(memory)
        return could_go and not outbox.is_shared(db, memory.id)


def _has_more_than_wording(memory: Memory) -> bool:
    details = (memory.details.get(name) for name in ("rationale", "when", "next_steps", "open_questions"))
    return any((memory.key, memory.tags, memory.files, memory.commit, *details))
