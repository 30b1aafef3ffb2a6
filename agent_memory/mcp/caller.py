"""Who made a tool call, and which project it is for."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote, urlsplit

from mcp import MCPError
from mcp.server.mcpserver import Context, ListRoots, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsRequest, ListRootsResult
from pydantic import ValidationError

from agent_memory.client import calls
from agent_memory.client.operations.coordination import Presence
from agent_memory.client.operations.service import Identity
from agent_memory.conversations.names import UNTRACEABLE_CLIENT, name_for, reservation_address
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.mcp.api import HostedAPI
from agent_memory.mcp.connection import Connection, Message
from agent_memory.text.names import same

# Set as each message is read. The SDK runs the message's handler in a copy of that context.
received: ContextVar[tuple[Connection, Message]] = ContextVar("received")

_ROOTS_TIMEOUT = 5
_MOST_SUGGESTED = 20


@dataclass(frozen=True, slots=True)
class Sender:
    session_id: str | None  # Codex gives it only in the call
    root: str | None = None  # the client's, if the relay's own folder gives no project


def sender_of(context: Context) -> Sender:
    session_id = (context.request_context.meta or {}).get("sessionId")
    return Sender(session_id if isinstance(session_id, str) and session_id else None)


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


async def _sender_with_root(context: Context, roots: Annotated[ListRootsResult | None, Resolve(_roots)]) -> Sender:
    root = await asyncio.to_thread(_first_workspace, roots) if roots else None
    return Sender(sender_of(context).session_id, root)


# The SDK fills in a parameter of this type, and leaves it out of the tool's schema.
Call = Annotated[Sender, Resolve(_sender_with_root)]


@asynccontextmanager
async def api_for(call: Sender, project: str | None = None, *, writes: bool = False) -> AsyncIterator[HostedAPI]:
    """One for each call, since a relay outlives a conversation. A write is global only if the call says so."""
    try:
        api = await _open_api(call, project or call.root)
        identity = await api.whoami()
        if writes and not project and identity["project"] is None:
            raise InvalidInput(await _ask_for_project(api))
        if identity["conversation"] is None:
            api.agent = await _name_without_hooks(api, identity)
        yield api
    except AtlasError as error:
        raise ToolError(str(error)) from error


async def _open_api(call: Sender, project: str | None) -> HostedAPI:
    connection, message = received.get()
    locator: dict[str, object]
    if project:
        if project.startswith("~/"):
            project = connection.environment.home + project[1:]
        locator = {**await asyncio.to_thread(calls.locate, project, message.folder or "/")}
        if "name" in locator:
            locator["typed"] = True
    elif message.folder:
        locator = {"cwd": message.folder}
    else:
        raise InvalidInput(calls.FOLDER_DELETED)
    return HostedAPI(connection, message.key, locator, call.session_id)


async def _is_in_a_project(context: Context) -> bool:
    _, message = received.get()
    if message.folder is None or not _is_workspace(message.folder):
        return False
    async with api_for(sender_of(context)) as api:
        return (await api.whoami())["project"] is not None


def _first_workspace(roots: ListRootsResult) -> str | None:
    """It reads the disk."""
    for root in roots.roots:
        path = unquote(urlsplit(str(root.uri)).path, errors="surrogateescape")
        folder = os.path.dirname(path) if os.path.isfile(path) else path
        if os.path.isdir(folder) and _is_workspace(os.path.realpath(folder)):
            return folder
    return None


def _is_workspace(real_path: str) -> bool:
    """Some clients start servers in `/` or the home folder, whatever they have open."""
    connection, _ = received.get()
    return real_path not in ("/", connection.environment.home)


async def _ask_for_project(api: HostedAPI) -> str:
    names = [project["name"] for project in await api.list_projects()][-_MOST_SUGGESTED:]
    known = f" Known projects: {', '.join(names)}." if names else ""
    return (
        "Nothing was stored: which project is this for? Call again with `project`: the absolute path of its folder, "
        f'its name, or "global" for all projects.{known}'
    )


async def _name_without_hooks(api: HostedAPI, identity: Identity) -> str:
    """With no hook to tell conversations apart, each relay counts as one.

    It is called AGENT_NAME or the login, unless another live conversation of the project had that name first.
    """
    connection, _ = received.get()
    wanted = identity["agent"]
    address = reservation_address(connection.settings.socket_dir, identity["project"], wanted)
    if address not in connection.names:
        is_taken = any(_is_conversation_called(wanted, present) for present in await api.coord_who())
        await connection.settle_name(address, None if is_taken else wanted, name_for(os.urandom(8).hex()))
    return connection.names[address]


def _is_conversation_called(name: str, present: Presence) -> bool:
    is_conversation = present["client"] not in (None, UNTRACEABLE_CLIENT)
    return is_conversation and not present["member"] and same(present["agent"], name)
