"""Takes in what conversations do, answers their hooks, and keeps each session's state."""

import asyncio
import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.conversations import (
    Conversations,
    JournalEntry,
    SessionState,
    Timeline,
    TimelineEntry,
    TranscriptReport,
)
from agent_memory.client.operations.service import Identity
from agent_memory.client.operations.tasks import Task
from agent_memory.conversations import extraction, states, store, transcript_import
from agent_memory.conversations.gauge_component import GaugeComponent
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.conversations.notifications import Notifications
from agent_memory.conversations.timelines import Timelines
from agent_memory.coordination.handoff import source
from agent_memory.errors import NotFound
from agent_memory.hook import SILENCE
from agent_memory.hooks.pipeline import Hooks
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.privacy.erasure import Erasure
from agent_memory.recall.store import draft, full_text, headline, relative, write
from agent_memory.storage.timeline import Shift
from cortexdb import StoreUnavailable, search
from cortexdb.authorship import Own
from cortexdb.model import Memory, iso


class Journal(GaugeComponent):
    database = "session_journal.db"
    migrations = Path(__file__).parent / "migrations/journal"
    timestamps = (
        "conversations.started_at",
        "conversations.seen_at",
        "conversations.ended_at",
        "entries.at",
        "marks.at",
        "readings.at",
    )

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.gauges = hub.sessions.gauges

    async def open(self) -> None:
        await super().open()
        self._extraction = extraction.Extraction(self.hub)
        self._lifecycle = Lifecycle(self.hub, self.store)
        self._timelines = Timelines(self.hub, self.store)
        self._notifications = Notifications(self.hub, self.store, self._lifecycle, self._timelines)
        self._hooks = Hooks(self.hub, self.store, self._lifecycle)
        await self.hub.cortex.read(lambda db: self._hooks.recent_erasures.load(db, self.hub.clock()))
        self._hooks.last_fired = await self.store.read(store.last_seen)
        for conversation in await self.store.read(store.unended):
            self.hub.conversations.live.setdefault(conversation.id, conversation)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(super().run(), name="sessions")
            tasks.create_task(self._prepare_guards(), name="preparing")
            tasks.create_task(self._lifecycle.watch(), name="clients")
            tasks.create_task(self._timelines.keep_saving(self.log), name="history")
            if self.hub.settings.llm_command:
                tasks.create_task(self._extraction.follow(self.store), name="extraction")

    async def _prepare_guards(self) -> None:
        """A conversation that outlived the last service may call a tool next, and that hook cannot wait for these."""
        self.hub.bus.wake(Topic.LESSONS)
        for root in {each.root for each in self.hub.conversations.live.values() if each.root}:
            with suppress_outages():
                await self.hub.projects.resolve({"cwd": root})

    def prune(self, db: Connection, now: float) -> None:
        life = self.hub.settings.journal_days * 86_400
        store.prune(db, self.hub.clock.confirmed(life), life)

    def move_timestamps(self, db: Connection, shift: Shift) -> None:
        super().move_timestamps(db, shift)
        db.execute(
            """UPDATE conversations
               SET state = json_set(state, '$.work_at', work_at + shift(work_at))
               FROM (SELECT id AS own_id, json_extract(state, '$.work_at') AS work_at FROM conversations)
               WHERE id = own_id AND work_at"""
        )

    def on_erasure(self, erasure: Erasure) -> None:
        super().on_erasure(erasure)
        self._extraction.erase(erasure.traces)
        self._hooks.recent_erasures.add(erasure)

    def problems(self) -> list[str]:
        return self._extraction.problems()

    def facts(self) -> dict[str, object]:
        return {"hooks": {client: iso(at) for client, at in self._hooks.last_fired.items()}}

    async def answer_hook(
        self,
        caller: Caller,
        client: str,
        input: str,
        deadline: float,
        folder: str | None,
        process: str | None,
        task_title: str | None,
    ) -> str:
        if await self.hub.llm.set_off(caller.peer.pid, input):
            return SILENCE
        return json.dumps(await self._hooks.answer(caller, client, input, deadline, folder or "", process, task_title))

    async def whoami(self, caller: Caller) -> Identity:
        return {
            "agent": caller.agent,
            "conversation": caller.session,
            "project": self.hub.projects.name(caller.project),
        }

    async def import_transcript(self, caller: Caller, path: str) -> TranscriptReport:
        return await transcript_import.import_transcript(self.hub, self.store, caller, path)

    async def get_journal(self, caller: Caller, session_id: str | None, limit: int) -> list[JournalEntry]:
        id = session_id or (await self.get_session(caller, None))["session_id"]
        if not await self.store.read(lambda db: store.get(db, id)):
            raise NotFound(f"No hook has reported on session {id!r}, or its journal has expired.")
        entries = await self.store.read(lambda db: deque((entry for _, entry in store.entries(db, id)), limit))
        return [
            {"at": iso(e.at), "kind": e.kind, "text": e.text, "failed": e.failed, "output": e.output} for e in entries
        ]

    async def list_conversations(self, caller: Caller, limit: int, offset: int) -> Conversations:
        return await self._timelines.listed(caller, limit, offset)

    async def get_timeline(self, caller: Caller, session_id: str | None, limit: int, offset: int) -> Timeline:
        return await self._timelines.timeline(caller, session_id, limit, offset)

    async def notify(self, caller: Caller, event: object, session_id: str | None) -> TimelineEntry:
        return await self._notifications.add(caller, event, session_id)

    async def handoff(self, caller: Caller, agent: str, to: str | None, reason: str, session_id: str | None) -> Task:
        return await source.hand_off(self.hub, self.store, self._lifecycle, caller, agent, to, reason, session_id)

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
        state = draft(
            caller, full_text(summary, details), session=self.hub.sessions.of(caller, session_id), category="session"
        )
        state.kind, state.key, state.details = "episodic", state.session, {**details, "worktree": caller.root}
        state.files = await relative(caller, files)
        with suppress(StoreUnavailable):
            await self.gauges.save(self.store)  # so that it is still this session after a crash
        return self._present((await write(self.hub, caller, lambda db, now: [states.save(db, state, now)]))[0])

    async def get_session(self, caller: Caller, session_id: str | None) -> SessionState:
        wanted = self.hub.sessions.of(caller, session_id)
        await self._lifecycle.catch_up(caller.project)

        def work(db: Connection) -> list[Memory]:
            for project in caller.visible:
                among = Own(now=self.hub.clock(), projects=[project], categories=["session"])
                found = [m for m in search.by_keys(db, project, "session", [wanted]) if m.valid_until is None]
                if found := found or ([] if session_id else search.newest(db, among, 1)):
                    return found
            return []

        if not (found := await self.hub.cortex.read(work)):
            which = f"Session {session_id!r} has no" if session_id else "This project has no session"
            raise NotFound(f"{which} state yet. Save one with `agent-memory session write SUMMARY`.")
        return self._present(found[0])

    def _present(self, state: Memory) -> SessionState:
        return {
            "id": state.id,
            "session_id": state.key or state.id,
            "agent": state.author,
            "project": self.hub.projects.name(state.project),
            "worktree": state.details.get("worktree"),
            "summary": headline(state),
            "next_steps": list(state.details.get("next_steps", ())),
            "open_questions": list(state.details.get("open_questions", ())),
            "files": list(state.files),
            "at": iso(state.at or 0),
        }
