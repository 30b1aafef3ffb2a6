"""Keeping an erased text from coming back with a conversation's events."""

from collections import deque
from collections.abc import Iterable
from sqlite3 import Connection

from agent_memory.agents.events import Event, Moment
from agent_memory.privacy.erasure import Erasure, combined
from cortexdb import erasure_log
from cortexdb.model import Reach

_LIFE = 3600.0
_MOST = 16


class RecentErasures:
    """The command that erased a secret is reported only once it has run. This erases the secret from that report."""

    def __init__(self) -> None:
        self._erasures: deque[Erasure] = deque(maxlen=_MOST)

    def load(self, cortex: Connection, now: float) -> None:
        """Those from before the store was opened, which are known by their fingerprints."""
        recent = [entry for entry in erasure_log.with_reach(cortex, Reach.EVERYWHERE) if now < entry.erased_at + _LIFE]
        self._erasures.extend(Erasure.from_log([entry]) for entry in recent[-_MOST:])

    def add(self, erasure: Erasure) -> None:
        if erasure.reach is Reach.EVERYWHERE:
            self._erasures.append(erasure)

    def erase_from(self, event: Event, now: float) -> None:
        erase_from(event, now, list(self._erasures))


def logged(db: Connection, project: str) -> list[Erasure]:
    """Those that reach this project's journal, for a transcript that is imported afterwards."""
    log = [*erasure_log.with_reach(db, Reach.PROJECT), *erasure_log.with_reach(db, Reach.EVERYWHERE)]
    return [erasure for erasure in combined(log) if erasure.covers(project)]


def erase_from(event: Event, at: float, erasures: Iterable[Erasure]) -> None:
    """What is said long after an erasure stays. So does a call that has yet to run, so that lessons can stop it."""
    for traces in (erasure.traces for erasure in erasures if at < erasure.at + _LIFE):
        event.text = traces.erased(event.text)
        if (call := event.call) and event.moment is not Moment.BEFORE_TOOL:
            call.command, call.output = traces.erased(call.command), traces.erased(call.output)
