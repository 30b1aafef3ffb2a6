"""Running one agent from the worker: starting its guard and keeper, and collecting its output and how it ended."""

import asyncio
import json
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, cast

from agent_memory.work import keeper
from agent_memory.work.keeper import Ending, Job
from agent_memory.work.output import LineReader, TextFormat, UnsentOutput


async def run(
    job: Job, environ: Mapping[str, str], output_format: TextFormat, unsent: UnsentOutput, stop: asyncio.Event
) -> Ending:
    """Returns once the agent and all that it started have gone. `environ` is the keeper's."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            guard = subprocess.Popen(  # noqa: ASYNC220 - asyncio's would wait for whoever holds a pipe
                [*keeper.COMMAND, json.dumps(job["lease"])],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environ,
                start_new_session=True,  # a signal to the worker's group must not reach it
            )
        streams = {
            cast(IO[bytes], guard.stdout): LineReader(lambda lines: unsent.add(output_format.shown(lines))),
            cast(IO[bytes], guard.stderr): LineReader(unsent.add),
        }
        for file, lines in streams.items():
            unsent.pipes.append(await lines.connect(file))
        answer = await _exchange(ours, job, stop)
    status = await asyncio.to_thread(guard.wait)
    pipes, unsent.pipes = unsent.pipes, []
    for pipe, (file, lines) in zip(pipes, streams.items(), strict=True):
        if not file.closed:
            lines.data_received(file.read() or b"")  # it does not block
        pipe.close()
        lines.finish()
    if answer:
        return cast(Ending, json.loads(answer.partition(b"\n")[0]))  # a keeper may be killed just after it answered
    return {"how": "keeper killed" if status < 0 else "exited", "status": status or 1, "error": ""}


async def _exchange(link: socket.socket, job: Job, stop: asyncio.Event) -> bytes:
    """Send the job, and return the answer of the keeper or its guard. It is empty if both were killed."""
    loop = asyncio.get_running_loop()
    answer = b""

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
