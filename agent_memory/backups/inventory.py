"""How much a backup holds, so that one which lacks part of the store can be told from a whole one."""

import sqlite3
from collections.abc import Mapping

from agent_memory.backups import altered_text, contents, inspection
from agent_memory.backups.archive import Manifest
from agent_memory.text.words import counted

_COUNTS = {
    contents.CORTEX: {
        # Without those that follow a file or a branch, or that expire.
        "memories": """SELECT count(*) FROM memories
                       WHERE category IN ('note', 'lesson', 'decision') AND kind != 'working'""",
        "forgotten": "SELECT count(*) FROM tombstones",
    },
    contents.TASKS: {
        "tasks": "SELECT count(*) FROM tasks",
        "open tasks": "SELECT count(*) FROM tasks WHERE status IN ('pending', 'leased')",
    },
}


def counts(databases: Mapping[str, sqlite3.Connection]) -> dict[str, int]:
    cortex = databases[contents.CORTEX]
    found = {"progress": inspection.progress(cortex), "altered": len(altered_text.find(cortex))}
    for name in _COUNTS.keys() & databases.keys():
        found |= {what: databases[name].execute(query).fetchone()[0] for what, query in _COUNTS[name].items()}
    return found


def lacking(new: Manifest, old: Manifest) -> str | None:
    """What `old` holds and `new` has lost. Ordinary use removes things too, but not these or not so many at once."""
    if databases := [name for name in old.files if name in contents.DATABASES and name not in new.files]:
        return databases[0].partition("/")[2]
    if new.count("progress") < old.count("progress"):
        return "writes to CortexDB"
    if new.count("altered") > old.count("altered"):
        return "undamaged text"
    if new.count("tasks") < old.count("open tasks"):
        return counted(old.count("open tasks"), "open task")
    forgotten = new.count("forgotten") - old.count("forgotten")
    if 2 * (new.count("memories") + forgotten) < old.count("memories"):
        return counted(old.count("memories") - new.count("memories"), "memory", "memories")
    for shelf in contents.SHELVES:
        before, now = _notes(old, shelf), _notes(new, shelf)
        if 2 * (now + forgotten) < before:
            return f"{counted(before - now, 'note')} in {shelf.partition('/')[2]}/"
    before, now = (sum(map(contents.is_attachment, each.files)) for each in (old, new))
    return counted(before - now, "attachment") if 2 * now < before else None


def _notes(manifest: Manifest, shelf: str) -> int:
    notes = filter(contents.is_markdown, manifest.files)
    return sum(name.startswith(f"{shelf}/") and name not in contents.GENERATED for name in notes)
