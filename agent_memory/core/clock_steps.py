"""Noticing that the clock has been set back, which would otherwise put off every stored deadline by as much."""

from collections.abc import Callable
from sqlite3 import Connection

from agent_memory.runtime.store import Store

_SLIGHT = 5.0  # seconds


class ClockSteps:
    """`mend` is given the last time that was seen before a step back, and the time now."""

    def __init__(self, clock: Callable[[], float], mend: Callable[[Connection, float, float], None]) -> None:
        self._clock = clock
        self._mend = mend
        self._latest = clock()

    async def follow(self, store: Store) -> None:
        """Call it before each use of the deadlines."""
        latest, now = self._latest, self._clock()
        self._latest = now
        if now < latest - _SLIGHT:
            await store.write(lambda db: self._mend(db, latest, now))
