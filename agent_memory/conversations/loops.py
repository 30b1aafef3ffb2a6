"""Loop detection: noticing an agent that repeats a call, or a short cycle of calls, while nothing changes.

The alarm for an error that keeps coming back, which `recurrence` counts, is raised here too.
"""

import re
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from agent_memory.client.operations.conversations import Loop
from agent_memory.conversations.gauges import Gauges
from agent_memory.conversations.live import IDLE_LIMIT, Conversations, WaitListener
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


class _Cycle(NamedTuple):
    label: str
    signature: str  # the same whichever of its calls came first, and whatever they printed
    rounds: int
    is_new: bool  # this very call has made it a loop


class LoopDetector(Component, Erasable):
    """A session's gauge holds its latest `calls`, and its `streaks`: one for each length of cycle, counting the calls
    in a row that equal the call that many before.
    """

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
        if is_polling(tool, command or args_hash):
            self.gauges.set(key, {})
            self._clear_alarm(caller)
            return {"loop": False, "count": 1}
        state = self.gauges.get(key)
        is_retry = state.get("request") == caller.request
        if not is_retry:
            state = _with_call(state, _call(tool, args_hash, output_hash, command))
            self.gauges.set(key, {**state, "request": caller.request})
        cycle = _cycle(state, self.hub.settings.loop_threshold)
        if cycle is None:
            self._clear_alarm(caller)
            return {"loop": False, "count": 1 + state["streaks"][0]}
        return await self._raise_alarm(caller, cycle, is_retry)

    async def _raise_alarm(self, caller: Caller, cycle: _Cycle, is_retry: bool) -> Loop:
        alarm = f"Ran {cycle.label} {cycle.rounds} times with the same result"
        self.gauges.set(_alarm_key(caller), {"alarm": alarm, "session": caller.session})
        if cycle.is_new:
            if not is_retry:
                self.hub.peek(WaitListener).on_wait(caller, "mayday", alarm)
            await self._teach(caller, cycle)
        mayday = (
            f"MAYDAY: you have run {cycle.label} {cycle.rounds} times with the same result. Another try will not "
            "differ. Read the last output again, then change your approach or ask the user."
        )
        return {"loop": True, "count": cycle.rounds, "mayday": mayday, "new": cycle.is_new}

    def raise_for_error(self, caller: Caller, call: str, attempts: int) -> str:
        """Gives the mayday. There is no lesson, since no one call is to blame."""
        label = one_line(scrub(call[:2000]), 120)
        alarm = f"`{label}` failed with the same error in {attempts} attempts"
        self.gauges.set(_alarm_key(caller), {"alarm": alarm, "session": caller.session})
        self.hub.peek(WaitListener).on_wait(caller, "mayday", alarm)
        return (
            f"MAYDAY: {alarm}. Your changes have not reached its cause. "
            "Find that before you try again, take another way, or ask the user."
        )

    def start_afresh(self, caller: Caller) -> None:
        self.gauges.set(self._sessions.key(caller, None), {})
        self._clear_alarm(caller)

    def alarm(self, agent: Caller) -> str | None:
        """The loop that the agent is in, until it makes a different call or gets a prompt."""
        state = self.gauges.get(_alarm_key(agent), None if agent.session else IDLE_LIMIT)
        return state.get("alarm") if state.get("session") == agent.session else None

    def _clear_alarm(self, caller: Caller) -> None:
        if self.gauges.get(_alarm_key(caller)):
            self.gauges.set(_alarm_key(caller), {})

    async def _teach(self, caller: Caller, cycle: _Cycle) -> None:
        lesson = (
            f"Repeating {cycle.label} led to a loop, with the same result each time. Change approach after one try."
        )
        try:
            await self.hub.get(LessonEngine).learn_from_loop(caller, cycle.signature, lesson)
        except (Unavailable, StoreUnavailable) as error:  # the mayday matters more than its lesson
            self.log.warning("could not store a loop's lesson: %s", error)


def is_polling(tool: str, command: str) -> bool:
    return bool(_WAITING_TOOL.search(tool) or _POLLING.search(f"{tool}\n{command}"))


def _alarm_key(caller: Caller) -> str:
    return f"alarm/{caller.project}/{caller.agent}"


def _call(tool: str, args_hash: str, output_hash: str, command: str) -> list[str]:
    """A call as it is saved: its digest with its output, its digest without, and a label."""
    name = "" if command else tool  # clients name their shells differently
    action = digest(f"{name}\0{args_hash}\0{command}")
    arguments = "" if _OPAQUE.fullmatch(args_hash) else args_hash
    label = one_line(scrub((command or f"{tool[:60]} {arguments}")[:2000]), 120)
    return [digest(action + output_hash), action, label]


def _with_call(state: dict[str, Any], call: list[str]) -> dict[str, Any]:
    calls, streaks = state.get("calls", []), state.get("streaks", [0] * LONGEST_CYCLE)
    return {
        "calls": [*calls, call][-LONGEST_CYCLE:],
        "streaks": [
            streak + 1 if length <= len(calls) and calls[-length][0] == call[0] else 0
            for length, streak in enumerate(streaks, 1)
        ],
    }


def _cycle(state: dict[str, Any], threshold: int) -> _Cycle | None:
    """The shortest cycle that has gone round `threshold` times.

    A cycle of n calls has gone round k times once the last (k - 1) * n calls each equal the one n before.
    """
    for length, streak in enumerate(state["streaks"], 1):
        rounds = 1 + streak // length
        if rounds >= threshold:
            calls = state["calls"][-length:]
            label = ", then ".join(f"`{text}`" for _, _, text in calls)
            signature = digest(" ".join(sorted(action for _, action, _ in calls)))
            return _Cycle(label, signature, rounds, is_new=streak == (threshold - 1) * length)
    return None
