"""Stores learned fixes, and finds those for an error."""

from collections.abc import Callable
from sqlite3 import Connection

from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.lessons.fixes import Fix
from agent_memory.lessons.fixes.failures import signatures
from agent_memory.recall.store import draft
from agent_memory.text.markdown import one_line
from cortexdb import memories, search
from cortexdb.model import Memory


class Fixes(Component):
    def __init__(self, hub: Hub, session_of: Callable[[Caller], str]) -> None:
        super().__init__(hub)
        self._session_of = session_of

    async def keep(self, caller: Caller, source: str, fix: Fix, at: float) -> bool:
        """A fix quotes a tool's output, so it is in no brief, stops nothing, and is given only for its error."""
        steps = (f"edit {s.text}" if s.kind == "edit" else f"run `{one_line(s.text, 160)}`" for s in fix.steps)
        remedy = f": {', then '.join(steps)}. It had failed with: "
        text = f'What fixed `{one_line(fix.command, 120)}`{remedy}"{fix.error}"'
        session = self._session_of(caller)
        memory = draft(
            caller, text, session=session, kind="procedural", category="fix", key=fix.signature, at=at, created_at=at
        )
        memory.source, memory.files = source, [step.text for step in fix.steps if step.kind == "edit"]
        memory.details = {"commands": len(fix.steps) - len(memory.files)}

        def work(db: Connection) -> bool:
            if known := memories.by_key(db, memory.project, "fix", fix.signature):
                if remedy in known.text or not _improves_on(known, memory):
                    return False
                memory.revision_of, memory.fired = known.id, known.fired
            return bool(memories.add_unless_forgotten(db, [memory], self.hub.clock()))

        return await self.hub.cortex.write(work)

    async def for_error(self, caller: Caller, error: str) -> list[Memory]:
        def work(db: Connection) -> list[Memory]:
            keys = list(signatures(error))
            fixes = [fix for project in caller.visible for fix in search.by_keys(db, project, "fix", keys)]
            return [fix for fix in fixes if not fix.muted and fix.valid_until is None]

        return await self.hub.cortex.read(work)

    async def count_offer(self, fix: Memory) -> None:
        await self.hub.cortex.write(lambda db: memories.count_firing(db, [fix.id]))


def _improves_on(known: Memory, fix: Memory) -> bool:
    if known.text == fix.text or known.muted or (known.at or 0) >= (fix.at or 0):
        return False
    # A pass after some edits may be chance, and must not displace a command that worked.
    return bool(fix.details["commands"]) or not known.details.get("commands")
