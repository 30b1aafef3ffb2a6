"""From a checked request to its daemon and back."""

import asyncio
import logging
import os
from typing import Any

from agent_memory.client import wire
from agent_memory.client.arguments import Locator
from agent_memory.conversations import terminals
from agent_memory.conversations.live import Conversation
from agent_memory.conversations.names import name_for
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.daemon import Daemon, State, current_daemon
from agent_memory.hub.hub import Hub
from agent_memory.platform import processes
from agent_memory.projects.lookup import Place, Projects
from agent_memory.service.requests import Request, RequestReader
from agent_memory.text import names
from agent_memory.text.words import wordlist
from agent_memory.version import __version__
from cortexdb import CortexError, InvalidMemory, Superseded, UnknownMemory
from cortexdb.browsing import count_current
from cortexdb.model import iso

_OFF_THE_LOOP = 16_384  # bytes from which a request is read in a thread
_RESTART_PATIENCE = 2.0
_PLACE_LIFE = 2.0  # seconds for which a connection trusts what it found on the disk
_SIGNED = ("task_push", "task_next", "msg_send", "publish")  # teammates see the name of the agent that does these
# A name becomes a project when something is first put in it, which none of these does.
_NEED_A_PROJECT = wordlist("consolidate consolidate_settle consolidate_undo")
_MAKE_NO_PROJECT = _NEED_A_PROJECT | wordlist(
    """revise retire confirm accept mute forget coord_release coord_leave msg_ack task_done task_fail task_renew
    task_cancel task_retry git_watch git_unwatch write_knowledge rebuild_knowledge reindex backup"""
)
_MEANINGS: dict[type[CortexError], type[AtlasError]] = {
    InvalidMemory: InvalidInput,
    UnknownMemory: NotFound,
    Superseded: Conflict,
}


