"""The process between a worker and one agent, which sees to it that nothing of the agent stays.

It adopts the agent's orphans, so a new session or a double fork hides none. Its standard input is a socket to the
worker: a job comes in and an ending goes out, as a line of JSON each, and it closes when the worker dies.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

_GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SERVICE = b"\0-m\0agent_memory.service\0--detach\0"


class Job(TypedDict):
    command: list[str]
    input: str
    folder: str
    environ: dict[str, str]
    timeout: float
    agent: str
    project: str
    task: str
    token: int


class Ending(TypedDict):
    how: Literal["exited", "timeout", "stopped", "unstarted"]
    status: int  # negative for a signal
    error: str


def main() -> None:
    woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for each in (*_STOPS, signal.SIGCHLD):
        signal.signal(each, lambda *_: None)
    _prctl(_SET_CHILD_SUBREAPER, 1)
    with open(0, "rb", closefd=False) as link:
        if not (line := link.readline()).endswith(b"\n"):
            return
    job: Job = json.loads(line)
    try:
        ending = _run(job, woken)
    finally:
        _end_descendants()
    try:
        os.write(0, json.dumps(ending).encode() + b"\n")
    except OSError:
        _give_back(job)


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
                preexec_fn=lambda: _prctl(_SET_PDEATHSIG, signal.SIGKILL),
            )
    except OSError as error:
        return {"how": "unstarted", "status": 0, "error": str(error)}
    deadline = time.monotonic() + job["timeout"]
    while ready := select.select([0, woken], [], [], max(deadline - time.monotonic(), 0))[0]:
        if 0 in ready or set(os.read(woken, 4096)).intersection(_STOPS):
            return {"how": "stopped", "status": 0, "error": ""}
        if (status := _reap().get(agent.pid)) is not None:
            return {"how": "exited", "status": status, "error": ""}
        if time.monotonic() > deadline:
            break
    return {"how": "timeout", "status": 0, "error": ""}


def _reap() -> dict[int, int]:
    statuses = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return statuses


def _end_descendants() -> None:
    began = time.monotonic()
    asked: set[int] = set()
    # One that has just forked and ended may hide its child from a look, so a look counts only if nothing was reaped.
    while ((living := _descendants()) | _reap().keys()) and time.monotonic() < began + 5 * _GRACE:
        is_late = time.monotonic() > began + _GRACE
        for pid in living if is_late else living - asked:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if is_late else signal.SIGTERM)
        asked |= living
        time.sleep(0.02)


def _descendants() -> set[int]:
    """But not Atlas's service, which one of the agent's hooks may have started for everyone."""
    children = defaultdict(list)
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            children[int(Path("/proc", pid, "stat").read_bytes().rpartition(b") ")[2].split()[1])].append(int(pid))
    found, waiting = set(), children.pop(os.getpid(), [])
    while waiting:
        child = waiting.pop()
        with suppress(OSError):
            if Path(f"/proc/{child}/cmdline").read_bytes().endswith(_SERVICE):
                continue
        found.add(child)
        waiting += children.pop(child, [])
    return found


def _give_back(job: Job) -> None:
    """For a worker that was killed. Failing that, the lease runs out."""
    from agent_memory import AtlasError, MemoryAPI

    with suppress(AtlasError), MemoryAPI(job["agent"], job["project"], autostart=False) as api:
        api.coord_leave(job["agent"])
        api.task_release(job["agent"], job["task"], token=job["token"])


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, ctypes.c_ulong(value), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")


if __name__ == "__main__":
    main()
