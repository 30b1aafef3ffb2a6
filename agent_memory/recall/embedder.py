"""Gets the embedding model, and keeps the memories' vectors up to date behind the writes."""

import asyncio
import logging
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from agent_memory.errors import AtlasError, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.recall import embedding_model
from agent_memory.recall.embedding_model import ModelFiles
from cortexdb import CortexError, StoreUnavailable

if TYPE_CHECKING:
    from cortexdb.hybrid.encoder import Embedding
    from cortexdb.hybrid.index import Index, Unembedded

# Not 19: the thread sometimes holds the GIL, and the whole service would starve with it on a busy machine.
_NICENESS = 10
_HEAD_START = 1.0  # seconds that the service and its first hooks have to themselves
_LOADING_TIMEOUT = 5.0
_BATCH, _BATCH_SECONDS = 64, 0.3
_COALESCE = 0.05  # lets a run of writes go first, and share a commit of vectors
_FIRST_RETRY, _SLOWEST_RETRY = 2.0, 900.0
_FETCH_TIMEOUT = 1800.0


class Embedder:
    def __init__(self, hub: Hub, log: logging.Logger) -> None:
        self._hub = hub
        self._log = log
        self.index: Index | None = None
        self.problem: str | None = None  # why there is no index, unless it is loading
        self._fetching = False
        self._needed = asyncio.Event()
        self._settled = asyncio.Event()  # there is an index, or none is to be had at once

    @property
    def is_loading(self) -> bool:
        return embedding_model.is_wanted(self._hub.settings) and not self.index and not self.problem

    async def loaded(self) -> "Index | None":
        """The index, after waiting a moment if its model is being read from the disk."""
        self._needed.set()
        if self.is_loading:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), _LOADING_TIMEOUT)
        return self.index

    def why_keywords(self) -> str | None:
        """Why searches use keywords alone, if they do."""
        if self.index:
            return None
        if why := embedding_model.why_unwanted(self._hub.settings):
            return why
        if self.problem:
            return f"{self.problem} Atlas keeps trying; check the network and AGENT_EMBED_MODEL."
        return f"{self._hub.settings.embed_model} is being {'fetched' if self._fetching else 'loaded'}."

    async def backlog(self) -> int:
        self._needed.set()
        return await self._hub.cortex.read(self.index.backlog) if self.index else int(self.is_loading)

    async def run(self) -> None:
        """No failure here may take remembering and keyword search down with it."""
        if not embedding_model.is_wanted(self._hub.settings):
            return
        await sleep_until_woken(self._needed, _HEAD_START)
        thread, pause = ThreadPoolExecutor(1, "embedding", _lower_priority), _FIRST_RETRY
        try:
            while True:
                try:
                    self.index = self.index or await self._load()
                    self.problem = None
                    self._settled.set()
                    await self._embed_new_memories(self.index, thread)
                except Exception as error:
                    explained = isinstance(error, AtlasError | CortexError)
                    problem = str(error) if explained else f"Embedding failed ({type(error).__name__}: {error})."
                    if problem != self.problem:
                        self._log.warning("%s", problem, exc_info=not explained)
                    self.problem = problem
                    if not isinstance(error, StoreUnavailable):
                        self.index = None
                self._settled.set()
                await self._wait_to_retry(pause)
                pause = min(2 * pause, _SLOWEST_RETRY)
        finally:
            thread.shutdown(wait=False, cancel_futures=True)

    async def _wait_to_retry(self, seconds: float) -> None:
        """A search ends the wait early if another process has fetched the model meanwhile."""
        had = await self._is_on_disk()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while had or not await self._is_on_disk():
                    await sleep_until_woken(self._needed, None)

    async def _is_on_disk(self) -> bool:
        with suppress(AtlasError):
            return bool(await asyncio.to_thread(embedding_model.on_disk, self._hub.settings))
        return False

    async def _load(self) -> "Index":
        while not (found := await asyncio.to_thread(embedding_model.on_disk, self._hub.settings)):
            await self._fetch()
        index = await asyncio.to_thread(_open, found)
        await self._hub.cortex.read(index.backlog)  # which reads the catalog
        self._log.info("searching by meaning too, with %s", self._hub.settings.embed_model)
        return index

    async def _fetch(self) -> None:
        self._fetching = True
        self._settled.set()
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", embedding_model.__name__),
            env=self._hub.settings.for_service(),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            with suppress(TimeoutError):
                said, _ = await asyncio.wait_for(child.communicate(), _FETCH_TIMEOUT)
                if child.returncode == 0:
                    return
                if said:
                    raise Unavailable(said.decode(errors="replace").strip())
            raise Unavailable(f"Fetching {self._hub.settings.embed_model} did not finish.")
        finally:
            self._fetching = False
            if child.returncode is None:
                child.kill()
                await child.wait()

    async def _embed_new_memories(self, index: "Index", thread: ThreadPoolExecutor) -> None:
        async def embed_all() -> None:
            cortex, loop = self._hub.cortex, asyncio.get_running_loop()
            await asyncio.sleep(_COALESCE)
            while waiting := await cortex.read(lambda db: index.unembedded(db, _BATCH)):
                embedded = await loop.run_in_executor(thread, _embed, index, waiting)
                await cortex.write(lambda db: index.save(db, embedded))  # noqa: B023 - it is awaited at once

        await self._hub.bus.follow(Topic.MEMORIES, embed_all)


def _open(model: ModelFiles) -> "Index":
    from cortexdb.hybrid.encoder import Encoder
    from cortexdb.hybrid.index import Index

    return Index(Encoder(*model))


def _embed(index: "Index", waiting: list["Unembedded"]) -> list[tuple["Unembedded", "Embedding"]]:
    """Embed as many as fit into `_BATCH_SECONDS`, so that a new memory never waits long behind others."""
    assert index.encoder
    deadline = time.monotonic() + _BATCH_SECONDS
    embedded = []
    for memory in waiting:
        embedded.append((memory, index.encoder.embed_memory(memory.text)))
        if time.monotonic() > deadline:
            break
    return embedded


def _lower_priority() -> None:
    thread = threading.get_native_id()  # on Linux, each thread has its own
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _NICENESS)