class Dispatcher:
    """Answers the requests of one connection to the socket of `daemon`."""

    def __init__(self, hub: Hub, daemon: str, peer: Peer) -> None:
        self._hub = hub
        self._daemon = daemon
        self._peer = peer
        self._reader = RequestReader()
        self._ancestors: list[str] | None = None
        self._located: tuple[Locator, int, float, Place] | None = None

    async def answer(self, line: bytes) -> bytes:
        current_daemon.set(self._daemon)
        try:
            request = await self.read(line)
            if request.operation.daemon not in (None, self._daemon):
                right = wire.SOCKETS[request.operation.daemon]
                raise InvalidInput(f"{self._daemon} does not serve {request.operation.name}. Send it to {right}.")
            reply = {"v": wire.VERSION, "id": request.id, "result": await self.perform(request)}
            if isinstance(reply["result"], list) and len(reply["result"]) > 500:
                return await asyncio.to_thread(wire.encode, reply)
            return wire.encode(reply)
        except AtlasError as error:
            error.__traceback__ = None  # a thread's is in a cycle, which would hold the request until a collection
            public = next(kind for kind in type(error).__mro__ if kind.__module__ == AtlasError.__module__)
            return wire.encode_error(self._reader.last_id, public(str(error)))  # a client knows no daemon's subclasses
        except Exception as error:
            logging.getLogger(self._daemon).exception("could not answer a request")
            cause = f"{self._daemon} met an error of its own ({type(error).__name__})."
            return wire.encode_error(self._reader.last_id, Unavailable(f"{cause} See {self._hub.settings.log_file}."))

    async def read(self, line: bytes) -> Request:
        if len(line) < _OFF_THE_LOOP:
            return self._reader.read(line)
        return await asyncio.to_thread(self._reader.read, line)

    async def perform(self, request: Request) -> Any:
        try:
            if request.operation.name == "ping":
                return {name: daemon.describe() for name, daemon in self._hub.daemons.items()}
            caller = await self._caller(request)
            if request.operation.daemon is None:
                return await _status(self._hub, caller)
            if request.operation.name in _SIGNED:
                signer = request.args.get("agent") or request.args.get("sender") or caller.agent
                self._hub.team.check_name(caller.project, signer)
            daemon = await self._running(request.operation.daemon)
            return await daemon.handlers[request.operation.name](caller, **request.args)
        except CortexError as error:
            raise _MEANINGS.get(type(error), Unavailable)(str(error)) from error
        except OSError as error:
            raise Unavailable(f"{error}. Check the free space and the permissions there.") from error

    async def _running(self, name: str) -> Daemon:
        daemon = self._hub.daemons[name]

        async def settled() -> bool:
            return daemon.state not in (State.STARTING, State.BACKOFF)

        if daemon.state is not State.RUNNING:
            await self._hub.bus.until(Topic.STATES, settled, _RESTART_PATIENCE, self._peer)
        daemon.require_running()
        return daemon

    async def _place(self, request: Request) -> Place:
        projects, now = self._hub.projects, asyncio.get_running_loop().time()
        located = self._located
        if located and located[:2] == (request.project, projects.version) and now <= located[2]:
            return located[3]
        only_reading = request.operation.reads or request.operation.name in _MAKE_NO_PROJECT
        place = await projects.resolve(request.project, only_reading=only_reading)
        if not place.project or place.project in projects.by_id:
            self._located = (request.project, projects.version, now + _PLACE_LIFE, place)
        elif request.operation.name in _NEED_A_PROJECT:
            raise _no_such_project(request.project["name"], projects)
        return place

    async def _caller(self, request: Request) -> Caller:
        place = await self._place(request)
        agent, conversation = await self._identity(request)
        live = self._hub.conversations.live.get(conversation or "")
        spooled_at = request.spooled_at and min(request.spooled_at, self._hub.clock())  # the clock may have been ahead
        caller = Caller(agent, "", None, (), request.id, request.zone, spooled_at, self._peer, conversation)
        if "cwd" in request.project and not place.project:
            if live:  # clients start MCP servers in any folder
                place = Place(live.project, live.root)
            elif request.operation.reads and (known := self._hub.projects.once_at(str(request.project["cwd"]))):
                caller.plain_folder = known.id
        return caller.moved(self._hub.projects, place)

    async def _identity(self, request: Request) -> tuple[str, str | None]:
        """The agent, and the conversation that it is part of. A hook's is for the hook's input to say."""
        conversations = self._hub.conversations
        if request.operation.name == "answer_hook":
            return request.agent or "", None
        if conversations.live or request.conversations:
            if self._ancestors is None:
                self._ancestors = processes.ancestors(self._peer.pid)
            found = conversations.around(self._ancestors, request.conversations, request.agent)
            if unhooked := await self._unhooked(request, self._ancestors, found):
                return unhooked
            if found:
                return found.name, found.id
        if request.conversations and not request.agent:  # its client has no hooks, or none has fired yet
            return name_for(request.conversations[0]), request.conversations[0]
        return request.agent or request.login or "unnamed", None

    async def _unhooked(
        self, request: Request, ancestors: list[str], found: Conversation | None
    ) -> tuple[str, str] | None:
        """Under a shared daemon, neither AGENT_NAME nor another conversation's hooks say who is asking."""
        if not request.conversations or (found and found.id in request.conversations):
            return None
        if not (shared := await asyncio.to_thread(terminals.daemon_among, ancestors)):
            return None
        daemon, kind = shared
        if (found and found.process != daemon) or request.agent not in (None, terminals.agent_name_in(daemon)):
            return None  # it comes from a client that the conversation ran, or names an agent on purpose
        session = request.conversations[-1]
        name = await asyncio.to_thread(self._hub.conversations.unhooked.name_of, session, daemon, kind)
        return name or name_for(session), session


def _no_such_project(name: str, projects: Projects) -> NotFound:
    hint = names.did_you_mean(name, (project.name for project in projects.by_id.values()))
    return NotFound(f"No project is called {name!r}.{hint} `agent-memory projects` lists them.")


async def _status(hub: Hub, caller: Caller) -> dict[str, object]:
    return {
        "pid": os.getpid(),
        "version": __version__,
        "started_at": iso(hub.started_at),
        "pending_index": sum([await daemon.backlog() for daemon in hub.running(Component)]),
        "memories": await hub.cortex.read(lambda db: count_current(db, hub.clock())),
        "memory_dir": str(hub.settings.memory_dir),
        "search": "keyword",
        "why_keyword": "context_recall is not running.",
        "tokens": "tiktoken" if await asyncio.to_thread(hub.tokens.has_vocabulary) else "estimate",
        "project": hub.projects.name(caller.project),
        "problems": [problem for daemon in hub.running(Component) for problem in daemon.problems()],
        "hooks": {},
        **{name: fact for daemon in hub.running(Component) for name, fact in daemon.facts().items()},
    }
