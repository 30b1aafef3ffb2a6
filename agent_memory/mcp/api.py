"""The operations, called inside the service on behalf of a relayed conversation."""

import asyncio
import hashlib
from collections.abc import Callable
from typing import Any

from agent_memory.client import calls, time_arguments, wire
from agent_memory.client.operations import Operation, Operations
from agent_memory.client.operations.declaration import Asynchronous
from agent_memory.errors import Unavailable
from agent_memory.mcp import relay
from agent_memory.mcp.connection import Connection


class HostedAPI(Operations, Asynchronous):
    """The methods of `AsyncMemoryAPI`, for one tool call. A tool may use each writing operation only once."""

    def __init__(self, connection: Connection, key: str, project: dict[str, object], session_id: str | None) -> None:
        environment = connection.environment
        self.agent = environment.agent
        self._connection = connection
        self._key = key
        self._sender = {
            "login": environment.login,
            "conversations": [session_id] if session_id else environment.session_ids,
            "zone": environment.zone_name,
            "project": project,
        }

    async def _perform(self, operation: Operation[..., Any], args: dict[str, Any]) -> Any:
        args = time_arguments.resolved(operation, args, self._connection.environment.zone)
        # If the relay sends the call again after a restart, the id is the same, and so the write is applied once.
        request_id = hashlib.blake2b(f"{self._key} {operation.name}".encode(), digest_size=12).hexdigest()
        request = {"v": wire.VERSION, "id": request_id, "op": operation.name, "agent": self.agent, "args": args}
        daemon = operation.daemon or "context_recall"
        timeout = relay.TIMEOUT + operation.extra_time + args.get("wait", 0)
        try:
            async with asyncio.timeout(timeout):
                reply = await self._connection.ask(daemon, wire.encode_request(request | self._sender))
        except TimeoutError:
            raise Unavailable(f"{daemon} did not answer within {timeout:g} s. Run `agent-memory doctor`.") from None
        return wire.result_of(reply)


def _method(operation: Operation[..., Any]) -> Callable[..., Any]:
    async def method(self: HostedAPI, /, *args: Any, **kwargs: Any) -> Any:
        return await self._perform(operation, operation.bind(*args, **kwargs))

    return method


calls.add_methods(HostedAPI, _method)
