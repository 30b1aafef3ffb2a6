"""Hooks, sessions and their gauges."""

from agent_memory import results
from agent_memory.arguments import Compared, Count, Folder, Limit, Monotonic, Name, Paths, Raw, Text, TextOrBlank, Texts
from agent_memory.operations.declaring import served_by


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
    def get_journal(self, session_id: Name | None = None, *, limit: Limit = 200) -> list[results.JournalEntry]:
        """The latest of what hooks recorded of a conversation, oldest first.

        session_id: The conversation; by default the caller's own, else the project's latest.
        limit: The most entries to give.
        """

    @served_by("session_journal")
    def import_transcript(self, path: Folder) -> results.TranscriptReport:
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
    ) -> results.SessionState:
        """Save where work stands. It replaces this session's earlier state.

        next_steps: What to do next.
        open_questions: What is not settled.
        files: The files that were touched.
        session_id: The session; by default this agent's current one.
        """

    @served_by("session_journal", reads=True)
    def get_session(self, session_id: Name | None = None) -> results.SessionState:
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
    ) -> results.Loop:
        """Count a tool call, and say whether the agent is going round in a loop.

        args_hash: The call's arguments, or a hash of them.
        output_hash: A hash of its output. Changing output is progress.
        session_id: The session; by default this agent's current one.
        command: The shell command, if it was one. Polling is not a loop.
        """

    @served_by("context_pressure")
    def pressure_tick(self, tool: Text, output_chars: Count = 0, *, session_id: Name | None = None) -> results.Pressure:
        """Add a tool's output to the session's tokens, and say whether to flush.

        output_chars: The length of the output; four characters count as a token.
        session_id: The session; by default this agent's current one.
        """

    @served_by("context_pressure")
    def pressure_flush(self, *, session_id: Name | None = None) -> results.Pressure:
        """Start the session's count of tokens afresh.

        session_id: The session; by default this agent's current one.
        """
