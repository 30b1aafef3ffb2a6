"""Exports the store, a page of records at a time. A cursor is a stage and a position in it."""

import asyncio
import re
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.transfer import ExportPage
from agent_memory.errors import InvalidInput
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.notes import files
from agent_memory.transfer.export_format import FORMAT
from agent_memory.version import __version__
from cortexdb import transfer
from cortexdb.model import iso
from cortexdb.redact import clean, scrub_marked

_PAGE = 500  # records
_NOTES_PAGE = 1 << 20  # characters
_CURSOR = re.compile(r"(tombstones|memories|notes):([0-9]{1,18})")

Records = list[dict[str, Any]]


class Exporter:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    async def export_page(self, caller: Caller, cursor: str | None) -> ExportPage:
        hub = self._hub
        if cursor is None:
            return {"records": await hub.cortex.read(lambda db: _header(hub, db)), "cursor": "tombstones:0"}
        if not (match := _CURSOR.fullmatch(cursor)):
            raise InvalidInput(f"cursor must be the last page's, not {cursor!r}. Leave it out to start.")
        stage, position = match[1], int(match[2])
        if stage == "tombstones":
            return await hub.cortex.read(lambda db: _tombstones(db, position))
        if stage == "memories":
            return await hub.cortex.read(lambda db: _memories(hub, db, position))
        return await asyncio.to_thread(_notes, hub, position)


def _header(hub: Hub, db: Connection) -> Records:
    now = hub.clock()
    header = {"format": FORMAT, "version": __version__, "exported_at": iso(now), "memories": transfer.count(db, now)}
    records: Records = [{"type": "atlas", **header}]
    for project in hub.projects.by_id.values():
        aliases = [{"alias": alias, "stamp": stamp} for alias, stamp in project.aliases.items()]
        records.append({"type": "project", "id": project.id, "name": project.name, "aliases": aliases})
    return records


def _tombstones(db: Connection, position: int) -> ExportPage:
    rows = transfer.tombstones_after(db, position, _PAGE)
    records = [
        {"type": "tombstone", "id": id, "project": project or None, "digest": digest, "forgotten_at": iso(at)}
        for _, id, project, digest, at in rows
    ]
    return {"records": records, "cursor": f"tombstones:{rows[-1][0]}" if rows else "memories:0"}


def _memories(hub: Hub, db: Connection, position: int) -> ExportPage:
    found = transfer.memories_after(db, position, _PAGE, hub.clock())
    records = [{"type": "memory", **memory.as_dict(memory.project or None)} for _, memory in found]
    for record in records:
        del record["stale"]
    return {"records": records, "cursor": f"memories:{found[-1][0]}" if found else "notes:0"}


def _notes(hub: Hub, position: int) -> ExportPage:
    """A file that cannot be read stops the export, which would otherwise look complete."""
    notes = [s for s in files.sources(hub.settings, hub.projects)[0] if s.category == "section" and "/" in s.label]
    records: Records = []
    size = 0
    while position < len(notes) and size < _NOTES_PAGE:
        folder, _, slug = notes[position].label.partition("/")
        text = scrub_marked(files.read(notes[position].path))
        records.append({"type": "note", "shelf": folder, "slug": clean(slug), "text": text})
        position, size = position + 1, size + len(text)
    if position < len(notes):
        return {"records": records, "cursor": f"notes:{position}"}
    return {"records": [*records, {"type": "end"}], "cursor": None}
