"""The worker's side of a keeper: starting an agent, reading what it prints, and ending it."""

import asyncio
import codecs
import json
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, cast

from agent_memory.work.formats import Text
from agent_memory.work.keeper import Ending, Job

_MOST_UNSENT = 2_000_000  # characters; then the agent has to wait for the service
_LONGEST_LINE = 4_000_000


class Printed:
    """Output that the service has yet to take."""

    def __init__(self) -> None:
        self.text = ""
        self.position = 0
        self.pipes: list[asyncio.ReadTransport] = []

    def add(self, text: str) -> None:
        self.text += text.replace("\0", "")  # the service would drop it, and count differently
        if len(self.text) > _MOST_UNSENT:
            for pipe in self.pipes:
                pipe.pause_reading()

    def taken_to(self, position: int) -> None:
        self.text, self.position = self.text[position - self.position :], position
        if len(self.text) <= _MOST_UNSENT:
            for pipe in self.pipes:
                pipe.resume_reading()


class _Lines(asyncio.Protocol):
    """Passes on whole lines, so that the agent's other stream never lands in the middle of a secret."""

    def __init__(self, deliver: Callable[[str], None]) -> None:
        self._deliver = deliver
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._rest = ""

    async def connect(self, file: IO[bytes]) -> asyncio.ReadTransport:
        return (await asyncio.get_running_loop().connect_read_pipe(lambda: self, file))[0]

    def data_received(self, data: bytes) -> None:
        text = self._rest + self._decode(data)
        end = len(text) if len(text) > _LONGEST_LINE else text.rfind("\n") + 1
        self._rest = text[end:]
        self._deliver(text[:end])

    def finish(self) -> None:
        if rest := self._rest + self._decode(b"", True):
            self._deliver(f"{rest}\n")


async def run(job: Job, environ: Mapping[str, str], reader: Text, printed: Printed, stop: asyncio.Event) -> Ending:
    """Returns once the agent and all that it started have gone. `environ` is the keeper's."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            guard = subprocess.Popen(  # noqa: ASYNC220 - asyncio's would wait for whoever holds a pipe
                [sys.executable, "-P", "-m", f"{__package__}.guard", json.dumps(job["lease"])],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environ,
                start_new_session=True,  # a signal to the worker's group must not reach it
            )
        streams = {
            cast(IO[bytes], guard.stdout): _Lines(lambda lines: printed.add(reader.shown(lines))),
            cast(IO[bytes], guard.stderr): _Lines(printed.add),
        }
        for file, lines in streams.items():
            printed.pipes.append(await lines.connect(file))
        answer = await _converse(ours, job, stop)
    status = await asyncio.to_thread(guard.wait)
    pipes, printed.pipes = printed.pipes, []
    for pipe, (file, lines) in zip(pipes, streams.items(), strict=True):
        if not file.closed:
            lines.data_received(file.read() or b"")  # it does not block
        pipe.close()
        lines.finish()
    if answer:
        return cast(Ending, json.loads(answer.partition(b"\n")[0]))  # a keeper may be killed just after it answered
    return {"how": "keeper killed" if status < 0 else "exited", "status": status or 1, "error": ""}


async def _converse(link: socket.socket, job: Job, stop: asyncio.Event) -> bytes:
    """The answer of the keeper or its guard; none if both were killed."""
    loop, answer = asyncio.get_running_loop(), b""

    async def pass_on_stop() -> None:
        await stop.wait()
        with suppress(OSError):
            link.shutdown(socket.SHUT_WR)

    link.setblocking(False)
    with suppress(OSError):
        await loop.sock_sendall(link, json.dumps(job).encode() + b"\n")
    stopper = asyncio.create_task(pass_on_stop())
    try:
        with suppress(OSError):
            while chunk := await loop.sock_recv(link, 4096):
                answer += chunk
    finally:
        stopper.cancel()
    return answer
