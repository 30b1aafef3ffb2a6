"""Supervision: each daemon has its own restart loop, so that one's crash leaves the others alone."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Bus, Topic
from agent_memory.hub.daemon import Daemon, State, current_daemon
from agent_memory.platform.concurrency import cancel_all
from cortexdb.errors import CortexError
from cortexdb.redact import scrub

CRASHES_TO_FAIL = 5
CRASH_WINDOW = 30.0
FIRST_BACKOFF = 0.05
SLOW_RETRY = 30.0


@asynccontextmanager
async def supervising(daemons: Iterable[Daemon], bus: Bus) -> AsyncIterator[None]:
    """Start the daemons, keep them running for the length of the block, and then close them."""
    supervisors = [Supervisor(daemon, bus) for daemon in daemons]
    tasks = [asyncio.create_task(supervisor.keep_running(), name=supervisor.daemon.name) for supervisor in supervisors]
    try:
        yield
    finally:
        for supervisor in supervisors:
            supervisor.retire()
        await cancel_all(tasks)


class Supervisor:
    def __init__(self, daemon: Daemon, bus: Bus) -> None:
        self.daemon = daemon
        self._log = logging.getLogger(daemon.name)
        self._bus = bus
        self._retired = False

    def retire(self) -> None:
        """Call it before cancelling. Clean-up that fails, as on a full disk, makes a cancellation look like a crash."""
        self._retired = True

    async def keep_running(self) -> None:
        current_daemon.set(self.daemon.name)
        now = asyncio.get_running_loop().time
        crashes: deque[float] = deque(maxlen=CRASHES_TO_FAIL)
        failed = False
        while True:
            began = now()
            try:
                await self.daemon.open()
                self._enter(State.RUNNING)
                await self.daemon.run()
            except Exception as error:
                if self._retired:
                    self._log.warning("could not finish: %s", error)
                    self._enter(State.STOPPED)
                    return
                crashes.append(now())
                recent = sum(crash > now() - CRASH_WINDOW for crash in crashes)
                failed = recent >= CRASHES_TO_FAIL or (failed and now() - began < CRASH_WINDOW)
                delay = SLOW_RETRY if failed else FIRST_BACKOFF * 2 ** (recent - 1)
                self._crashed(error, State.FAILED if failed else State.BACKOFF, delay)
            except asyncio.CancelledError:
                self._enter(State.STOPPED)
                raise
            finally:
                try:
                    await self.daemon.close()
                except Exception:
                    self._log.exception("could not close")
            await asyncio.sleep(delay)

    def _crashed(self, error: BaseException, state: State, delay: float) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        explained = isinstance(error, AtlasError | CortexError)
        self.daemon.last_crash = scrub(str(error) if explained else f"{type(error).__name__}: {error}")
        self._enter(state)
        self._log.error("%s (next try in %g s)", self.daemon.describe(), delay, exc_info=None if explained else error)

    def _enter(self, state: State) -> None:
        self.daemon.state = state
        self._bus.wake(Topic.STATES)
