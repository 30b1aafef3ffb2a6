"""Running a command of the user's: with no shell, within bounds of time and output, and leaving no process behind."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple, cast

from agent_memory.platform.concurrency import wait_for_event
from agent_memory.text.markdown import one_line
from cortexdb.redact import scrub

LONGEST_OUTPUT = 256 << 10

_KEPT_OF_STDERR = 8192
_GRACE = 1.0  # seconds for a client to end the children that it has put in groups of their own


class Outcome(NamedTuple):
    in_time: bool
    status: int | None
    output: bytes  # if it is over LONGEST_OUTPUT, the command was ended for that
    stderr: bytes

    def text(self) -> str:
        return scrub(self.output.decode("utf-8-sig", "replace")).strip()

    def last_words(self) -> str:
        """The last line that it printed, in brackets, to append to a message. Empty if it printed nothing."""
        said = scrub(self.stderr.decode(errors="replace")).strip() or self.text()
        return f" ({one_line(said.splitlines()[-1], 200)})" if said else ""


async def run(
    command: Sequence[str],
    text: str,
    folder: Path,
    environ: Mapping[str, str],
    timeout: float,
    started: Callable[[int], object] = lambda _: None,
) -> Outcome:
    """`text` is its standard input, and `started` gets its pid. One that cannot start raises `OSError`."""
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        _Process, *command, cwd=folder, env=environ, start_new_session=True
    )
    stdin = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
    try:
        started(transport.get_pid())
        async with _ended_if_orphaned(transport.get_pid()):
            stdin.write(text.encode())
            stdin.write_eof()
            in_time = await wait_for_event(process.over, timeout)
    finally:
        try:
            await _end_group(transport.get_pid(), process)
        finally:
            if stdin.get_write_buffer_size():
                stdin.abort()
            transport.close()
    return Outcome(in_time, transport.get_returncode(), bytes(process.output), process.stderr)


@asynccontextmanager
async def _ended_if_orphaned(group: int) -> AsyncIterator[None]:
    """End the process group if this process dies first. A shell does that, when its pipe from this process closes."""
    script = f"read _; kill -TERM -{group} && sleep {_GRACE:g} && kill -KILL -{group}"
    watcher = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", script, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
    )
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            watcher.kill()
        await watcher.wait()


class _Process(asyncio.SubprocessProtocol):
    """Not `communicate`, which has no bound and waits for any child that still holds a pipe."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()
        self.over = asyncio.Event()  # it has exited, or has printed too much
        self.drained = asyncio.Event()
        self.output = bytearray()
        self.stderr = b""

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != 1:
            self.stderr = (self.stderr + data)[-_KEPT_OF_STDERR:]
        elif len(self.output) <= LONGEST_OUTPUT:
            self.output += data
        if len(self.output) > LONGEST_OUTPUT:
            self.over.set()

    def process_exited(self) -> None:
        self.exited.set()
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def _end_group(pid: int, process: _Process) -> None:
    """Also after a good run, which may have left children behind."""
    try:
        _signal(pid, signal.SIGTERM)
        await wait_for_event(process.exited, _GRACE)
    finally:
        _signal(pid, signal.SIGKILL)
    await wait_for_event(process.drained, _GRACE)


def _signal(group: int, ending: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, ending)
