"""What the stateful tests share. Their models follow the manual, and know nothing of the daemons."""

import itertools

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.properties.effort import examples

AGENTS = st.sampled_from(["ana", "ben", "cy"])
# Real time passes too. It adds far less than one of these, so it never carries the service past a deadline.
TICK = 1000
SPANS = st.integers(1, 3).map(lambda ticks: ticks * TICK)

_runs = itertools.count()


class Model(RuleBasedStateMachine):
    """One run, in a new project of a service that many runs share."""

    def __init__(self, service):
        super().__init__()
        self.service, self.now = service, 0
        self.api = service.api("ana", f"run{next(_runs)}")

    @rule(seconds=SPANS)
    def time_passes(self, seconds):
        self.service.advance(seconds)
        self.now += seconds


def explore(make_model, runs):
    run_state_machine_as_test(make_model, settings=examples(runs, stateful_step_count=40))
