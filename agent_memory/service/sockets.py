"""The service's listening sockets, each private from its first moment."""

import asyncio
import logging
import os
import socket
import stat
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from agent_memory.client import wire
from agent_memory.errors import AtlasError, InvalidInput, Unavailable
from agent_memory.hub.bus import Peer
from agent_memory.platform import files
from agent_memory.platform.concurrency import wait_for_event
from agent_memory.text.words import counted

log = logging.getLogger("orchestrator")

Answer = Callable[[bytes], Coroutine[Any, Any, bytes]]
Serve = Callable[[asyncio.StreamReader, asyncio.StreamWriter, int], Awaitable[None]]  # given the peer's pid

CHECK_INTERVAL = 5.0  # seconds between looks at the sockets' files
_STALL_TIMEOUT = 120.0  # seconds that a client may leave a reply unread


class Sockets:
    """All of them. They stay open while the store is reopened, and requests wait meanwhile."""

    def __init__(
        self, folder: Path, answerer: Callable[[str, Peer], Answer], on_leaving: Callable[[Peer], object]
    ) -> None:
        """`answerer` gets a daemon's name and a new connection's peer, and returns what answers that connection."""
        self._folder = folder
        self._answerer = answerer
        self._listeners: list[Listener] = [
            DaemonListener(folder / file, partial(self.gated_answerer, daemon), on_leaving)
            for daemon, file in wire.SOCKETS.items()
        ]
        self._gate = asyncio.Event()  # requests wait while it is clear
        self._refusal: Unavailable | None = None

    def add_stream(self, file: str, serve: Serve) -> None:
        """One more socket, which belongs to no daemon and has a protocol of its own."""
        self._listeners.append(StreamListener(self._folder / file, serve))

    async def open(self) -> None:
        for listener in self._listeners:
            await listener.open()

    async def close(self) -> None:
        await asyncio.gather(*(listener.close() for listener in self._listeners))

    def admit_requests(self) -> None:
        self._gate.set()

    async def hold_requests(self) -> None:
        """New ones wait. Those in progress are cut off, so that their clients send them again."""
        self._gate.clear()
        self._refusal = None
        await asyncio.gather(*(listener.hang_up() for listener in self._listeners))

    def refuse_requests(self, refusal: Unavailable) -> None:
        """Answer every request with this error, until `hold_requests`."""
        if str(refusal) != str(self._refusal):
            log.error("%s", refusal)
        self._refusal = refusal
        self._gate.set()

    async def keep_bound(self, stopping: asyncio.Event) -> None:
        """Bind again any socket whose file has gone. Cleaners of /tmp remove such files."""
        while not await wait_for_event(stopping, CHECK_INTERVAL):
            if lost := [listener for listener in self._listeners if not listener.in_place()]:
                log.warning("%s went missing; binding again", counted(len(lost), "socket"))
                try:
                    prepare_folder(self._folder)
                    for listener in lost:
                        await listener.open()
                except (AtlasError, OSError) as error:
                    log.error("%s", error)

    def gated_answerer(self, daemon: str, peer: Peer) -> Answer:
        """What answers one connection, but waits while requests are held."""
        answer: Answer | None = None

        async def gated(line: bytes) -> bytes:
            nonlocal answer
            await self._gate.wait()
            if self._refusal:
                return wire.encode_error(None, self._refusal)
            if answer is None:  # not sooner, since the store may have been reopened while the connection waited
                answer = self._answerer(daemon, peer)
            return await answer(line)

        return gated


def prepare_folder(folder: Path) -> None:
    """Make the socket folder, and refuse one in which another user could replace a socket."""
    files.make_folder(folder)
    status = folder.lstat()
    shared_safely = status.st_mode & stat.S_ISVTX and status.st_uid in (0, os.geteuid())  # as /tmp is
    private = status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWOTH
    if not stat.S_ISDIR(status.st_mode) or not (private or shared_safely):
        raise Unavailable(f"Other users control {folder}. Set AGENT_SOCKET_DIR to a folder of your own.")


class _Reader(asyncio.StreamReader):
    """Tells at once that the client has left, even while its request is still waiting for something."""

    def __init__(self, on_leaving: Callable[[Peer], object]) -> None:
        super().__init__(limit=wire.LARGEST_REQUEST)
        self.peer = Peer()
        self._on_leaving = on_leaving

    def feed_eof(self) -> None:
        super().feed_eof()
        self.leave()

    def set_exception(self, exc: Exception) -> None:
        super().set_exception(exc)
        self.leave()

    def leave(self) -> None:
        self.peer.gone = True
        self._on_leaving(self.peer)


