"""The single entry point to Atlas."""

import time
from collections.abc import Callable
from typing import Any

from agent_memory.client.calls import RECEIVE_SIZE, Call, Client, add_methods
from agent_memory.client.operations import Operation


class MemoryAPI(Client):
    """Memory and coordination for one agent in one project. Safe across threads; reconnects after a restart."""

    def spool(self, operation: str, /, *args: Any, **kwargs: Any) -> None:
        """Queue a write on disk without waiting for the service, as in `api.spool("lesson", text)`."""
        self._spool(operation, args, kwargs)


def _method(operation: Operation[..., Any]) -> Callable[..., Any]:
    def method(self: MemoryAPI, /, *args: Any, **kwargs: Any) -> Any:
        call = Call(self, operation, operation.bind(*args, **kwargs))
        while True:
            try:
                return _exchange(call)
            except OSError as error:
                if call.should_start_service(error):
                    call.start_service()
                time.sleep(call.pause())

    return method


def _exchange(call: Call) -> Any:
    connection = call.connection()
    reply = bytearray()
    try:
        connection.settimeout(call.remaining())
        connection.sendall(call.line)
        call.sent()
        while not reply.endswith(b"\n"):
            if not (chunk := connection.recv(RECEIVE_SIZE)):
                raise ConnectionResetError
            reply += chunk
    except BaseException:
        connection.close()
        raise
    return call.finish(connection, reply)


add_methods(MemoryAPI, _method)
