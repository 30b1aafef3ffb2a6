"""Working out the `Caller` of a request: its project, its agent and the conversation that it is part of."""

import asyncio
from typing import NamedTuple

from agent_memory.client.arguments import Locator
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.names import agent_name_in, daemon_among, name_for
from agent_memory.errors import NotFound
from agent_memory.hub.bus import Peer
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.platform import processes
from agent_memory.projects.lookup import Place
from agent_memory.service.requests import Request
from agent_memory.text import names

_PLACE_TTL = 2.0  # seconds for which a connection trusts what it found on the disk


class _CachedPlace(NamedTuple):
    locator: Locator
    projects_version: int
    expires_at: float
    place: Place


class CallerResolver:
    """Serves one connection, and keeps what is slow to look up for its next request."""

    def __init__(self, hub: Hub, conversations: Conversations, peer: Peer) -> None:
        self._hub = hub
        self._conversations = conversations
        self._peer = peer
        self._ancestors: list[str] | None = None
        self._cached: _CachedPlace | None = None

    async def caller_of(self, request: Request) -> Caller:
        place = await self._place(request)
        agent, session = await self._identity(request)
        spooled_at = request.spooled_at
        if spooled_at:
            spooled_at = min(spooled_at, self._hub.clock())  # the clock may have been ahead
        caller = Caller(agent, "", None, (), request.id, request.zone, spooled_at, self._peer, session)
        is_outside_repositories = "cwd" in request.project and not place.project
        if is_outside_repositories:
            if conversation := self._conversations.live.get(session or ""):  # clients start MCP servers in any folder
                place = Place(conversation.project, conversation.root)
            elif request.operation.reads and (known := self._hub.projects.once_at(str(request.project["cwd"]))):
                caller.plain_folder = known.id
        return caller.moved(self._hub.projects, place)

    async def _place(self, request: Request) -> Place:
        projects, now = self._hub.projects, asyncio.get_running_loop().time()
        cached = self._cached
        is_current = cached and cached.projects_version == projects.version and now <= cached.expires_at
        if cached and is_current and cached.locator == request.project:
            return cached.place
        place = await projects.resolve(request.project, only_reading=not request.operation.creates_project)
        if not place.project or place.project in projects.by_id:
            self._cached = _CachedPlace(request.project, projects.version, now + _PLACE_TTL, place)
        elif request.operation.needs_project:
            name = request.project["name"]
            hint = names.did_you_mean(name, (project.name for project in projects.by_id.values()))
            raise NotFound(f"No project is called {name!r}.{hint} `agent-memory projects` lists them.")
        return place

    async def _identity(self, request: Request) -> tuple[str, str | None]:
        """The agent's name, and the id of its conversation."""
        if request.operation.name == "answer_hook":  # the hook's input says which conversation it is from
            return request.agent or "", None
        if self._conversations.live or request.conversations:
            if self._ancestors is None:
                self._ancestors = processes.ancestors(self._peer.pid)
            found = self._conversations.around(self._ancestors, request.conversations, request.agent)
            if identity := await self._identity_under_shared_daemon(request, self._ancestors, found):
                return identity
            if found:
                return found.name, found.id
        if request.conversations and not request.agent:  # its client has no hooks, or none has fired yet
            return name_for(request.conversations[0]), request.conversations[0]
        return request.agent or request.login or "unnamed", None

    async def _identity_under_shared_daemon(
        self, request: Request, ancestors: list[str], found: Conversation | None
    ) -> tuple[str, str] | None:
        """Some clients run all their conversations in one process, whose AGENT_NAME and hooks may be another's."""
        if not request.conversations or (found and found.id in request.conversations):
            return None
        if not (shared := await asyncio.to_thread(daemon_among, ancestors)):
            return None
        daemon, kind = shared
        if found and found.process != daemon:  # it comes from a client that the conversation ran
            return None
        if request.agent not in (None, agent_name_in(daemon)):  # it names an agent on purpose
            return None
        session = request.conversations[-1]
        name = await asyncio.to_thread(self._conversations.unhooked.name_of, session, daemon, kind)
        return name or name_for(session), session
