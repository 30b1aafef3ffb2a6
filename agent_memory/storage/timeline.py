"""What the wall clock has done, and what follows for stored timestamps. Nothing here reads a clock or a disk.

A step forward leaves a *gap*: a stretch of the calendar that was not seen to pass. The machine may have been off, or
the clock may be wrong. A step back closes the gap that explains it, and what was written since moves back with it. If
no gap explains it, all of history moves, so that ages and order hold. Since it may be the step back that was wrong, it
is kept as a *setback*, which a matching step forward undoes.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Self

from cortexdb.model import new_id

TOLERANCE = 60.0  # seconds; a smaller step is ordinary drift
PROBATION = 14 * 86_400  # of uptime, after which a step counts as right
BEFORE_ATLAS = 1_735_689_600  # 2025-01-01: a clock that shows an earlier time is behind

_MOST_GAPS = 500
_MOST_SHIFTS = 100
_MOST_SETBACKS = 20


@dataclass(frozen=True, slots=True)
class Reading:
    """The machine's two clocks: the wall clock, which can be set, and its uptime, which cannot."""

    wall: float
    uptime: float = 0.0  # it includes time asleep
    boot: str = ""  # the id of the boot that `uptime` counts from

    def is_same_boot(self, earlier: "Reading") -> bool:
        return self.boot == earlier.boot and self.uptime >= earlier.uptime

    def step_since(self, earlier: "Reading") -> float:
        """How far the wall clock has moved beyond what the uptime accounts for. Across a reboot, that is all of it."""
        passed = self.uptime - earlier.uptime if self.is_same_boot(earlier) else 0
        return self.wall - earlier.wall - passed


@dataclass(slots=True)
class Gap:
    end: float
    seconds: float
    was_set: bool = False  # the machine stayed up, so the gap is not time spent switched off
    id: str = field(default_factory=new_id)

    @property
    def threshold(self) -> float:
        """Timestamps from here on are after it. A hook stamps its event a moment before the service sees the gap."""
        return self.end - min(self.seconds, TOLERANCE) / 2


@dataclass(frozen=True, slots=True)
class Setback:
    cuts: dict[str, float]  # the seconds that it took out of each gap, by id
    own_gap: str  # an empty one that marks when it happened
    unexplained: float  # the seconds of it by which all of history moved

    @property
    def seconds(self) -> float:
        return sum(self.cuts.values())


@dataclass(frozen=True, slots=True)
class Shift:
    """A change to stored timestamps."""

    number: int
    before: float  # the time of the shift, by the timestamps as they were
    moves: list[tuple[float, float]]  # each is a threshold, and the seconds by which timestamps from there on move

    def of(self, timestamp: float | None) -> float:
        """The seconds to add to it."""
        return 0 if timestamp is None else sum(seconds for since, seconds in self.moves if timestamp >= since)

    @property
    def after(self) -> float:
        return self.before + self.of(math.inf)


