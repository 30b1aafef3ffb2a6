"""Reads the hot, session, project and knowledge files, and keeps the vault's generated pages in step with its notes."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from agent_memory.client.operations.notes import Backlink, BrokenLink, KnowledgeGraph, NoteEntry, NoteText, VaultReport
from agent_memory.errors import NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.notes import files
from agent_memory.notes.vault import views
from agent_memory.notes.vault.pages import Publisher
from agent_memory.notes.vault.vault import Vault

# Seconds from an edit until the pages are generated again.
_DELAY_PER_NOTE = 0.002
_LONGEST_DELAY = 60.0


class NoteReader(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._reading = asyncio.Lock()
        self._publishing = asyncio.Lock()
        self._vault: Vault | None = None
        self._edits_read = 0
        self._publisher = Publisher(hub.settings.memory_dir / files.KNOWLEDGE)

    async def keep_pages_current(self) -> None:
        await self.hub.bus.follow(Topic.KNOWLEDGE, self._publish)

    async def schedule_pages_after_edits(self) -> NoReturn:
        """Generating the pages visits every note. So the larger the vault, the longer edits are collected first."""
        with self.hub.bus.listen(Topic.NOTES) as edited:
            while True:
                await edited.wait()
                notes = len(self._vault.notes) if self._vault else 0
                await asyncio.sleep(min(notes * _DELAY_PER_NOTE, _LONGEST_DELAY))
                edited.clear()
                self.hub.bus.wake(Topic.KNOWLEDGE)

    def problems(self) -> list[str]:
        return self._publisher.failures

    async def vault(self, afresh: bool = False) -> Vault:
        """The knowledge folder as it is now."""
        async with self._reading:
            edits = self._edits()
            self._vault = await asyncio.to_thread(Vault.read, self.hub.settings, None if afresh else self._vault)
            self._edits_read = edits
            return self._vault

    def _edits(self) -> int:
        """Rises with each edit that is reported."""
        return self.hub.bus.version(Topic.NOTES) + self.hub.bus.version(Topic.FILES)

    async def get_hot(self, caller: Caller) -> str:
        return await self._read_hot_file(files.HOT)

    async def get_session_file(self, caller: Caller) -> str:
        return await self._read_hot_file(files.SESSION)

    async def get_warm(self, caller: Caller, slug: str) -> str:
        return await self._read_note(files.WARM, slug)

    async def get_knowledge(self, caller: Caller, slug: str) -> str:
        if views.page_named(slug):
            await self._publish()
        return await self._read_note(files.KNOWLEDGE, slug)

    async def list_knowledge(
        self, caller: Caller, words: str | None, tag: str | None, folder: str | None
    ) -> list[NoteEntry]:
        return await asyncio.to_thread(views.entries, await self.vault(), words or "", tag, folder)

    async def read_knowledge(self, caller: Caller, name: str, redact: bool) -> NoteText:
        if views.page_named(name):
            await self._publish()
        elif (vault := self._vault) and len(vault.notes) > files.FEW and self._edits_read == self._edits():
            with suppress(NotFound):  # it may be a note that the watcher has yet to report
                return await asyncio.to_thread(views.note_text, vault, self._publisher.folder, name, redact)
        return await asyncio.to_thread(views.note_text, await self.vault(), self._publisher.folder, name, redact)

    async def knowledge_backlinks(self, caller: Caller, name: str) -> list[Backlink]:
        return await asyncio.to_thread(views.backlinks, await self.vault(), name)

    async def knowledge_broken_links(self, caller: Caller) -> list[BrokenLink]:
        return await asyncio.to_thread(views.broken, await self.vault())

    async def knowledge_graph(self, caller: Caller, missing: bool) -> KnowledgeGraph:
        return await asyncio.to_thread(views.graph, await self.vault(), missing)

    async def rebuild_knowledge(self, caller: Caller) -> VaultReport:
        vault, written = await self._publish(afresh=True)
        await self.hub.bus.settle(Topic.FILES)
        problems = [*self._publisher.failures, *self._publisher.remarks]
        return await asyncio.to_thread(views.report, vault, written, problems)

    async def _publish(self, afresh: bool = False) -> tuple[Vault, list[str]]:
        async with self._publishing:
            vault = await self.vault(afresh)
            return vault, await asyncio.to_thread(self._publisher.publish, vault)

    async def _read_hot_file(self, name: str) -> str:
        await self.hub.bus.settle(Topic.HOT_FILES)
        return await asyncio.to_thread(files.read, self.hub.settings.memory_dir / name)

    async def _read_note(self, folder: str, slug: str) -> str:
        return await asyncio.to_thread(files.read_note, self.hub.settings, folder, slug)
