"""The service's end of one relay's connection: that conversation's environment, messages and calls to the daemons."""

import asyncio
import json
import os
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import UTC, tzinfo
from typing import Any, NamedTuple, Self

from agent_memory.client import calls
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Peer
from agent_memory.mcp import relay
from agent_memory.text import times

Answer = Callable[[bytes], Coroutine[Any, Any, bytes]]


class Service(NamedTuple):
    """What the host needs of the service that it runs in."""

    settings: Settings
    answerer: Callable[[str, Peer], Answer]  # answers a peer's requests as the named daemon's socket would
    on_leaving: Callable[[Peer], object]


class Environment(NamedTuple):
    """What the relay's variables say. Nothing in the host may read the service's own in their place."""

    agent: str | None
    login: str
    session_ids: list[str]
    home: str
    zone_name: str | None
    zone: tzinfo

    @classmethod
    def read(cls, environ: dict[str, str]) -> Self:
        """It reads the disk."""
        zone_name = environ.get("TZ") or None
        try:
            zone = times.zone_of(zone_name)
        except InvalidInput:
            zone = UTC  # as it is to the C library
        return cls(
            agent=environ.get("AGENT_NAME", "").strip() or None,
            login=calls.login_name(environ),
            session_ids=calls.session_ids(environ),
            home=os.path.realpath(environ.get("HOME") or os.path.expanduser("~")),
            zone_name=zone_name,
            zone=zone,
        )


class Message(NamedTuple):
    text: str
    key: str  # the same each time the relay sends this message
    folder: str | None  # the relay's current folder, unless that has been deleted


class Connection:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        pid: int,
        environment: Environment,
        service: Service,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.environment = environment
        self.settings = service.settings
        self.messages: asyncio.Queue[Message] = asyncio.Queue()
        self.names: dict[str, str] = {}  # the agent's, by the address of the name that it wanted
        self._names_changed = asyncio.Condition()
        self._reader = reader
        self._writer = writer
        self._pid = pid
        self._service = service
        self._tasks = tasks
        self._idle: dict[str, list[tuple[Peer, Answer]]] = defaultdict(list)

    async def read_until_closed(self) -> None:
        """This does not wait for the SDK, so a probe is returned even while that loads."""
        while line := await self._next_line():
            header, _, text = line.partition(b"\t")
            fields = json.loads(header)
            if text:
                self.messages.put_nowait(Message(text.decode(), fields["key"], fields["folder"]))
            elif "names" in fields:
                async with self._names_changed:
                    self.names = fields["names"]
                    self._names_changed.notify_all()
            else:
                self._writer.write(relay.PROBE)

    async def _next_line(self) -> bytes | None:
        try:
            return await self._reader.readuntil()
        except (asyncio.IncompleteReadError, OSError):
            return None

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(OSError):  # the relay has gone, which ends `read_until_closed`
            await self._writer.drain()

    async def settle_name(self, address: str, wanted: str | None, otherwise: str) -> None:
        """Have the relay add to `names`: the name it had before, else `wanted` if that is free, else `otherwise`."""
        self._writer.write(relay.encode({"reserve": address, "wanted": wanted, "otherwise": otherwise}))
        async with self._names_changed:
            await self._names_changed.wait_for(lambda: address in self.names)

    async def ask(self, daemon: str, request: bytes) -> bytes:
        """A daemon's reply, as if the relay had asked on its socket.

        Cancelling this is like hanging up there: an operation that is waiting gives up, but none is cut off half done.
        """
        if self._idle[daemon]:
            peer, answer = self._idle[daemon].pop()
        else:
            peer = Peer(self._pid)
            answer = self._service.answerer(daemon, peer)
        try:
            reply = await asyncio.shield(self._tasks.create_task(answer(request), name=daemon))
        except asyncio.CancelledError:
            peer.gone = True
            self._service.on_leaving(peer)
            raise
        self._idle[daemon].append((peer, answer))
        return reply
