"""Forgetting a memory, and erasing a text everywhere.

`forget` deletes a memory, and erases its text from Atlas's own records in its project, such as the journal. `erase` is
for a secret: it reaches every project, and also what people wrote, such as tasks, messages and notes.

Both go the same way:

1. The request is saved in CortexDB, in the transaction that deletes the memory.
2. `Eraser` takes the text out of each place in turn. A request stays pending until all are done, and every step can be
   repeated, so one that is cut off by a crash or an outage is finished later.
3. `TextSearch` looks for the text again, and the reply says where it remains.

The features above this package take part through the interfaces in `erasure.py`.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from sqlite3 import Connection
from typing import NoReturn

from agent_memory.client.operations.conversations import ForgottenConversation
from agent_memory.client.operations.memory import Erased, Forgotten, Place
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.privacy import fragments, in_databases, in_files, in_memories
from agent_memory.privacy.erasure import BackupLedger, Erasable, Erasure, Found, TeamDatabase
from agent_memory.privacy.text_search import TextSearch, daemons_down, open_stores
from agent_memory.privacy.traces import FEWEST_LETTERS, FORGOTTEN, Traces, is_distinctive, letters_in
from agent_memory.storage.store import once
from cortexdb import erasure_log, memories, passages
from cortexdb.model import Memory, Reach, digest, iso, new_id

_RETRY_DELAY = 60.0
_MOST_PLACES = 1000  # in a reply

EraseStep = Callable[[Erasure], Awaitable[None]]


class Forgetting(Component):
    """Serves `forget`, `erase` and `erase_preview`."""

    def __init__(
        self,
        hub: Hub,
        *,
        team: TeamDatabase,
        ledger: BackupLedger,
        erase_from_conversations: EraseStep,
        present: Callable[[Memory], MemoryResult],
    ) -> None:
        super().__init__(hub)
        self._eraser = Eraser(hub, team, ledger, erase_from_conversations)
        self._search = TextSearch(hub, team, ledger)
        self._present_memory = present
        self._erasing = asyncio.Lock()

    async def forget(self, caller: Caller, id: str) -> Forgotten:
        if not caller.spooled_at:  # a hook that is still in the spool may quote it
            await self.hub.bus.settle(Topic.SPOOL)
        async with self._erasing:
            memory, forgotten = await self.hub.cortex.write(lambda db: self._delete_memory(db, caller, id))
            remarks = await self._eraser.finish_locally()
        with suppress(AtlasError):  # the search below reports an outage
            await self._eraser.finish_in_postgres()
        traces = await asyncio.to_thread(lambda: Traces(fragments.texts_to_erase(forgotten), thorough=True))
        remarks += await self._search.remains(
            traces, forgotten, "`agent-memory erase` erases it there too.", whole=False
        )
        return {**self._present_memory(memory), "remains": remarks}

    async def forget_conversation(self, caller: Caller, session: str, project: str) -> ForgottenConversation:
        def save_request(db: Connection) -> int:
            id = digest(f"{caller.request} {session}")
            if not erasure_log.find(db, id):
                self._eraser.log(db, Erasure.of_conversation(db, id, session, project, self.hub.clock()), pending=True)
            return len(passages.between(db, session))

        async with self._erasing:
            count = await self.hub.cortex.write(save_request)
            remarks = await self._eraser.finish_locally()
        with suppress(AtlasError):  # it stays pending
            await self._eraser.finish_in_postgres()
        await self.hub.bus.settle(Topic.HOT_FILES)
        return {"session_id": session, "passages": count, "remains": remarks}

    async def erase_preview(self, caller: Caller, text: str | None, id: str | None) -> Erased:
        traces, versions = await self._what_to_erase(text, id)
        found = await self._search.find(traces, versions, whole=True)
        return self._present(found, found.out_of_reach)

    async def erase(self, caller: Caller, text: str | None, id: str | None) -> Erased:
        erasure, versions = await self._new_or_resumed_erasure(caller, text, id)

        def save_request(db: Connection) -> None:
            """In one transaction, since nothing else tells what a deleted memory said."""
            if id:
                self._delete_memory(db, caller, id)
            self._eraser.log(db, erasure, pending=True)

        async with self._erasing:
            found = await self._search.find(erasure.traces, versions, whole=True)
            await self.hub.cortex.write(save_request)
            remarks = await self._eraser.finish_locally(erasure)
        with suppress(AtlasError):  # the search below reports an outage
            await self._eraser.finish_in_postgres(erasure)
        remarks += await self._search.remains(erasure.traces, versions, "Run `agent-memory erase` again.", whole=True)
        return self._present(found, remarks)

    async def finish_pending_erasures(self) -> NoReturn:
        """Those that a crash or an outage cut short, and those that an import or a teammate has queued."""
        with self.hub.bus.listen(Topic.STATES, Topic.HOT_FILES, Topic.TEAM) as woken:
            while True:
                retry = None
                try:
                    async with self._erasing:
                        if not daemons_down(self.hub):
                            await self._eraser.finish_locally()
                    await self._eraser.finish_in_postgres()
                except AtlasError:  # an outage, which is reported where it is noticed
                    retry = _RETRY_DELAY
                except Exception as error:  # even a bug must not take recall down at every start
                    self.log.warning("an erasure is not yet finished: %s", error)
                    await asyncio.sleep(_RETRY_DELAY)
                    continue
                await sleep_until_woken(woken, retry)

    def _delete_memory(self, db: Connection, caller: Caller, id: str) -> tuple[Memory, list[Memory]]:
        """Delete it and queue the erasure of its text. Gives the memory, and all that were deleted with it."""
        now = self.hub.clock()
        memory = Memory(id=id, text="", at=now, created_at=now)  # all that a repeated request can still be told
        forgotten: list[Memory] = []

        def first_time() -> str:
            nonlocal memory, forgotten
            memory = memories.get(db, id, now)
            forgotten = memories.forget(db, memory.id, now)
            memories.queue_erasure(db, forgotten, asked_in=caller.project)
            return iso(now)

        once(db, caller.request, now, first_time)
        return memory, forgotten

    async def _new_or_resumed_erasure(
        self, caller: Caller, text: str | None, id: str | None
    ) -> tuple[Erasure, list[Memory]]:
        """A request that was cut off and is sent again finds its memory gone, and resumes from its entry in the log."""
        erasure_id = digest(f"{caller.request} {id}") if id else new_id()
        if begun := await self.hub.cortex.read(lambda db: erasure_log.find(db, erasure_id)):
            return await asyncio.to_thread(Erasure.from_log, [begun]), []
        traces, versions = await self._what_to_erase(text, id)
        return Erasure(id=erasure_id, at=self.hub.clock(), reach=Reach.EVERYWHERE, traces=traces), versions

    async def _what_to_erase(self, text: str | None, id: str | None) -> tuple[Traces, list[Memory]]:
        """The texts to erase and, if a memory is named, all its versions."""
        if (text is None) == (id is None):
            raise InvalidInput("Give either the text to erase, or the id of a memory that holds nothing else.")
        if text is not None and (len(letters := letters_in(text)) < FEWEST_LETTERS or letters == letters_in(FORGOTTEN)):
            raise InvalidInput(
                f"That text is too common to erase everywhere. Give at least {FEWEST_LETTERS} letters or digits, "
                "with the words around it if need be."
            )
        await self.hub.bus.settle(Topic.SPOOL)  # a write that is still there may hold it
        now = self.hub.clock()
        versions = await self.hub.cortex.read(
            lambda db: memories.wordings(db, memories.get(db, id, now).id) if id else []
        )
        texts = [text] if text is not None else await asyncio.to_thread(fragments.texts_to_erase, versions)
        return await asyncio.to_thread(Traces, texts, thorough=True), versions

    def _present(self, found: Found, remains: Sequence[str]) -> Erased:
        name_of = self.hub.projects.name
        places: list[Place] = [
            {"kind": kind, "name": name, "project": name_of(project) if project else None, "excerpt": excerpt}
            for kind, name, project, excerpt in found.places[:_MOST_PLACES]
        ]
        return {"count": len(found.places), "places": places, "remains": list(remains)}


class Eraser:
    """Carries out the erasures that are pending in CortexDB."""

    def __init__(self, hub: Hub, team: TeamDatabase, ledger: BackupLedger, erase_from_conversations: EraseStep) -> None:
        self._hub = hub
        self._team = team
        self._ledger = ledger
        self._erase_from_conversations = erase_from_conversations

    def log(self, db: Connection, erasure: Erasure, *, pending: bool) -> None:
        erasure_log.add(db, erasure.for_log(), pending=pending, pending_team=self._team.is_reached_by(erasure))

    async def finish_locally(self, *requested: Erasure) -> list[str]:
        """Carry out all that is pending on this machine, and give remarks for the user. One call may run at a time.

        The `requested` ones are in the log already. They still have their texts, which are quicker to find than hashes.
        """
        hub = self._hub
        last_queued, queued = await hub.cortex.read(memories.queued_erasures)
        erasures = await self._unfinished("pending", requested)
        if not (last_queued or erasures):
            return []
        is_partial = bool(daemons_down(hub))
        remarks = []
        async with hub.backup_lock:
            for (reach, asked_in, _), forgotten in _by_reach_and_project(queued).items():
                remarks += await self._erase_memories(forgotten, reach, asked_in)
            for erasure in erasures:
                remarks += await self._erase(erasure, [])
            remarks += await self._keep_out_of_restores()
            if is_partial:  # all stays pending, and is done again when every daemon runs
                await self._compact_and_mark_done(0, [])
            else:
                await self._compact_and_mark_done(last_queued, erasures)
        return remarks

    async def finish_in_postgres(self, *requested: Erasure) -> None:
        """The same in the team's database. What cannot be done yet stays pending."""
        for erasure in await self._unfinished("pending_team", requested):
            await self._team.erase(erasure)
            await self._hub.cortex.write(partial(erasure_log.finish, id=erasure.id, stage="pending_team"))

    async def _unfinished(self, stage: erasure_log.Stage, requested: Sequence[Erasure]) -> list[Erasure]:
        entries = await self._hub.cortex.read(lambda db: erasure_log.unfinished(db, stage))
        known = {erasure.id: erasure for erasure in requested}
        return [known.get(entry.id) or await asyncio.to_thread(Erasure.from_log, [entry]) for entry in entries]

    async def _erase_memories(self, forgotten: list[Memory], reach: Reach, asked_in: str) -> list[str]:
        """Erase the text of memories that have been deleted."""
        hub = self._hub
        if reach is Reach.NOTES:
            return await self._erase_from_notes(Traces(), forgotten)
        erasure = await hub.cortex.read(lambda db: Erasure.of_memories(db, forgotten, reach, hub.clock(), asked_in))
        if reach is Reach.SHARED:  # this member's notes and imports are not a teammate's to change
            forgotten = []
        elif names := [name for owner in hub.running(Erasable) for name in await owner.names_quoting(forgotten)]:
            texts = [*fragments.texts_to_erase(forgotten), *filter(is_distinctive, names)]
            erasure = replace(erasure, traces=Traces(texts))
        await hub.cortex.write(lambda db: in_memories.add_tombstones(db, forgotten, erasure.at))
        await hub.cortex.write(lambda db: self.log(db, erasure, pending=False))
        return await self._erase(erasure, forgotten)

    async def _erase(self, erasure: Erasure, forgotten: Sequence[Memory]) -> list[str]:
        """Every place on this machine, each before those that are derived from it."""
        hub = self._hub
        asked_here = erasure.reach is not Reach.SHARED  # and not by a teammate

        # What is held in memory could be saved again, so it goes before the databases.
        if asked_here:
            await self._erase_from_conversations(erasure)
            for owner in hub.running(Erasable):
                owner.on_erasure(erasure)
        await asyncio.gather(*(store.write(partial(in_databases.erase, erasure=erasure)) for store in open_stores(hub)))
        hub.bus.wake(Topic.FORGOTTEN)
        if asked_here:  # once more, since its locks wait for a summary that was being written
            await self._erase_from_conversations(erasure)

        await hub.cortex.write(partial(in_memories.erase, erasure=erasure))
        remarks = await self._erase_from_notes(erasure.from_writings, forgotten)
        hub.bus.wake(Topic.FORGOTTEN)  # for what was read from CortexDB meanwhile
        hub.bus.wake(Topic.CLAIMS)  # for the team's copy of who is doing what

        if asked_here:
            await asyncio.to_thread(in_files.erase_from_logs, hub.settings, erasure.traces)
        if erasure.reach is Reach.EVERYWHERE:
            await asyncio.to_thread(in_files.erase_from_spool_and_set_aside, hub.settings, erasure.traces)
        return remarks

    async def _erase_from_notes(self, traces: Traces, forgotten: Sequence[Memory]) -> list[str]:
        remarks = []
        for owner in self._hub.running(Erasable):
            remarks += await owner.erase_from_files(traces, forgotten)
        return remarks

    async def _keep_out_of_restores(self) -> list[str]:
        try:
            await self._ledger.record_erasures()
        except (AtlasError, OSError) as error:
            return [f"If the store is lost, a restore may bring it back, since this could not be noted: {error}"]
        return []

    async def _compact_and_mark_done(self, last_queued: int, finished: Sequence[Erasure]) -> None:
        """Deleted text lingers in the search index, in free pages and in each WAL until those are rewritten."""

        def conclude(db: Connection) -> None:
            memories.compact_index(db)
            memories.finish_erasures(db, last_queued)
            for erasure in finished:
                erasure_log.finish(db, erasure.id, "pending")

        *others, cortex = open_stores(self._hub)
        await asyncio.gather(*(store.write(lambda _: None, then_truncate_log=True) for store in others))
        await cortex.write(conclude, then_truncate_log=True)


def _by_reach_and_project(queued: Sequence[memories.Queued]) -> dict[tuple[Reach, str, str], list[Memory]]:
    groups = defaultdict(list)
    for reach, asked_in, memory in queued:
        groups[reach, asked_in, memory.project].append(memory)
    return groups
