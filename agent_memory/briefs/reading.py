"""What the sections of a brief are read from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection

from agent_memory.briefs.layout import Entry
from agent_memory.briefs.remembered import cite
from agent_memory.briefs.surroundings import Surroundings
from agent_memory.conversations.summary import names_a_cause
from agent_memory.hub.caller import Caller
from agent_memory.notes.directives import Client
from agent_memory.recall.store import is_saved_by_hand
from agent_memory.text.names import main_agent
from cortexdb import search
from cortexdb.model import GLOBAL, Memory

_MOST_STATES = 30


@dataclass(kw_only=True)
class Reading:
    """One brief's view of CortexDB and of the other daemons. It is used in one read, off the event loop."""

    db: Connection
    caller: Caller
    now: float
    most: int  # entries to fetch for a section; more could never fit
    around: Surroundings
    query: str
    related: Sequence[Memory]  # to the query
    client: Client | None  # if a hook gives the brief
    loaded: Collection[str]  # the texts of directive sections that the client has loaded itself
    constraints: Sequence[str]  # what the user said before the conversation was compacted

    @property
    def is_unasked(self) -> bool:
        """A brief that nobody asked for is read in every conversation, so it holds less."""
        return self.client is not None

    def among(self, *categories: str) -> search.Filter:
        return search.Filter(
            now=self.now,
            projects=self.caller.visible,
            categories=categories,
            worktree=self.caller.root,
            include_muted=False,
        )

    def count(self, category: str) -> int:
        return search.count(self.db, self.among(category))

    def cited(self, memory: Memory) -> Entry:
        return cite(memory, self.now, is_global=memory.project == GLOBAL != self.caller.project)

    def entries(self, memories: Iterable[Memory]) -> list[Entry]:
        return [self.cited(memory) for memory in memories]

    def is_own(self, state: Memory) -> bool:
        return state.key == main_agent(self.caller.session or "")

    def is_here(self, state: Memory) -> bool:
        return state.details.get("worktree") in (None, self.caller.root)

    @cached_property
    def states(self) -> list[Memory]:
        """This machine's latest session states in the project: this conversation's first, and then this work tree's."""
        project = self.caller.project
        among = search.Own(now=self.now, projects=[project], categories=["session"], include_muted=False)
        own = search.by_keys(self.db, project, "session", [main_agent(self.caller.session or "")])
        others = [state for state in search.newest(self.db, among, _MOST_STATES) if not self.is_own(state)]
        others.sort(key=lambda state: not self.is_here(state))
        others[:3] = sorted(others[:3], key=_is_only_talk)
        return [state for state in own if not state.muted] + others

    @cached_property
    def stopped(self) -> list[Memory]:
        """Those of `states` that nobody else is still at work on."""
        return [state for state in self.states if state.author not in self.around.colleagues]

    @property
    def focus(self) -> str:
        """What lessons and directives are chosen by."""
        return self.query or (self.stopped[0].text[:1000] if self.stopped else "")


def _is_only_talk(state: Memory) -> bool:
    """A quick question in between should not hide where the work before it stopped."""
    left = state.files or state.details.get("next_steps") or state.details.get("open_questions")
    return not left and not is_saved_by_hand(state) and not names_a_cause(state)
