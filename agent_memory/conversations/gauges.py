"""Small states that change on every tool call. They live in memory, and are saved lazily."""

import asyncio
import json
import logging
from collections import OrderedDict
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any, NoReturn

from agent_memory.storage.store import Store
from cortexdb.errors import StoreUnavailable

SAVE_DELAY = 1.0
LIFE = 7 * 86_400
MOST = 10_000


class Gauges:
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

    def amend(self, change: Callable[[str, dict[str, Any]], dict[str, Any]]) -> None:
        """Change every state, given the project that its key names, without making it any younger."""
        for key, (state, at) in list(self._states.items()):
            if (changed := change(key.removeprefix("alarm/").partition("/")[0], state)) != state:
                self._states[key] = (changed, at)
                self._unsaved.add(key)
                self._changed.set()

    async def load(self, store: Store) -> None:
        query = "SELECT * FROM gauges ORDER BY at DESC LIMIT ?"
        for key, state, at in await store.read(lambda db: db.execute(query, (MOST,)).fetchall()):
            if key not in self._states:
                self._states[key] = (json.loads(state), at)
                self._states.move_to_end(key, last=False)

    async def save(self, store: Store) -> None:
        keys, self._unsaved = self._unsaved, set()
        rows = [(key, json.dumps(self._states[key][0]), self._states[key][1]) for key in keys]
        try:
            if rows:
                await store.write(lambda db: db.executemany("REPLACE INTO gauges VALUES (?, ?, ?)", rows).rowcount)
        except BaseException:
            self._unsaved |= keys & self._states.keys()
            raise

    async def keep_saving(self, store: Store, log: logging.Logger) -> NoReturn:
        while True:
            await self._changed.wait()
            await asyncio.sleep(SAVE_DELAY)
            self._changed.clear()
            try:
                await self.save(store)
            except StoreUnavailable as error:  # counting goes on without a disk
                log.warning("%s", error)


def drop_old_gauges(db: Connection, now: float, life: float = LIFE) -> None:
    db.execute("DELETE FROM gauges WHERE at < ?", (now - life,))
