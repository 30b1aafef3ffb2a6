"""Which terminal a conversation of the interactive Codex is in.

All terminals share one daemon. It runs their hooks, MCP servers and commands with the environment of the terminal that
started it, outlives them all, and reports a conversation's end only a minute after its terminal has quit. Nothing that
it gives a hook names the terminal, so that is worked out here. Where the signs leave a doubt, there is no answer.
"""

import sqlite3
import time
import uuid
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path

from agent_memory.platform import processes

_LOG_DELAY = 15  # seconds by which a terminal has surely saved a row of its log; it does so every 10
_CONNECTS_WITHIN = 2
_RECENT_INPUT = 12  # the kernel notes a terminal's input only once in 8 seconds
_TIME_TO_DRAW = 0.15  # a terminal that works redraws its spinner 10 times a second
_LEAST_DRAWN = 50  # bytes; an idle one writes a few now and then

# The daemon connects each new conversation to an MCP server inside the terminal that asked for it.
_CONNECTIONS = """
    SELECT process_uuid FROM logs
    WHERE ts BETWEEN :start - 1 AND :end AND ts + ts_nanos / 1e9 BETWEEN :start AND :end
      AND target LIKE 'rmcp::transport::streamable_http_server%'
"""


def is_daemon(process: str) -> bool:
    """An editor's own `codex app-server` is not one: it talks over its standard input."""
    arguments = processes.arguments(process)
    return "app-server" in arguments and any(argument.startswith(("unix:", "ws:")) for argument in arguments)


def terminal_of(daemon: str, new_session: str | None, busy: Collection[str]) -> str | None:
    """The terminal that has just sent a prompt. `busy` processes are at work on other conversations. It can wait."""
    home = _home(daemon)
    terminals = [terminal for terminal in processes.in_terminals("codex") if _home(terminal) == home]
    if created := _creation_time(new_session):
        terminals = [terminal for terminal in terminals if processes.started_at(terminal) <= created]
        if time.time() - created > _LOG_DELAY and (creators := _connected_at(home, created)):
            terminals = [terminal for terminal in terminals if processes.pid_of(terminal) in creators]
            if len(terminals) == 1:
                return terminals[0]
    return _just_used(terminals, busy)


def _just_used(terminals: Sequence[str], busy: Collection[str]) -> str | None:
    """Of the idle terminals, the one that was typed in a moment ago, or else the one whose spinner turns."""
    idle = [terminal for terminal in terminals if terminal not in busy]
    typed_in = [terminal for terminal in idle if time.time() - processes.last_input_at(terminal) < _RECENT_INPUT]
    found = typed_in if len(typed_in) == 1 else _drawing(typed_in or idle)
    return found[0] if len(found) == 1 else None


def _home(process: str) -> Path:
    environment = processes.environment(process)
    return Path(environment.get("CODEX_HOME") or Path(environment.get("HOME", "/"), ".codex"))


def _creation_time(session: str | None) -> float | None:
    """A UUID of version 7 begins with it, in milliseconds."""
    with suppress(ValueError):
        if session and (id := uuid.UUID(session)).version == 7:
            return int.from_bytes(id.bytes[:6]) / 1000
    return None


def _connected_at(home: Path, created: float) -> set[int]:
    """The pids of the terminals that logged a new conversation then. A row's process is "pid:PID:UUID"."""
    period = {"start": created, "end": created + _CONNECTS_WITHIN}
    pids: set[int] = set()
    for log in home.glob("logs_*.sqlite"):
        address = f"{log.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error, ValueError, IndexError), closing(sqlite3.connect(address, 0.1, uri=True)) as db:
            pids.update(int(str(process).split(":")[1]) for (process,) in db.execute(_CONNECTIONS, period))
    return pids


def _drawing(terminals: Sequence[str]) -> list[str]:
    if not terminals:
        return []
    before = {terminal: processes.bytes_written(terminal) for terminal in terminals}
    time.sleep(_TIME_TO_DRAW)
    return [terminal for terminal in terminals if processes.bytes_written(terminal) - before[terminal] >= _LEAST_DRAWN]
