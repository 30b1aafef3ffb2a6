"""What every feature needs to store memories for a caller: drafting, writing once, and turning them into results."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import Any, cast

from agent_memory import triggers
from agent_memory.client.operations.memory import Memory as MemoryResult
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform.git import GitError, git
from agent_memory.platform.paths import on_disk
from agent_memory.recall import sketches
from agent_memory.storage.store import once
from agent_memory.team.team import Team
from agent_memory.text import globs
from cortexdb import memories, subjects
from cortexdb.model import LONGEST_TEXT, Memory

HOT_CATEGORIES = ("lesson", "session")  # the categories that hot.md and session.md show


def draft(caller: Caller, text: str, *, session: str, scope: str = "project", **fields: Any) -> Memory:
    """A memory by this caller, not yet stored. A spooled request dates it to when it was spooled."""
    if fields.get("at") is None:
        fields["at"] = caller.spooled_at
    source = f"agent:{caller.agent}"
    project = caller.project_for(scope)
    return Memory(text=text, project=project, author=caller.agent, session=session, source=source, **fields)


def lesson_importance(block: bool) -> float:
    return 0.9 if block else 0.7


async def relative(caller: Caller, files: Sequence[str]) -> list[str]:
    def checked(path: str) -> str:
        globs.expand(path)  # which refuses braces with too many choices
        return caller.relative(path)

    return await asyncio.to_thread(lambda: [checked(path) for path in files]) if files else []


async def write(hub: Hub, caller: Caller, work: Callable[[Connection, float], list[Memory]]) -> list[Memory]:
    """Do `work` once for this request, and bring hot.md up to date if it shows any of the memories."""
    about_files_now: list[Memory] = []

    def transaction(db: Connection) -> list[Memory]:
        now = hub.clock()
        fresh: list[Memory] = []

        def first_time() -> list[str]:
            fresh.extend(work(db, now))
            about_files_now.extend(m for m in fresh if m.files and m.created_at == now <= (m.at or 0))
            return [memory.id for memory in fresh]

        ids = once(db, caller.request, now, first_time)
        return fresh or [memories.get(db, id, 0) for id in ids]

    written = await hub.cortex.write(transaction)
    with suppress_outages():  # the memories are stored, and git can tell what their files were like
        await anchor(hub, caller, about_files_now)
    if any(memory.category in HOT_CATEGORIES for memory in written):
        await hub.bus.settle(Topic.HOT_FILES)
    return written


async def anchor(hub: Hub, caller: Caller, about: Sequence[Memory]) -> None:
    """Record the state of their files in the caller's work tree, so that committing that state makes none stale."""
    about = [m for m in about if m.project == caller.project and m.category not in memories.RECORDS]
    if (root := caller.root) and (paths := {path for memory in about for path in memory.files}):
        now, excluded = hub.clock(), hub.settings.exclude
        root = await asyncio.to_thread(on_disk, root)
        found = await asyncio.to_thread(lambda: {path: sketches.on_disk(root, path, excluded) for path in paths})
        head = None
        if not all(found.values()):  # for a file that is there, its sketch tells earlier commits from later
            with suppress(GitError):  # there may be no commit, or no repository
                head = (await git(root, "rev-parse", "--verify", "HEAD")).decode().strip()
        await hub.cortex.write(lambda db: subjects.anchor(db, about, found, head, now))


def present(hub: Hub, memory: Memory) -> MemoryResult:
    shown = cast(MemoryResult, memory.as_dict(hub.projects.name(memory.project)))
    if memory.category == "lesson":
        shown["trigger"] = triggers.trigger_of(memory)
    return shown


def present_written(hub: Hub, team: Team, memory: Memory) -> MemoryResult:
    """As `present`, with a notice if the write stays on this machine."""
    shown = present(hub, memory)
    if notice := team.read_only_notice(memory.project):
        shown["notice"] = notice
    return shown


def is_saved_by_hand(memory: Memory) -> bool:
    """Whether an agent wrote it, as opposed to Atlas deriving it from a conversation."""
    return memory.source.startswith("agent:")


def headline(memory: Memory) -> str:
    """Its text without the details that `full_text` added."""
    if memory.category == "session":
        return str(memory.details.get("summary", memory.text))
    return memory.text.removesuffix(f"\nWhy: {memory.details.get('rationale')}")


def full_text(head: str, details: Mapping[str, Any]) -> str:
    """The text of a decision or a session state, which holds its details so that a search finds them."""
    parts = [("", head), ("Why: ", details.get("rationale", ""))]
    parts += [("Next: ", step) for step in details.get("next_steps", ())]
    parts += [("Open: ", question) for question in details.get("open_questions", ())]
    if (length := sum(len(text) for _, text in parts)) > LONGEST_TEXT:
        raise InvalidInput(
            f"The parts come to {length:,} characters, over the limit of {LONGEST_TEXT:,}. Shorten them."
        )
    return "\n".join(label + text for label, text in parts if text.strip())
