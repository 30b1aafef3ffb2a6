"""The id of a commit's memory, which is the same wherever its repository is seen, so that teammates can cite it."""

from collections.abc import Sequence
from sqlite3 import Connection

from agent_memory.hub.hub import Hub
from cortexdb import memories, search, versions
from cortexdb.model import digest


def scope(hub: Hub, project: str) -> str:
    """What tells a repository from its forks. A team's members go by the team's origin, whatever their own."""
    if share := hub.team.shared(project):
        return f"origin:{share.origin}" if share.origin else share.id
    found = hub.projects.with_id(project)
    return next((alias for alias in (found.aliases if found else ()) if alias.startswith("origin:")), project)


def id_of(scope: str, sha: str) -> str:
    return digest(f"{scope} {sha}")[:16]


def rename(db: Connection, project: str, scope: str, shas: Sequence[str], now: float) -> None:
    """Give the team's ids to commits that were read under another scope. A revision keeps its own."""
    found = search.by_keys(db, project, "commit", shas)
    new_ids = {memory.id: id_of(scope, str(memory.key)) for memory in found if memory.revision_of is None}
    versions.change_ids(db, {old: new for old, new in new_ids.items() if not memories.find(db, new)}, now)
