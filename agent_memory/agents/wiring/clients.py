"""Finding a client's settings on this machine."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.layout import Layout
from agent_memory.config import Settings


@dataclass(frozen=True, slots=True)
class Client:
    """One set of a client's settings. A user may have several, by way of the variable that moves them."""

    name: str
    home: Path
    moved: str = ""

    @property
    def layout(self) -> Layout:
        return DIALECTS[self.name].layout(self.home, Path(self.moved) if self.moved else None)


def locate(name: str, settings: Settings) -> Client:
    moved = settings.environ.get(DIALECTS[name].moved_by, "")
    return Client(name, settings.home, os.path.abspath(os.path.expanduser(moved)) if moved else "")


def is_present(client: Client, settings: Settings) -> bool:
    path = os.pathsep.join(os.get_exec_path(settings.environ))
    layout = client.layout
    return any(map(os.path.exists, layout.traces)) or any(shutil.which(name, path=path) for name in layout.programs)
