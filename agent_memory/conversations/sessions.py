"""Which session a call belongs to."""

from collections.abc import Callable

from agent_memory.conversations.gauges import Gauges
from agent_memory.hub.caller import Caller
from cortexdb.model import new_id

IDLE_LIMIT = 30 * 60


class Sessions:
    """Calls from no conversation share one for each agent and project, until it has been idle for 30 minutes."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.gauges = Gauges(clock)  # session_journal saves them

    def of(self, caller: Caller, session_id: str | None = None) -> str:
        if known := session_id or caller.session:
            return known
        key = f"{caller.project}/{caller.agent}"
        state = self.gauges.get(key, IDLE_LIMIT) or {"id": new_id()}
        self.gauges.set(key, state)
        return str(state["id"])

    def key(self, caller: Caller, session_id: str | None) -> str:
        """A key for the session's own gauges."""
        return f"{caller.project}/{self.of(caller, session_id)}"
