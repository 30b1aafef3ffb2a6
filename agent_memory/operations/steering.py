"""Watching and steering agents."""

from agent_memory import results
from agent_memory.arguments import Count, Json, Limit, Name, TextOrBlank
from agent_memory.operations.declaring import served_by


class SteeringOperations:
    @served_by("agent_coord")
    def agent_pause(self, agent: Name, reason: TextOrBlank = "") -> results.Agent:
        """Stop an agent's tool calls, and its subagents', until it is resumed.

        reason: What the agent is told.
        """

    @served_by("agent_coord")
    def agent_resume(self, agent: Name) -> results.Agent:
        """Let a paused agent use its tools again."""

    @served_by("session_journal")
    def handoff(
        self, agent: Name, to: Name | None = None, reason: TextOrBlank = "", *, session_id: Name | None = None
    ) -> results.Task:
        """Move an agent's goal, state, files, claims and leased tasks to another agent, in a task.

        to: The receiver; by default, whoever takes the task from the queue.
        reason: What both agents are told.
        session_id: The conversation meant, if several have had that name; by default the latest.
        """

    @served_by("session_journal")
    def notify(self, event: Json, *, session_id: Name | None = None) -> results.TimelineEntry:
        """Add an event, a JSON object, to a conversation's history.

        session_id: The conversation; by default the one that the event names, else the caller's own.
        """

    @served_by("session_journal", reads=True)
    def list_conversations(self, limit: Limit = 50, offset: Count = 0) -> results.Conversations:
        """Conversations, the latest first.

        limit: The most to give.
        offset: How many to skip.
        """

    @served_by("session_journal", reads=True)
    def get_timeline(self, session_id: Name | None = None, limit: Limit = 200, offset: Count = 0) -> results.Timeline:
        """The latest of what happened in a conversation and what Atlas told it, oldest first.

        session_id: The conversation, or its agent's name; by default the caller's own, else the latest.
        limit: The most entries to give.
        offset: How many of the newest to skip.
        """
