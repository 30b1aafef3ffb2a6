"""The service's round trips, start-up, intake of commits and idle cost."""

import json
import socket
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from agent_memory import MemoryAPI
from agent_memory.client import control, wire
from agent_memory.config import Settings
from benchmarks.figures import Figure, ratio
from benchmarks.generated import repository, sentences
from benchmarks.harness import (
    api_of,
    bare_python,
    cpu_seconds,
    medians,
    resident_megabytes,
    scratch,
    service,
    timed,
)

_ECHO_SERVER = """
import asyncio, json, sys
async def echo(reader, writer):
    while line := await reader.readline():
        writer.write(json.dumps(json.loads(line)).encode() + b"\\n")
        await writer.drain()
async def main():
    server = await asyncio.start_unix_server(echo, sys.argv[1])
    print(flush=True)
    await server.serve_forever()
asyncio.run(main())
"""


@contextmanager
def _echo(settings: Settings) -> Iterator[Callable[[], object]]:
    path = str(settings.home / "echo.sock")
    with subprocess.Popen([sys.executable, "-c", _ECHO_SERVER, path], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            server.stdout.readline()
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(path)

                def round_trip() -> object:
                    connection.sendall(json.dumps({"tool": "Bash", "args": "0123456789abcdef"}).encode() + b"\n")
                    return json.loads(connection.recv(4096))

                yield round_trip
        finally:
            server.kill()


def record_call() -> Iterator[Figure]:
    with service() as api, _echo(api.settings) as echo:
        numbers = count()
        ours, floor = medians(lambda: api.record_call("Bash", f"{next(numbers):016x}"), echo, rounds=50, burst=100)
    yield ratio("record_call round trip", ours, floor, "echo", 5)


def remember() -> Iterator[Figure]:
    with service() as api, _echo(api.settings) as echo:
        with closing(sqlite3.connect(api.settings.home / "bare.db", isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (text)")
            texts, bare_texts = sentences(2000, 20), sentences(2000, 20)
            ours, echoed, committed = medians(
                lambda: api.remember(next(texts)),
                echo,
                lambda: db.execute("INSERT INTO t VALUES (?)", (next(bare_texts),)),
                rounds=40,
                burst=50,
            )
    yield ratio("A durable remember", ours, echoed + committed, "echo + commit", 4)


def large_project(settings: Settings) -> Path:
    """10,000 memories: 1,000 commits, 8,900 notes, 99 lessons and a session state."""
    folder = repository(settings.home / "app", 1000)
    with api_of(settings, folder) as app:
        _take_in(app, folder)
        app.remember_many([{"text": text} for text in sentences(8900, 25)])
        *lessons, summary = sentences(100, 15)
        for lesson in lessons:
            app.lesson(lesson)
        app.write_session(summary, next_steps=lessons[:3])
    return folder


def context() -> Iterator[Figure]:
    with service() as api:
        folder = large_project(api.settings)
        command = [str(Path(sys.executable).with_name("agent-memory")), "context"]
        ours, floor = medians(
            lambda: subprocess.run(command, cwd=folder, env=api.settings.environ, check=True, capture_output=True),
            lambda: bare_python(api.settings),
            rounds=30,
        )
    yield ratio("agent-memory context, 10,000 memories", ours, floor, "python -c pass", 9)


def start() -> Iterator[Figure]:
    """Each start is a store's first, which also makes its databases."""
    starts, floors = [], []
    for _ in range(10):
        with scratch() as settings:
            floors += medians(lambda: bare_python(settings), rounds=3)
            began = time.perf_counter()
            with control.child_service(settings):
                for daemon in wire.SOCKETS:
                    with wire.connect(settings.socket_dir, daemon) as connection:
                        connection.setblocking(True)
                        connection.sendall(wire.encode({"v": 1, "id": "1", "op": "ping", "agent": "bench"}))
                        if wire.result_of(connection.recv(65_536))[daemon] != "running":
                            raise RuntimeError(f"{daemon} is not running")
                starts.append(time.perf_counter() - began)
    yield ratio(
        "Start until all sixteen answer", statistics.median(starts), statistics.median(floors), "python -c pass", 30
    )


def commits() -> Iterator[Figure]:
    with scratch() as settings:
        folder = repository(settings.home / "app", 10_000)
        log = ["git", "log", "--name-status"]
        intakes, floors = [], []
        for _ in range(3):
            floors += medians(
                lambda: subprocess.run(log, cwd=folder, env=settings.environ, capture_output=True), rounds=3
            )
            with service() as api:
                intakes.append(timed(lambda: _take_in(api, folder)))
                if api.status()["memories"] != 10_000:
                    raise RuntimeError("not every commit was taken in")
    yield ratio("Taking in 10,000 commits", statistics.median(intakes), statistics.median(floors), "git log", 10)


def idle() -> Iterator[Figure]:
    """After real work, and for longer than the interval at which the repository is polled."""
    with service() as api:
        _take_in(api, repository(api.settings.home / "app", 10_000))
        api.get_context()
        pid = api.status()["pid"]
        time.sleep(3)
        before = sum(cpu_seconds(pid))
        seconds = timed(lambda: time.sleep(65))
        busy = (sum(cpu_seconds(pid)) - before) / seconds
        resident = resident_megabytes(pid)
    yield Figure("Idle, resident", resident, 70, " MB", "after taking in 10,000 commits")
    yield Figure("Idle, of a core", busy * 100, 0.2, "%", f"over {seconds:.0f} s")


def _take_in(api: MemoryAPI, folder: Path) -> None:
    api.git_watch(folder)
    while api.git_status()[0]["pending"]:
        time.sleep(0.02)
