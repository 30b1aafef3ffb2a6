"""Brings in what was written elsewhere: spooled writes, exports and other tools' memory."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent_memory.client import lost_events, spool, wire
from agent_memory.client.operations.transfer import ExportPage, ImportReport
from agent_memory.client.spool import REFUSED
from agent_memory.conversations.spooled_requests import storable
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.platform import files
from agent_memory.service.dispatch import Dispatcher
from agent_memory.text.words import counted
from agent_memory.transfer import export
from agent_memory.transfer.export_import import Importer
from agent_memory.transfer.imports import Following
from cortexdb.redact import scrub

MOST_REFUSED = 100
_RETRY = 60.0
_ABANDONED = 60.0  # seconds


class MemorySync(Following):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._draining = asyncio.Lock()
        self._refused: list[Path] = []
        self._untold_losses = 0  # as the latest brief was offered them

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.hub.bus.follow(Topic.SPOOL, self._drain, every=_RETRY), name="spool")
            tasks.create_task(super().run(), name="other tools")

    async def backlog(self) -> int:
        return len(await asyncio.to_thread(spool.waiting, self.hub.settings.spool_dir)) + await super().backlog()

    def problems(self) -> list[str]:
        if not self._refused:
            return super().problems()
        writes, where = counted(len(self._refused), "spooled write"), f"{self.hub.settings.spool_dir}/*{REFUSED}"
        return [f"Atlas refused {writes}. Read why in {where}, then delete those files.", *super().problems()]

    async def notices(self, caller: Caller) -> list[str]:
        self._untold_losses = lost = await asyncio.to_thread(lost_events.untold, self.hub.settings)
        return [*([_loss_notice(lost)] if lost else []), *await super().notices(caller)]

    async def briefed(self, notices: list[str]) -> None:
        if _loss_notice(self._untold_losses) in notices:
            await asyncio.to_thread(lost_events.mark_told, self.hub.settings, self._untold_losses)
        await super().briefed(notices)

    async def export_page(self, caller: Caller, cursor: str | None) -> ExportPage:
        return await export.page(self.hub, cursor)

    async def import_records(self, caller: Caller, records: Sequence[Any]) -> ImportReport:
        return await Importer(self.hub).run(records)

    async def drain_spool(self, caller: Caller) -> int:
        return await self._drain()

    async def _drain(self) -> int:
        """A file goes only after its write is on disk, and the write's receipt makes a second replay harmless."""
        applied = 0
        async with self._draining:
            dispatcher = Dispatcher(self.hub, "memory_sync", Peer())
            for path in map(Path, await asyncio.to_thread(spool.waiting, self.hub.settings.spool_dir)):
                try:
                    request = await dispatcher.read(await asyncio.to_thread(_read, path))
                    if not request.operation.spoolable:
                        raise InvalidInput(f"{request.operation.name} cannot be spooled.")
                    await dispatcher.perform(request)
                    applied += 1
                except Unavailable as error:  # it stays, and does not hold up the writes to other daemons
                    self.log.warning("a spooled write waits: %s", error)
                    continue
                except Exception as error:  # even a fault of ours: one write must not hold up the spool for good
                    self.log.warning("a spooled write was refused: %s", error)
                    await asyncio.to_thread(_set_aside, path, str(error), self.hub.settings.exclude)
                await asyncio.to_thread(path.unlink, missing_ok=True)
            self._refused = await asyncio.to_thread(_trim, self.hub.settings.spool_dir)
        return applied


def _loss_notice(count: int) -> str:
    return f"Tell the user: {lost_events.describe(count)}"


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        line = file.read(wire.LARGEST_REQUEST + 1)
    if len(line) > wire.LARGEST_REQUEST:
        raise InvalidInput(wire.TOO_LARGE)
    return line


def _set_aside(path: Path, reason: str, excluded: Sequence[str] | None) -> None:
    """Its writer is not there to be told, so the text is kept for the user. An earlier release left it unredacted."""
    with path.open(encoding="utf-8", errors="replace") as file:
        line = file.read(wire.LARGEST_REQUEST)
    try:
        text = json.dumps(storable(json.loads(line), excluded), ensure_ascii=False)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # it is no whole request
        text = "" if '"answer_hook"' in line else scrub(line)
    files.write(path.with_suffix(REFUSED), f"{scrub(reason)}\n{text}".encode(errors="replace"))


def _trim(folder: Path) -> list[Path]:
    """Gives the refused writes that are kept. What a killed writer left half written is removed."""
    files.remove_temporaries(folder, older_than=_ABANDONED)
    refused = sorted(folder.glob(f"*{REFUSED}"))
    for path in refused[:-MOST_REFUSED]:
        path.unlink(missing_ok=True)
    return refused[-MOST_REFUSED:]
