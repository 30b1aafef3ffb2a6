"""Keeping an erased secret from coming straight back. The command that erased it is reported only once it has run."""

from collections import deque

from agent_memory.agents.events import Event, Moment
from agent_memory.core.erasure import Erasure
from cortexdb.model import Reach

_LIFE = 3600.0
_MOST = 16


class RecentErasures:
    """It holds the secrets in memory only."""

    def __init__(self) -> None:
        self._erasures: deque[Erasure] = deque(maxlen=_MOST)

    def add(self, erasure: Erasure) -> None:
        if erasure.reach is Reach.EVERYWHERE:
            self._erasures.append(erasure)

    def erase_from(self, event: Event, now: float) -> None:
        """A call that has yet to run stays whole, so that lessons can stop it. It is not journalled."""
        for traces in [each.traces for each in list(self._erasures) if abs(now - each.at) < _LIFE]:
            event.text = traces.erased(event.text)
            if (call := event.call) and event.moment is not Moment.BEFORE_TOOL:
                call.command, call.output = traces.erased(call.command), traces.erased(call.output)
