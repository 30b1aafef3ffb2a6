"""An excluded project stays out of the spool in every worktree and clone, so the hook looks it up on the disk."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from agent_memory.agents.events import Event
from agent_memory.config import Settings
from agent_memory.projects.checkout import locate
from agent_memory.projects.exclusion import is_excluded
from agent_memory.projects.origins import origin_of
from cortexdb.cortex import FILE_NAME


def in_excluded_project(settings: Settings, folder: str | None, event: Event) -> bool:
    """Whether the event's conversation, or the folder where that began, belongs to a project that is excluded."""
    start = folder or event.cwd
    checkout = locate(start)
    if is_excluded(settings.exclude, start) or (checkout and is_excluded(settings.exclude, checkout.main_root)):
        return True
    store = settings.cortex_dir / FILE_NAME
    projects = {
        id
        for id, *labels in _rows(store, "SELECT id, name, root FROM projects")
        if any(is_excluded(settings.exclude, label) for label in labels if label)
    }
    if not projects:
        return False
    journal = settings.memory_dir / "session_journal.db"
    for (project,) in _rows(journal, "SELECT project FROM conversations WHERE id = ?", event.session):
        return project in projects
    if checkout is None:
        return False
    aliases = {checkout.alias, *asyncio.run(origin_of(checkout)).aliases}
    known = _rows(store, "SELECT alias, project FROM aliases")
    return any(alias in aliases and project in projects for alias, project in known)


def _rows(database: Path, query: str, *values: str) -> list[Any]:
    """None from a database that is not there yet, or cannot be read."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=0.05)) as db:
            return db.execute(query, values).fetchall()
    except sqlite3.Error:
        return []
