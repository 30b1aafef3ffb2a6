"""Process ancestry, which ties a hook, an MCP server or a shell command to the agent client that runs it.

A process is named "PID@START", since a pid alone is used again.
"""

import os
import time
from collections.abc import Iterator
from itertools import islice

_SHELLS_AND_WRAPPERS = frozenset({"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "env", "timeout", "nice", "sudo"})


def ancestors(pid: int) -> list[str]:
    """Nearest first, without the process itself."""
    return [process for process, _ in _lineage(pid)][1:]


def client_of(pid: int) -> str | None:
    """The nearest ancestor that is not a shell or a wrapper such as `env`."""
    return next((process for process, name in islice(_lineage(pid), 1, None) if name not in _SHELLS_AND_WRAPPERS), None)


def pid_of(process: str) -> int:
    pid = process.partition("@")[0]
    return int(pid) if pid.isdecimal() else 0


def is_alive(process: str) -> bool:
    return next(_lineage(pid_of(process)), ("", ""))[0] == process


def in_terminals(program: str) -> list[str]:
    """This user's processes whose name begins with `program`, and whose input is a terminal."""
    found = []
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        process, name = next(_lineage(int(pid)), ("", ""))
        try:
            if name.startswith(program) and os.readlink(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty")):
                found.append(process)
        except OSError:  # it is another user's, or has ended
            continue
    return found


def arguments(process: str) -> list[str]:
    return _read(process, "cmdline").split("\0")[:-1]


def environment(process: str) -> dict[str, str]:
    """As it was when the process started."""
    settings = (setting.partition("=") for setting in _read(process, "environ").split("\0"))
    return {name: value for name, _, value in settings if name}


def started_at(process: str) -> float:
    since_boot = int(process.partition("@")[2]) / os.sysconf("SC_CLK_TCK")
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + since_boot


def last_input_at(process: str) -> float:
    """When its terminal was last read from."""
    try:
        return os.stat(f"/proc/{pid_of(process)}/fd/0").st_atime
    except OSError:
        return 0.0


def bytes_written(process: str) -> int:
    counts = dict(line.split(": ") for line in _read(process, "io").splitlines())
    return int(counts.get("wchar", 0))


def _read(process: str, detail: str) -> str:
    """Empty if the process has ended."""
    try:
        with open(f"/proc/{pid_of(process)}/{detail}", "rb") as file:
            return file.read().decode(errors="replace") if is_alive(process) else ""
    except OSError:
        return ""


def _lineage(pid: int) -> Iterator[tuple[str, str]]:
    """The process and then its ancestors, each with its program's name."""
    while pid > 0:
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                head, _, tail = file.read(1024).decode(errors="replace").rpartition(") ")
        except OSError:
            return
        fields = tail.split()
        if len(fields) < 20 or fields[0] in "ZX":  # it has ended
            return
        yield f"{pid}@{fields[19]}", head.partition("(")[2]
        pid = int(fields[1])
