"""Atlas: memory and coordination for AI coding agents."""

from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agent_memory.client.api import AsyncMemoryAPI, MemoryAPI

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


def __getattr__(name: str) -> type:
    """The clients load on first use, so that importing any one module of the package stays cheap."""
    if name == "MemoryAPI":
        from agent_memory.client.api import MemoryAPI

        return MemoryAPI
    if name == "AsyncMemoryAPI":
        from agent_memory.client.api import AsyncMemoryAPI

        return AsyncMemoryAPI
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
