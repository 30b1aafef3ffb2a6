"""Conversations: their hooks, journals and timelines, session state, loops and context pressure."""

from typing import Literal, NotRequired, TypedDict

from agent_memory.client.arguments import (
    Compared,
    Count,
    Folder,
    Json,
    Limit,
    Monotonic,
    Name,
    Paths,
    Raw,
    Text,
    TextOrBlank,
    Texts,
)
from agent_memory.client.operations.declaration import served_by
from agent_memory.client.operations.memory import Memory

# What a passage's origin is called, for its readers.
SPEAKERS = {
    "prompt": "The user asked",
    "correction": "The user rejected a call",
    "plan": "The user accepted this plan",
    "closing": "The agent answered",
    "compaction": "The client summed up",
}


class SessionState(TypedDict):
    id: str  # of the memory that holds it
    session_id: str
    agent: str | None
    project: str | None
    worktree: str | None
    summary: str
    next_steps: list[str]
    open_questions: list[str]
    files: list[str]
    at: str


class JournalEntry(TypedDict):
    at: str
    kind: str  # prompt, correction, command, edit, plan, accepted_plan, closing or compaction
    text: str
    failed: bool | None
    output: str  # of a command that failed; for a correction, the call that was rejected


class Said(TypedDict):
    """A message of a conversation, put together from its passages."""

    origin: str  # prompt, correction, plan, closing or compaction
    at: str
    branch: str | None
    text: str
    ids: list[str]  # of its passages


class ForgottenConversation(TypedDict):
    session_id: str
    passages: int
    remains: list[str]


class TranscriptReport(TypedDict):
    skipped: str | None  # why
    passages: int
    summaries: int
    lessons: int
    fixes: int


class Loop(TypedDict):
    loop: bool
    count: int  # repeats of the call, or rounds of its cycle
    mayday: NotRequired[str]
    new: NotRequired[bool]  # this call is the one that made it a loop


class Pressure(TypedDict):
    action: Literal["ok", "recommend_flush", "urgent_flush"]
    tokens: int
    limit: int


class Conversation(TypedDict):
    session_id: str
    agent: str
    client: str
    project: str | None
    worktree: str | None
    work: str  # its latest request, in a line
    started_at: str
    seen_at: str
    ended_at: str | None
    told_tokens: int  # of all that Atlas told it and its subagents


class Conversations(TypedDict):
    conversations: list[Conversation]
    total: int


class TimelineEntry(TypedDict):
    at: str
    # What it did: prompt, command, edit, plan, closing. What Atlas told it: brief, told, stopped.
    # What happened to it: paused, resumed, waiting, handoff, event.
    kind: str
    text: str
    subagent: str | None
    failed: bool | None
    output: str  # of a command that failed
    tokens: int  # that Atlas's words cost; 0 for the rest
    link: str | None  # of a handoff: the other conversation's id, once there is one
    task: str | None  # of a handoff: the task that carries it


class PressurePoint(TypedDict):
    at: str
    tokens: int
    limit: int


class Timeline(TypedDict):
    conversation: Conversation
    entries: list[TimelineEntry]
    total: int  # of its entries
    pressure: list[PressurePoint]  # oldest first, from its whole life; at most 200


class ConversationOperations:
    @served_by("session_journal", spoolable=True)
    def answer_hook(
        self,
        client: Name,
        input: Raw,
        deadline: Monotonic,
        *,
        folder: Folder | None = None,
        process: Name | None = None,
        task_title: TextOrBlank | None = None,
    ) -> str:
        """The JSON to print for a hook's input. `agent-memory hook` sends this, and waits until the monotonic deadline.

        folder: The project's folder, if the client gives it apart.
        process: The client's process, for an event that was spooled.
        task_title: Of the task that a worker gave the agent. It is recorded in place of the prompt.
        """

    @served_by("session_journal", reads=True)
    def get_journal(self, session_id: Name | None = None, *, limit: Limit = 200) -> list[JournalEntry]:
        """The latest of what hooks recorded of a conversation, oldest first.

        session_id: The conversation; by default the caller's own, else the project's latest.
        limit: The most entries to give.
        """

    @served_by("session_journal")
    def import_transcript(self, path: Folder) -> TranscriptReport:
        """Take passages, a summary, standing orders and fixes from a transcript of Claude Code, Codex or Gemini CLI."""

    @served_by("session_journal", reads=True)
    def read_around(self, id: Name, *, messages: Count = 2) -> list[Said]:
        """The message that a passage is from, and those before and after it in its conversation, oldest first.
        It also takes any other memory that a conversation stored.

        messages: How many to give on each side.
        """

    @served_by("session_journal", creates_project=False)
    def share_passage(self, id: Name) -> Memory:
        """Give one passage to the team, as a fact. No passage leaves this machine otherwise."""

    @served_by("session_journal", creates_project=False, extra_time=60)
    def forget_conversation(self, session_id: Name) -> ForgottenConversation:
        """Erase a conversation's passages, automatic summary and journal. No import or restore brings them back.
        Its facts, decisions, lessons and fixes stay. It also takes the name of the conversation's agent.
        """

    @served_by("session_journal", spoolable=True)
    def write_session(
        self,
        summary: Text,
        *,
        next_steps: Texts = (),
        open_questions: Texts = (),
        files: Paths = (),
        session_id: Name | None = None,
    ) -> SessionState:
        """Save where work stands. It replaces this session's earlier state.

        next_steps: What to do next.
        open_questions: What is not settled.
        files: The files that were touched.
        session_id: The session; by default this agent's current one.
        """

    @served_by("session_journal", reads=True)
    def get_session(self, session_id: Name | None = None) -> SessionState:
        """A session's state.

        session_id: The session; by default the caller's own, else the project's latest.
        """

    @served_by("loop_detector")
    def record_call(
        self,
        tool: Text,
        args_hash: Compared = "",
        *,
        output_hash: Compared = "",
        session_id: Name | None = None,
        command: Compared = "",
    ) -> Loop:
        """Count a tool call, and say whether the agent is going round in a loop.

        args_hash: The call's arguments, or a hash of them.
        output_hash: A hash of its output. Changing output is progress.
        session_id: The session; by default this agent's current one.
        command: The shell command, if it was one. Polling is not a loop.
        """

    @served_by("context_pressure")
    def pressure_tick(self, tool: Text, output_chars: Count = 0, *, session_id: Name | None = None) -> Pressure:
        """Add a tool's output to the session's tokens, and say whether to flush.

        output_chars: The length of the output; four characters count as a token.
        session_id: The session; by default this agent's current one.
        """

    @served_by("context_pressure")
    def pressure_flush(self, *, session_id: Name | None = None) -> Pressure:
        """Start the session's count of tokens afresh.

        session_id: The session; by default this agent's current one.
        """

    @served_by("session_journal")
    def notify(self, event: Json, *, session_id: Name | None = None) -> TimelineEntry:
        """Add an event, a JSON object, to a conversation's history.

        session_id: The conversation; by default the one that the event names, else the caller's own.
        """

    @served_by("session_journal", reads=True)
    def list_conversations(self, limit: Limit = 50, offset: Count = 0) -> Conversations:
        """Conversations, the latest first.

        limit: The most to give.
        offset: How many to skip.
        """

    @served_by("session_journal", reads=True)
    def get_timeline(self, session_id: Name | None = None, limit: Limit = 200, offset: Count = 0) -> Timeline:
        """The latest of what happened in a conversation and what Atlas told it, oldest first.

        session_id: The conversation, or its agent's name; by default the caller's own, else the latest.
        limit: The most entries to give.
        offset: How many of the newest to skip.
        """
