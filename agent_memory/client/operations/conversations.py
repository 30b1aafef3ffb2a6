"""Hooks, sessions and their gauges."""

from typing import Literal, NotRequired, TypedDict

from agent_memory.client.arguments import (
    Compared,
    Count,
    Folder,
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
    kind: str  # prompt, command, edit, plan or closing
    text: str
    failed: bool | None
    output: str  # of a command that failed


class TranscriptReport(TypedDict):
    skipped: str | None  # why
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
        """Take a summary, standing orders and fixes from one transcript of Claude Code, Codex or Gemini CLI."""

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
