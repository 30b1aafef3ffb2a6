"""Turns a request into a call of a page's function, and renders the template that it gives."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.dashboard import filters
from agent_memory.dashboard.backend import unless_down
from agent_memory.errors import InvalidInput

PAGE_SIZE = 25

_SEARCH = ("q", "category", "kind", "state", "order")

_templates = Environment(
    loader=PackageLoader("agent_memory.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(filters.FILTERS)
_templates.tests.update(filters.TESTS)


@dataclass(frozen=True, slots=True)
class Address:
    """Where the reader is. Links from there stay in the chosen project."""

    path: str
    query: Mapping[str, str]  # without blanks

    @property
    def project(self) -> str | None:
        return self.query.get("project")

    @property
    def offset(self) -> int:
        offset = self.query.get("offset", "0")
        if not (offset.isdecimal() and len(offset) < 7):
            raise InvalidInput("offset must be a whole number below a million. Start from the first page.")
        return int(offset)

    @property
    def search(self) -> dict[str, str]:
        """A search of memories, which goes along to a memory's page so that the way back leads to its results."""
        return {name: self.query[name] for name in _SEARCH if name in self.query}

    def to(self, /, *segments: str, **query: object) -> str:
        given = {name: value for name, value in {"project": self.project, **query}.items() if value}
        path = "/" + "/".join(quote(segment, safe="") for segment in segments)
        return f"{path}?{urlencode(given)}" if given else path

    def but(self, /, **changes: object) -> str:
        return self.to(*self.path.split("/")[1:], **{**self.query, **changes})

    def pager(self, has_more: bool, size: int = PAGE_SIZE) -> dict[str, str | None]:
        return {
            "back": self.but(offset=max(0, self.offset - size)) if self.offset else None,
            "on": self.but(offset=self.offset + size) if has_more else None,
        }


class View(NamedTuple):
    template: str
    values: dict[str, Any]


Page = Callable[..., Awaitable[View]]  # of the chosen project's API, the address and the path's parameters


def endpoint(page: Page) -> Callable[[Request], Awaitable[HTMLResponse]]:
    async def respond(request: Request) -> HTMLResponse:
        backend, here = request.app.state.backend, _address(request)
        api: AsyncMemoryAPI = await backend.api(here.project)
        view = await page(api, here, **request.path_params)
        return _render(view, here, await unless_down(backend.projects()) or [], backend.agent)

    return respond


def failure(request: Request, status: int, message: str) -> HTMLResponse:
    view = View("failure.html", {"status": status, "message": message})
    return _render(view, _address(request), (), request.app.state.backend.agent, status)


def _address(request: Request) -> Address:
    return Address(request.scope["path"], {name: value for name, value in request.query_params.items() if value})


def _render(view: View, here: Address, projects: Sequence[str], me: str, status: int = 200) -> HTMLResponse:
    html = _templates.get_template(view.template).render(view.values, here=here, projects=projects, me=me)
    return HTMLResponse(html, status)
