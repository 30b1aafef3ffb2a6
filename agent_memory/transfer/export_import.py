"""Taking in records of another store's export."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.transfer import ImportReport
from agent_memory.errors import Conflict, InvalidInput, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.notes import files
from agent_memory.notes.writer import NoteWriter
from agent_memory.privacy import in_memories
from agent_memory.storage.store import batches
from agent_memory.transfer import records
from cortexdb import memories, transfer
from cortexdb.model import GLOBAL, Memory
from cortexdb.redact import scrub

_TRANSACTION = 250  # small, so that other writers get their turn

Checked = tuple[int, str, dict[str, Any]]


class Importer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._report: ImportReport = {"added": 0, "known": 0, "forgotten": 0, "rejected": []}

    async def run(self, given: Sequence[Any]) -> ImportReport:
        checked = await asyncio.to_thread(self._check, given)
        for kind, group in groupby(checked, key=lambda record: record[1]):
            run = list(group)
            if kind in ("memory", "tombstone"):
                await self._store(kind, run)
            elif kind == "project":
                for _, _, project in run:
                    aliases = {each["alias"]: each["stamp"] for each in project["aliases"]}
                    await self._hub.projects.receive(project["id"], project["name"], aliases)
            elif kind == "note":
                for index, _, note in run:
                    await self._shelve(index, **note)
        await self._hub.bus.settle(Topic.HOT_FILES)
        self._report["rejected"].sort(key=lambda rejection: rejection["index"])
        return self._report

    def _check(self, given: Sequence[Any]) -> list[Checked]:
        checked = []
        for index, record in enumerate(given):
            version = record.get("format") if isinstance(record, dict) and record.get("type") == "atlas" else None
            if isinstance(version, int) and version > records.FORMAT:
                raise InvalidInput(f"The export has format {version}, newer than this release's. Update Atlas first.")
            try:
                checked.append((index, *records.check(record)))
            except InvalidInput as error:
                self._reject(index, str(error))
        return checked

    def _reject(self, index: int, reason: str) -> None:
        self._report["rejected"].append({"index": index, "reason": reason})

    async def _store(self, kind: str, run: list[Checked]) -> None:
        placed = []
        for index, _, fields in run:
            project = self._hub.projects.with_id(fields["project"]) if fields["project"] else None
            if fields["project"] and not project:
                self._reject(index, f"No earlier record describes its project, {fields['project']}.")
            else:
                placed.append({**fields, "project": project.id if project else GLOBAL})
        for some in batches(placed, _TRANSACTION):
            if kind == "tombstone":
                self._report["forgotten"] += await self._hub.cortex.write(partial(_bury, some), then_truncate_log=True)
            else:
                for outcome, count in (await self._hub.cortex.write(partial(_take, some, self._hub.clock()))).items():
                    self._report[outcome] += count

    async def _shelve(self, index: int, shelf: str, slug: str, text: str) -> None:
        try:
            path = await asyncio.to_thread(files.note_path, self._hub.settings, shelf, slug)
            try:
                here = await asyncio.to_thread(files.read, path)
            except NotFound:
                await self._hub.get(NoteWriter).adopt(path, text)
                self._report["added"] += 1
                return
            if here != text and await asyncio.to_thread(scrub, here) != text:
                raise Conflict(
                    f"{shelf}/{slug} is here with other text, which was kept. Move it aside to take this one."
                )
            self._report["known"] += 1
        except (InvalidInput, Conflict) as error:
            self._reject(index, str(error))


def _take(some: Sequence[dict[str, Any]], now: float, db: Connection) -> Counter[transfer.Outcome]:
    return transfer.take_memories(db, in_memories.without_secrets(db, [Memory(**fields) for fields in some]), now)


def _bury(some: Sequence[dict[str, Any]], db: Connection) -> int:
    erased = sum(transfer.take_tombstone(db, **fields) for fields in some)
    if erased:
        memories.compact_index(db)
    return erased
