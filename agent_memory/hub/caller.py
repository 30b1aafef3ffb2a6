"""`Caller`, which tells every handler who is asking, and from where."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace

from agent_memory.hub.bus import Peer
from agent_memory.platform import paths
from agent_memory.projects.checkout import locate
from agent_memory.projects.lookup import Place, Projects
from cortexdb.model import GLOBAL


@dataclass(slots=True)
class Caller:
    agent: str
    project: str
    root: str | None  # of its work tree
    aliases: Collection[str]  # of its project
    request: str  # the request's id, which a retry repeats
    zone: str | None  # its TZ
    spooled_at: float | None  # if the request comes from the spool
    peer: Peer
    session: str | None = None  # the conversation that it is part of
    plain_folder: str | None = None  # for a global caller that only reads: the project of its current folder

    @property
    def visible(self) -> tuple[str, ...]:
        """The projects that it reads."""
        own = self.plain_folder if self.project == GLOBAL else self.project
        return (own, GLOBAL) if own else (GLOBAL,)

    @property
    def overseen(self) -> tuple[str, ...] | None:
        """The projects whose agents, claims and tasks it lists; `None` is all."""
        return None if self.project == GLOBAL else self.visible

    def moved(self, projects: Projects, place: Place) -> "Caller":
        """The same caller, in another place."""
        project = projects.with_id(place.project)
        return replace(
            self,
            project=project.id if project else place.project,
            root=place.root,
            aliases=project.aliases if project else (),
        )

    def project_for(self, scope: str) -> str:
        return GLOBAL if scope == "global" else self.project

    def relative(self, path: str) -> str:
        """A path or glob as every work tree of the project knows it; absolute if it is outside. It reads the disk."""
        if "://" in path:
            return path
        if self.root is None and not os.path.isabs(path):
            return os.path.normpath(path)
        absolute = os.path.realpath(paths.on_disk(os.path.join(self.root or "/", path)))
        checkout = locate(absolute)
        return paths.relative(absolute, checkout.root if checkout and checkout.alias in self.aliases else self.root)
