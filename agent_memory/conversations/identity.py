"""Identity: the name that a conversation gets as it begins or resumes. In a project, no two live ones share one."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from agent_memory.agents.events import Dialect, Event, Moment, SharedDaemon
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.names import (
    UNTRACEABLE_CLIENT,
    agent_name_in,
    name_for,
    reservation_address,
    reservation_holder,
)
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.platform import processes
from agent_memory.text.names import main_agent


class _Origin(NamedTuple):
    """Where a conversation's user started it."""

    agent_name: str  # the AGENT_NAME that was set there
    terminal: str | None = None
    delegated: bool = False  # not by a user at all, but by another agent's command


class Identities:
    def __init__(self, hub: Hub, conversations: Conversations, lifecycle: Lifecycle) -> None:
        self._hub = hub
        self._conversations = conversations
        self._lifecycle = lifecycle
        self._naming = asyncio.Lock()

    def session_of(self, event: Event, process: str | None) -> str:
        """A conversation that is resumed while it is still open elsewhere goes on as two, the later under a new id."""
        live = self._conversations.live
        first, second = live.get(event.session), f"{event.session}+{process}"
        if event.resumed and first and first.process and process and first.process != process:
            return event.session if first.has_exited() else second
        return second if second in live else event.session

    async def admit(
        self, dialect: Dialect, conversation: Conversation, event: Event, agent_name: str, process: str | None
    ) -> Conversation:
        """Make it live, under its name. `agent_name` and `process` are those of the hook that reported the event."""
        live = self._conversations.live
        if conversation.is_subagent:
            parent = live.get(main_agent(conversation.id))
            conversation.name = conversation.name_under(parent.name) if parent else conversation.generated_name
            return self._enter(dialect, live.get(conversation.id, conversation), process)
        origin = await asyncio.to_thread(_origin, dialect, conversation, event, agent_name, process, [*live.values()])
        wanted = origin.agent_name or conversation.name
        is_reserved = await asyncio.to_thread(self._is_reserved, wanted, dialect, conversation, process)
        async with self._naming:
            conversation = live.get(conversation.id, conversation)  # a hook that ran beside this one may be first
            await self._end(other for other in self._holders(wanted, conversation) if other.has_exited())
            if conversation.id not in live:
                await self._end(self._replaced(event, origin.terminal, process))
                if event.moment is Moment.START and not dialect.daemon:  # a daemon's AGENT_NAME may be another's
                    await self._end(_idle_in(process, self._holders(wanted, conversation)))
                is_taken = is_reserved or self._holders(wanted, conversation)
                conversation.name = name_for(conversation.id) if is_taken else wanted
            conversation.inherited_name = agent_name
            conversation.terminal, conversation.delegated = origin.terminal, origin.delegated
            return self._enter(dialect, conversation, process)

    def _enter(self, dialect: Dialect, conversation: Conversation, process: str | None) -> Conversation:
        conversation.client = dialect.name  # `notify`, which is no dialect, may have begun it
        conversation.process, conversation.ended_at = process, None
        self._conversations.live[conversation.id] = conversation
        self._hub.bus.wake(Topic.CONVERSATIONS)
        return conversation

    def _holders(self, name: str, conversation: Conversation) -> list[Conversation]:
        return self._conversations.called(self._hub.projects.current_id(conversation.project), name)

    def _is_reserved(self, name: str, dialect: Dialect, conversation: Conversation, process: str | None) -> bool:
        """Whether another client's MCP server goes by that name. It reads other processes' details."""
        if process is None or dialect.name == UNTRACEABLE_CLIENT:
            return False
        project = self._hub.projects.name(self._hub.projects.current_id(conversation.project))
        server = reservation_holder(reservation_address(self._hub.settings.socket_dir, project, name))
        return server is not None and process not in processes.ancestors(server)

    def _replaced(self, event: Event, terminal: str | None, process: str | None) -> list[Conversation]:
        """The conversation that the user has left for this one, if its end has yet to be reported."""
        others = [other for other in self._conversations.live.values() if not other.is_subagent]
        if terminal:
            return [other for other in others if other.terminal == terminal and not other.working]
        hosted = [other for other in others if other.depends_on == [process]]
        return _idle_in(process, hosted) if event.cleared and len(hosted) == 1 else []

    async def _end(self, conversations: Iterable[Conversation]) -> None:
        for conversation in list(conversations):
            async with conversation.lock:
                if conversation.ended_at is None:
                    await self._lifecycle.end(conversation)


def _idle_in(process: str | None, conversations: Iterable[Conversation]) -> list[Conversation]:
    """An editor or a script goes on to its next conversation without ending the last, which would keep the name."""
    return [other for other in conversations if process and other.process == process and not other.working]


def _origin(
    dialect: Dialect,
    conversation: Conversation,
    event: Event,
    agent_name: str,
    process: str | None,
    live: list[Conversation],
) -> _Origin:
    """It reads other processes' details and can wait, so call it in a thread."""
    if process is None:
        return _Origin(agent_name)
    if not (dialect.daemon and dialect.daemon.is_one(process)):
        ancestors = processes.ancestors(processes.pid_of(process))
        return _Origin(agent_name, delegated=any(other.in_command and other.process in ancestors for other in live))
    return _origin_under_daemon(dialect.daemon, conversation, event, process, live)


def _origin_under_daemon(
    daemon: SharedDaemon, conversation: Conversation, event: Event, process: str, live: list[Conversation]
) -> _Origin:
    """The hook's process is a daemon that serves many terminals, and only the terminal has the right AGENT_NAME."""
    if event.moment not in (Moment.START, Moment.PROMPT):
        # A turn can go on after its terminal has quit, which must not bring the conversation back for good.
        has_quit = conversation.terminal and not processes.is_alive(conversation.terminal)
        return _Origin("", conversation.terminal if has_quit else None)
    is_new = conversation.process is None and not event.resumed
    busy = {other.terminal or other.process or "" for other in live if other.working or not other.terminal}
    terminal = daemon.terminal_of(process, conversation.id if is_new else None, busy)
    return _Origin(agent_name_in(terminal), terminal)
