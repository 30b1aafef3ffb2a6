"""The ends of turns and conversations: noticing them, saving a summary, and letting go of claims and leases."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from sqlite3 import Connection
from typing import NamedTuple, NoReturn

from agent_memory.conversations import prompts, store
from agent_memory.conversations.live import BASE_COMMIT, Conversation, Conversations
from agent_memory.conversations.summary import Summaries, blank_state, save_summaries
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform import processes
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.repository.work_tree import checked_out
from agent_memory.storage.store import Store
from agent_memory.team.team import Team
from agent_memory.text.names import SUBAGENT_MARK, main_agent

QUIET = 600  # seconds without a hook after which a turn counts as over
ABANDONED = 86_400  # and after which a conversation does, if its client never says so or exits

_MOST_PROMPTS = 200  # that are searched for constraints


class ConversationObserver:
    """A component that holds something on a conversation's behalf: claims, presence or leases.

    In the `spared` projects another live conversation has the same name, and keeps what is held under it.
    """

    async def on_turn_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Let go of what lasts for one turn. It may be called again for the same turn."""

    async def on_conversation_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Let go of the rest. The conversation has already left `Conversations.live`."""


class _CachedSummaries(NamedTuple):
    summaries: Summaries
    last_entry: int  # the number of the last that they were fed
    erasures: int  # the version of `Topic.FORGOTTEN` when they were begun


class Lifecycle:
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Store) -> None:
        self._hub = hub
        self._team = team
        self._conversations = conversations
        self._journal = journal
        self._cache: dict[str, _CachedSummaries] = {}  # by conversation, so that a turn reads only its own entries

    async def find(self, id: str) -> Conversation | None:
        return self._conversations.live.get(id) or await self._journal.read(lambda db: store.get(db, id))

    async def save(self, conversation: Conversation) -> None:
        row = store.as_row(conversation)
        await self._journal.write(lambda db: store.save(db, row))

    async def constraints(self, conversation: Conversation, before: float) -> list[str]:
        """The limits that the user has set in it, or in a subagent's parent."""
        id = main_agent(conversation.id)
        return await self._journal.read(lambda db: prompts.constraints(store.prompts(db, id, before, _MOST_PROMPTS)))

    async def summarise(self, conversation: Conversation) -> None:
        """Bring its session state up to date with its journal."""
        if not conversation.unsummarised or conversation.is_subagent:
            return
        conversation.unsummarised = False
        try:
            await self._save_summaries(conversation)
        except BaseException:
            conversation.unsummarised = True
            raise
        if conversation.ended_at is not None:
            self._cache.pop(conversation.id, None)

    async def _save_summaries(self, conversation: Conversation) -> None:
        id, erasures = conversation.id, self._hub.bus.version(Topic.FORGOTTEN)
        shared_at = self._team.private_until(conversation.project)
        summaries = await self._journal.read(lambda db: self._read_summaries(db, id, shared_at, erasures))
        if not summaries:
            return
        source, now = f"{conversation.client}:{id}", self._hub.clock()
        blank = blank_state(conversation.project, conversation.root, id, conversation.name, source)
        if base := conversation.heard.lasting_facts.get(BASE_COMMIT):
            blank.details = {**blank.details, "base": base}
        if conversation.root and (branch := (await checked_out(conversation.root))[0]):
            blank.details = {**blank.details, "branch": branch}
        if await self._hub.cortex.write(lambda db: save_summaries(db, blank, summaries, now)):
            self._hub.bus.wake(Topic.HOT_FILES)

    def _read_summaries(self, db: Connection, id: str, shared_at: float, erasures: int) -> Summaries:
        """They start afresh once something has been forgotten, or the project shared."""
        cached = self._cache.pop(id, None)
        if cached is None or cached.erasures != erasures or cached.summaries.since != shared_at:
            cached = _CachedSummaries(Summaries(shared_at), 0, erasures)
        last_entry = cached.last_entry
        for number, entry in store.entries(db, id, after=last_entry):
            cached.summaries.feed(entry)
            last_entry = max(last_entry, number)
        self._cache[id] = cached._replace(last_entry=last_entry)
        return cached.summaries

    async def end_turn(self, conversation: Conversation) -> None:
        conversation.working = conversation.in_command = False
        await self.release(conversation)
        await self.summarise(conversation)

    async def release(self, conversation: Conversation) -> None:
        """Let go of what it holds for one turn."""
        spared = self._conversations.namesakes_projects(conversation)
        for observer in self._hub.running(ConversationObserver):
            with suppress_outages():
                await observer.on_turn_end(conversation, spared)

    async def end(self, conversation: Conversation) -> None:
        live = self._conversations.live
        for child in [each for each in live.values() if each.id.startswith(conversation.id + SUBAGENT_MARK)]:
            await self.end(child)
        await self.end_turn(conversation)
        conversation.ended_at, conversation.announced_at = self._hub.clock(), 0
        conversation.waits_for, conversation.wait_reason = None, ""
        live.pop(conversation.id, None)
        self._cache.pop(conversation.id, None)
        spared = self._conversations.namesakes_projects(conversation)
        for observer in self._hub.running(ConversationObserver):
            with suppress_outages():
                await observer.on_conversation_end(conversation, spared)
        await self.save(conversation)
        self._hub.bus.wake(Topic.CONVERSATIONS)

    async def catch_up(self, project: str | None = None) -> None:
        """End the conversations and turns that are over unreported, and update the summaries of those in `project`."""
        age = self._hub.clock.age
        for conversation in list(self._conversations.live.values()):
            if conversation.lock.locked() or conversation.ended_at is not None:
                continue
            async with conversation.lock:
                if conversation.has_exited() or age(conversation.seen_at) > ABANDONED:
                    await self.end(conversation)
                elif conversation.working and age(conversation.seen_at) > QUIET:
                    await self.end_turn(conversation)
                elif conversation.project == project:
                    await self.summarise(conversation)

    async def watch(self) -> NoReturn:
        """End each conversation as soon as its client exits, even if that is killed."""
        with self._hub.bus.listen(Topic.CONVERSATIONS) as woken:
            while True:
                with suppress_outages():
                    await self.catch_up()
                clients = {process for c in self._conversations.live.values() for process in c.depends_on}
                await _wait_for_exit(clients, woken)


async def _wait_for_exit(clients: set[str], woken: asyncio.Event) -> None:
    """A pidfd becomes readable when its process exits. If any client has none, this returns after a second."""
    loop, descriptors = asyncio.get_running_loop(), []
    try:
        for process in filter(processes.is_alive, clients):
            with suppress(OSError, AttributeError):  # some builds of Python, such as conda's, lack it
                descriptors.append(os.pidfd_open(processes.pid_of(process)))
                loop.add_reader(descriptors[-1], woken.set)
        timeout = 1 if len(descriptors) < len(clients) else 60
        await sleep_until_woken(woken, timeout if clients else None)
    finally:
        for descriptor in descriptors:
            loop.remove_reader(descriptor)
            os.close(descriptor)
