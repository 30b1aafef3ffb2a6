"""Now, and conversations."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.operations.conversations import Conversation, PressurePoint
from agent_memory.client.operations.coordination import Agent
from agent_memory.dashboard.backend import InProject, unless_down
from agent_memory.dashboard.views import PAGE_SIZE, Address, View

_ENTRIES = 100
_LOG_LINES = 40
_RECENT = 100  # conversations
FLUSH_PERCENTS = {"warn": 65, "bad": 85}  # at which an agent is advised, and then urged, to flush


async def now(api: AsyncMemoryAPI, here: Address) -> View:
    """It shows which daemon is down, so it must do without any of them."""
    daemons = await api.ping()
    agents = await unless_down(api.coord_who()) or []
    claims = defaultdict(list)
    for claim in await unless_down(api.coord_claims()) or []:
        claims[claim["project"], claim["member"], claim["holder"]].append(claim)
    agents.sort(key=_place)
    cards = [(agent, claims.pop((agent["project"], agent["member"], agent["agent"]), [])) for agent in agents]
    values = {
        "agents": agents,
        "cards": cards[here.offset : here.offset + PAGE_SIZE],
        "pager": here.pager(len(cards) > here.offset + PAGE_SIZE),
        "other_claims": [claim for held in claims.values() for claim in held],
        "daemons": daemons,
        "overview": await unless_down(api.overview()),
        "log": await unless_down(api.log_tail(limit=_LOG_LINES)) or [],
    }
    return View("now.html", values)


async def conversations(api: AsyncMemoryAPI, here: Address) -> View:
    found = await api.list_conversations(PAGE_SIZE, here.offset)
    return View("conversations.html", {**found, "pager": here.pager(found["total"] > here.offset + PAGE_SIZE)})


async def conversation(api: InProject, here: Address, id: str) -> View:
    timeline = await api.get_timeline(id, _ENTRIES, here.offset)
    pager = here.pager(timeline["total"] > here.offset + _ENTRIES, _ENTRIES)
    agents = await unless_down(api.coord_who()) or []
    shown = timeline["conversation"]
    latest = await _latest_session(await api.backend.api(shown["project"]), shown, agents)
    values = {"plot": _plot(timeline["pressure"]), "agents": agents, "latest": latest, "pager": pager}
    return View("conversation.html", {**timeline, **values})


def _place(agent: Agent) -> tuple[bool, bool, str, str]:
    """Those who need the user come first. The rest go by name, so that a card seldom moves from under the pointer."""
    return bool(agent["member"]), not (agent["waiting"] or agent["loop"]), agent["agent"], agent["project"] or ""


async def _latest_session(api: AsyncMemoryAPI, shown: Conversation, agents: Sequence[Agent]) -> str:
    """The one that `handoff` would take for this agent's name: a live one before any that has ended."""
    who = shown["agent"], shown["project"]
    for agent in agents:
        if (agent["agent"], agent["project"]) == who and agent["session_id"] and not agent["member"]:
            return agent["session_id"]
    for other in (await api.list_conversations(_RECENT))["conversations"]:
        if (other["agent"], other["project"]) == who and not other["ended_at"]:
            return other["session_id"]
    return (await api.get_timeline(shown["agent"], 1))["conversation"]["session_id"]


def _plot(points: Sequence[PressurePoint]) -> dict[str, Any] | None:
    """In a square of 100, whose top is the limit."""
    if not points:
        return None
    times = [datetime.fromisoformat(point["at"]).timestamp() for point in points]
    top = max(points[-1]["limit"], *(point["tokens"] for point in points), 1)
    heights = [100 - 100 * point["tokens"] / top for point in points]
    corners = [(0.0, heights[0])]
    for at, y in zip(times, heights, strict=True):
        x = 100 * (at - times[0]) / (times[-1] - times[0] or 1)
        if y > corners[-1][1]:  # a context shrinks at once
            corners.append((x, corners[-1][1]))
        corners.append((x, y))
    corners.append((100, heights[-1]))
    return {
        "line": " ".join(f"{x:.2f},{y:.2f}" for x, y in corners),
        "top": top,
        "thresholds": [(tone, at, 100 - at * points[-1]["limit"] / top) for tone, at in FLUSH_PERCENTS.items()],
        "peak": max(point["tokens"] for point in points),
        "first": points[0],
        "last": points[-1],
    }
