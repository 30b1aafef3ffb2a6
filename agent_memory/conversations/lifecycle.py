"""A conversation from its first hook to its end, however that comes."""

import asyncio
import os
from collections.abc import Collection
from contextlib import suppress
from sqlite3 import Connection
from typing import NoReturn

from agent_memory.conversations import states, store
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.summary import Summaries
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform import processes
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.storage.store import Store
from agent_memory.team.team import Team
from agent_memory.text.names import SUBAGENT_MARK

QUIET = 600  # seconds without a hook after which a turn counts as over
ABANDONED = 86_400  # and a conversation, if its client never says so and never exits


class ConversationObserver:
    """A component that holds something on a conversation's behalf: claims, presence or leases.

    In the `spared` projects another live conversation has the same name, and keeps what is held under it.
    """

    async def on_turn_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Let go of what lasts for one turn. It may be called again for the same turn."""

    async def on_conversation_end(self, conversation: Conversation, spared: Collection[str]) -> None:
        """Let go of the rest. The conversation has already left `Conversations.live`."""


class Lifecycle:
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Store) -> None:
        self._hub = hub
        self._team = team
        self._conversations = conversations
        self._journal = journal
        # With the last entry in it, so that a turn costs only its own; and how much had been forgotten by then.
        self._drawn: dict[str, tuple[Summaries, int, int]] = {}

    async def find(self, id: str) -> Conversation | None:
        return self._conversations.live.get(id) or await self._journal.read(lambda db: store.get(db, id))

    async def save(self, conversation: Conversation) -> None:
        row = store.as_row(conversation)
        await self._journal.write(lambda db: store.save(db, row))

    async def summarise(self, conversation: Conversation) -> None:
        forgotten, since = self._hub.bus.version(Topic.FORGOTTEN), self._team.private_until(conversation.project)

        def draw(db: Connection) -> Summaries:
            summary, read, forgotten_then = self._drawn.pop(conversation.id, (Summaries(since), 0, forgotten))
            if forgotten_then != forgotten or summary.since != since:
                summary, read = Summaries(since), 0
            for number, entry in store.entries(db, conversation.id, after=read):
                summary.feed(entry)
                read = max(read, number)
            self._drawn[conversation.id] = (summary, read, forgotten)
            return summary

        if not conversation.unsummarised or conversation.is_subagent:
            return
        conversation.unsummarised = False
        try:
            if summary := await self._journal.read(draw):
                c = conversation
                blank = states.blank(c.project, c.root, c.id, c.name, f"{c.client}:{c.id}")
                now = self._hub.clock()
                if await self._hub.cortex.write(lambda db: states.save_summaries(db, blank, summary, now)):
                    self._hub.bus.wake(Topic.HOT_FILES)
            if conversation.ended_at is not None:
                self._drawn.pop(conversation.id, None)
        except BaseException:
            conversation.unsummarised = True
            raise

    async def end_turn(self, conversation: Conversation) -> None:
        conversation.working = conversation.in_command = False
        await self.release(conversation)
        await self.summarise(conversation)

    async def release(self, conversation: Conversation) -> None:
        spared = self._conversations.namesakes_projects(self._hub.projects, conversation)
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
        self._drawn.pop(conversation.id, None)
        spared = self._conversations.namesakes_projects(self._hub.projects, conversation)
        for observer in self._hub.running(ConversationObserver):
            with suppress_outages():
                await observer.on_conversation_end(conversation, spared)
        await self.save(conversation)
        self._hub.bus.wake(Topic.CONVERSATIONS)

    async def catch_up(self, project: str | None = None) -> None:
        """End those whose client has died. For a project's brief, also bring its others' summaries up to date."""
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
        """A pidfd becomes readable when its process exits, so a client that is killed is noticed without polling."""
        loop = asyncio.get_running_loop()
        with self._hub.bus.listen(Topic.CONVERSATIONS) as woken:
            while True:
                with suppress_outages():
                    await self.catch_up()
                clients = {process for c in self._conversations.live.values() for process in c.depends_on}
                descriptors = []
                try:
                    for process in filter(processes.is_alive, clients):
                        with suppress(OSError, AttributeError):  # some builds of Python, such as conda's, lack it
                            descriptors.append(os.pidfd_open(processes.pid_of(process)))
                            loop.add_reader(descriptors[-1], woken.set)
                    await sleep_until_woken(woken, 1 if len(descriptors) < len(clients) else 60 if clients else None)
                finally:
                    for descriptor in descriptors:
                        loop.remove_reader(descriptor)
                        os.close(descriptor)
