"""The conversations that are going on. Each is an agent, and so is each subagent that its client tells apart."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from agent_memory.agents.events import TranscriptReader, WaitKind
from agent_memory.conversations.gauges import Gauges
from agent_memory.conversations.history import History, Mark
from agent_memory.conversations.names import UnhookedTerminals, name_for
from agent_memory.conversations.withholding import Withheld
from agent_memory.hub.caller import Caller
from agent_memory.platform import processes
from agent_memory.privacy.erasure import Erasure
from agent_memory.projects.lookup import Projects
from agent_memory.text.markdown import one_line
from agent_memory.text.names import SUBAGENT_MARK, fold, main_agent, same
from cortexdb.model import new_id

Fact = str | bool
BRIEFED = "briefed"  # the fact that the agent has had its brief
BASE_COMMIT = "base"  # the lasting fact of which commit its work tree was at when it began

IDLE_LIMIT = 30 * 60

_MOST_SAID = 2000


def never_block(one: str, other: str) -> bool:
    """An agent is never in its own way, nor in its parent's or its child's."""
    one, other = fold(one), fold(other)
    return one in (other, main_agent(other)) or other == main_agent(one)


@dataclass(slots=True, kw_only=True)
class Heard:
    """What the agent has been told. `hooks/delivery.py` fills it in from the notes that a hook's steps return."""

    said: list[str] = field(default_factory=list)  # ids of memories and messages, and keys of what is said once
    facts: dict[str, Fact] = field(default_factory=dict)
    lasting_facts: dict[str, Fact] = field(default_factory=dict)
    since: float = 0.0  # when its context began; what it said before then, it no longer knows

    def clear(self, now: float) -> None:
        """Its context has begun anew. Only the lasting facts stay."""
        self.said, self.facts, self.since = [], {}, now


@dataclass(slots=True, weakref_slot=True, eq=False, kw_only=True)
class Conversation:
    id: str
    client: str
    name: str
    project: str
    root: str | None
    started_at: float
    seen_at: float
    ended_at: float | None = None
    process: str | None = None  # the client's, which runs its hooks
    terminal: str | None = None  # the process that its user types in, if `process` is a daemon that many share
    inherited_name: str = ""  # AGENT_NAME as its hooks and commands have it, which may be another conversation's name
    delegated: bool = False  # another agent started it, and wrote its prompts
    working: bool = False  # in a turn
    work: str = ""  # the first line of its latest request, unless that was made outside its project
    work_at: float = 0.0
    away: bool = False  # this turn has been outside its project
    withheld: Withheld = ""  # when its agent last saw something of which nothing may be kept
    unsummarised: bool = False
    transcript: str = ""
    offset: int = 0  # how far its transcript has been read
    scheduled: list[str] = field(default_factory=list)  # fingerprints of prompts that it has written to itself
    waits_for: WaitKind | None = None
    wait_reason: str = ""
    waits_on: str = ""  # a digest of the call that it asks about, if its client names one
    news: list[str] = field(default_factory=list)  # to say whenever it next listens, in this turn or a later one
    heard: Heard = field(default_factory=Heard)

    # Not saved.
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    reader: TranscriptReader | None = None
    queued_notes: list[str] = field(default_factory=list)  # to say in this turn, as soon as the model will hear it
    announced_at: float = 0.0  # when its presence was last renewed
    in_command: bool = False  # a shell command of its own is running

    @property
    def is_subagent(self) -> bool:
        return SUBAGENT_MARK in self.id

    @property
    def depends_on(self) -> list[str]:
        """The processes whose exit ends it."""
        return [process for process in (self.process, self.terminal) if process]

    @property
    def generated_name(self) -> str:
        """The name that is its own whatever AGENT_NAME says."""
        return self.name_under(name_for(main_agent(self.id)))

    def name_under(self, parent: str) -> str:
        """Its name, if the whole conversation is called `parent`."""
        return f"{parent}{SUBAGENT_MARK}{self.id.partition(SUBAGENT_MARK)[2][-6:]}" if self.is_subagent else parent

    def has_exited(self) -> bool:
        return not all(map(processes.is_alive, self.depends_on))

    def take_up(self, request: str, at: float) -> None:
        """Make a new request its work, which its presence has yet to show."""
        first = next(iter(request.strip().splitlines()), "")
        self.work, self.work_at, self.announced_at = one_line(first, 160), at, 0


