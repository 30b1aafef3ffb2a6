"""Presence, claims, messages, events and pauses."""

from typing import Any, Literal, NotRequired, TypedDict

from agent_memory.client.arguments import (
    Count,
    Json,
    Limit,
    Name,
    PathText,
    Seconds,
    Text,
    TextOrBlank,
    Wait,
)
from agent_memory.client.operations.conversations import Pressure
from agent_memory.client.operations.declaration import served_by


def address(agent: str, member: str | None) -> str:
    """A name that is no other agent's in the team. Mail and a task's owner take it."""
    return f"{agent}@{member}" if member else agent


class Presence(TypedDict):
    agent: str
    work: str
    client: str | None  # if it is a conversation
    project: str | None
    worktree: str | None
    machine: str
    at: str
    expires_at: str
    member: str | None  # the teammate whose it is; None for one's own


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


class Claim(TypedDict):
    granted: bool  # if not, the other keys describe the claim in the way
    resource: str
    holder: str | None
    reason: str
    project: str | None
    worktree: str | None
    machine: str | None
    automatic: bool
    expires_at: str | None
    token: int | None  # rises with each new grant, and stays the same on renewal
    held: str | None  # the holder's own resource, which may be wider than the one asked for
    member: str | None  # the teammate whose it is; None for one's own
    released: NotRequired[bool]


class Message(TypedDict):
    id: str
    sender: str
    recipient: str
    subject: str
    body: str
    reply_to: str | None
    thread: str  # the id of the first message
    project: str | None
    at: str
    expires_at: str
    acked_by: list[str]
    member: str | None  # the teammate who sent it; None for one's own
    recipient_member: str | None  # the teammate whose agent it is for
    queued: bool  # it waits on this machine until the team can be reached


class Event(TypedDict):
    id: str
    topic: str
    data: Any
    author: str
    project: str | None
    at: str
    member: str | None  # the teammate whose it is; None for one's own


class CoordinationOperations:
    @served_by("agent_coord")
    def coord_presence(self, agent: Name, work: TextOrBlank, *, ttl: Seconds = 1800) -> Agent:
        """Say what an agent is working on.

        ttl: How long until the entry lapses.
        """

    @served_by("agent_coord", reads=True)
    def coord_who(self) -> list[Agent]:
        """The agents that are here now."""

    @served_by("agent_coord", creates_project=False)
    def coord_leave(self, agent: Name) -> list[Claim]:
        """End an agent's presence and release all its claims."""

    @served_by("agent_coord")
    def coord_claim(self, agent: Name, resource: PathText, *, ttl: Seconds = 900, reason: TextOrBlank = "") -> Claim:
        """Claim a path, folder, glob or any name. Its holder renews by claiming again.

        ttl: How long until the claim lapses.
        reason: What to tell whoever is refused.
        """

    @served_by("agent_coord", creates_project=False)
    def coord_release(self, agent: Name, resource: PathText) -> Claim:
        """Give up a claim. Another agent's claim stays, and is described in the result."""

    @served_by("agent_coord", reads=True)
    def coord_claims(self) -> list[Claim]:
        """The claims that are held now."""

    @served_by("agent_msgqueue", signed=True, spoolable=True)
    def msg_send(
        self, sender: Name, recipient: Name, subject: Text, body: TextOrBlank = "", *, reply_to: Name | None = None
    ) -> Message:
        """Send a message. The recipient "*" is every other agent in the project, present or later.

        A teammate's agent is NAME@MEMBER, or just NAME if nobody else has one.

        body: The message's text.
        reply_to: The id of the message that this answers.
        """

    @served_by("agent_msgqueue", reads=True)
    def msg_inbox(self, agent: Name, *, wait: Wait = 0) -> list[Message]:
        """The messages that an agent has not acknowledged, oldest first.

        wait: How long to wait while there is none.
        """

    @served_by("agent_msgqueue", creates_project=False)
    def msg_ack(self, agent: Name, id: Name) -> Message:
        """Take a message out of an agent's inbox."""

    @served_by("agent_msgqueue", reads=True)
    def msg_outbox(self, agent: Name) -> list[Message]:
        """The messages that an agent has sent, with who acknowledged them."""

    @served_by("agent_msgqueue", reads=True)
    def msg_list(self, limit: Limit = 50, offset: Count = 0, thread: Name | None = None) -> list[Message]:
        """The project's messages, whoever they are for, newest first.

        limit: The most to give.
        offset: How many to pass over first.
        thread: Only this thread: the id of its first message.
        """

    @served_by("pg_broadcast", signed=True, spoolable=True)
    def publish(self, topic: Name, data: Json) -> Event:
        """Add an event to the project's feed. Its data is any JSON value."""

    @served_by("pg_broadcast", reads=True)
    def events(self, after: Name | None = None, *, wait: Wait = 0, limit: Limit = 10_000) -> list[Event]:
        """Events, oldest first.

        after: The id of the last event that was seen.
        wait: How long to wait while there is none.
        limit: The most to give.
        """

    @served_by("agent_coord")
    def agent_pause(self, agent: Name, reason: TextOrBlank = "") -> Agent:
        """Stop an agent's tool calls, and its subagents', until it is resumed.

        reason: What the agent is told.
        """

    @served_by("agent_coord")
    def agent_resume(self, agent: Name) -> Agent:
        """Let a paused agent use its tools again."""
