"""Clients that never read their replies, and clients that never finish a line."""

import socket
from contextlib import ExitStack, suppress

from agent_memory.client import wire
from benchmarks.harness import resident_megabytes
from faults import audit
from faults.harness import PATIENCE, Trial, require
from faults.load import load
from faults.service import PROJECT, throwaway

_MEBIBYTE = 1 << 20
# A connection's buffer holds two requests of the largest size, and is copied as it grows.
_MOST_GROWTH = 10 * wire.LARGEST_REQUEST // _MEBIBYTE


def run(trial: Trial) -> str:
    offered, idle = trial.size(short=400, full=2000), trial.size(short=200, full=800)
    with throwaway() as service, service.api() as api, ExitStack() as stack:
        api.remember_many([{"text": f"bulk {number} " + "ballast " * 500} for number in range(100)])
        before = resident_megabytes(service.pid)

        def connect() -> socket.socket:
            connection = stack.enter_context(wire.connect(service.settings.socket_dir, "context_recall"))
            connection.settimeout(PATIENCE)
            return connection

        for number in range(idle):
            connect().sendall(b'{"v": 1, "op": "remem')
            if number % 100 == 0:
                api.list_memories(limit=1)  # so that the listener's backlog is never full
        taken = _never_read(connect(), offered)
        with load(service, trial, 2) as record:
            endless = connect()
            for _ in range(offered):
                endless.sendall(b"x" * _MEBIBYTE)
            record.wait_for(100)
        growth = resident_megabytes(service.pid, "VmHWM") - before
        require(growth < _MOST_GROWTH, f"the service grew by {growth:.0f} MiB")
        require(b"over the limit" in endless.recv(4096), "the endless line was not refused")
        audit.each_once(audit.stored(api), (write.label for write in record.writes))
        service.stop()  # they must not keep it from ending
    return (
        f"one never read (held back after {taken} MiB of requests), one sent a line of {offered:,} MiB, {idle} stopped "
        f"mid-line; others made {len(record.writes):,} writes; peak memory rose {growth:.0f} MiB (limit {_MOST_GROWTH})"
    )


def _never_read(connection: socket.socket, offered: int) -> int:
    """How many MiB of requests for long replies the service takes."""
    request = wire.encode({"v": 1, "id": "1", "op": "list_memories", "project": {"name": PROJECT}, "args": {}})
    connection.settimeout(1)
    taken = 0
    with suppress(TimeoutError):
        while taken < offered:
            connection.sendall(request * (_MEBIBYTE // len(request)))
            taken += 1
    connection.settimeout(PATIENCE)
    require(b'"result"' in connection.recv(64, socket.MSG_PEEK), "the requests were refused, so nothing was tested")
    return taken
