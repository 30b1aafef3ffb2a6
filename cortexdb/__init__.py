"""CortexDB: the memory engine of Atlas, on SQLite. It knows nothing of daemons or agents."""

from cortexdb.errors import CortexError, InvalidMemory, StoreLocked, StoreUnavailable, Superseded, UnknownMemory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cortexdb.cortex import Cortex

__all__ = ["Cortex", "CortexError", "InvalidMemory", "StoreLocked", "StoreUnavailable", "Superseded", "UnknownMemory"]


def __getattr__(name: str) -> "type[Cortex]":
    """The engine loads on first use, so that importing `cortexdb.redact` alone stays cheap."""
    if name == "Cortex":
        from cortexdb.cortex import Cortex

        return Cortex
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
