"""The timeline alone, against a machine whose true time is known."""

import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.storage.timeline import Reading, Timeline

pytestmark = pytest.mark.slow

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400


class Machine:
    """It stores a timestamp whenever time has passed, and moves them as a database would."""

    def __init__(self):
        self.true, self.error, self.uptime, self.boots = 1.8e9, 0, 0, 0
        self.timeline = Timeline(self.reading())
        self.stored, self.truths = [], []

    def reading(self):
        return Reading(self.true + self.error, self.uptime, str(self.boots))

    def work(self, seconds=900):
        self.true += seconds
        self.uptime += seconds
        self.stored.append(self.true + self.error - 100)
        self.truths.append(self.true - 100)
        self.timeline.last = self.reading()

    def set_clock(self, error, off=None):
        self.error = error
        if off is not None:
            self.true, self.uptime, self.boots = self.true + off, 0, self.boots + 1
        timeline = self.timeline = Timeline.from_dict(json.loads(json.dumps(asdict(self.timeline))))
        done = timeline.latest_shift
        timeline.follow(self.reading())
        for shift in timeline.shifts:
            self.stored = [each + shift.of(each) * (shift.number > done) for each in self.stored]


errors = st.sampled_from([sign * size for sign in (1, -1) for size in (3 * HOUR, DAY, YEAR, 10 * YEAR)])


@given(st.lists(errors, min_size=1, max_size=4))
def test_whatever_the_clock_does_order_and_ages_hold(wrongs):
    machine = Machine()
    machine.work()
    for error in (*wrongs, 0):
        machine.set_clock(error)
        machine.work()
        now = machine.reading().wall
        assert machine.stored == sorted(machine.stored)
        assert machine.stored[-1] <= now
        ages = [machine.timeline.age(each, now) for each in machine.stored]
        assert ages == pytest.approx([machine.true - each for each in machine.truths], abs=1)


@given(errors, st.booleans(), st.integers(0, 30))
def test_dates_are_right_again_on_a_laptop_that_is_off_every_night(error, wrong_at_boot, nights):
    machine = Machine()
    for _ in range(nights):
        machine.work(10 * HOUR)
        machine.set_clock(0, off=14 * HOUR)
    machine.work()
    machine.set_clock(error, off=HOUR if wrong_at_boot else None)
    machine.work()
    machine.set_clock(0)
    assert machine.stored == pytest.approx(machine.truths, abs=1)


@given(st.lists(errors, min_size=2, max_size=4))
def test_dates_are_right_again_after_several_wrong_clocks(wrongs):
    machine = Machine()
    machine.work()
    for error in (*wrongs, 0):
        machine.set_clock(error)
        machine.work()
    assert machine.stored == pytest.approx(machine.truths, abs=1)


def test_a_clock_that_is_hours_ahead_at_every_boot_is_not_taken_for_a_night():
    machine = Machine()
    for night in (14, 5, 9, 5, 10):
        machine.set_clock(5 * HOUR, off=night * HOUR)
        machine.work()
        machine.set_clock(0)
        machine.work(8 * HOUR)
        machine.set_clock(0, off=5 * HOUR)
        machine.work()
    assert machine.stored == pytest.approx(machine.truths, abs=1)


def test_the_timeline_stays_small():
    machine = Machine()
    for _ in range(600):
        machine.true += DAY
        machine.boots += 1
        machine.timeline.follow(machine.reading())
    assert len(machine.timeline.gaps) == 500
