"""`agent_memory` under its other name."""

from agent_memory import AsyncMemoryAPI, AtlasError, Conflict, InvalidInput, MemoryAPI, NotFound, Unavailable

__all__ = ["AsyncMemoryAPI", "AtlasError", "Conflict", "InvalidInput", "MemoryAPI", "NotFound", "Unavailable"]
