"""`MemoryAPI`, the single entry point to Atlas, and `AsyncMemoryAPI`, the same for asyncio.

asyncio is imported on use, because it would double the start-up time of every command.
"""

import time
from collections.abc import Callable
from typing import Any, Self

from agent_memory.client.calls import RECEIVE_SIZE, Call, Client, add_methods
from agent_memory.client.operations import Operation
from agent_memory.client.operations.declaration import Asynchronous, Blocking


class MemoryAPI(Client, Blocking):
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


class AsyncMemoryAPI(Client, Asynchronous):
    """The methods of `MemoryAPI` as coroutines. Calls may overlap, and cancelling one ends its wait in the service."""

    async def spool(self, operation: str, /, *args: Any, **kwargs: Any) -> None:
        """Queue a write on disk without waiting for the service, as in `await api.spool("lesson", text)`."""
        import asyncio

        await asyncio.to_thread(self._spool, operation, args, kwargs)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _async_method(operation: Operation[..., Any]) -> Callable[..., Any]:
    async def method(self: AsyncMemoryAPI, /, *args: Any, **kwargs: Any) -> Any:
        import asyncio

        call = Call(self, operation, operation.bind(*args, **kwargs))
        while True:
            try:
                async with asyncio.timeout(call.remaining()):
                    return await _async_exchange(call)
            except OSError as error:
                if call.should_start_service(error):
                    await asyncio.to_thread(call.start_service)
                await asyncio.sleep(call.pause())

    return method


async def _async_exchange(call: Call) -> Any:
    import asyncio

    loop = asyncio.get_running_loop()
    connection = call.connection()
    reply = bytearray()
    try:
        await loop.sock_sendall(connection, call.line)
        call.sent()
        while not reply.endswith(b"\n"):
            if not (chunk := await loop.sock_recv(connection, RECEIVE_SIZE)):
                raise ConnectionResetError
            reply += chunk
    except BaseException:
        loop.remove_reader(connection)  # now, before its descriptor's number is used again
        loop.remove_writer(connection)
        connection.close()
        raise
    return call.finish(connection, reply)


add_methods(AsyncMemoryAPI, _async_method)
