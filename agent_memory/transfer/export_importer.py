"""Imports the records of another store's export. A bad record is rejected and reported, and the rest go in."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from sqlite3 import Connection
from typing import Any, NamedTuple

from agent_memory.client.operations.transfer import ImportReport
from agent_memory.errors import Conflict, InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.notes import files
from agent_memory.notes.writer import NoteWriter
from agent_memory.privacy import in_memories
from agent_memory.storage.store import batches
from agent_memory.transfer import export_format
from cortexdb import memories, transfer
from cortexdb.model import GLOBAL, Memory
from cortexdb.redact import scrub

_TRANSACTION = 250  # small, so that other writers get their turn


class _Record(NamedTuple):
    number: int  # its index in the request
    type: str
    fields: dict[str, Any]


class ExportImporter:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    async def import_records(self, caller: Caller, records: Sequence[Any]) -> ImportReport:
        report: ImportReport = {"added": 0, "known": 0, "forgotten": 0, "rejected": []}
        checked = await asyncio.to_thread(_check, records, report)
        for kind, group in groupby(checked, key=lambda record: record.type):
            if kind == "project":
                await self._import_projects(group)
            elif kind == "tombstone":
                await self._import_tombstones(group, report)
            elif kind == "memory":
                await self._import_memories(group, report)
            elif kind == "note":
                await self._import_notes(group, report)
        await self._hub.bus.settle(Topic.HOT_FILES)
        report["rejected"].sort(key=lambda rejection: rejection["index"])
        return report

    async def _import_projects(self, records: Iterable[_Record]) -> None:
        for _, _, project in records:
            aliases = {alias["alias"]: alias["stamp"] for alias in project["aliases"]}
            await self._hub.projects.receive(project["id"], project["name"], aliases)

    async def _import_tombstones(self, records: Iterable[_Record], report: ImportReport) -> None:
        for batch in batches(self._with_local_projects(records, report), _TRANSACTION):
            report["forgotten"] += await self._hub.cortex.write(partial(_add_tombstones, batch), then_truncate_log=True)

    async def _import_memories(self, records: Iterable[_Record], report: ImportReport) -> None:
        for batch in batches(self._with_local_projects(records, report), _TRANSACTION):
            outcomes = await self._hub.cortex.write(partial(_add_memories, batch, self._hub.clock()))
            for outcome, count in outcomes.items():
                report[outcome] += count

    def _with_local_projects(self, records: Iterable[_Record], report: ImportReport) -> list[dict[str, Any]]:
        """Each record's fields, with the id that its project has in this store."""
        accepted = []
        for number, _, fields in records:
            if not fields["project"]:
                accepted.append({**fields, "project": GLOBAL})
            elif project := self._hub.projects.with_id(fields["project"]):
                accepted.append({**fields, "project": project.id})
            else:
                _reject(report, number, f"No earlier record describes its project, {fields['project']}.")
        return accepted

    async def _import_notes(self, records: Iterable[_Record], report: ImportReport) -> None:
        for number, _, note in records:
            try:
                is_new = await self._add_note(note["shelf"], note["slug"], note["text"])
            except (InvalidInput, Conflict) as error:
                _reject(report, number, str(error))
            else:
                report["added" if is_new else "known"] += 1

    async def _add_note(self, folder: str, slug: str, text: str) -> bool:
        """Return whether it is new. An existing note is never overwritten."""
        path = await asyncio.to_thread(files.note_path, self._hub.settings, folder, slug)
        try:
            existing = await asyncio.to_thread(files.read, path)
        except NotFound:
            await self._hub.get(NoteWriter).adopt(path, text)
            return True
        if existing != text and await asyncio.to_thread(scrub, existing) != text:
            raise Conflict(f"{folder}/{slug} is here with other text, which was kept. Move it aside to take this one.")
        return False


def _check(records: Sequence[Any], report: ImportReport) -> list[_Record]:
    checked = []
    for number, record in enumerate(records):
        version = record.get("format") if isinstance(record, dict) and record.get("type") == "atlas" else None
        if isinstance(version, int) and version > export_format.FORMAT:
            raise InvalidInput(f"The export has format {version}, newer than this release's. Update Atlas first.")
        try:
            checked.append(_Record(number, *export_format.check(record)))
        except InvalidInput as error:
            _reject(report, number, str(error))
    return checked


def _reject(report: ImportReport, index: int, reason: str) -> None:
    report["rejected"].append({"index": index, "reason": reason})


def _add_memories(batch: Sequence[dict[str, Any]], now: float, db: Connection) -> Counter[transfer.Outcome]:
    return transfer.take_memories(db, in_memories.without_secrets(db, [Memory(**fields) for fields in batch]), now)


def _add_tombstones(batch: Sequence[dict[str, Any]], db: Connection) -> int:
    erased = sum(transfer.take_tombstone(db, **fields) for fields in batch)
    if erased:
        memories.compact_index(db)
    return erased
