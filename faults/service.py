"""A real service process in a throwaway HOME."""

import select
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agent_memory import MemoryAPI, config
from agent_memory.client import control
from benchmarks.harness import scratch
from cortexdb.lock import locked
from faults.harness import PATIENCE, Failure, eventually

ROOT = Path(__file__).parent.parent
PROJECT = "shop"


class Service:
    """It ends when this process does, however that ends, because its standard input closes."""

    def __init__(self, settings: config.Settings) -> None:
        self.settings = settings
        self.command: Sequence[str] = control.service_command("--child")
        self._process: subprocess.Popen[str] | None = None

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def spawn(self) -> None:
        """Start it without waiting."""
        self.kill()
        self._process = subprocess.Popen(
            self.command,
            env=self.settings.for_service(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def ready(self, within: float = PATIENCE) -> bool:
        """Wait for a spawned service to listen. If it ends instead, the `Failure` has its last words."""
        assert self._process
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], within)[0]:
            return False
        if (greeting := self._process.stdout.readline()) != "ready\n":
            raise Failure(f"the service did not start: {(greeting + self._process.stdout.read()).strip()}")
        return True

    def start(self) -> None:
        self.spawn()
        if not self.ready():
            raise Failure(f"the service did not start within {PATIENCE:g} s")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            eventually(lambda: not self.alive(), "the service to end after SIGTERM")
        self.kill()

    def api(self, agent: str = "ana", project: str | Path = PROJECT, timeout: float = PATIENCE) -> MemoryAPI:
        return MemoryAPI(agent, project, timeout=timeout, autostart=False, settings=self.settings)

    def cli(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-P", "-m", "agent_memory", *arguments],
            env=self.settings.for_service(),
            cwd=self.settings.home,
            input="",
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )


@contextmanager
def throwaway(*, started: bool = True, **variables: str) -> Iterator[Service]:
    """Without an embedding model, unless `AGENT_EMBED_MODEL` is among the variables."""
    with scratch(**{"PYTHONPATH": str(ROOT), **variables}) as settings:
        service = Service(settings)
        try:
            if started:
                service.start()
            yield service
        finally:
            service.kill()
            with locked(settings.cortex_dir / control.STARTER_LOCK, PATIENCE):
                control.stop(settings)  # one that a hook or a command has started
