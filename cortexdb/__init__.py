"""CortexDB: the memory engine of Atlas, on SQLite. It knows nothing of daemons or agents."""

from cortexdb.cortex import Cortex
from cortexdb.errors import CortexError, InvalidMemory, StoreLocked, StoreUnavailable, Superseded, UnknownMemory

__all__ = ["Cortex", "CortexError", "InvalidMemory", "StoreLocked", "StoreUnavailable", "Superseded", "UnknownMemory"]
