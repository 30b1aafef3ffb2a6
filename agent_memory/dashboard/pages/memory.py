"""Memories, lessons, findings, the graph and the digest."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.arguments import Category, Kind
from agent_memory.client.operations.memory import Memory
from agent_memory.client.operations.recall import Hit, MemoryPage, MemoryState
from agent_memory.dashboard import digest_blocks, graph_layout
from agent_memory.dashboard.views import PAGE_SIZE, Address, View
from agent_memory.errors import NotFound, Unavailable

_RANKED = 100  # the most hits that are paged through
_MOST_DIGESTED = 250  # commits, and notes, in a digest whose period the reader has not chosen
_CHOICES = {"category": get_args(Category), "kind": get_args(Kind), "state": get_args(MemoryState)}


async def memories(api: AsyncMemoryAPI, here: Address) -> View:
    """A search lists what holds all its words, which is quick in any store. It ranks if asked, or if that fails."""
    words = here.query.get("q", "").strip()
    filters: dict[str, Any] = {name: here.query[name] for name in _CHOICES if name in here.query}
    after = here.query.get("after")
    page = await api.browse_memories(words, after=after, limit=PAGE_SIZE, all_projects=not here.project, **filters)
    found: Sequence[Memory] = page["memories"]
    pager = _pager(here, page)
    can_rank = bool(words) and filters.get("state") != "ended"
    is_ranked = can_rank and (here.query.get("order") == "best" or not (found or after))
    latest = await _best_of_latest(api, here, words, filters) if is_ranked and page["has_common_word"] else []
    if latest:
        found, pager = latest[here.offset :][:PAGE_SIZE], here.pager(len(latest) > here.offset + PAGE_SIZE)
    elif is_ranked:
        is_sifted = "category" in filters or filters.get("state") in ("stale", "muted")
        most = _RANKED if is_sifted else min(_RANKED, here.offset + PAGE_SIZE + 1)
        hits = await api.recall(
            words, limit=most, kind=filters.get("kind"), all_projects=not here.project, explain=True
        )
        hits = [hit for hit in hits if _passes(hit, filters)]
        if hits or not page["next"]:
            found, pager = hits[here.offset :][:PAGE_SIZE], here.pager(len(hits) > here.offset + PAGE_SIZE)
    values = {"memories": found, "words": words, "filters": filters, "choices": _CHOICES, "pager": pager}
    return View("memories.html", {**values, "can_rank": can_rank, "is_ranked": is_ranked, "is_cut": bool(latest)})


async def memory(api: AsyncMemoryAPI, here: Address, id: str) -> View:
    found = await api.get(id)
    versions = (await api.history(found["id"]))[::-1]
    conversation = None
    if found["session"] and not found["member"]:
        with suppress(NotFound, Unavailable):  # a script's session has no history, and an old one's is gone
            conversation = (await api.get_timeline(found["session"], 1))["conversation"]
    values = {"memory": found, "versions": versions[here.offset :][:PAGE_SIZE], "conversation": conversation}
    return View("memory.html", {**values, "pager": here.pager(len(versions) > here.offset + PAGE_SIZE)})


async def lessons(api: AsyncMemoryAPI, here: Address) -> View:
    page = await api.browse_lessons(after=here.query.get("after"), limit=PAGE_SIZE, all_projects=not here.project)
    return View("lessons.html", {"lessons": page["memories"], "pager": _pager(here, page)})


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
    markdown = await api.digest(start or here.query.get("since"), depth, all_projects=not here.project)
    values = {"blocks": list(digest_blocks.blocks(markdown)), "depth": depth}
    return View("digest.html", {**values, "cut_at": _MOST_DIGESTED if start else None})


async def _start_in_a_busy_week(api: AsyncMemoryAPI, here: Address) -> datetime | None:
    """A digest costs as much as its period holds, most of which is commits and notes. It covers a day at least."""
    now, starts = datetime.now(UTC), []
    for category in ("commit", "note"):
        page = await api.browse_memories(category=category, skip=_MOST_DIGESTED, limit=1, all_projects=not here.project)
        starts += [datetime.fromisoformat(memory["at"]) for memory in page["memories"]]
    if not starts or max(starts) < now - timedelta(days=7):
        return None
    return min(max(starts), now - timedelta(days=1))


async def _best_of_latest(api: AsyncMemoryAPI, here: Address, words: str, filters: dict[str, Any]) -> list[Memory]:
    """Nothing where `recall` is worth its time: it can rank by meaning, or the filters let few of the latest pass."""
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
