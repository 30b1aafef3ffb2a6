"""The JSON routes: `/api/NAME` calls the operation of that name, and `/api/stream` says when something has changed.

The pages make their changes through these routes too.
"""

import asyncio
import inspect
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated, Any, get_args, get_origin

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from agent_memory.client.operations import OPERATIONS
from agent_memory.dashboard.backend import Backend
from agent_memory.errors import AtlasError, InvalidInput, NotFound

LARGEST_BODY = 1024 * 1024

# No operation is served that reads or writes a path of the caller's choice.
READS = (
    *("ping", "status", "overview", "log_tail", "list_projects"),
    *("coord_who", "coord_claims", "list_conversations", "get_timeline"),
    *("browse_memories", "browse_lessons", "recall", "get", "history", "digest"),
    *("consolidate_findings", "consolidate_log", "knowledge_graph", "read_knowledge"),
    *("task_list", "task_get", "task_output", "msg_list"),
)
CHANGES = (
    *("agent_pause", "agent_resume", "handoff"),
    *("remember", "lesson", "revise", "confirm", "retire", "accept", "mute", "forget"),
    *("consolidate", "consolidate_settle", "consolidate_undo"),
    *("task_push", "task_cancel", "task_retry", "msg_send", "msg_ack"),
)
_USER_ARGUMENT = {"msg_send": "sender", "msg_ack": "agent"}  # which defaults to the dashboard's user

_HEARTBEAT = 15.0
_COALESCE = 0.25  # seconds in which changes share one event
_RETRY = 1.0


async def index(request: Request) -> JSONResponse:
    return JSONResponse({"GET": READS, "POST": CHANGES})


async def call(request: Request) -> JSONResponse:
    name = request.path_params["name"]
    if name not in READS + CHANGES:
        raise NotFound(f"There is no route /api/{name[:80]}. /api/ lists them.")
    method = "GET" if name in READS else "POST"
    if request.method.replace("HEAD", "GET") != method:
        raise HTTPException(405, f"/api/{name} takes {method}.", {"Allow": method})
    given: dict[str, Any] = {**request.query_params, **(await _body(request) if method == "POST" else {})}
    backend = request.app.state.backend
    if name in _USER_ARGUMENT:
        given.setdefault(_USER_ARGUMENT[name], backend.agent)
    if not isinstance(project := given.pop("project", None), str | None):
        raise InvalidInput("project must be a project's name. /api/list_projects lists them.")
    arguments = _arguments(name, given, is_everywhere=not project)
    return JSONResponse(await getattr(await backend.api(project), name)(**arguments))


async def _body(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise HTTPException(413, f"The body is over the limit of {LARGEST_BODY:,} bytes. Shorten it.")
    try:
        given = json.loads(body or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The body is not JSON ({error}). Send the arguments as a JSON object.") from None
    if not isinstance(given, dict):
        raise InvalidInput("The body is not a JSON object. Send the arguments as one.")
    return given


def _arguments(name: str, given: dict[str, Any], *, is_everywhere: bool) -> dict[str, Any]:
    _, *parameters = inspect.signature(OPERATIONS[name].declaration).parameters.values()
    hints = {parameter.name: parameter.annotation for parameter in parameters}
    if unknown := given.keys() - hints.keys():
        raise InvalidInput(f"{name} has no {min(unknown)[:80]!r}. It takes: {', '.join(['project', *hints])}.")
    if missing := [one.name for one in parameters if one.default is one.empty and one.name not in given]:
        raise InvalidInput(f"{name} needs {', '.join(missing)}.")
    if "all_projects" in hints:
        given = {"all_projects": is_everywhere, **given}
    return {field: _typed(value, hints[field]) for field, value in given.items()}


def _typed(value: object, hint: Any) -> object:
    """A query and a form have only text. What does not convert is left for the service to refuse."""
    if isinstance(value, str) and {int, float, bool} & set(_types(hint)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _types(hint: Any) -> Iterator[object]:
    yield hint
    parts = get_args(hint)
    for part in parts[:1] if get_origin(hint) is Annotated else parts:
        yield from _types(part)


async def stream(request: Request) -> StreamingResponse:
    """Server-sent events that name the areas which have changed, and hold no content."""
    return StreamingResponse(_events(request.app.state.backend), media_type="text/event-stream")


async def _events(backend: Backend) -> AsyncIterator[str]:
    cursor, is_up = None, None
    # A client of its own always waits on a connection that has worked, and so reports its loss at once.
    async with backend.connect() as api:
        while True:
            try:
                changes = await api.wait_for_change(cursor, wait=_HEARTBEAT)
            except AtlasError as error:
                yield ":\n\n" if is_up is False else _event("service", up=False, message=str(error))
                cursor, is_up = None, False
                await asyncio.sleep(_RETRY)
                continue
            if not is_up:
                yield _event("service", up=True, message="")
            cursor, is_up = changes["cursor"], True
            yield _event("change", areas=changes["areas"]) if changes["areas"] else ":\n\n"
            await asyncio.sleep(_COALESCE)


def _event(name: str, **data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
