"""The Starlette application: its routes, and its error replies."""

from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agent_memory.dashboard import json_routes, pages, views
from agent_memory.dashboard.backend import Backend, status_of
from agent_memory.errors import AtlasError

PAGES: dict[str, views.Page] = {
    "/": pages.now,
    "/conversations": pages.conversations,
    "/conversations/{id:path}": pages.conversation,
    "/tasks": pages.tasks,
    "/tasks/{id}": pages.task,
    "/messages": pages.threads,
    "/messages/{id}": pages.thread,
    "/memories": pages.memories,
    "/memories/{id:path}": pages.memory,
    "/lessons": pages.lessons,
    "/review": pages.review,
    "/graph": pages.graph,
    "/digest": pages.digest,
}


def build(backend: Backend) -> Starlette:
    routes = [
        *(Route(path, views.endpoint(page)) for path, page in PAGES.items()),
        Route("/api/", json_routes.index),
        Route("/api/stream", json_routes.stream),
        Route("/api/{name}", json_routes.call, methods=["GET", "POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    app = Starlette(routes=routes, exception_handlers={AtlasError: _error_reply, HTTPException: _error_reply})
    app.state.backend = backend
    return app


async def _error_reply(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
        kind = "TooLarge" if status == 413 else HTTPStatus(status).phrase.replace(" ", "")
        message = "Nothing is at this address." if status == 404 else message
    else:
        status, message, headers, kind = status_of(error), str(error), None, type(error).__name__
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": kind, "message": message}, status, headers)
    return views.failure(request, status, message)
