from typing import Literal, TypedDict

from agent_memory.results.conversations import Pressure
from agent_memory.results.coordination import Presence

HANDED_OFF = "Handed off in task "  # how a leased task's `error` begins while a handoff carries it
HANDOFF_FROM = "Handoff from "  # how the title of a handoff's task begins
WORK_TREE = "Work tree: "  # and the last line of its body, if it has one


class Agent(Presence):
    paused: bool
    pause_reason: str
    waiting: bool  # for its user
    waiting_for: Literal["permission", "question", "mayday"] | None
    waiting_reason: str
    session_id: str | None  # of its conversation
    working: bool  # its conversation is in a turn
    pressure: Pressure | None
    loop: str | None  # what it repeats, while it goes round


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
