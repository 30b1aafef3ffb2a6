"""The two processes between a worker and one agent, which make sure that nothing the agent started is left running.

    worker -> guard -> keeper -> agent

The keeper runs the agent. Its standard input is a socket to the worker: a job comes in and an ending goes out, as a
line of JSON each, and the socket closes if the worker dies. The guard cleans up if the keeper is killed, and the keeper
gets SIGTERM if the guard is. So either can die, with or without the worker.

With the lease as its argument, in JSON, this module runs as the guard. With no argument it is the keeper.
"""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Literal, TypedDict

from agent_memory.work import descendants

COMMAND = [sys.executable, "-P", "-m", "agent_memory.work.keeper"]

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Lease(TypedDict):
    agent: str
    project: str
    task: str
    token: int


class Job(TypedDict):
    command: list[str]
    input: str
    folder: str
    environ: dict[str, str]
    timeout: float
    lease: Lease


class Ending(TypedDict):
    how: Literal["exited", "timeout", "stopped", "unstarted", "keeper killed"]
    status: int  # negative for a signal
    error: str


def guard(lease: Lease) -> int:
    descendants.adopt_orphans()
    status = subprocess.call(
        COMMAND,
        start_new_session=True,  # a signal to one's group must not reach both
        preexec_fn=lambda: descendants.signal_when_orphaned(signal.SIGTERM),
    )
    if status:
        descendants.end_all()
    if status < 0:
        _report({"how": "keeper killed", "status": status, "error": ""}, lease)
    return max(status, 0)


def keep() -> None:
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in (*_STOPS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    descendants.adopt_orphans()
    with open(0, "rb", closefd=False) as link:
        if not (line := link.readline()).endswith(b"\n"):
            return
    job: Job = json.loads(line)
    try:
        ending = _run(job, woken)
    finally:
        descendants.end_all()
    _report(ending, job["lease"])


def _run(job: Job, woken: int) -> Ending:
    try:
        with tempfile.TemporaryFile() as prompt:  # unlike a pipe, it never waits for a reader
            prompt.write(job["input"].encode(errors="replace"))
            prompt.seek(0)
            agent = subprocess.Popen(
                job["command"],
                stdin=prompt,
                cwd=job["folder"],
                env=job["environ"],
                start_new_session=True,
                preexec_fn=lambda: descendants.signal_when_orphaned(signal.SIGKILL),
            )
    except OSError as error:
        return {"how": "unstarted", "status": 0, "error": str(error)}
    deadline = time.monotonic() + job["timeout"]
    while ready := select.select([0, woken], [], [], max(deadline - time.monotonic(), 0))[0]:
        if 0 in ready or set(os.read(woken, 4096)).intersection(_STOPS):
            return {"how": "stopped", "status": 0, "error": ""}
        if (status := descendants.reap().get(agent.pid)) is not None:
            return {"how": "exited", "status": status, "error": ""}
        if time.monotonic() > deadline:
            break
    return {"how": "timeout", "status": 0, "error": ""}


def _report(ending: Ending, lease: Lease) -> None:
    """Tell the worker. If the worker is dead, give its task back. If that fails too, the lease will run out."""
    try:
        os.write(0, json.dumps(ending).encode() + b"\n")
    except OSError:
        from agent_memory import AtlasError, MemoryAPI

        with suppress(AtlasError), MemoryAPI(lease["agent"], lease["project"], autostart=False) as api:
            api.coord_leave(lease["agent"])
            api.task_release(lease["agent"], lease["task"], token=lease["token"])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(guard(json.loads(sys.argv[1])))
    keep()
