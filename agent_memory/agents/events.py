"""What agent clients report, in one neutral form, whether through a hook or in a transcript."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from agent_memory.agents.layout import Layout

Json = Mapping[str, Any]
WaitKind = Literal["permission", "question"]


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    WAITING = auto()  # for its user, who is being asked something
    EDITED = auto()  # a file has changed, and the client reports that apart from the tool call
    BEFORE_COMPACTION = auto()
    COMPACTED = auto()  # from a client that does not start again after it
    CLOSING = auto()  # the agent's message to its user
    CORRECTION = auto()  # the user has rejected a call, and typed what to do instead
    PLAN_ACCEPTED = auto()
    COMPACTION_SUMMARY = auto()
    TURN_END = auto()
    END = auto()
    # Only transcripts have these.
    USAGE = auto()
    INTERRUPTED = auto()


@dataclass(slots=True, kw_only=True)
class Call:
    """A tool call."""

    tool: str
    id: str = ""
    arguments: str = ""  # as JSON, to tell one call from another
    command: str = ""
    folder: str = ""  # where the command starts, if the tool is told
    paths: Sequence[str] = ()  # that it writes
    content: str = ""  # that it writes
    plan: Sequence[str] | None = None  # the unfinished items, if it sets the agent's to-do list
    todo: str = ""  # the id of an item, if `plan` replaces only that one
    schedules: str = ""  # the fingerprint of a prompt that the client is to send later, in the user's name
    question: str = ""  # that it puts to the user
    output: str = ""
    failed: bool | None = None  # `None` if the client does not say


@dataclass(slots=True, kw_only=True)
class Event:
    moment: Moment
    session: str = ""
    subagent: str = ""
    cwd: str = ""
    transcript: str = ""
    text: str = ""
    call: Call | None = None
    resumed: bool = False  # at a start: the model still has its earlier context
    cleared: bool = False  # at a start: its user has put it in the place of another conversation
    by_user: bool = True  # of a prompt: no agent or program wrote it
    excluded: bool = False  # it happened where AGENT_EXCLUDE applies, so a hook has spooled nothing else of it
    withheld: bool = False  # something private or excluded has been left out of it
    branch: str = ""  # if a transcript names it
    waits_for: WaitKind = "permission"
    waits_on: str = ""  # the command or file, from a client that does not give the whole call
    rejected: str = ""  # of a correction: the tool, and its command or file
    tokens: int = 0
    window: int = 0
    at: float | None = None


class Reply(NamedTuple):
    context: str = ""
    stop: str = ""  # why the tool must not run
    notice: str = ""  # for the user, not the model


class TranscriptReader(Protocol):
    """Fed a transcript's rows in order, from any row on. It learns where the conversation was as it goes."""

    session: str
    cwd: str
    is_subagent: bool

    def feed(self, row: Json) -> Iterator[Event]: ...


class Transcripts(NamedTuple):
    reader: Callable[[], TranscriptReader]
    find: Callable[[Path, Mapping[str, str]], list[Path]]  # from the user's home and environment
    # The project of a transcript whose rows do not name it, given the folders of the known projects.
    folder_of: Callable[[Path, Collection[str]], str] = lambda *_: ""
    revision: int = 1  # raise it when the reader learns a new form, so that imported files are read again


class SharedDaemon(NamedTuple):
    """A process that runs the conversations of many terminals, with an environment that is not theirs."""

    is_one: Callable[[str], bool]
    # From the daemon, the session's id if it is new, and the processes that are busy with other conversations.
    terminal_of: Callable[[str, str | None, Collection[str]], str | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class Dialect:
    """All that Atlas knows of one agent client."""

    name: str
    parse: Callable[[Json], list[Event]]
    render: Callable[[Json, Reply], Json]  # from the hook's input and what to say
    layout: Callable[[Path, Path | None], Layout]  # from the user's home, and the folder that `moved_by` names
    moved_by: str = ""  # the environment variable that moves its settings
    # The moments at which a hook's answer reaches the model, and stays in its context.
    hears: frozenset[Moment] = frozenset(
        {Moment.START, Moment.PROMPT, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.CORRECTION}
    )
    # The moments at which it shows its user a notice.
    shows: frozenset[Moment] = frozenset({Moment.PROMPT, Moment.AFTER_TOOL, Moment.CORRECTION})
    transcripts: Transcripts | None = None
    daemon: SharedDaemon | None = None
    outcomes_in_transcript: bool = False  # its hooks do not say whether a command failed
    summaries_in_transcript: bool = False  # its hooks do not give the summary of a compaction
