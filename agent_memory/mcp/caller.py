"""The API of the conversation that made a tool call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from agent_memory.async_api import AsyncMemoryAPI
from agent_memory.errors import AtlasError


@asynccontextmanager
async def api_for(call: Context) -> AsyncIterator[AsyncMemoryAPI]:
    """One for each call, since a server outlives a conversation. Codex names its conversation only in the call."""
    session = (call.request_context.meta or {}).get("sessionId")
    try:
        async with AsyncMemoryAPI(conversation=session if isinstance(session, str) and session else None) as api:
            yield api
    except AtlasError as error:
        raise ToolError(str(error)) from error
