"""One function for each page of the dashboard: it asks the service, and gives a template with its values."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, cast, get_args

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.arguments import Category, Kind, TaskStatus
from agent_memory.client.operations.conversations import SPEAKERS, Conversation, PressurePoint
from agent_memory.client.operations.coordination import Agent
from agent_memory.client.operations.memory import Memory
from agent_memory.client.operations.recall import Hit, MemoryPage, MemoryState
from agent_memory.dashboard import graph_layout
from agent_memory.dashboard.backend import InProject, unless_down
from agent_memory.dashboard.views import PAGE_SIZE, Address, View
from agent_memory.errors import NotFound, Unavailable

_ENTRIES = 100
_LOG_LINES = 40
_RECENT = 100  # conversations
FLUSH_PERCENTS = {"warn": 65, "bad": 85}  # at which an agent is advised, and then urged, to flush

_IN_A_COLUMN = 8
_MESSAGES = 100  # that one page of threads is made from

_RANKED = 100  # the most hits that are paged through
_MOST_DIGESTED = 250  # commits, and notes, in a digest whose period the reader has not chosen
_CHOICES = {"category": get_args(Category), "kind": get_args(Kind), "state": get_args(MemoryState)}


async def now(api: AsyncMemoryAPI, here: Address) -> View:
    """The front page. It shows which daemons are down, so it must work without any one of them."""
    daemons = await api.ping()
    agents = await unless_down(api.coord_who()) or []
    claims = defaultdict(list)
    for claim in await unless_down(api.coord_claims()) or []:
        claims[claim["project"], claim["member"], claim["holder"]].append(claim)
    agents.sort(key=_card_order)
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


def _card_order(agent: Agent) -> tuple[bool, bool, str, str]:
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
    """The chart of a conversation's context size, in a square of 100 by 100 whose top is the limit."""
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


async def tasks(api: AsyncMemoryAPI, here: Address) -> View:
    chosen = cast(TaskStatus | None, here.query.get("status"))
    size, offset = (PAGE_SIZE, here.offset) if chosen else (_IN_A_COLUMN, 0)
    columns = {
        status: await api.task_list(status, limit=size + 1, offset=offset)
        for status in ([chosen] if chosen else get_args(TaskStatus))
    }
    pager = here.pager(len(columns[chosen]) > size) if chosen else None
    return View("tasks.html", {"columns": columns, "size": size, "chosen": chosen, "pager": pager})


