"""Process ancestry, which ties a hook, an MCP server or a shell command to the agent client that runs it.

A process is named "PID@START", since a pid alone is used again.
"""

from collections.abc import Iterator
from itertools import islice

_GO_BETWEENS = frozenset({"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "env", "timeout", "nice", "sudo"})


def ancestors(pid: int) -> list[str]:
    """Nearest first, without the process itself."""
    return [process for process, _ in _lineage(pid)][1:]


def client_of(pid: int) -> str | None:
    """The nearest ancestor that is not a shell."""
    return next((process for process, name in islice(_lineage(pid), 1, None) if name not in _GO_BETWEENS), None)


def pid_of(process: str) -> int:
    pid = process.partition("@")[0]
    return int(pid) if pid.isdecimal() else 0


def is_alive(process: str) -> bool:
    return next(_lineage(pid_of(process)), ("", ""))[0] == process


def _lineage(pid: int) -> Iterator[tuple[str, str]]:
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
