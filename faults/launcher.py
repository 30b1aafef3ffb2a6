"""The service, wrapped from outside so that a scenario can move its clock, have it tidy, and crash its daemons."""

import asyncio
import socket
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal
from unittest.mock import patch

from agent_memory.config import Settings
from agent_memory.hub.daemon import Daemon
from agent_memory.service import orchestrator
from agent_memory.service.__main__ import main
from agent_memory.storage.clock import read_clocks
from agent_memory.storage.timeline import Reading
from faults.harness import PATIENCE, require
from faults.service import Service, throwaway

CRASH = "a crash from the fault campaign"
WRONG_BY, BOOT = "FAULTS_CLOCK_WRONG_BY", "FAULTS_BOOT"  # variables: the clock's error at the start, and a boot id

_ORDERS = "orders.sock"
_crashed: dict[str, asyncio.Event] = defaultdict(asyncio.Event)


@contextmanager
def steered(**variables: str) -> Iterator[Service]:
    """A throwaway service that takes `order`s."""
    with throwaway(started=False, **variables) as service:
        service.command = [sys.executable, "-P", "-m", __name__, "--child"]
        service.start()
        yield service


def order(
    service: Service, verb: Literal["pass", "step", "tidy", "crash", "revive"], argument: str | float = ""
) -> None:
    """Let some seconds pass; step the clock by some; tidy; or crash a daemon, which stays down until it is revived."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(str(service.settings.home / _ORDERS))
        connection.sendall(f"{verb} {argument}\n".encode())
        require(connection.recv(1), f"the service could not {verb} {argument}")


class _Steered(orchestrator.Orchestrator):
    def __init__(self, settings: Settings) -> None:
        self._passed = 0.0
        self._wrong_by = float(settings.environ.get(WRONG_BY, 0))
        super().__init__(settings, self._read)

    def _read(self) -> Reading:
        real = read_clocks()
        boot = self._settings.environ.get(BOOT, real.boot)
        return Reading(real.wall + self._passed + self._wrong_by, real.uptime + self._passed, boot)

    async def run(self, ready: Callable[[], object]) -> None:
        async with await asyncio.start_unix_server(self._obey, self._settings.home / _ORDERS):
            await super().run(ready)

    async def _obey(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            match (await reader.readline()).decode().split():
                case ["pass", seconds]:
                    self._passed += float(seconds)
                case ["step", seconds]:
                    self._wrong_by += float(seconds)
                case ["tidy"]:
                    await self.tidy()
                case ["crash", name]:
                    _crashed[name].set()
                case ["revive", name]:
                    _crashed[name].clear()
            writer.write(b".")
        finally:
            writer.close()


@contextmanager
def _crashable() -> Iterator[None]:
    real_open, real_run = Daemon.open, Daemon.run

    async def open_once_revived(daemon: Daemon) -> None:
        while _crashed[daemon.name].is_set():  # noqa: ASYNC110 (an event cannot be awaited until it clears)
            await asyncio.sleep(0.01)
        await real_open(daemon)

    async def run_until_crashed(daemon: Daemon) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(real_run(daemon))
            await _crashed[daemon.name].wait()
            raise RuntimeError(CRASH)

    with patch.multiple(Daemon, open=open_once_revived, run=run_until_crashed):
        yield


if __name__ == "__main__":
    with patch.object(orchestrator, "Orchestrator", _Steered), _crashable():
        sys.exit(main(sys.argv[1:]))
