"""Keeps each session's state. A state is a memory, so it is searched, exported and forgotten like any other."""

from contextlib import suppress
from dataclasses import replace
from sqlite3 import Connection

from agent_memory import results
from agent_memory.core.caller import Caller
from agent_memory.core.hub import GaugeDaemon, Hub
from agent_memory.core.memories import draft, full_text, relative, write
from agent_memory.errors import NotFound
from cortexdb import StoreUnavailable, memories, search
from cortexdb.model import Memory, iso


class SessionJournal(GaugeDaemon):
    name = "session_journal"
    database = "session_journal.db"

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.gauges = hub.sessions.gauges

    async def write_session(
        self,
        caller: Caller,
        summary: str,
        next_steps: list[str],
        open_questions: list[str],
        files: list[str],
        session_id: str | None,
    ) -> results.SessionState:
        details = {"summary": summary, "next_steps": next_steps, "open_questions": open_questions}
        state = draft(self.hub, caller, full_text(summary, details), session=session_id, category="session")
        state.kind, state.key, state.details = "episodic", state.session, {**details, "worktree": caller.root}
        state.files = await relative(caller, files)
        with suppress(StoreUnavailable):
            await self.gauges.save(self.store)  # so that it is still this session after a crash

        def work(db: Connection, now: float) -> list[Memory]:
            earlier = memories.by_key(db, state.project, "session", str(state.key))
            return [memories.add(db, replace(state, revision_of=earlier.id if earlier else None), now)]

        return self._present((await write(self.hub, caller, work))[0])

    async def get_session(self, caller: Caller, session_id: str | None) -> results.SessionState:
        wanted = self.hub.sessions.of(caller, session_id)

        def work(db: Connection) -> list[Memory]:
            for project in caller.visible:
                among = search.Filter(now=self.hub.clock(), projects=[project], categories=["session"])
                found = [m for m in search.by_keys(db, project, "session", [wanted]) if m.valid_until is None]
                if found := found or ([] if session_id else search.newest(db, among, 1)):
                    return found
            return []

        if not (found := await self.hub.cortex.read(work)):
            which = f"Session {session_id!r} has no" if session_id else "This project has no session"
            raise NotFound(f"{which} state yet. Save one with `agent-memory session write SUMMARY`.")
        return self._present(found[0])

    def _present(self, state: Memory) -> results.SessionState:
        return {
            "id": state.id,
            "session_id": state.key or state.id,
            "agent": state.author,
            "project": self.hub.projects.name(state.project),
            "worktree": state.details.get("worktree"),
            "summary": state.details.get("summary", state.text),
            "next_steps": list(state.details.get("next_steps", ())),
            "open_questions": list(state.details.get("open_questions", ())),
            "files": list(state.files),
            "at": iso(state.at or 0),
        }