class Listener(ABC):
    """Accepts connections from this user's processes only."""

    def __init__(self, path: Path, on_leaving: Callable[[Peer], object]) -> None:
        self.path = path
        self._on_leaving = on_leaving
        self._server: asyncio.Server | None = None
        self._inode: int | None = None
        self._connections: set[asyncio.Task[None]] = set()
        self._busy: set[asyncio.Task[None]] = set()

    def in_place(self) -> bool:
        """Whether the socket's file is still ours."""
        try:
            return self.path.lstat().st_ino == self._inode
        except OSError:
            return False

    async def open(self) -> None:
        self._remove_stale()
        listening = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            os.fchmod(listening.fileno(), 0o600)  # before bind, so that the file is born with this mode
            listening.bind(str(self.path))
            self._inode = self.path.lstat().st_ino
        except OSError:
            listening.close()
            raise
        if self._server:
            self._server.close()
        self._server = await asyncio.get_running_loop().create_unix_server(self._protocol, sock=listening, backlog=512)

    async def close(self) -> None:
        """Stop listening, and give requests in progress a moment to be answered."""
        if self.in_place():
            self.path.unlink(missing_ok=True)
        if self._server:
            self._server.close()
            self._server = None
        if self._busy:
            await asyncio.wait(self._busy, timeout=0.5)
        await self.hang_up()

    async def hang_up(self) -> None:
        """End every connection. A client then sends its request again."""
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _remove_stale(self) -> None:
        if not os.path.lexists(self.path):
            return
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
            try:
                probe.connect(str(self.path))
            except ConnectionRefusedError:
                if self.path.is_socket():
                    self.path.unlink()
                    return
            except OSError:
                pass
        raise Unavailable(f"{self.path} is in use by something else. Give each store its own AGENT_SOCKET_DIR.")

    def _protocol(self) -> asyncio.StreamReaderProtocol:
        reader = _Reader(self._on_leaving)

        def connected(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.create_task(self._accept(reader, writer), name=self.path.name)
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

        return asyncio.StreamReaderProtocol(reader, connected)

    async def _accept(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        try:
            reader.peer.pid, uid = wire.peer(writer.get_extra_info("socket"))
            if uid == os.geteuid():
                with suppress(asyncio.IncompleteReadError, OSError):
                    await self._serve(reader, writer)
        finally:
            writer.transport.abort()

    @abstractmethod
    async def _serve(self, reader: _Reader, writer: asyncio.StreamWriter) -> None: ...


class DaemonListener(Listener):
    """One line in and one line out."""

    def __init__(self, path: Path, answerer: Callable[[Peer], Answer], on_leaving: Callable[[Peer], object]) -> None:
        super().__init__(path, on_leaving)
        self._answerer = answerer

    async def _serve(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task is not None
        writer.transport.set_write_buffer_limits(0)
        answer = self._answerer(reader.peer)
        try:
            while self._server:
                try:
                    line = await reader.readuntil()
                except asyncio.LimitOverrunError:
                    writer.write(wire.encode_error(None, InvalidInput(wire.TOO_LARGE)))
                    await _skip_line(reader)
                    continue
                self._busy.add(task)
                writer.write(await answer(line))
                if writer.transport.get_write_buffer_size() or writer.is_closing():
                    async with asyncio.timeout(_STALL_TIMEOUT):
                        await writer.drain()
                self._busy.discard(task)
                await asyncio.sleep(0)  # a client that sends without waiting must not keep the loop to itself
        finally:
            self._busy.discard(task)


class StreamListener(Listener):
    """Hands each connection over whole, to a protocol of its own."""

    def __init__(self, path: Path, serve: Serve) -> None:
        super().__init__(path, on_leaving=lambda _: None)
        self._serve_stream = serve

    async def _serve(self, reader: _Reader, writer: asyncio.StreamWriter) -> None:
        if self._server:
            await self._serve_stream(reader, writer, reader.peer.pid)


async def _skip_line(reader: asyncio.StreamReader) -> None:
    while True:
        try:
            await reader.readuntil()
            return
        except asyncio.LimitOverrunError as overrun:
            await reader.readexactly(overrun.consumed)
