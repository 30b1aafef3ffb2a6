"""Counts the tokens that each session has taken in, and says when to flush."""

from agent_memory import results
from agent_memory.core.caller import Caller
from agent_memory.core.hub import GaugeDaemon

CHARS_PER_TOKEN = 4
RECOMMEND_PERCENT = 65
URGENT_PERCENT = 85


class ContextPressure(GaugeDaemon):
    name = "context_pressure"
    database = "context_pressure.db"

    async def pressure_tick(
        self, caller: Caller, tool: str, output_chars: int, session_id: str | None
    ) -> results.Pressure:
        key = self.hub.sessions.key(caller, session_id)
        state = self.gauges.get(key)
        tokens = state.get("tokens", 0)
        if state.get("request") != caller.request:
            tokens += -(-output_chars // CHARS_PER_TOKEN)
            self.gauges.set(key, {"tokens": tokens, "request": caller.request})
        return self._reading(tokens)

    async def pressure_flush(self, caller: Caller, session_id: str | None) -> results.Pressure:
        self.gauges.set(self.hub.sessions.key(caller, session_id), {"tokens": 0})
        return self._reading(0)

    def _reading(self, tokens: int) -> results.Pressure:
        limit = self.hub.settings.pressure_limit
        reading: results.Pressure = {"action": "ok", "tokens": tokens, "limit": limit}
        if tokens * 100 >= limit * URGENT_PERCENT:
            reading["action"] = "urgent_flush"
        elif tokens * 100 >= limit * RECOMMEND_PERCENT:
            reading["action"] = "recommend_flush"
        return reading
