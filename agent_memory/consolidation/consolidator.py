"""The consolidation operations: run it, list and settle its findings, undo it. It also runs when nobody is active."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path
from sqlite3 import Connection

from agent_memory.client.operations.consolidation import Consolidation, ConsolidationChange, Settlement
from agent_memory.client.operations.consolidation import Finding as FindingResult
from agent_memory.consolidation import changes, findings, vault_notes
from agent_memory.consolidation.findings import Finding
from agent_memory.consolidation.run import MERGES_AT_ONCE, Interrupted, Run
from agent_memory.conversations.gauges import Gauges
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversations
from agent_memory.errors import Conflict, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.notes.writer import NoteWriter
from agent_memory.recall.store import present
from agent_memory.storage.store import batches, once
from cortexdb import fading, memories, merging, search
from cortexdb.model import new_id

QUIET = 600  # seconds without a hook or a new memory
SUGGEST_EVERY = 5  # conversations

_GAUGE_LIFE = 365 * 86_400
_LAST_RUN = "last run"
_RECENT_CONVERSATIONS = 50
_MERGES_SHOWN = 100
_FINDINGS_SHOWN = 20
_MOST_COUNTED = 100


class Consolidator(Component):
    database = "subconscious.db"
    migrations = Path(__file__).with_name("migrations")

    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self.gauges = Gauges(hub.clock, _GAUGE_LIFE)
        self._changing = asyncio.Lock()

    async def open(self) -> None:
        await super().open()
        await self.gauges.load(self.store)

    async def consolidate(self, caller: Caller, dry_run: bool, redo: bool) -> Consolidation:
        run = Run(self.hub, caller.overseen, caller.agent, dry=dry_run, redo=redo)
        async with self._changing:
            await run.perform()
        await self.hub.bus.caught_up(Topic.HOT_FILES, 1.0)

        def report(db: Connection) -> Consolidation:
            found = run.found if dry_run else findings.waiting(db, caller.overseen, self.hub.clock())
            first: list[Finding] = []
            for kind in findings.ACTIONS:
                first += [finding for finding in found if finding.kind == kind][:_FINDINGS_SHOWN]
            kept = [(merge, memories.find(db, merge.keeper)) for merge in run.merges[:_MERGES_SHOWN]]
            return {
                "id": run.id if (run.merged or run.faded) and not dry_run else None,
                "dry_run": dry_run,
                "merged": run.merged,
                "faded": run.faded,
                "merges": [{"keeper": m.id, "text": m.text, "copies": merge.copies} for merge, m in kept if m],
                "waiting": dict(Counter(finding.kind for finding in found)),
                "findings": self._present(db, first, run.links),
            }

        return await self.hub.cortex.read(report)

    async def consolidate_findings(self, caller: Caller, kind: str | None, limit: int) -> list[FindingResult]:
        waiting = await self.hub.cortex.read(lambda db: findings.waiting(db, caller.overseen, self.hub.clock()))
        waiting = [finding for finding in waiting if kind in (None, finding.kind)]
        links = {}
        if any(finding.kind == "link" for finding in waiting[:limit]):
            links = await asyncio.to_thread(vault_notes.missing_links, self.hub.settings)
            waiting = [finding for finding in waiting if finding.kind != "link" or finding.id in links]
        return await self.hub.cortex.read(lambda db: self._present(db, waiting[:limit], links))

    async def consolidate_settle(
        self, caller: Caller, id: str, action: str, memory: str | None, title: str | None
    ) -> Settlement:
        def checked(db: Connection) -> Finding:
            finding = findings.get(db, id, self.hub.clock())
            findings.check(finding, action, memory, title)
            return finding

        note = None
        if action == "promote":  # the note first: a crash must not leave the finding settled without it
            with suppress(NotFound):  # a repeated request is answered from its receipt
                [lesson] = await self.hub.cortex.read(lambda db: findings.memories_of(db, checked(db)))
                project = self.hub.projects.name(lesson.project)
                path, note, text = await asyncio.to_thread(
                    vault_notes.promoted, self.hub.settings, lesson, project, title
                )
                await self.hub.get(NoteWriter).create(path, text)

        def settle(db: Connection) -> tuple[str, str | None]:
            finding, change, now = checked(db), new_id(), self.hub.clock()
            if action == "promote" and note is None:
                raise Conflict(f"Finding {id} has only just been made. Promote it again.")
            changes.begin(db, change, caller.agent, now)
            return change, findings.settle(db, finding, action, memory, change, now)

        change, retired = await self.hub.cortex.write(
            lambda db: once(db, caller.request, self.hub.clock(), partial(settle, db))
        )
        await self.hub.bus.settle(Topic.HOT_FILES)
        return {"id": change, "finding": id, "action": action, "retired": retired, "note": note}

    async def consolidate_undo(self, caller: Caller, id: str | None) -> ConsolidationChange:
        """An undo that was cut short is finished by asking again."""
        cortex, projects, now = self.hub.cortex, caller.overseen, self.hub.clock()
        async with self._changing:
            change, copy = await cortex.write(
                lambda db: once(db, caller.request, now, lambda: changes.to_undo(db, projects, id, now))
            )
            if copy:
                await cortex.write(partial(merging.unmerge, copy_ids=[copy]))
            elif change["finding"]:
                await cortex.write(lambda db: findings.unsettle(db, change["id"]))
            else:
                await self._undo_run(change["id"], projects, now)
        await self.hub.bus.settle(Topic.HOT_FILES)
        return change

    async def consolidate_log(self, caller: Caller, limit: int) -> list[ConsolidationChange]:
        return await self.hub.cortex.read(lambda db: changes.log(db, caller.overseen, limit))

    async def notices(self, caller: Caller) -> list[str]:
        if self._conversation_number(caller) % SUGGEST_EVERY:
            return []
        count = await self.hub.cortex.read(
            lambda db: findings.count(db, caller.overseen, self.hub.clock(), _MOST_COUNTED)
        )
        if not count:
            return []
        number = f"{count}+" if count == _MOST_COUNTED else str(count)
        things = "1 finding waits" if count == 1 else f"{number} findings wait"
        return [f"{things} to be settled in memory. At a pause in the work, suggest `agent-memory consolidate`."]

    async def tidy(self) -> None:
        """The service calls this now and then, and never as it starts, so quiet time needs no timer of its own."""
        await super().tidy()
        await self.hub.cortex.write(lambda db: changes.prune(db, self.hub.clock.confirmed()))
        try:
            with suppress_outages(), suppress(Interrupted):
                await self._consolidate_if_quiet()
        except Exception:  # it must not end the other daemons' tidying
            self.log.exception("could not consolidate")

    def prune(self, db: Connection, now: float) -> None:
        self.gauges.prune(db, now)

    async def _undo_run(self, id: str, projects: Sequence[str] | None, now: float) -> None:
        """In short steps, like the run itself."""
        cortex = self.hub.cortex
        steps = list(batches(await cortex.read(lambda db: changes.merges(db, projects, id)), MERGES_AT_ONCE))
        for step, next_step in zip_longest(steps, steps[1:]):
            next_keeper = next_step[0][0] if next_step else None
            await cortex.write(partial(merging.unmerge, copy_ids=[copy for _, copy in step], unfinished=next_keeper))
        for record in await cortex.read(lambda db: changes.fadings(db, projects, id)):
            await cortex.write(partial(fading.restore, record=record, now=now))

    async def _consolidate_if_quiet(self) -> None:
        hub = self.hub

        def someone_is_active() -> bool:
            return any(hub.clock() - live.seen_at < QUIET for live in self._conversations.live.values())

        if self._changing.locked() or someone_is_active():
            return
        talked_at = await hub.get(Journal).last_seen_at()
        seq, stored_at = await hub.cortex.read(search.last_stored)
        if any(abs(hub.clock() - at) < QUIET for at in (hub.started_at, talked_at, stored_at)):
            return
        # A run finds nothing new unless a memory was stored, a lesson may have fired, or a note has changed.
        state = {
            "seq": seq,
            "talked_at": talked_at,
            "notes": await asyncio.to_thread(vault_notes.version, hub.settings),
        }
        if state == self.gauges.get(_LAST_RUN):
            return
        run = Run(hub, None, None, should_stop=someone_is_active)
        async with self._changing:
            await run.perform()
        self.gauges.set(_LAST_RUN, state)
        self.log.info("consolidated: %d merged, %d faded, %d findings wait", run.merged, run.faded, len(run.found))

    def _conversation_number(self, caller: Caller) -> int:
        """Which of its project's conversations this is. Briefs asked for outside any have their own count."""
        key = f"{'conversations' if caller.session else 'sessions'} of {caller.project}"
        session = self._conversations.sessions.of(caller)
        recent: dict[str, int] = self.gauges.get(key)
        if session not in recent:
            recent = dict([*recent.items(), (session, max(recent.values(), default=0) + 1)][-_RECENT_CONVERSATIONS:])
            self.gauges.set(key, recent)
        return recent[session]

    def _present(
        self, db: Connection, found: Sequence[Finding], links: Mapping[str, vault_notes.MissingLink]
    ) -> list[FindingResult]:
        shown: list[FindingResult] = []
        for finding in found:
            link, about = links.get(finding.id), findings.memories_of(db, finding)
            if link or len(about) == len(finding.memory_ids):  # unless it was mended or forgotten just now
                shown.append(
                    {
                        "id": finding.id,
                        "kind": finding.kind,
                        "project": self.hub.projects.name(finding.project),
                        "reason": link.reason if link else findings.reason(finding.kind, about, self.hub.clock()),
                        "memories": [present(self.hub, memory) for memory in about],
                        "note": link.note if link else None,
                        "actions": findings.ACTIONS[finding.kind],
                    }
                )
        return shown
