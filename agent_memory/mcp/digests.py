"""The tool that catches up. Its docstring is written for the model."""

from agent_memory.client.operations.recall import Depth
from agent_memory.mcp.caller import Call, api_for

_WAIT = 45  # for a deep digest's overview; clients give up on a tool after a minute


async def digest(call: Call, since: str | None = None, depth: Depth = "quick", project: str | None = None) -> str:
    """What was decided, done, learned and left open in a period, with ids for `read`.

    since: Like friday, 3 days ago, dec 3. Default: 7 days.
    """
    async with api_for(call, project) as api:
        return await api.digest(since, depth, wait=_WAIT if depth == "deep" else 0)
