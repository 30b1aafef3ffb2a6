"""The operations that export the store and import another's export."""

from collections.abc import Sequence
from typing import Any

from agent_memory.client.operations.transfer import ExportPage, ImportReport
from agent_memory.hub.caller import Caller
from agent_memory.transfer import export
from agent_memory.transfer.export_import import Importer
from agent_memory.transfer.imports import Following


class MemorySync(Following):
    async def export_page(self, caller: Caller, cursor: str | None) -> ExportPage:
        return await export.page(self.hub, cursor)

    async def import_records(self, caller: Caller, records: Sequence[Any]) -> ImportReport:
        return await Importer(self.hub).run(records)
