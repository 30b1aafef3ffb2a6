"""One event of one conversation, with all that responding to it needs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agent_memory.agents.events import Dialect, Event
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.live import Conversation
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import Store
from agent_memory.text.names import main_agent

MOST_AT_ONCE = 3  # lessons, warnings or messages


@dataclass(slots=True)
class Occasion:
    hub: Hub
    journal: Store
    lifecycle: Lifecycle
    dialect: Dialect
    conversation: Conversation
    caller: Caller  # the conversation, in its project
    event: Event
    launched_in: str  # the folder in which the client was started
    is_late: Callable[[], bool]  # nobody waits for the answer any more, so nothing may count as said
    saved: list[object]  # a snapshot of the conversation as the journal has it
    kept: list[Entry] = field(default_factory=list)  # what the journal took of the event

    @property
    def source(self) -> str:
        """How what is learned here is cited."""
        return f"{self.dialect.name}:{main_agent(self.conversation.id)}"

    async def caller_in(self, folder: str) -> Caller:
        """The conversation as a caller in the repository around `folder`, which need not be its own."""
        place = await self.hub.projects.resolve({"cwd": folder})
        return self.caller.moved(self.hub.projects, place) if place.project else self.caller
