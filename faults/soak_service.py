"""The service, on a clock that its parent winds. Each line of input is some seconds, and `tidy` if that is due."""

import asyncio
import sys
import time
from collections.abc import Callable
from unittest.mock import patch

from agent_memory.config import Settings
from agent_memory.service import orchestrator
from agent_memory.service.__main__ import main


class _Wound(orchestrator.Orchestrator):
    def __init__(self, settings: Settings) -> None:
        self._ahead = 0.0
        super().__init__(settings, lambda: time.time() + self._ahead)

    async def run(self, ready: Callable[[], object]) -> None:
        async with asyncio.TaskGroup() as tasks:
            await super().run(lambda: tasks.create_task(self._obey(), name="clock"))

    async def _obey(self) -> None:
        orders = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin)
        print(flush=True)
        async for line in orders:
            seconds, *tidy = line.split()
            self._ahead += float(seconds)
            if tidy:
                await self.tidy()
            async with self.hub.backup_lock:  # on a true clock, a backup is over before much else has happened
                print(flush=True)
        self.stopping.set()


if __name__ == "__main__":
    with patch.object(orchestrator, "Orchestrator", _Wound):
        sys.exit(main([]))
