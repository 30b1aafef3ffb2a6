"""Session states: where a session's work stands, as its agent saved it or as its summary has it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from sqlite3 import Connection

from agent_memory.client.operations.conversations import SessionState
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Sessions
from agent_memory.errors import NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.recall.store import draft, full_text, headline, relative, write
from cortexdb import StoreUnavailable, memories, search
from cortexdb.model import Memory, iso
from cortexdb.search import Own


class SessionStates:
    """A state is a memory of the category "session", with the session's id as its key."""

    def __init__(self, hub: Hub, sessions: Sessions, journal: Journal) -> None:
        self._hub = hub
        self._sessions = sessions
        self._journal = journal

    async def write_session(
        self,
        caller: Caller,
        summary: str,
        next_steps: Sequence[str],
        open_questions: Sequence[str],
        files: Sequence[str],
        session_id: str | None,
    ) -> SessionState:
        details = {"summary": summary, "next_steps": next_steps, "open_questions": open_questions}
        session = self._sessions.of(caller, session_id)
        state = draft(caller, full_text(summary, details), session=session, category="session")
        state.kind, state.key, state.details = "episodic", state.session, {**details, "worktree": caller.root}
        state.files = await relative(caller, files)
        with suppress(StoreUnavailable):
            await self._sessions.gauges.save()  # so that it is still this session after a crash
        [saved] = await write(self._hub, caller, lambda db, now: [_save(db, state, now)])
        return self._present(saved)

    async def get_session(self, caller: Caller, session_id: str | None) -> SessionState:
        wanted = self._sessions.of(caller, session_id)
        await self._journal.lifecycle.catch_up(caller.project)

        def find(db: Connection) -> Memory | None:
            for project in caller.visible:
                found = [m for m in search.by_keys(db, project, "session", [wanted]) if m.valid_until is None]
                if not found and not session_id:
                    found = search.newest(db, Own(now=self._hub.clock(), projects=[project], categories=["session"]), 1)
                if found:
                    return found[0]
            return None

        state = await self._hub.cortex.read(find)
        if state is None:
            which = f"Session {session_id!r} has no" if session_id else "This project has no session"
            raise NotFound(f"{which} state yet. Save one with `agent-memory session write SUMMARY`.")
        return self._present(state)

    def _present(self, state: Memory) -> SessionState:
        return {
            "id": state.id,
            "session_id": state.key or state.id,
            "agent": state.author,
            "project": self._hub.projects.name(state.project),
            "worktree": state.details.get("worktree"),
            "summary": headline(state),
            "next_steps": list(state.details.get("next_steps", ())),
            "open_questions": list(state.details.get("open_questions", ())),
            "files": list(state.files),
            "at": iso(state.at or 0),
        }


def _save(db: Connection, state: Memory, now: float) -> Memory:
    earlier = memories.by_key(db, state.project, "session", str(state.key))
    return memories.add(db, replace(state, revision_of=earlier.id if earlier else None), now)
