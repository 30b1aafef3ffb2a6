"""What the service reports of itself: its status, its log, and in which areas something has changed."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from agent_memory.client.operations.service import Changes, Overview
from agent_memory.hub.bus import Peer, Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import CommitCounter, Component
from agent_memory.hub.hub import Hub
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.version import __version__
from cortexdb import browsing
from cortexdb.model import iso


class _Area(NamedTuple):
    """What tells that a part of the dashboard is out of date."""

    daemons: tuple[str, ...] = ()  # a commit by one of these
    topics: tuple[Topic, ...] = ()  # none that a read wakes, or a page would refresh itself for ever


_AREAS = {
    "agents": _Area(
        ("agent_coord", "session_journal", "context_pressure", "loop_detector"), (Topic.CLAIMS, Topic.CONVERSATIONS)
    ),
    "memories": _Area(),  # a commit to CortexDB
    "messages": _Area(("agent_msgqueue",), (Topic.MAIL,)),
    "service": _Area(topics=(Topic.TEAM,)),  # or a line in the log
    "tasks": _Area(("agent_taskqueue",), (Topic.TASKS,)),
}
_LOG_TAIL = 256 * 1024  # bytes


class Monitor:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub

    async def wait_for_change(self, caller: Caller, after: str | None, wait: float) -> Changes:
        return await _wait_for_change(self.hub, after, wait, caller.peer)

    async def overview(self, caller: Caller) -> Overview:
        return await _overview(self.hub)

    async def log_tail(self, caller: Caller, limit: int) -> list[str]:
        return (await asyncio.to_thread(_last_lines, self.hub.settings.log_file))[-limit:]


async def status(hub: Hub, caller: Caller) -> dict[str, object]:
    """The operation `status`. It belongs to no daemon, so that it is answered whichever of them are down."""
    pending_index = sum([await component.backlog() for component in hub.running(Component)])
    overview = await _overview(hub)
    report: dict[str, object] = {  # in the order in which `agent-memory status` shows them
        "pid": os.getpid(),
        "version": overview["version"],
        "started_at": overview["started_at"],
        "pending_index": pending_index,
        "memories": overview["memories"],
        "memory_dir": str(hub.settings.memory_dir),
        "search": overview["search"],
        "why_keyword": "context_recall is not running.",
        "tokens": "tiktoken" if await asyncio.to_thread(hub.tokens.has_vocabulary) else "estimate",
        "project": hub.projects.name(caller.project),
        "problems": overview["problems"],
        "hooks": {},
    }
    for component in hub.running(Component):
        report.update(component.facts())
    return report


async def _overview(hub: Hub) -> Overview:
    memories = await hub.cortex.read(lambda db: browsing.count_current(db, hub.clock()))
    components = hub.running(Component)
    is_hybrid = any(component.facts().get("search") == "hybrid" for component in components)
    return {
        "version": __version__,
        "started_at": iso(hub.started_at),
        "memories": memories,
        "search": "hybrid" if is_hybrid else "keyword",
        "problems": [problem for component in components for problem in component.problems()],
    }


async def _wait_for_change(hub: Hub, after: str | None, wait: float, peer: Peer) -> Changes:
    now = asyncio.get_running_loop().time
    deadline = now() + wait
    topics = [topic for area in _AREAS.values() for topic in area.topics]
    with ExitStack() as stack:
        woken = stack.enter_context(hub.bus.listen(*topics, Topic.STATES, peer))
        stack.enter_context(_set_by_logging(woken))
        for area in _AREAS:
            for counter in _commit_counters(hub, area):
                stack.enter_context(counter.announcing_changes(woken))
        while not (changes := _changes_since(hub, after))["areas"] and not peer.gone and now() < deadline:
            await sleep_until_woken(woken, deadline - now())
        return changes


def _changes_since(hub: Hub, after: str | None) -> Changes:
    """A cursor is an epoch and a version for each area."""
    # A daemon that restarts opens its database again, so no earlier count can be compared with a later one.
    epoch = f"{hub.started_at:.6f}.{hub.bus.version(Topic.STATES)}"
    versions = {area: str(_version(hub, area)) for area in _AREAS}
    earlier_epoch, *earlier = (after or "").split("-")
    known = dict(zip(_AREAS, earlier, strict=False)) if earlier_epoch == epoch else {}
    areas = [area for area, version in versions.items() if known.get(area) != version]
    return {"cursor": "-".join([epoch, *versions.values()]), "areas": areas}


def _version(hub: Hub, area: str) -> int:
    version = sum(counter.revision for counter in _commit_counters(hub, area)) + sum(
        map(hub.bus.version, _AREAS[area].topics)
    )
    if area == "service" and hub.settings.log_file.exists():
        version += hub.settings.log_file.stat().st_size
    return version


def _commit_counters(hub: Hub, area: str) -> list[CommitCounter]:
    if area == "memories":
        return [hub.cortex]
    components = [component for name in _AREAS[area].daemons for component in hub.daemons[name].components]
    return [counter for c in hub.running(Component) if c in components and (counter := c.commit_counter())]


class _Waker(logging.Handler):
    def __init__(self, event: asyncio.Event) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._event = event

    def emit(self, record: logging.LogRecord) -> None:
        self._loop.call_soon_threadsafe(self._event.set)


@contextmanager
def _set_by_logging(event: asyncio.Event) -> Iterator[None]:
    waker = _Waker(event)
    logging.root.addHandler(waker)
    try:
        yield
    finally:
        logging.root.removeHandler(waker)


def _last_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            if (start := path.stat().st_size - _LOG_TAIL) > 0:
                file.seek(start)
                file.readline()
            return file.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return []