class WaitListener:
    """The component that tells the user of a waiting agent. Reach it by `hub.peek`, so that no wait is lost."""

    def on_wait(self, agent: Caller, kind: str, reason: str) -> None:
        """The agent has begun to wait: for a permission, for an answer, or because it is stuck in a loop."""


class Sessions:
    """Which session a call belongs to. A conversation is one session.

    Calls from no conversation share one for each agent and project, until it has been idle for 30 minutes.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.gauges = Gauges(clock)  # session_journal saves them

    def of(self, caller: Caller, session_id: str | None = None) -> str:
        if known := session_id or caller.session:
            return known
        id = self.current(caller) or new_id()
        self.gauges.set(f"{caller.project}/{caller.agent}", {"id": id})
        return id

    def current(self, caller: Caller) -> str | None:
        """The session that the agent's calls from no conversation share. Looking does not keep it alive."""
        return self.gauges.get(f"{caller.project}/{caller.agent}", IDLE_LIMIT).get("id")

    def key(self, caller: Caller, session_id: str | None) -> str:
        """A key for the session's own gauges."""
        return f"{caller.project}/{self.of(caller, session_id)}"


class Conversations:
    """What the service holds in memory of conversations. All daemons share it, and it outlives their restarts."""

    def __init__(self, clock: Callable[[], float], projects: Projects) -> None:
        self._projects = projects
        self.sessions = Sessions(clock)
        self.live: dict[str, Conversation] = {}
        self.unhooked = UnhookedTerminals()
        self.history = History()

    async def erase(self, erasure: Erasure) -> None:
        """Take a forgotten text out of what is held in memory. It waits for each conversation's lock."""
        live, erased = self.live, erasure.traces.erased

        def erased_mark(mark: Mark) -> str:
            traces = erasure.within(live[mark.session].project) if mark.session in live else erasure.traces
            return traces.erased(erasure.without_conversations(mark.text))

        self.history.erase(erased_mark)
        for conversation in [each for each in live.values() if erasure.covers(each.project)]:
            async with conversation.lock:
                conversation.work = erased(conversation.work)
                conversation.wait_reason = erased(conversation.wait_reason)
                conversation.queued_notes[:] = map(erased, conversation.queued_notes)
                conversation.news[:] = map(erased, conversation.news)

    def active_projects(self) -> set[str]:
        return {conversation.project for conversation in self.live.values()}

    def called(self, project: str, agent: str, with_subagents: bool = False) -> list[Conversation]:
        """An agent's conversations in a project, the latest first."""
        live = self.live.values()
        named = (c for c in live if same(agent, c.name) or (with_subagents and same(agent, main_agent(c.name))))
        return sorted((c for c in named if self._projects.current_id(c.project) == project), key=lambda c: -c.seen_at)

    def around(self, ancestors: Sequence[str], sessions: Sequence[str], agent: str | None) -> Conversation | None:
        """The conversation that a process runs in, from its ancestors and the session ids in its environment.

        An id can be out of date (an MCP server outlives a /clear) or belong to an outer client that ran this one.
        """
        whole = (c for c in self.live.values() if not c.is_subagent)
        candidates = [c for c in whole if agent in (None, c.name, c.inherited_name)]
        for process in ancestors:
            if hosted := [c for c in candidates if c.process == process]:
                return _first_with_id(hosted, sessions) or max(hosted, key=lambda c: c.seen_at)
        return _first_with_id(candidates, sessions)

    def namesakes_projects(self, conversation: Conversation) -> set[str]:
        """The other projects in which a live conversation has its name. What that name holds there is not its own."""
        namesakes = (c for c in self.live.values() if same(c.name, main_agent(conversation.name)))
        projects = {self._projects.current_id(c.project) for c in namesakes}
        return projects - {self._projects.current_id(conversation.project)}

    def claimant(self, conversation: Conversation, project: str) -> str:
        """The name under which it claims a file. Away from its own project, a namesake might have the same claim."""
        is_away = project != self._projects.current_id(conversation.project)
        is_shared = is_away and self.namesakes_projects(conversation)
        return conversation.generated_name if is_shared else conversation.name

    def has_read(self, session: str | None, ids: Iterable[str]) -> None:
        """What a conversation has looked up itself need not be told to it."""
        if conversation := self.live.get(session or ""):
            conversation.heard.said = list(dict.fromkeys([*conversation.heard.said, *ids]))[-_MOST_SAID:]


def _first_with_id(conversations: Iterable[Conversation], ids: Sequence[str]) -> Conversation | None:
    return next((conversation for conversation in conversations if conversation.id in ids), None)
