"""The requests to forget a memory and to erase a text everywhere."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import NoReturn

from agent_memory.client.operations.memory import Erased, Forgotten, Place
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.privacy.eraser import Eraser, down
from agent_memory.privacy.erasure import Erasure, texts_sought
from agent_memory.privacy.survey import Survey, survey
from agent_memory.privacy.traces import FEWEST_LETTERS, FORGOTTEN, Traces, letters_in
from agent_memory.recall.store import present_written
from agent_memory.storage.store import once
from cortexdb import erasure_log, memories
from cortexdb.model import Memory, Reach, digest, iso, new_id

_RETRY = 60.0
_MOST_PLACES = 1000
_ERASE_IT = "`agent-memory erase` erases it there too."


class ErasureRequests:
    def __init__(self, hub: Hub, log: logging.Logger) -> None:
        self._hub = hub
        self._log = log
        self._eraser = Eraser(hub)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_finishing(), name="unfinished erasures")
            tasks.create_task(self._eraser.shared.follow(), name="the team's erasures")

    async def forget(self, caller: Caller, id: str) -> Forgotten:
        hub = self._hub
        if not caller.spooled_at:  # a hook that is still in the spool may quote it
            await hub.bus.settle(Topic.SPOOL)
        async with self._eraser.lock:
            memory, forgotten = await hub.cortex.write(lambda db: self._forget(db, caller, id))
            remarks = await self._eraser.finish()
        with suppress(AtlasError):  # the survey tells of it
            await self._eraser.finish_in_postgres()
        traces = await asyncio.to_thread(lambda: Traces(texts_sought(forgotten), thorough=True))
        left = await survey(hub, self._eraser.shared, traces, forgotten, whole=False)
        return {**present_written(hub, hub.team, memory), "remains": [*remarks, *left.remains(hub, _ERASE_IT)]}

    async def preview(self, text: str | None, id: str | None) -> Erased:
        traces, wordings = await self._sought(text, id)
        found = await survey(self._hub, self._eraser.shared, traces, wordings, whole=True)
        return self._present(found, found.beyond)

    async def erase(self, caller: Caller, text: str | None, id: str | None) -> Erased:
        hub, shared = self._hub, self._eraser.shared
        erasure, wordings = await self._erasure(caller, text, id)

        def begin(db: Connection) -> None:
            """In one transaction, since nothing else tells what a forgotten memory said."""
            if id:
                self._forget(db, caller, id)
            self._eraser.log(erasure, db, pending=True)

        async with self._eraser.lock:
            found = await survey(hub, shared, erasure.traces, wordings, whole=True)
            await hub.cortex.write(begin)
            remarks = await self._eraser.finish(erasure)
        with suppress(AtlasError):  # the survey tells of it
            await self._eraser.finish_in_postgres(erasure)
        left = await survey(hub, shared, erasure.traces, wordings, whole=True)
        return self._present(found, [*remarks, *left.remains(hub, "Run `agent-memory erase` again.")])

    async def _erasure(self, caller: Caller, text: str | None, id: str | None) -> tuple[Erasure, list[Memory]]:
        """A request that was cut off and is sent again finds its memory gone, and takes up its entry in the log."""
        erasure_id = digest(f"{caller.request} {id}") if id else new_id()
        if begun := await self._hub.cortex.read(lambda db: erasure_log.find(db, erasure_id)):
            return await asyncio.to_thread(Erasure.from_log, [begun]), []
        traces, wordings = await self._sought(text, id)
        return Erasure(id=erasure_id, at=self._hub.clock(), reach=Reach.EVERYWHERE, traces=traces), wordings

    async def _sought(self, text: str | None, id: str | None) -> tuple[Traces, list[Memory]]:
        """What to erase everywhere, and the memories that are to be forgotten with it."""
        if (text is None) == (id is None):
            raise InvalidInput("Give either the text to erase, or the id of a memory that holds nothing else.")
        if text is not None and (len(letters := letters_in(text)) < FEWEST_LETTERS or letters == letters_in(FORGOTTEN)):
            raise InvalidInput(
                f"That text is too common to erase everywhere. Give at least {FEWEST_LETTERS} letters or digits, "
                "with the words around it if need be."
            )
        await self._hub.bus.settle(Topic.SPOOL)  # a write that is still there may hold it
        now = self._hub.clock()
        wordings = await self._hub.cortex.read(
            lambda db: memories.wordings(db, memories.get(db, id, now).id) if id else []
        )
        texts = [text] if text is not None else await asyncio.to_thread(texts_sought, wordings)
        return await asyncio.to_thread(Traces, texts, thorough=True), wordings

    def _forget(self, db: Connection, caller: Caller, id: str) -> tuple[Memory, list[Memory]]:
        """The memory, and all that has gone with it."""
        now = self._hub.clock()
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

    def _present(self, found: Survey, remains: Sequence[str]) -> Erased:
        name_of = self._hub.projects.name
        places: list[Place] = [
            {"kind": kind, "name": name, "project": name_of(project) if project else None, "excerpt": excerpt}
            for kind, name, project, excerpt in found.erasable[:_MOST_PLACES]
        ]
        return {"count": len(found.erasable), "places": places, "remains": list(remains)}

    async def _keep_finishing(self) -> NoReturn:
        """Those that a crash or an outage cut short, and an import's or the team's, which wake HOT_FILES."""
        with self._hub.bus.listen(Topic.STATES, Topic.HOT_FILES, Topic.TEAM) as woken:
            while True:
                retry = None
                try:
                    async with self._eraser.lock:
                        if not down(self._hub):
                            await self._eraser.finish()
                    await self._eraser.finish_in_postgres()
                except AtlasError:  # an outage, which is reported where it is noticed
                    retry = _RETRY
                except Exception as error:  # even a fault of ours must not take recall down at every start
                    self._log.warning("an erasure is not yet finished: %s", error)
                    await asyncio.sleep(_RETRY)
                    continue
                await sleep_until_woken(woken, retry)
