"""The API of the conversation that made a tool call, in the project that the call is for."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote, urlsplit

from mcp import MCPError
from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsRequest, ListRootsResult
from pydantic import ValidationError

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.mcp.agent_names import own_name

_ROOTS_TIMEOUT = 5
_MOST_SUGGESTED = 20


@dataclass(frozen=True, slots=True)
class Sender:
    conversation: str | None  # Codex names it only in the call
    root: str | None = None  # the client's, if the server's own folder gives no project


def sender_of(context: Context) -> Sender:
    session = (context.request_context.meta or {}).get("sessionId")
    return Sender(session if isinstance(session, str) and session else None)


async def _roots(context: Context) -> ListRoots | ListRootsResult | None:
    """They are asked for at each call, since the user may have opened another folder."""
    capabilities = context.client_capabilities
    if capabilities is None or capabilities.roots is None or await _is_in_a_project(context):
        return None
    if not context.session.can_send_request:  # from protocol 2026-07-28, the client calls again with its answer
        return ListRoots()
    try:
        roots: ListRootsResult = await context.session.send_request(ListRootsRequest(), ListRootsResult, _ROOTS_TIMEOUT)
    except (MCPError, ValidationError):  # it offered roots and gave none, so the call has to name its project
        return None
    return roots


def _sender_with_root(context: Context, roots: Annotated[ListRootsResult | None, Resolve(_roots)]) -> Sender:
    paths = [unquote(urlsplit(str(root.uri)).path, errors="surrogateescape") for root in roots.roots] if roots else []
    folders = (os.path.dirname(path) if os.path.isfile(path) else path for path in paths)
    root = next((folder for folder in folders if os.path.isdir(folder) and not _is_no_workspace(folder)), None)
    return Sender(sender_of(context).conversation, root)


# The SDK fills in a parameter of this type, and leaves it out of the tool's schema.
Call = Annotated[Sender, Resolve(_sender_with_root)]


@asynccontextmanager
async def api_for(call: Sender, project: str | None = None, *, writes: bool = False) -> AsyncIterator[AsyncMemoryAPI]:
    """One for each call, since a server outlives a conversation. A write is global only if the call says so."""
    try:
        async with AsyncMemoryAPI(
            project=project or call.root, conversation=call.conversation, refuse_typos=True
        ) as api:
            identity = await api.whoami()
            if writes and not project and identity["project"] is None:
                raise InvalidInput(await _ask_for_project(api))
            if identity["conversation"] is None:
                api.agent = await own_name(api, identity)
            yield api
    except AtlasError as error:
        raise ToolError(str(error)) from error


async def _is_in_a_project(context: Context) -> bool:
    async with api_for(sender_of(context)) as api:
        return not _is_no_workspace(os.getcwd()) and (await api.whoami())["project"] is not None


def _is_no_workspace(folder: str) -> bool:
    """Clients start servers in these whatever they have open."""
    return os.path.realpath(folder) in ("/", os.path.realpath(os.path.expanduser("~")))


async def _ask_for_project(api: AsyncMemoryAPI) -> str:
    names = [project["name"] for project in await api.list_projects()][-_MOST_SUGGESTED:]
    known = f" Known projects: {', '.join(names)}." if names else ""
    return (
        "Nothing was stored: which project is this for? Call again with `project`: the absolute path of its folder, "
        f'its name, or "global" for all projects.{known}'
    )