async def task(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    return View("task.html", {"task": await api.task_get(id)})


async def threads(api: AsyncMemoryAPI, here: Address) -> View:
    messages = await api.msg_list(_MESSAGES + 1, here.offset)
    by_thread = defaultdict(list)
    for message in messages[:_MESSAGES]:
        by_thread[message["thread"]].append(message)
    pager = here.pager(len(messages) > _MESSAGES, _MESSAGES)
    return View("threads.html", {"threads": by_thread, "agents": await api.coord_who(), "pager": pager})


async def thread(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    messages = await api.msg_list(PAGE_SIZE + 1, here.offset, id)
    if not messages:
        raise NotFound("This thread has no messages; they may have expired.")
    return View("thread.html", {"messages": messages[:PAGE_SIZE][::-1], "pager": here.pager(len(messages) > PAGE_SIZE)})


async def memories(api: AsyncMemoryAPI, here: Address) -> View:
    """A search lists the memories with all its words, which is quick. It ranks if asked to, or if there are none."""
    words = here.query.get("q", "").strip()
    filters: dict[str, Any] = {name: here.query[name] for name in _CHOICES if name in here.query}
    after = here.query.get("after")
    page = await api.browse_memories(words, after=after, limit=PAGE_SIZE, all_projects=not here.project, **filters)
    can_rank = bool(words) and filters.get("state") != "ended"
    is_ranked = can_rank and (here.query.get("order") == "best" or not (page["memories"] or after))
    values = {"words": words, "filters": filters, "choices": _CHOICES, "can_rank": can_rank, "is_ranked": is_ranked}
    values |= {"memories": page["memories"], "pager": _pager(here, page), "is_cut": False}
    if is_ranked:
        values |= await _ranked_results(api, here, words, filters, page)
    return View("memories.html", values)


async def memory(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    found = await api.get(id)
    versions = (await api.history(found["id"]))[::-1]
    conversation = None
    if found["session"] and not found["member"]:
        with suppress(NotFound, Unavailable):  # a script's session has no history, and an old one's is gone
            conversation = (await api.get_timeline(found["session"], 1))["conversation"]
    values = {"memory": found, "versions": versions[here.offset :][:PAGE_SIZE], "conversation": conversation}
    messages = await unless_down(api.read_around(found["id"])) if found["category"] == "passage" else None
    around = {"messages": messages, "speakers": SPEAKERS}
    return View("memory.html", {**values, **around, "pager": here.pager(len(versions) > here.offset + PAGE_SIZE)})


async def lessons(api: AsyncMemoryAPI, here: Address) -> View:
    page = await api.browse_lessons(after=here.query.get("after"), limit=PAGE_SIZE, all_projects=not here.project)
    proposals = await api.list_memories("proposal", all_projects=not here.project)
    return View("lessons.html", {"lessons": page["memories"], "proposals": proposals, "pager": _pager(here, page)})


async def review(api: AsyncMemoryAPI, here: Address) -> View:
    findings = (await api.consolidate_findings(limit=here.offset + PAGE_SIZE + 1))[here.offset :]
    values = {"findings": findings[:PAGE_SIZE], "changes": await api.consolidate_log(limit=5)}
    return View("review.html", {**values, "pager": here.pager(len(findings) > PAGE_SIZE)})


async def graph(api: AsyncMemoryAPI, here: Address) -> View:
    whole = await api.knowledge_graph(missing=True)
    note = await api.read_knowledge(here.query["note"], redact=True) if "note" in here.query else None
    picture = await asyncio.to_thread(graph_layout.draw, whole, note["slug"] if note else None)
    return View("graph.html", {"graph": whole, "picture": picture, "note": note})


async def digest(api: AsyncMemoryAPI, here: Address) -> View:
    depth: Any = here.query.get("depth", "standard")
    start = None if "since" in here.query else await _start_in_a_busy_week(api, here)
    outline = await api.digest_outline(start or here.query.get("since"), depth, all_projects=not here.project)
    return View("digest.html", {"digest": outline, "depth": depth, "cut_at": _MOST_DIGESTED if start else None})


async def _start_in_a_busy_week(api: AsyncMemoryAPI, here: Address) -> datetime | None:
    """A later start for the default period, if the week has so many commits or notes that its digest would be slow."""
    now, starts = datetime.now(UTC), []
    for category in ("commit", "note"):
        page = await api.browse_memories(category=category, skip=_MOST_DIGESTED, limit=1, all_projects=not here.project)
        starts += [datetime.fromisoformat(memory["at"]) for memory in page["memories"]]
    if not starts or max(starts) < now - timedelta(days=7):
        return None
    return min(max(starts), now - timedelta(days=1))


async def _ranked_results(
    api: AsyncMemoryAPI, here: Address, words: str, filters: dict[str, Any], unranked: MemoryPage
) -> dict[str, Any]:
    """The values that replace those of the unranked page."""
    if unranked["has_common_word"] and (latest := await _best_of_latest(api, here, words, filters)):
        return {**_one_page(here, latest), "is_cut": True}
    filters_afterwards = "category" in filters or filters.get("state") in ("stale", "muted")
    most = _RANKED if filters_afterwards else min(_RANKED, here.offset + PAGE_SIZE + 1)
    hits = await api.recall(words, limit=most, kind=filters.get("kind"), all_projects=not here.project, explain=True)
    hits = [hit for hit in hits if _passes(hit, filters)]
    if not hits and unranked["next"]:  # a later page of the listing may still have matches
        return {}
    return _one_page(here, hits)


def _one_page(here: Address, found: Sequence[Memory]) -> dict[str, Any]:
    return {"memories": found[here.offset :][:PAGE_SIZE], "pager": here.pager(len(found) > here.offset + PAGE_SIZE)}


async def _best_of_latest(api: AsyncMemoryAPI, here: Address, words: str, filters: dict[str, Any]) -> list[Memory]:
    """A quick ranking. It is empty if `recall` would do better: by meaning, or because few recent memories pass."""
    if (await api.overview())["search"] == "hybrid":
        return []
    page = await api.browse_memories(words, ranked=True, limit=_RANKED, all_projects=not here.project, **filters)
    return page["memories"] if len(page["memories"]) == _RANKED else []


def _pager(here: Address, page: MemoryPage) -> dict[str, str | None]:
    return {
        "first": here.but(after=None) if "after" in here.query else None,
        "on": here.but(after=page["next"]) if page["next"] else None,
    }


def _passes(hit: Hit, filters: dict[str, Any]) -> bool:
    in_state = {"stale": hit["stale"], "muted": hit["muted"]}.get(filters.get("state", ""), True)
    return in_state and filters.get("category") in (None, hit["category"])
