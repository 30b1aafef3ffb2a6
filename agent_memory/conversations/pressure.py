"""Context pressure: how many tokens each session has taken in, and when it should flush."""

import math
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.conversations import Pressure
from agent_memory.conversations.gauges import Gauges
from agent_memory.conversations.history import Reading
from agent_memory.conversations.live import Conversations
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub

CHARS_PER_TOKEN = 4
RECOMMEND_PERCENT = 65
URGENT_PERCENT = 85


class ContextPressure(Component):
    database = "context_pressure.db"
    migrations = Path(__file__).parent / "migrations/pressure"

    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self._sessions = conversations.sessions
        self.gauges = Gauges(hub.clock)

    async def open(self) -> None:
        await super().open()
        await self.gauges.load(self.store)

    def prune(self, db: Connection, now: float) -> None:
        self.gauges.prune(db, now)

    async def pressure_tick(self, caller: Caller, tool: str, output_chars: int, session_id: str | None) -> Pressure:
        return self.observe(replace(caller, session=session_id or caller.session), 0, 0, output_chars)

    def observe(self, caller: Caller, tokens: int, window: int, output_chars: int) -> Pressure:
        """`tokens` is the client's own count, if it has a new one. Until the next, tools' output is added to it."""
        key = self._sessions.key(caller, None)
        state = self.gauges.get(key)
        if state.get("request") != caller.request:
            if not tokens:
                tokens = state.get("tokens", 0) + math.ceil(output_chars / CHARS_PER_TOKEN)
            state = {"tokens": tokens, "window": window or state.get("window", 0), "request": caller.request}
            self._set(key, state, caller.session)
        return self._reading(state["tokens"], state["window"])

    async def pressure_flush(self, caller: Caller, session_id: str | None) -> Pressure:
        key = self._sessions.key(caller, session_id)
        window = self.gauges.get(key).get("window", 0)
        self._set(key, {"tokens": 0, "window": window}, session_id or caller.session)
        return self._reading(0, window)

    def reading(self, agent: Caller) -> Pressure | None:
        """The latest, if there is one. Looking does not keep the agent's session alive."""
        session = agent.session or self._sessions.current(agent)
        state = self.gauges.get(self._sessions.key(agent, session)) if session else {}
        return self._reading(state["tokens"], state["window"]) if state else None

    def _set(self, key: str, state: dict[str, Any], session: str | None) -> None:
        conversation = self._conversations.live.get(session or "")
        if conversation and not conversation.is_subagent and state["tokens"] != self.gauges.get(key).get("tokens", 0):
            limit = self._limit(state["window"])
            self._conversations.history.note(Reading(conversation.id, self.hub.clock(), state["tokens"], limit))
        self.gauges.set(key, state)

    def _limit(self, window: int) -> int:
        """The client's own window, unless the user has set a limit."""
        settings = self.hub.settings
        return window if window and settings.origins["AGENT_PRESSURE_LIMIT"] == "default" else settings.pressure_limit

    def _reading(self, tokens: int, window: int) -> Pressure:
        limit = self._limit(window)
        reading: Pressure = {"action": "ok", "tokens": tokens, "limit": limit}
        if tokens * 100 >= limit * URGENT_PERCENT:
            reading["action"] = "urgent_flush"
        elif tokens * 100 >= limit * RECOMMEND_PERCENT:
            reading["action"] = "recommend_flush"
        return reading
