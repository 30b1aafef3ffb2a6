"""Watching and steering agents."""

from typing import TypedDict

from agent_memory.client.arguments import Count, Json, Limit, Name, TextOrBlank
from agent_memory.client.operations.coordination import Agent, Task
from agent_memory.client.operations.declaration import served_by

HANDED_OFF = "Handed off in task "  # how a leased task's `error` begins while a handoff carries it
HANDOFF_FROM = "Handoff from "  # how the title of a handoff's task begins
WORK_TREE = "Work tree: "  # and the last line of its body, if it has one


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
    # What befell it: paused, resumed, waiting, handoff, event.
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


class SteeringOperations:
    @served_by("agent_coord")
    def agent_pause(self, agent: Name, reason: TextOrBlank = "") -> Agent:
        """Stop an agent's tool calls, and its subagents', until it is resumed.

        reason: What the agent is told.
        """

    @served_by("agent_coord")
    def agent_resume(self, agent: Name) -> Agent:
        """Let a paused agent use its tools again."""

    @served_by("session_journal")
    def handoff(
        self, agent: Name, to: Name | None = None, reason: TextOrBlank = "", *, session_id: Name | None = None
    ) -> Task:
        """Move an agent's goal, state, files, claims and leased tasks to another agent, in a task.

        to: The receiver; by default, whoever takes the task from the queue.
        reason: What both agents are told.
        session_id: The conversation meant, if several have had that name; by default the latest.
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
