"""Gauges: small states that change on every tool call, and so are kept in memory and saved lazily."""

import asyncio
import json
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from sqlite3 import Connection
from typing import Any, NoReturn

from agent_memory.privacy.erasure import Erasure
from agent_memory.storage.store import Store
from cortexdb.errors import StoreUnavailable

SAVE_DELAY = 1.0
LIFE = 7 * 86_400
MOST = 10_000

log = logging.getLogger(__name__)


class Gauges:
    """States by key, in the `gauges` table of a component's database.

    That component calls `load` as it opens and `prune` from its own, and its daemon runs `keep_saving`.
    """

    _store: Store

    def __init__(self, clock: Callable[[], float], life: float = LIFE) -> None:
        self._clock = clock
        self._life = life
        self._states: OrderedDict[str, tuple[dict[str, Any], float]] = OrderedDict()  # least recently set first
        self._unsaved: set[str] = set()
        self._changed = asyncio.Event()

    def get(self, key: str, max_age: float | None = None) -> dict[str, Any]:
        """The state, or an empty one if it has not been set for `max_age` seconds, by default a gauge's life."""
        state, at = self._states.get(key, ({}, 0.0))
        return state if self._clock() - at < (max_age or self._life) else {}

    def set(self, key: str, state: dict[str, Any]) -> None:
        now = self._clock()
        self._states[key] = (state, now)
        self._states.move_to_end(key)
        while len(self._states) > MOST or next(iter(self._states.values()))[1] < now - self._life:
            self._unsaved.discard(self._states.popitem(last=False)[0])
        self._unsaved.add(key)
        self._changed.set()

    def erase(self, erasure: Erasure) -> None:
        """Take forgotten text out of every state, without making it any younger. A key names its project."""
        for key, (state, at) in list(self._states.items()):
            project = key.removeprefix("alarm/").partition("/")[0]
            erased = erasure.within(project).erased_within(state)
            if erased != state:
                self._states[key] = (erased, at)
                self._unsaved.add(key)
                self._changed.set()

    async def load(self, store: Store) -> None:
        self._store = store
        query = "SELECT * FROM gauges ORDER BY at DESC LIMIT ?"
        for key, state, at in await store.read(lambda db: db.execute(query, (MOST,)).fetchall()):
            if key not in self._states:
                self._states[key] = (json.loads(state), at)
                self._states.move_to_end(key, last=False)

    async def save(self) -> None:
        keys, self._unsaved = self._unsaved, set()
        rows = [(key, json.dumps(self._states[key][0]), self._states[key][1]) for key in keys]
        query = "REPLACE INTO gauges VALUES (?, ?, ?)"
        try:
            if rows:
                await self._store.write(lambda db: db.executemany(query, rows).rowcount)
        except BaseException:
            self._unsaved |= keys & self._states.keys()
            raise

    async def keep_saving(self) -> NoReturn:
        await save_lazily(self._changed, self.save)

    def prune(self, db: Connection, now: float) -> None:
        db.execute("DELETE FROM gauges WHERE at < ?", (now - self._life,))


async def save_lazily(changed: asyncio.Event, save: Callable[[], Awaitable[None]]) -> NoReturn:
    """Call `save` a moment after each burst of changes, and once more when cancelled."""
    try:
        while True:
            await changed.wait()
            await asyncio.sleep(SAVE_DELAY)
            changed.clear()
            try:
                await save()
            except StoreUnavailable as error:  # the work goes on without a disk
                log.warning("%s", error)
    finally:
        await save()
