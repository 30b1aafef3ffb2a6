"""Counts the tokens that each session has taken in, and says when to flush."""

from dataclasses import replace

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
        return self.observe(replace(caller, session=session_id or caller.session), 0, 0, output_chars)

    def observe(self, caller: Caller, tokens: int, window: int, output_chars: int) -> results.Pressure:
        """`tokens` is the client's own count, if it has a new one. Until the next, tools' output is added to it."""
        key = self.hub.sessions.key(caller, None)
        state = self.gauges.get(key)
        if state.get("request") != caller.request:
            tokens = tokens or state.get("tokens", 0) - (-output_chars // CHARS_PER_TOKEN)
            state = {"tokens": tokens, "window": window or state.get("window", 0), "request": caller.request}
            self.gauges.set(key, state)
        return self._reading(state["tokens"], state["window"])

    async def pressure_flush(self, caller: Caller, session_id: str | None) -> results.Pressure:
        key = self.hub.sessions.key(caller, session_id)
        window = self.gauges.get(key).get("window", 0)
        self.gauges.set(key, {"tokens": 0, "window": window})
        return self._reading(0, window)

    def _reading(self, tokens: int, window: int) -> results.Pressure:
        settings = self.hub.settings
        limit = window if window and settings.origins["AGENT_PRESSURE_LIMIT"] == "default" else settings.pressure_limit
        reading: results.Pressure = {"action": "ok", "tokens": tokens, "limit": limit}
        if tokens * 100 >= limit * URGENT_PERCENT:
            reading["action"] = "urgent_flush"
        elif tokens * 100 >= limit * RECOMMEND_PERCENT:
            reading["action"] = "recommend_flush"
        return reading
