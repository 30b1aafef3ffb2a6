"""The clients that can be connected."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from agent_memory.agents.claude_code import wiring as claude_code
from agent_memory.agents.codex import wiring as codex
from agent_memory.agents.cursor import wiring as cursor
from agent_memory.agents.gemini import wiring as gemini
from agent_memory.agents.wiring.layout import Layout
from agent_memory.config import Settings

# Each module has `layout`, and in `MOVED_BY` the variable that moves the client's settings.
CLIENTS = {"claude-code": claude_code, "gemini": gemini, "codex": codex, "cursor": cursor}


@dataclass(frozen=True, slots=True)
class Client:
    """One set of a client's settings. A user may have several, by way of the variable that moves them."""

    name: str
    home: Path
    moved: str = ""

    @property
    def layout(self) -> Layout:
        layout: Layout = CLIENTS[self.name].layout(self.home, Path(self.moved) if self.moved else None)
        return layout


def locate(name: str, settings: Settings) -> Client:
    moved = settings.environ.get(CLIENTS[name].MOVED_BY or "", "")
    return Client(name, settings.home, moved and os.path.abspath(os.path.expanduser(moved)))


def is_present(client: Client, settings: Settings) -> bool:
    path = os.pathsep.join(os.get_exec_path(settings.environ))
    layout = client.layout
    return any(map(os.path.exists, layout.traces)) or any(shutil.which(name, path=path) for name in layout.programs)
