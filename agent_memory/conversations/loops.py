"""Notices an agent that repeats a call, or a short cycle of calls, while nothing changes."""

import re
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from agent_memory.client.operations.conversations import Loop
from agent_memory.conversations.gauges import Gauges
from agent_memory.conversations.live import Conversations, WaitListener
from agent_memory.conversations.sessions import IDLE_LIMIT
from agent_memory.errors import Unavailable
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.lessons.engine import LessonEngine
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from cortexdb import StoreUnavailable
from cortexdb.model import digest
from cortexdb.redact import scrub

LONGEST_CYCLE = 4

# Calls whose whole point is to be repeated until something outside changes.
_POLLING = regex(
    r"""(?:^|[;&|(\n"']|\b(?:do|then)\b)[ \t]{0,20}(?:
        sleep[ ]+[\d$] | (?:watch|until)[ ]
      | gh[ ]+(?:pr[ ]+(?:checks|status)|run[ ]+(?:view|watch|list)) | glab[ ]+ci[ ]+(?:status|view|get)
      | kubectl[ ](?:[^;&|\n]{0,80}?[ ])?(?:get|wait|rollout[ ]+status)\b
      | (?:docker|podman)(?:[ -]compose)?[ ]+(?:ps|wait)\b | systemctl[ ]+(?:--user[ ]+)?is-active
      | aws[ ]+\S+[ ]+wait\b | pg_isready | squeue\b
      | agent-memory[ ]+(?:msg[ ]+inbox|task[ ]+next|events)
    )""",
    re.VERBOSE,
)
_WAITING_TOOL = regex(r"(?:^|_)(?:bashoutput|taskoutput|write_stdin|msg_inbox|task_next|sleep|wait|poll)$", re.I)
_OPAQUE = regex(r"[0-9a-f]{8,}")


class LoopDetector(Component, Erasable):
    database = "loop_ledger.db"
    migrations = Path(__file__).parent / "migrations/loops"

    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._sessions = conversations.sessions
        self.gauges = Gauges(hub.clock)

    async def open(self) -> None:
        await super().open()
        await self.gauges.load(self.store)

    def prune(self, db: Connection, now: float) -> None:
        self.gauges.prune(db, now)

    def on_erasure(self, erasure: Erasure) -> None:
        self.gauges.erase(erasure)

    async def record_call(
        self, caller: Caller, tool: str, args_hash: str, output_hash: str, session_id: str | None, command: str
    ) -> Loop:
        key = self._sessions.key(caller, session_id)
        if _WAITING_TOOL.search(tool) or _POLLING.search(f"{tool}\n{command or args_hash}"):
            self.gauges.set(key, {})
            self._clear_alarm(caller)
            return {"loop": False, "count": 1}
        state = self.gauges.get(key)
        if is_first_try := state.get("request") != caller.request:
            name = "" if command else tool  # clients name their shells differently
            action = digest(f"{name}\0{args_hash}\0{command}")
            arguments = "" if _OPAQUE.fullmatch(args_hash) else args_hash
            label = one_line(scrub((command or f"{tool[:60]} {arguments}")[:2000]), 120)
            state = _after(state, [digest(action + output_hash), action, label])
            self.gauges.set(key, {**state, "request": caller.request})

        # A cycle of n calls has gone round k times once the last (k - 1) * n calls each equal the one n before.
        threshold = self.hub.settings.loop_threshold
        rounds = [1 + streak // length for length, streak in enumerate(state["streaks"], 1)]
        length = next((length for length, count in enumerate(rounds, 1) if count >= threshold), None)
        if length is None:
            self._clear_alarm(caller)
            return {"loop": False, "count": rounds[0]}
        cycle, count = state["calls"][-length:], rounds[length - 1]
        tried = ", then ".join(f"`{label}`" for _, _, label in cycle)
        new = state["streaks"][length - 1] == (threshold - 1) * length
        alarm = f"Ran {tried} {count} times with the same result"
        self.gauges.set(_alarm_key(caller), {"alarm": alarm, "session": caller.session})
        if new and is_first_try:
            self.hub.peek(WaitListener).on_wait(caller, "mayday", alarm)
        if new:
            await self._teach(caller, digest(" ".join(sorted(action for _, action, _ in cycle))), tried)
        mayday = (
            f"MAYDAY: you have run {tried} {count} times with the same result. Another try will not "
            "differ. Read the last output again, then change your approach or ask the user."
        )
        return {"loop": True, "count": count, "mayday": mayday, "new": new}

    def start_afresh(self, caller: Caller) -> None:
        self.gauges.set(self._sessions.key(caller, None), {})
        self._clear_alarm(caller)

    def alarm(self, agent: Caller) -> str | None:
        """What the agent goes round in, until it makes another call or gets a prompt."""
        state = self.gauges.get(_alarm_key(agent), None if agent.session else IDLE_LIMIT)
        return state.get("alarm") if state.get("session") == agent.session else None

    def _clear_alarm(self, caller: Caller) -> None:
        if self.gauges.get(_alarm_key(caller)):
            self.gauges.set(_alarm_key(caller), {})

    async def _teach(self, caller: Caller, signature: str, tried: str) -> None:
        lesson = f"Repeating {tried} led to a loop, with the same result each time. Change approach after one try."
        try:
            await self.hub.get(LessonEngine).learn_from_loop(caller, signature, lesson)
        except (Unavailable, StoreUnavailable) as error:  # the mayday matters more than its lesson
            self.log.warning("could not store a loop's lesson: %s", error)


def _alarm_key(caller: Caller) -> str:
    return f"alarm/{caller.project}/{caller.agent}"


def _after(state: dict[str, Any], call: list[str]) -> dict[str, Any]:
    """A call is its digest with its output, its digest without, and a label."""
    calls, streaks = state.get("calls", []), state.get("streaks", [0] * LONGEST_CYCLE)
    return {
        "calls": [*calls, call][-LONGEST_CYCLE:],
        "streaks": [
            streak + 1 if length <= len(calls) and calls[-length][0] == call[0] else 0
            for length, streak in enumerate(streaks, 1)
        ],
    }
