"""The service's time, which stays consistent when the machine's clock is wrong.

The wall clock says what time it is, and so what has expired and is hidden. Only time that was seen to pass deletes
anything. When the clock is set, the service opens its store again, and each database moves its timestamps to match.
"""

import asyncio
import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from functools import cache
from pathlib import Path
from sqlite3 import Connection
from typing import Self

from agent_memory.platform import files
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.storage.store import Store
from agent_memory.storage.timeline import BEFORE_ATLAS, PROBATION, TOLERANCE, Reading, Shift, Timeline


def read_clocks() -> Reading:
    """The uptime comes from /proc, so a library that fakes a process's time, such as libfaketime, cannot move it."""
    uptime = os.pread(_uptime_file(), 64, 0).split()[0]
    return Reading(time.time(), float(uptime), _boot_id())


@cache
def _uptime_file() -> int:
    return os.open("/proc/uptime", os.O_RDONLY)


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


log = logging.getLogger("clock")

_CHECK_EVERY = 5.0  # seconds

# The last shift that was applied to a database. Every database has this table, outside its own migrations.
_MARK = "CREATE TABLE IF NOT EXISTS clock_mark (timeline TEXT NOT NULL, shift INTEGER NOT NULL)"


class Clock:
    """Call it for the time. It ignores a step of the wall clock until `is_outdated` has dealt with that step."""

    def __init__(self, read: Callable[[], Reading], file: Path, timeline: Timeline, *, is_new: bool) -> None:
        self._read = read
        self._file = file
        self._timeline = timeline
        self._is_new = is_new
        self.steps = 0  # of the wall clock, that it has followed
        self.after_step: Callable[[], object] = lambda: None
        self._has_unsaved_gap = False
        self._woken = asyncio.Event()

    @classmethod
    async def start(cls, read: Callable[[], Reading], file: Path, cortex: Store) -> Self:
        saved = await asyncio.to_thread(_load, file)
        timeline = saved or await cortex.read(lambda db: _first_timeline(db, read()))
        shifts = timeline.latest_shift
        timeline.follow(read())
        clock = cls(read, file, timeline, is_new=saved is None)
        if timeline.latest_shift == shifts:
            await clock.save()
        else:
            seconds = sum(shift.after - shift.before for shift in timeline.shifts if shift.number > shifts)
            log.warning("moving timestamps by up to %+.0f s, to match the clock", seconds)
            await clock._write()  # no database may have a shift that the file lacks
        return clock

    def __call__(self) -> float:
        reading = self._read()
        step = reading.step_since(self._timeline.last)
        return reading.wall - step if abs(step) > TOLERANCE else reading.wall

    def is_outdated(self) -> bool:
        """Whether the wall clock has been set in a way that moves stored timestamps, which takes a new `Clock`.

        A plain step forward, as when a virtual machine resumes, moves none and is simply followed.
        """
        reading = self._read()
        if abs(reading.step_since(self._timeline.last)) <= TOLERANCE:
            self._timeline.last = reading  # so that drift does not add up to a step
            return False
        followed = deepcopy(self._timeline)
        followed.follow(reading)
        if followed.latest_shift != self._timeline.latest_shift:
            return True
        self._timeline, self._has_unsaved_gap = followed, True
        self.steps += 1
        self.after_step()
        self._woken.set()
        return False

    async def until_outdated(self) -> None:
        while not self.is_outdated():
            if self._has_unsaved_gap:
                self._has_unsaved_gap = False
                await self.save()
            await sleep_until_woken(self._woken, _CHECK_EVERY)

    async def until_replaced(self) -> None:
        """Wake `until_outdated`, and never return: the caller is cancelled when the store is reopened."""
        self._woken.set()
        await asyncio.Future()

    def age(self, timestamp: float) -> float:
        """The seconds that were seen to pass since then, which a wrong clock cannot add to."""
        return self._timeline.age(timestamp, self())

    def confirmed(self, probation: float = PROBATION) -> float:
        """The time to go by for a change that cannot be undone. It leaves out steps forward that are still recent."""
        return self._timeline.ago(probation, self()) + probation

    def capped(self, timestamp: float) -> float:
        """A file's or a commit's time, or now if it is in the future, unless it may be this clock that is wrong."""
        now = self()
        may_be_behind_by = sum(setback.unexplained for setback in self._timeline.setbacks)
        return timestamp if now < BEFORE_ATLAS or timestamp <= now + may_be_behind_by + TOLERANCE else now

    def skipped(self, timestamp: float) -> bool:
        """Whether the clock stepped over this time."""
        return any(gap.end - gap.seconds < timestamp <= gap.end for gap in self._timeline.gaps)

    def catch_up(self, db: Connection, apply: Callable[[Connection, Shift], None]) -> None:
        """Apply the shifts that a database has missed. One that comes from a backup may have missed old ones."""
        timeline = self._timeline
        db.execute(_MARK)
        mark = db.execute("SELECT shift FROM clock_mark WHERE timeline = ?", (timeline.id,)).fetchone()
        if mark and mark[0] == timeline.latest_shift:
            return
        if mark:
            done = mark[0]
        elif self._is_new:
            done = 0
        else:  # the database came from another machine, so what this one's clock did means nothing to it
            done = timeline.latest_shift
        for shift in timeline.shifts:
            if shift.number > done:
                db.create_function("shift", 1, shift.of)
                apply(db, shift)
        db.execute("DELETE FROM clock_mark")
        db.execute("INSERT INTO clock_mark VALUES (?, ?)", (timeline.id, timeline.latest_shift))

    async def save(self) -> None:
        """If this fails, the next start may take the time since the last save for a gap, and delete things later."""
        with suppress(OSError):
            if self._file.parent.is_dir():  # a store that was deleted must not seem to be back
                await self._write()

    async def _write(self) -> None:
        await asyncio.to_thread(files.write, self._file, json.dumps(asdict(self._timeline)).encode())


def _load(file: Path) -> Timeline | None:
    try:
        return Timeline.from_dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        log.warning("%s is damaged, and is started afresh", file)
        return None


def _first_timeline(db: Connection, now: Reading) -> Timeline:
    """For a store without one, its own memories tell when it was last in use. Those from the future are moved back."""
    latest, first_ahead = db.execute(
        "SELECT max(created_at), min(created_at) FILTER (WHERE created_at > ?) FROM memories WHERE member IS NULL",
        (now.wall + TOLERANCE,),
    ).fetchone()
    timeline = Timeline(now if latest is None or latest < BEFORE_ATLAS else Reading(latest))
    if first_ahead is not None:
        timeline.origin.end = first_ahead
    return timeline
