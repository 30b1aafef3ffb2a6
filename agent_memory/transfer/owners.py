"""Which project another tool's files belong to."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterable

from agent_memory.hub.hub import Hub
from agent_memory.projects.checkout import Checkout, locate, origin_url
from agent_memory.projects.exclusion import is_excluded
from agent_memory.transfer.importers.survey import Known


class Owners:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._origins: dict[str, tuple[Checkout, str]] = {}

    async def known(self) -> list[Known]:
        trees = defaultdict(list)
        for folder, id in self._hub.projects.work_trees().items():
            trees[id].append(folder)
        found = []
        for project in list(self._hub.projects.by_id.values()):
            aliases = [alias.partition(":")[::2] for alias in project.aliases]
            folders = trees[project.id] + [n.removesuffix("/.git") for kind, n in aliases if kind in ("git", "folder")]
            origins = [name for kind, name in aliases if kind == "origin"]
            origins += filter(None, [await self._origin(project.root)] if project.root else [])
            found.append(Known(project.id, list(dict.fromkeys(folders)), origins))
        return found

    async def projects_of(self, candidates: Iterable[str | Known]) -> set[str] | None:
        """`None` if any is excluded. A folder outside every project counts for nothing, and never for global."""
        projects, found = self._hub.projects, set()
        folders = []
        for candidate in candidates:
            if isinstance(candidate, Known):
                found.add(candidate.id)
            elif candidate not in folders:
                folders.append(candidate)
        if any(is_excluded(self._hub.settings.exclude, folder) for folder in folders):
            return None
        for folder in folders:
            checkout = await asyncio.to_thread(locate, folder)
            if checkout and is_excluded(self._hub.settings.exclude, checkout.main_root):
                return None
            # A folder that is gone may have been a repository of its own, and not part of the one around it.
            exists = await asyncio.to_thread(os.path.exists, folder)
            if checkout and (exists or _was_worktree(folder, checkout)):
                found.add(await projects.identify(checkout))
            elif project := projects.once_at(folder):
                found.add(project.id)
        return {project.id for id in found if (project := projects.with_id(id))}

    async def _origin(self, folder: str) -> str:
        """As it was typed: an alias has lost its case, and a local origin has none."""
        checkout = await asyncio.to_thread(locate, folder)
        if not checkout or checkout.root != folder:
            return ""
        if self._origins.get(folder, (None, ""))[0] != checkout:
            self._origins[folder] = checkout, await origin_url(checkout)
        return self._origins[folder][1]


def _was_worktree(folder: str, checkout: Checkout) -> bool:
    return os.path.basename(os.path.dirname(folder)).lstrip(".") == "worktrees" and folder.startswith(checkout.root)
