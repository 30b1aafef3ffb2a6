"""The dashboard's connections to the service."""

from collections.abc import Awaitable
from typing import TypeVar

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.config import Settings
from agent_memory.errors import Conflict, InvalidInput, NotFound, Unavailable

T = TypeVar("T")

_EVERYWHERE = "global"  # from which agents, tasks and messages of all projects are seen
_STATUSES: dict[type[Exception], int] = {InvalidInput: 400, NotFound: 404, Conflict: 409}


class InProject(AsyncMemoryAPI):
    """It never starts the service: an open tab must not undo `agent-memory stop`."""

    def __init__(self, backend: "Backend", name: str, settings: Settings) -> None:
        super().__init__(backend.agent, _EVERYWHERE, autostart=False, settings=settings)
        self.backend = backend
        self._project = {"name": name}  # even if the current folder has a subfolder of that name


class Backend:
    def __init__(self, agent: str, settings: Settings) -> None:
        self.agent = agent
        self._settings = settings
        self.everywhere = self.connect()
        self._by_project: dict[str, AsyncMemoryAPI] = {}

    def connect(self, project: str = _EVERYWHERE) -> AsyncMemoryAPI:
        return InProject(self, project, self._settings)

    async def projects(self) -> list[str]:
        return sorted((project["name"] for project in await self.everywhere.list_projects()), key=str.casefold)

    async def api(self, project: str | None) -> AsyncMemoryAPI:
        """The project must exist, since the service would make one of any name that it is given."""
        if not project or project == _EVERYWHERE:
            return self.everywhere
        if project not in self._by_project:
            if project not in await self.projects():
                raise NotFound(f"No project is called {project[:80]!r}. `agent-memory projects` lists them.")
            self._by_project[project] = self.connect(project)
        return self._by_project[project]


async def unless_down(call: Awaitable[T]) -> T | None:
    """For what a page can do without."""
    try:
        return await call
    except Unavailable:
        return None


def status_of(error: Exception) -> int:
    return _STATUSES.get(type(error), 503)
