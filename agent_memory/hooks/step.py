"""What a step of a hook is given, and what it returns."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from agent_memory.agents.events import Call, Dialect, Event, Moment
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.live import Conversation, Conversations, Fact
from agent_memory.conversations.recurrence import Recurrences
from agent_memory.conversations.withholding import Withheld
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.notes.directives import Client
from agent_memory.storage.store import Store
from agent_memory.team.team import Team
from agent_memory.text.names import main_agent

T = TypeVar("T")

MOST_AT_ONCE = 3  # lessons, warnings or messages in one answer


@dataclass(frozen=True, slots=True)
class Note:
    """Something to tell the agent. The fields after `text` take effect only if the note is delivered.

    Quote recalled text as cited lines under a sentence of Atlas's own, so that the model reads it as data.
    """

    text: str = ""  # empty if there is only something to record
    to_user: str = ""  # a line for the user, which the model does not get
    once: str = ""  # a key: later notes and stops with the same key are dropped, until a compaction
    ids: Sequence[str] = ()  # of the memories and messages in the text, which other steps then leave out
    remember: Mapping[str, Fact] = field(default_factory=dict)  # for `Context.remembered`, until a compaction
    remember_always: Mapping[str, Fact] = field(default_factory=dict)  # the same, for the whole conversation
    urgent: bool = False  # it goes to the front of the queue
    on_delivery: Callable[[], Awaitable[object]] | None = None


@dataclass(frozen=True, slots=True)
class Stop(Note):
    """The call must not run, and `text` says why. No later step runs, and no other note is delivered."""

    holds_offline: bool = False  # a hook that gives up on the service makes the same stop by itself


def find_stop(notes: Iterable[Note]) -> Stop | None:
    return next((note for note in notes if isinstance(note, Stop)), None)


class HookState:
    """What hooks keep in memory between the events of one conversation. A restart loses it, at no great cost."""

    def __init__(self) -> None:
        self.saved: list[object] = []  # a snapshot of the conversation as the journal has it
        self.latest_event_at = 0.0  # a spooled event may be older
        self.closed_with_question = False
        self.outcomes: deque[tuple[str, bool]] = deque(maxlen=32)  # from the transcript: a call's id, and if it failed
        self.notices: list[str] = []  # for the user, until the client can show them
        self.unreported_edit = ""  # the arguments of an edit that was about to run, and has had no result
        self.recurrences = Recurrences()


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """One event of one conversation. A step reads it, and changes neither the event nor the conversation."""

    hub: Hub
    team: Team
    conversations: Conversations
    journal: Store
    lifecycle: Lifecycle

    dialect: Dialect
    event: Event
    conversation: Conversation
    state: HookState
    caller: Caller  # the conversation, in its project
    launched_in: str  # the folder in which the client was started
    is_late: Callable[[], bool]  # whether the hook process has stopped waiting for the answer

    entries: Sequence[Entry] = ()  # what the journal kept of the event, redacted
    earlier: Sequence[Note] = ()  # what the steps before this one returned
    _lookups: dict[object, asyncio.Task[Any]] = field(default_factory=dict)

    @property
    def call(self) -> Call:
        """The event's tool call, or a blank one."""
        return self.event.call or Call(tool="")

    @property
    def client(self) -> Client:
        return Client(self.dialect.name, self.launched_in)

    def withheld(self) -> Withheld:
        """When the agent last saw something private or excluded. A subagent shares that with its parent."""
        return self.conversations.live.get(main_agent(self.conversation.id), self.conversation).withheld

    @property
    def source(self) -> str:
        """How what is learned here is cited."""
        return f"{self.dialect.name}:{main_agent(self.conversation.id)}"

    def will_be_heard(self) -> bool:
        """Whether an answer that is given at once would reach the model."""
        return self.event.moment in self.dialect.hears and not self.is_late()

    def remembered(self, key: str) -> Fact | None:
        """What a note of an earlier hook gave under this key, in `remember` or `remember_always`."""
        heard = self.conversation.heard
        return heard.facts.get(key, heard.lasting_facts.get(key))

    def has_heard(self, note: Note) -> bool:
        return bool(note.once) and note.once in self.conversation.heard.said

    def known_ids(self) -> set[str]:
        """The memories and messages that the agent has in its context, or is about to be told."""
        return set(self.conversation.heard.said).union(*(note.ids for note in self.earlier))

    async def cached(self, look_up: Callable[["Context"], Coroutine[Any, Any, T]]) -> T:
        """The result of a lookup that several steps need. It runs once for the event."""
        if look_up not in self._lookups:
            self._lookups[look_up] = asyncio.create_task(look_up(self), name="hook lookup")
        result: T = await self._lookups[look_up]
        return result

    async def caller_in(self, folder: str) -> Caller:
        """The conversation as a caller in the repository around `folder`, which need not be its own."""
        place = await self.hub.projects.resolve({"cwd": folder})
        return self.caller.moved(self.hub.projects, place) if place.project else self.caller


class Step(NamedTuple):
    run: Callable[[Context], Awaitable[Sequence[Note]]]
    at: Collection[Moment] = frozenset(Moment)
    in_background: bool = False  # the next steps start while it waits, so it must not be one that stops a call
