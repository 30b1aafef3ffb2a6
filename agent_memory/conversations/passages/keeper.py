"""Follows the journal, and keeps its messages as passages. No hook waits for that."""

import asyncio
from collections.abc import Sequence
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple, NoReturn

from agent_memory.conversations import store as journal_store
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation
from agent_memory.conversations.passages import store
from agent_memory.conversations.passages.drafts import LOOK_BACK, ORIGINS
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform.paths import on_disk
from agent_memory.recall import sketches
from agent_memory.repository.work_tree import checked_out
from cortexdb import subjects
from cortexdb.model import Memory

_AT_ONCE = 20  # messages
_RETRY = 60  # seconds
_JUST_NOW = 60  # seconds for which a work tree is taken to be as it was when a message was written


class _Message(NamedTuple):
    conversation: Conversation
    entry: Entry
    earlier: Sequence[Entry]


class PassageKeeper(Component):
    def __init__(self, hub: Hub, journal: Journal) -> None:
        super().__init__(hub)
        self._journal = journal

    async def keep_up(self) -> NoReturn:
        await self.hub.bus.follow(Topic.PASSAGES, self._catch_up, every=_RETRY)

    async def backlog(self) -> int:
        waiting = await self._journal.store.read(lambda db: journal_store.unkept(db, list(ORIGINS), _AT_ONCE))
        if waiting:
            self.hub.bus.wake(Topic.PASSAGES)
        return len(waiting)

    async def _catch_up(self) -> None:
        with suppress_outages():
            while await self._keep_next():
                pass

    async def _keep_next(self) -> bool:
        """Deal with the next few messages, and say whether there were any. To repeat them after a crash is harmless."""
        hub, journal = self.hub, self._journal.store
        erasures = hub.bus.version(Topic.FORGOTTEN)
        last, messages = await journal.read(_next_messages)
        if not last:
            return False
        for message in filter(self._is_wanted, messages):
            await self._keep(message, erasures)
        if erasures == hub.bus.version(Topic.FORGOTTEN):
            await journal.write(partial(journal_store.mark_kept, through=last))
        return True

    def _is_wanted(self, message: _Message) -> bool:
        """The prompts of a conversation that another agent started are not the user's words."""
        settings, conversation = self.hub.settings, message.conversation
        if not settings.keep_passages or self.hub.projects.is_excluded(conversation.project, settings.exclude):
            return False
        return not (conversation.delegated and message.entry.kind == "prompt")

    async def _keep(self, message: _Message, erasures: int) -> None:
        hub, (conversation, entry, earlier) = self.hub, message
        root, excluded = conversation.root, hub.settings.exclude
        source = store.Source(conversation.client, conversation.id, conversation.name, conversation.project, root)
        passages = await asyncio.to_thread(store.passages_of, entry, earlier, source, excluded)
        if not passages:
            return
        commit, files = None, {}
        if root and hub.clock() - entry.at < _JUST_NOW:
            branch, commit = await checked_out(root)
            files = await asyncio.to_thread(_sketches, root, passages, excluded)
            for passage in passages:
                passage.commit, passage.details = commit, {**passage.details, "branch": branch}

        def work(db: Connection) -> None:
            if erasures != hub.bus.version(Topic.FORGOTTEN):  # it may quote what was erased, so it is read again
                return
            for passage in passages:
                passage.project = hub.projects.current_id(passage.project)
            stored = store.add(db, [passages], hub.clock())
            if files:  # so that committing the work that it tells of does not make it stale
                subjects.anchor(db, stored, files, commit, hub.clock())

        await hub.cortex.write(work)


def _next_messages(db: Connection) -> tuple[int, list[_Message]]:
    """The number of the last entry among them, or 0, and the messages."""
    found = journal_store.unkept(db, list(ORIGINS), _AT_ONCE)
    messages = [
        _Message(conversation, entry, journal_store.leading_up_to(db, id, number, LOOK_BACK))
        for number, id, entry in found
        if (conversation := journal_store.get(db, id))
    ]
    return found[-1][0] if found else 0, messages


def _sketches(root: str, passages: Sequence[Memory], excluded: Sequence[str] | None) -> dict[str, bytes | None]:
    paths = {path for passage in passages for path in passage.files}
    return {path: sketches.on_disk(on_disk(root), path, excluded) for path in paths}
