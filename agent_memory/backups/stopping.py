"""Having a store to oneself."""

from collections.abc import Iterator
from contextlib import contextmanager

from agent_memory.client import control
from agent_memory.config import Settings
from agent_memory.errors import Conflict
from cortexdb.errors import StoreLocked
from cortexdb.lock import WriterLock


@contextmanager
def stopped(settings: Settings) -> Iterator[None]:
    """Stop the service, and keep any other from starting meanwhile. Hooks wait in the spool."""
    with control.exclusively(settings):
        control.stop(settings)
        try:
            lock = WriterLock(settings.cortex_dir)
        except StoreLocked:
            raise Conflict(f"Another program has {settings.cortex_dir} open for writing. Close it first.") from None
        try:
            yield
        finally:
            lock.release()
