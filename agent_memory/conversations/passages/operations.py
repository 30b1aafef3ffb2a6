"""Reading the messages around a passage, sharing one with the team, and forgetting a conversation's."""

from itertools import groupby
from sqlite3 import Connection

from agent_memory.client.operations.conversations import ForgottenConversation, Said
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.conversations.journal import Journal
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.privacy.forgetting import Forgetting
from agent_memory.recall.store import present_written, write
from agent_memory.team.team import Team
from cortexdb import memories, passages
from cortexdb.model import PASSAGE, Memory, iso


class Passages:
    def __init__(self, hub: Hub, team: Team, journal: Journal) -> None:
        self._hub = hub
        self._team = team
        self._journal = journal

    async def read_around(self, caller: Caller, id: str, messages: int) -> list[Said]:
        def work(db: Connection) -> list[Memory]:
            memory = memories.get(db, id, self._hub.clock())
            return passages.around(db, memory.session, memory.at or 0, messages) if memory.session else []

        if not (found := await self._hub.cortex.read(work)):
            raise NotFound(f"Nothing is kept of a conversation around memory {id}. `agent-memory get {id}` shows it.")
        return [_said([*pieces]) for _, pieces in groupby(found, lambda p: (p.at, p.details.get("origin")))]

    async def share_passage(self, caller: Caller, id: str) -> MemoryResult:
        """It is revised into a fact, so that the team's rules for facts apply, and no passage ever has to leave."""

        def work(db: Connection, now: float) -> list[Memory]:
            passage = memories.get(db, id, now)
            if passage.category != PASSAGE:
                raise InvalidInput(f"Memory {id} is not a passage. `agent-memory team share` shares the other kinds.")
            share = self._team.shared(passage.project)
            if share is None or share.read_only:
                raise InvalidInput(
                    f"Passage {id} is in a project that you do not share for writing. See `agent-memory team status`."
                )
            return [memories.revise(db, passage, now, category="note", key=None, details={}, importance=0.5)]

        return present_written(self._hub, self._team, (await write(self._hub, caller, work))[0])

    async def forget_conversation(self, caller: Caller, session_id: str) -> ForgottenConversation:
        hub = self._hub
        await hub.bus.settle(Topic.SPOOL)  # some of it may still be there
        await hub.bus.settle(Topic.PASSAGES)
        session, project = await self._conversation(caller, session_id)
        return await hub.get(Forgetting).forget_conversation(caller, session, hub.projects.current_id(project))

    async def _conversation(self, caller: Caller, wanted: str) -> tuple[str, str]:
        """Its id and project. One that was imported, or has outlasted its journal, is known only by its passages."""
        if kept := await self._hub.cortex.read(lambda db: passages.between(db, wanted)):
            return wanted, kept[-1].project
        if found := await self._journal.find_latest(caller.overseen, wanted):
            return found.id, found.project
        raise NotFound(
            f"No conversation has the id or name {wanted!r}. `agent-memory get ID` shows a passage's session, and "
            "`agent-memory timeline --list` the recent ones."
        )


def _said(message: list[Memory]) -> Said:
    first = message[0]
    return {
        "origin": first.details.get("origin", ""),
        "at": iso(first.at or 0),
        "branch": first.details.get("branch"),
        "text": "\n\n".join(passages.body_of(passage.text) for passage in message),
        "ids": [passage.id for passage in message],
    }
