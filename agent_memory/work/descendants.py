"""Tracking and ending all the processes that this one has started, directly or not."""

import ctypes
import os
import signal
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_SERVICE = b"\0-m\0agent_memory.service\0--detach\0"


def adopt_orphans() -> None:
    """Become the parent of orphaned descendants, so that a new session or a double fork cannot hide one."""
    _prctl(_SET_CHILD_SUBREAPER, 1)


def signal_when_orphaned(ending: signal.Signals) -> None:
    """For a child to call before it runs its program."""
    _prctl(_SET_PDEATHSIG, ending)


def reap() -> dict[int, int]:
    """The status of each child that has ended, by pid."""
    statuses = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return statuses


def end_all() -> None:
    began = time.monotonic()
    asked: set[int] = set()
    # A scan can miss the child of a process that has just exited, so an empty scan counts only if nothing was reaped.
    while ((living := _living()) | reap().keys()) and time.monotonic() < began + 5 * _GRACE:
        is_late = time.monotonic() > began + _GRACE
        for pid in living if is_late else living - asked:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL if is_late else signal.SIGTERM)
        asked |= living
        time.sleep(0.02)


def _living() -> set[int]:
    """All descendants except Atlas's service, which one of the agent's hooks may have started for everyone."""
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


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, ctypes.c_ulong(value), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl failed")
