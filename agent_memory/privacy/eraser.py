"""Carrying out erasures in a running service. Cut off at any point, it can run again."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from sqlite3 import Connection

from agent_memory.backups import inspection, ledger, snapshots
from agent_memory.errors import AtlasError
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.daemon import State
from agent_memory.hub.hub import Hub
from agent_memory.notes.writer import NoteWriter
from agent_memory.privacy import passages, quotations, raw_files, tables
from agent_memory.privacy.erasure import Erasable, Erasure, passages_of, texts_of, texts_sought
from agent_memory.privacy.traces import Traces, is_distinctive
from agent_memory.storage.store import Store
from agent_memory.team.erasure import SharedText
from cortexdb import erasure_log, memories, search
from cortexdb.model import Memory, Reach, digest

_TIMEOUT = 5.0  # for another daemon to catch up


def down(hub: Hub) -> list[str]:
    """The daemons that may hold text, and are not running."""
    return [
        name
        for name, daemon in hub.daemons.items()
        if daemon.state is not State.RUNNING
        and (name == "md_indexer" or any(getattr(each, "database", None) for each in daemon.components))
    ]


def stores(hub: Hub) -> list[Store]:
    return [*(daemon.store for daemon in hub.running(Component) if daemon.database), hub.cortex]


class Eraser:
    """Whoever calls `finish` holds `lock`."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.shared = SharedText(hub)
        self.lock = asyncio.Lock()

    async def finish(self, *requested: Erasure) -> list[str]:
        """Carry out every erasure that waits on this machine, and give remarks for the user.

        Those given here are in the log already. They still have their texts, which are quicker to find than hashes.
        """
        hub = self._hub
        last, queued = await hub.cortex.read(memories.queued_erasures)
        unfinished = await hub.cortex.read(lambda db: erasure_log.unfinished(db, "pending"))
        erasures = await _erasures_of(unfinished, requested)
        if not (last or erasures):
            return []
        absent, remarks = down(hub), []
        async with hub.backup_lock:
            for (reach, asked_in, _), forgotten in _grouped(queued).items():
                remarks += await self._forget(forgotten, reach, asked_in)
            for erasure in erasures:
                remarks += await self._erase(erasure, [])
            remarks += await self._keep_out_of_restores()
            await self._purge(0 if absent else last, [] if absent else erasures)
        return remarks

    async def finish_in_postgres(self, *requested: Erasure) -> None:
        """The same in the team's database. What cannot be done now stays pending."""
        unfinished = await self._hub.cortex.read(lambda db: erasure_log.unfinished(db, "pending_team"))
        for erasure in await _erasures_of(unfinished, requested):
            await self.shared.erase(erasure)
            await self._hub.cortex.write(partial(erasure_log.finish, id=erasure.id, stage="pending_team"))

    def log(self, erasure: Erasure, db: Connection, *, pending: bool) -> None:
        erasure_log.add(db, erasure.for_log(), pending=pending, pending_team=self.shared.is_reached_by(erasure))

    async def _forget(self, forgotten: list[Memory], reach: Reach, asked_in: str) -> list[str]:
        hub = self._hub
        if reach is Reach.NOTES:
            return await self._erase_from_notes(Traces(), forgotten)
        erasure = await hub.cortex.read(lambda db: Erasure.of_memories(db, forgotten, reach, hub.clock(), asked_in))
        if reach is Reach.SHARED:  # this member's notes and imports are not a teammate's to change
            forgotten = []
        elif "md_writer" not in down(hub) and (names := await hub.get(NoteWriter).promoted_names(forgotten)):
            erasure = replace(erasure, traces=Traces([*texts_sought(forgotten), *filter(is_distinctive, names)]))
        await hub.cortex.write(partial(_bury_passages, forgotten, erasure.at))
        await hub.cortex.write(partial(self.log, erasure, pending=False))
        return await self._erase(erasure, forgotten)

    async def _erase(self, erasure: Erasure, forgotten: Sequence[Memory]) -> list[str]:
        """Each place is cleared before those that are derived from it."""
        hub = self._hub
        await self._erase_from_conversations(erasure)
        for daemon in hub.running(Erasable) if erasure.reach is not Reach.SHARED else ():
            daemon.on_erasure(erasure)
        await asyncio.gather(*(store.write(partial(tables.erase, erasure=erasure)) for store in stores(hub)))
        hub.bus.wake(Topic.FORGOTTEN)
        await self._erase_from_conversations(erasure)  # its locks wait for a summary that was being written
        await hub.cortex.write(partial(quotations.erase, erasure=erasure))
        remarks = await self._erase_from_notes(erasure.from_writings, forgotten)
        for topic in (Topic.FORGOTTEN, Topic.CLAIMS):  # for what was read from CortexDB meanwhile, and the team's `who`
            hub.bus.wake(topic)
        if erasure.reach is not Reach.SHARED:
            await asyncio.to_thread(raw_files.erase_from_logs, hub.settings, erasure.traces)
        if erasure.reach is Reach.EVERYWHERE:
            await asyncio.to_thread(raw_files.erase_from_the_rest, hub.settings, erasure.traces)
        return remarks

    async def _erase_from_conversations(self, erasure: Erasure) -> None:
        if erasure.reach is Reach.SHARED:
            return
        live = self._hub.conversations.live
        self._hub.conversations.history.erase(
            lambda id: erasure.within(live[id].project) if id in live else erasure.traces
        )
        for conversation in [each for each in live.values() if erasure.covers(each.project)]:
            async with conversation.lock:
                conversation.work = erasure.traces.erased(conversation.work)
                conversation.wait_reason = erasure.traces.erased(conversation.wait_reason)
                conversation.waiting[:] = map(erasure.traces.erased, conversation.waiting)
                conversation.news[:] = map(erasure.traces.erased, conversation.news)

    async def _erase_from_notes(self, traces: Traces, forgotten: Sequence[Memory]) -> list[str]:
        hub = self._hub
        await hub.bus.settle(Topic.HOT_FILES, _TIMEOUT)
        if "md_writer" in down(hub):
            return []
        remarks = await hub.get(NoteWriter).erase_from_files(traces, forgotten)
        await hub.bus.settle(Topic.FILES, _TIMEOUT)
        for section in (memory for memory in forgotten if memory.category == "section"):
            await hub.cortex.write(partial(_forget_what_is_left, section, hub.clock()))
        return remarks

    async def _keep_out_of_restores(self) -> list[str]:
        hub = self._hub
        try:
            if await asyncio.to_thread(snapshots.in_folder, hub.settings.backup_dir):
                store, entries = await hub.cortex.read(lambda db: (inspection.identity(db), ledger.in_store(db)))
                await asyncio.to_thread(ledger.record, hub.settings, store, entries)
        except (AtlasError, OSError) as error:
            return [f"If the store is lost, a restore may bring it back, since this could not be noted: {error}"]
        return []

    async def _purge(self, last_queued: int, finished: Sequence[Erasure]) -> None:
        """Rewrite the search index, and every database without its free pages and its WAL."""

        def conclude(db: Connection) -> None:
            memories.compact_index(db)
            memories.finish_erasures(db, last_queued)
            for erasure in finished:
                erasure_log.finish(db, erasure.id, "pending")

        *others, cortex = stores(self._hub)
        await asyncio.gather(*(store.write(lambda _: None, then_truncate_log=True) for store in others))
        await cortex.write(conclude, then_truncate_log=True)


