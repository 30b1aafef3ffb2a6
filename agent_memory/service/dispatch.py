"""From a request's line to its daemon's handler, and from the result or the error to the reply."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any

from agent_memory.client import wire
from agent_memory.client.operations import OPERATIONS
from agent_memory.conversations.live import Conversations
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hub import monitor
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.daemon import Daemon, State, current_daemon
from agent_memory.hub.hub import Hub
from agent_memory.service.callers import CallerResolver
from agent_memory.service.requests import Request, RequestReader
from agent_memory.team.team import Team
from cortexdb import CortexError, InvalidMemory, Superseded, UnknownMemory

_LARGE_REQUEST = 16_384  # bytes, from which a request is parsed in a thread
_LARGE_RESULT = 500  # items, over which a reply is encoded in a thread
_RESTART_TIMEOUT = 2.0  # for which a request waits while its daemon restarts
_HOOK_REQUEST = b'"op":"answer_hook"'
_PUBLIC_ERRORS: dict[type[CortexError], type[AtlasError]] = {
    InvalidMemory: InvalidInput,
    UnknownMemory: NotFound,
    Superseded: Conflict,
}


def check_routes(daemons: Iterable[Daemon]) -> None:
    """Refuse to start unless each operation has a route, in the daemon that its declaration names and in no other."""
    routed = {(daemon.name, operation) for daemon in daemons for operation in daemon.handlers}
    declared = {(operation.daemon, name) for name, operation in OPERATIONS.items() if operation.daemon}
    faults = [
        f"{name} is declared as served by {daemon}, which has no route for it. "
        f"Add `serve(Operations.{name}, ...)` to daemons/{daemon}.py."
        for daemon, name in sorted(declared - routed)
    ]
    faults += [
        f"daemons/{daemon}.py has a route for {name}, which is not declared as served by {daemon}. "
        "Remove the route, or correct the `@served_by`."
        for daemon, name in sorted(routed - declared)
    ]
    if faults:
        raise AtlasError("\n".join(faults))


class Dispatcher:
    """Answers the requests of one connection to the socket of `daemon`."""

    def __init__(self, hub: Hub, team: Team, conversations: Conversations, daemon: str, peer: Peer) -> None:
        self._hub = hub
        self._team = team
        self._daemon = daemon
        self._peer = peer
        self._reader = RequestReader()
        self._callers = CallerResolver(hub, conversations, peer)

    async def answer(self, line: bytes) -> bytes:
        """If the store must be reopened first, this waits until the connection is cut. The client then asks again."""
        clock, custody = self._hub.clock, self._hub.custody
        if clock.is_outdated() and _HOOK_REQUEST not in line:  # a hook that is cut off would let its tool call pass
            await clock.until_replaced()
        await custody.checkpoint(())
        reply = await self._reply_or_error(line)
        await custody.checkpoint(())  # a note that it wrote may have been deleted with its folder
        return reply

    async def perform_spooled(self, line: bytes) -> None:
        """Carry out a request from the spool, whichever daemon it is for. Errors are raised."""
        request = await self._read(line)
        if not request.operation.spoolable:
            raise InvalidInput(f"{request.operation.name} cannot be spooled.")
        await self._perform(request)

    async def _reply_or_error(self, line: bytes) -> bytes:
        current_daemon.set(self._daemon)
        try:
            return await self._reply(line)
        except AtlasError as error:
            error.__traceback__ = None  # a thread's is in a cycle, which would hold the request until a collection
            public = next(kind for kind in type(error).__mro__ if kind.__module__ == AtlasError.__module__)
            return wire.encode_error(self._reader.last_id, public(str(error)))  # a client knows no daemon's subclasses
        except Exception as error:
            logging.getLogger(self._daemon).exception("could not answer a request")
            cause = f"{self._daemon} met an error of its own ({type(error).__name__})."
            return wire.encode_error(self._reader.last_id, Unavailable(f"{cause} See {self._hub.settings.log_file}."))

    async def _reply(self, line: bytes) -> bytes:
        request = await self._read(line)
        if request.operation.daemon not in (None, self._daemon):
            right = wire.SOCKETS[request.operation.daemon]
            raise InvalidInput(f"{self._daemon} does not serve {request.operation.name}. Send it to {right}.")
        result = await self._perform(request)
        reply = {"v": wire.VERSION, "id": request.id, "result": result}
        if isinstance(result, list) and len(result) > _LARGE_RESULT:
            return await asyncio.to_thread(wire.encode, reply)
        return wire.encode(reply)

    async def _read(self, line: bytes) -> Request:
        if len(line) < _LARGE_REQUEST:
            return self._reader.read(line)
        return await asyncio.to_thread(self._reader.read, line)

    async def _perform(self, request: Request) -> Any:
        operation = request.operation
        try:
            if operation.name == "ping":
                return {name: daemon.describe() for name, daemon in self._hub.daemons.items()}
            caller = await self._callers.caller_of(request)
            if operation.daemon is None:
                return await monitor.status(self._hub, caller)
            if operation.signed:
                signer = request.args.get("agent") or request.args.get("sender") or caller.agent
                self._team.check_name(caller.project, signer)
            daemon = await self._running(operation.daemon)
            return await daemon.handlers[operation.name](caller, **request.args)
        except CortexError as error:
            raise _PUBLIC_ERRORS.get(type(error), Unavailable)(str(error)) from error
        except OSError as error:
            raise Unavailable(f"{error}. Check the free space and the permissions there.") from error

    async def _running(self, name: str) -> Daemon:
        daemon = self._hub.daemons[name]

        async def has_settled() -> bool:
            return daemon.state not in (State.STARTING, State.BACKOFF)

        if daemon.state is not State.RUNNING:
            await self._hub.bus.until(Topic.STATES, has_settled, _RESTART_TIMEOUT, self._peer)
        daemon.require_running()
        return daemon
