"""Atlas: memory and coordination for AI coding agents."""

from agent_memory.api import MemoryAPI
from agent_memory.async_api import AsyncMemoryAPI
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.version import __version__

__all__ = [
    "AsyncMemoryAPI",
    "AtlasError",
    "Conflict",
    "InvalidInput",
    "MemoryAPI",
    "NotFound",
    "Unavailable",
    "__version__",
]
