"""Having AGENT_LLM_COMMAND draw facts and decisions from each finished conversation, once."""

import asyncio
import re
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.tags import MODEL_WRITTEN
from agent_memory.conversations import findings, store
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.findings import Finding
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.scope import Divide
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.hub.llm import LlmFailed
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.recall.store import full_text
from agent_memory.storage.store import once
from agent_memory.team.team import Team
from cortexdb import StoreUnavailable, memories, search
from cortexdb.model import Memory, digest

RETRY_AFTER = (30, 150, 750, 3600)  # seconds; after these, a conversation waits for the service's next start

_LOOK_AT_THE_CLOCK = 30  # while a retry waits, since timers stand still when the machine sleeps
_MOST_COMPARED = 1000


class _Setback(NamedTuple):
    failure: LlmFailed
    tries: int
    due: float | None


class Extractor(Component, Erasable):
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Journal) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations
        self._journal = journal
        self._setbacks: dict[str, _Setback] = {}  # by conversation, the latest last

    async def open(self) -> None:
        self._setbacks = {}

    def on_erasure(self, erasure: Erasure) -> None:
        for setback in self._setbacks.values():
            setback.failure.erase(erasure.traces)

    def problems(self) -> list[str]:
        if not self._setbacks:
            return []
        count, failure = len(self._setbacks), [*self._setbacks.values()][-1].failure
        given_up = sum(setback.due is None for setback in self._setbacks.values())
        return [
            f"AGENT_LLM_COMMAND {failure}. Finished conversations that wait for it: {count}, of which "
            f"{count - given_up} will be tried again. {failure.remedy}, then run `agent-memory restart`."
        ]

    async def keep_extracting(self) -> None:
        if not self.hub.settings.llm_command:
            return
        with self.hub.bus.listen(Topic.CONVERSATIONS, Topic.EXTRACTION) as woken:
            while True:
                waiting = dict.fromkeys(await self._journal.store.read(store.unextracted))
                self._setbacks = {id: setback for id, setback in self._setbacks.items() if id in waiting}
                if id := next(filter(self._is_due, waiting), None):
                    await self._try(id)
                else:
                    retrying = any(setback.due for setback in self._setbacks.values())
                    await sleep_until_woken(woken, _LOOK_AT_THE_CLOCK if retrying else None)

    def _is_due(self, id: str) -> bool:
        setback = self._setbacks.get(id)
        is_resumed = id in self._conversations.live
        return not is_resumed and (not setback or (setback.due is not None and setback.due <= self.hub.clock()))

    async def _try(self, id: str) -> None:
        try:
            await self._extract(id)
            self._setbacks.pop(id, None)
        except (LlmFailed, StoreUnavailable) as error:
            unstored = LlmFailed(f"was answered, but that could not be stored ({error})", "Check the disk")
            tries = self._setbacks.pop(id).tries + 1 if id in self._setbacks else 1
            due = self.hub.clock() + RETRY_AFTER[tries - 1] if tries <= len(RETRY_AFTER) else None
            self._setbacks[id] = _Setback(error if isinstance(error, LlmFailed) else unstored, tries, due)
            self.log.warning("AGENT_LLM_COMMAND failed for %s, try %d. `agent-memory doctor` says why.", id, tries)

    async def _extract(self, id: str) -> None:
        hub = self.hub
        forgotten = hub.bus.version(Topic.FORGOTTEN)
        conversation = await self._journal.store.read(lambda db: store.get(db, id))
        after, through = await self._journal.store.read(lambda db: store.extraction_span(db, id))
        entries = await self._journal.store.read(
            lambda db: [entry for n, entry in store.entries(db, id, after) if n <= through]
        )
        if conversation and entries and await self._is_wanted(conversation):
            since = self._team.private_until(conversation.project)
            dated = list(map(Divide(since).dated, (entry for entry in entries if not entry.elsewhere)))
            # Apart, so that nothing that the team gets is drawn from what came before it.
            parts = {"private": [e for e in dated if e.at < since], "latest": [e for e in dated if e.at >= since]}
            for name, part in parts.items():
                if part and not await self._draw(conversation, part, f"extraction:{id}:{through}:{name}", forgotten):
                    return
        await self._journal.store.write(lambda db: store.mark_extracted(db, id, through))

    async def _draw(self, conversation: Conversation, entries: list[Entry], request: str, forgotten: int) -> bool:
        hub, at = self.hub, entries[-1].at
        answer = await hub.llm.ask(await asyncio.to_thread(findings.prompt, entries))
        found = await asyncio.to_thread(findings.read, answer)
        if forgotten != hub.bus.version(Topic.FORGOTTEN):  # the model may have read what is now erased
            return False
        conversation.project = hub.projects.current_id(conversation.project)  # it may have been merged meanwhile
        await hub.cortex.write(
            lambda db: once(db, request, hub.clock(), lambda: _keep(db, conversation, found, at, hub.clock()))
        )
        hub.bus.wake(Topic.MEMORIES)
        hub.bus.wake(Topic.KNOWLEDGE)
        return True

    async def _is_wanted(self, conversation: Conversation) -> bool:
        """One that has no summary had no subject, or has been forgotten."""
        project = conversation.project
        summary = await self.hub.cortex.read(lambda db: memories.by_key(db, project, "session", conversation.id))
        return bool(summary) and not self.hub.projects.is_excluded(project, self.hub.settings.exclude)


def _keep(db: Connection, conversation: Conversation, found: list[Finding], at: float, now: float) -> int:
    """An id follows from the words, so a finding that is stored, revised or forgotten is known when it comes again."""
    lately = search.Filter(now=now, projects=[conversation.project], categories=["note", "decision"])
    known = {_gist(memory.text.partition("\nWhy: ")[0]) for memory in search.newest(db, lately, _MOST_COMPARED)}
    new = []
    for finding in found:
        gist = _gist(finding.text)
        id = digest(f"{conversation.project} {gist}")[:16]
        if gist not in known and not memories.find(db, id):
            known.add(gist)
            details = {"rationale": finding.rationale} if finding.is_decision else {}
            memory = Memory(
                id=id,
                text=full_text(finding.text, details),
                project=conversation.project,
                category="decision" if finding.is_decision else "note",
                source=f"{conversation.client}:{conversation.id}",
                author=conversation.name,
                session=conversation.id,
                at=at,
                created_at=at,  # by which it is private or the team's
                importance=0.6 if finding.is_decision else 0.4,  # just below what an agent chose to save
                tags=[MODEL_WRITTEN],
                details=details,
            )
            new.append(memory)
    return len(memories.add_unless_forgotten(db, new, now))


def _gist(text: str) -> str:
    return " ".join(re.sub(r"[`'\"]|[.,;!](?=\s|$)", "", text.casefold()).split())