async def _erasures_of(entries: Sequence[erasure_log.Entry], at_hand: Sequence[Erasure]) -> list[Erasure]:
    known = {erasure.id: erasure for erasure in at_hand}
    return [known.get(entry.id) or await asyncio.to_thread(Erasure.from_log, [entry]) for entry in entries]


def _grouped(queued: Sequence[memories.Queued]) -> dict[tuple[Reach, str, str], list[Memory]]:
    groups = defaultdict(list)
    for reach, asked_in, memory in queued:
        groups[reach, asked_in, memory.project].append(memory)
    return groups


def _bury_passages(forgotten: Sequence[Memory], now: float, db: Connection) -> None:
    """A tombstone for each, so that an import knows it under another heading or among other words."""
    for memory in forgotten:
        body = [memory.text.partition("\n")[2]] if memory.details.get("imported") else []
        for mark in {passages.mark(text) for text in (*texts_of(memory), *passages_of(memory), *body) if text}:
            memories.bury(db, digest(memory.project + mark)[:16], memory.project, mark, now)


def _forget_what_is_left(section: Memory, now: float, db: Connection) -> None:
    """The user's lines of a section stay in its file, where they have just been indexed without Atlas's."""
    prefix, lines = str(section.key).partition(":")[0], set(section.text.split("\n"))
    keys = list(search.keyed(db, section.project, "section", prefix))
    for rest in search.by_keys(db, section.project, "section", keys):
        if rest.source == section.source and lines.issuperset(rest.text.split("\n")):
            memories.forget(db, rest.id, now)
