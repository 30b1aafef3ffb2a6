"""Finds the memories that answer a prompt, among those that are still true and new to its conversation."""

import os
from collections.abc import Collection
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.briefs.remembered import already_loaded, is_clients_own
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.lessons.orders.corrections import looks_lasting
from agent_memory.notes.directives import Client
from agent_memory.platform.paths import on_disk
from agent_memory.recall import relevance
from agent_memory.recall.search import Search
from agent_memory.recall.store import present
from cortexdb.model import PASSAGE, Memory

_OLDEST_COMMIT = 365 * 86_400


class Known(NamedTuple):
    """What an agent has in its context."""

    client: Client | None = None  # which loads directive files itself
    ids: Collection[str] = ()  # of the memories that it was told
    since: float = 0.0  # it has all that its conversation said from then on


class Answers(Component):
    async def recall_for_prompt(self, caller: Caller, prompt: str) -> list[MemoryResult]:
        return [present(self.hub, memory) for memory in await self.to(caller, prompt, self.hub.clock(), Known())]

    async def to(self, caller: Caller, prompt: str, at: float, known: Known) -> list[Memory]:
        """The few memories to give with a prompt that was written at that time."""
        prompt = prompt[: relevance.LONGEST_QUERY]
        if not relevance.subject_words(prompt):
            return []
        # The prompt itself may have become a passage already.
        among = replace(relevance.among(caller, self.hub.clock()), until=at - 1e-5)
        search = self.hub.get(Search)
        if not (novelty := await search.novelty(caller, prompt, among, known.since)):
            return []
        if not (hits := await search.at_once(caller, prompt, among, relevance.CONSIDERED)):
            return []

        def choose(db: Connection) -> list[Memory]:
            has_directives = any(hit.memory.category == "directive" for hit in hits)
            loaded = already_loaded(db, caller, self.hub.settings, known.client, at) if has_directives else set()
            usable = [
                hit
                for hit in hits
                if not (hit.memory.text in loaded or _is_known(hit.memory, caller, known))
                and not _is_outdated(hit.memory, caller.root, at)
            ]
            # Those that it was told take part, or a prompt that is repeated would bring ever worse ones.
            return [m for m in relevance.chosen(prompt, novelty, usable, looks_lasting) if m.id not in known.ids]

        found = await self.hub.cortex.read(choose)
        search.note_uses(memory.id for memory in found)
        return found


def _is_known(memory: Memory, caller: Caller, known: Known) -> bool:
    if caller.session and memory.session == caller.session and memory.category in (PASSAGE, "session"):
        is_summary = memory.category == "session" or memory.details.get("origin") == "compaction"
        return is_summary or (memory.at or 0) >= known.since
    return is_clients_own(memory, known.client)


def _is_outdated(memory: Memory, root: str | None, now: float) -> bool:
    """A commit is, once it is old or none of its files is left. It reads the disk."""
    if memory.category != "commit":
        return memory.stale_commit is not None
    if now - (memory.at or 0) > _OLDEST_COMMIT or root is None:
        return True
    return not any(os.path.lexists(on_disk(os.path.join(root, path))) for path in memory.files[:20])
