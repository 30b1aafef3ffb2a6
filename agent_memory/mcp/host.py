"""Serves the relays' connections inside the service. The SDK is loaded when the first one arrives.

`relay` describes the lines that they exchange.
"""

import asyncio
import json
import sys
from typing import TYPE_CHECKING

from agent_memory.mcp.connection import Connection, Environment, Service

if TYPE_CHECKING:
    from agent_memory.mcp.server import Server

_SWITCH_INTERVAL = 0.0002  # seconds


class Host:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._loading: asyncio.Future[Server] | None = None

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, pid: int) -> None:
        """Until the relay leaves, and the operations that it had begun have ended."""
        if not (greeting := await reader.readline()):
            return
        environment = await asyncio.to_thread(Environment.read, json.loads(greeting)["environ"])
        async with asyncio.TaskGroup() as tasks:
            connection = Connection(reader, writer, pid, environment, self._service, tasks)
            session = tasks.create_task(self._run_session(connection), name="mcp")
            try:
                await connection.read_until_closed()
            finally:
                writer.transport.abort()  # first, or the SDK would fail calls that the relay is about to send again
                session.cancel()

    async def _run_session(self, connection: Connection) -> None:
        if self._loading is None:
            self._loading = asyncio.get_running_loop().run_in_executor(None, _load_server)
        server = await asyncio.shield(self._loading)  # other connections wait for it too
        await server.run_session(connection)


def _load_server() -> "Server":
    """This holds the GIL for about a second. By default the loop would wait 5 ms for it after each system call."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        from agent_memory.mcp.server import Server

        return Server()
    finally:
        sys.setswitchinterval(interval)