@dataclass(slots=True)
class Timeline:
    last: Reading
    id: str = field(default_factory=new_id)
    origin: Gap = field(default_factory=lambda: Gap(-math.inf, 0))  # it takes what no other gap explains
    gaps: list[Gap] = field(default_factory=list)  # oldest first, as are the next two
    setbacks: list[Setback] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(
            last=Reading(**saved["last"]),
            id=saved["id"],
            origin=Gap(**saved["origin"]),
            gaps=[Gap(**gap) for gap in saved["gaps"]],
            setbacks=[Setback(**setback) for setback in saved["setbacks"]],
            shifts=[Shift(**shift) for shift in saved["shifts"]],
        )

    @property
    def latest_shift(self) -> int:
        return self.shifts[-1].number if self.shifts else 0

    def age(self, timestamp: float, now: float) -> float:
        """The seconds that were seen to pass since then."""
        return now - timestamp - sum(min(gap.seconds, gap.end - timestamp) for gap in self.gaps if gap.end > timestamp)

    def ago(self, seconds: float, now: float) -> float:
        """The timestamp that has this `age`."""
        moment = now - seconds
        for gap in reversed(self.gaps):
            if gap.end <= moment:
                break
            moment -= gap.seconds
        return moment

    def follow(self, reading: Reading) -> None:
        """Account for what the wall clock has done since the last reading."""
        step, was_set = reading.step_since(self.last), reading.is_same_boot(self.last)
        self.last = reading
        self.setbacks = [setback for setback in self.setbacks if self._is_in_doubt(setback, reading.wall - step)]
        while self.setbacks and _undoes(step, self.setbacks[-1], was_set):
            step -= self._undo(self.setbacks.pop(), step)
        if step < -TOLERANCE:
            self._set_back(-step, was_set)
        elif step > TOLERANCE and reading.wall - step < BEFORE_ATLAS <= reading.wall:
            self._shift([(self.origin, step)], step)
        elif step > TOLERANCE:
            self.gaps.append(Gap(reading.wall, step, was_set))
        self._drop_oldest()

    def _set_back(self, seconds: float, was_set: bool) -> None:
        cuts = self._gaps_closed_by(seconds)
        self._shift([(gap, -cut) for gap, cut in cuts], -seconds)
        unexplained = sum(cut for gap, cut in cuts if gap is self.origin)
        if not unexplained and all(gap.seconds <= TOLERANCE for gap, _ in cuts):
            return  # the clock is back where it was
        own_gap = Gap(self.last.wall, 0, was_set)
        self.gaps.append(own_gap)
        self.setbacks.append(Setback({gap.id: cut for gap, cut in cuts}, own_gap.id, unexplained))

    def _gaps_closed_by(self, seconds: float) -> list[tuple[Gap, float]]:
        """The gaps that a step back closes, each with the seconds that it loses."""
        cuts: list[tuple[Gap, float]] = []
        gaps = [gap for gap in reversed(self.gaps) if gap.seconds > TOLERANCE]
        while True:
            if gap := _gap_that_fits(gaps, seconds):
                return [*cuts, (gap, seconds)]
            widest = max((gap for gap in gaps if gap.was_set), key=lambda gap: gap.seconds, default=None)
            if widest is None:
                return [*cuts, (self.origin, seconds)]
            gaps.remove(widest)
            cuts.append((widest, widest.seconds))
            seconds -= widest.seconds

    def _undo(self, setback: Setback, step: float) -> float:
        """Move the timestamps forward again, and return how many seconds of the step that accounts for."""
        moves = [(self._gap(id), cut) for id, cut in setback.cuts.items()]
        own_gap, surplus = self._gap(setback.own_gap), step - setback.seconds
        if not own_gap.was_set and surplus > 0:  # it came with a reboot, and hid how long the machine had been off
            moves.append((own_gap, surplus))
        self._shift(moves, step)
        return sum(seconds for _, seconds in moves)

    def _shift(self, moves: list[tuple[Gap, float]], step: float) -> None:
        """Widen or narrow gaps. `step` is how far the clock is from the timestamps until then."""
        shift = Shift(self.latest_shift + 1, self.last.wall - step, [(gap.threshold, by) for gap, by in moves])
        self.shifts.append(shift)
        for gap in (self.origin, *self.gaps):
            gap.end += shift.of(gap.end)
        for gap, by in moves:
            gap.seconds = 0 if gap is self.origin else max(gap.seconds + by, 0)

    def _is_in_doubt(self, setback: Setback, now: float) -> bool:
        return self.age(self._gap(setback.own_gap).end, now) < max(PROBATION, setback.seconds)

    def _gap(self, id: str) -> Gap:
        return next(gap for gap in (self.origin, *self.gaps) if gap.id == id)

    def _drop_oldest(self) -> None:
        """A gap that is dropped counts as time that has passed."""
        del self.shifts[:-_MOST_SHIFTS]
        del self.setbacks[:-_MOST_SETBACKS]
        needed = {id for setback in self.setbacks for id in (*setback.cuts, setback.own_gap)}
        self.gaps = [gap for gap in self.gaps if gap.id in needed or gap.seconds > TOLERANCE]
        self.gaps = [gap for gap in self.gaps[:-_MOST_GAPS] if gap.id in needed] + self.gaps[-_MOST_GAPS:]


def _gap_that_fits(gaps: list[Gap], seconds: float) -> Gap | None:
    """The first gap that a step of the clock made at just this size, or else the first that is wide enough."""
    wide_enough = [gap for gap in gaps if gap.seconds >= seconds - TOLERANCE]
    for gap in wide_enough:
        if gap.was_set and gap.seconds <= seconds + TOLERANCE:
            return gap
    return wide_enough[0] if wide_enough else None


def _undoes(step: float, setback: Setback, was_set: bool) -> bool:
    """Across a reboot a step may be mere time switched off, so it needs a closer match and a doubtful setback."""
    if was_set:
        return step >= (setback.unexplained or setback.seconds) / 2
    return 0.9 * setback.unexplained <= step < 2 * setback.unexplained
