"""When a memory was true: its history, retiring it and confirming it. Each function works inside a transaction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Literal, get_args

from agent_memory.client.arguments import Category
from agent_memory.errors import Conflict, InvalidInput, NotFound
from cortexdb import UnknownMemory, memories, outbox, overlay, subjects
from cortexdb.model import FILE_COPIES, Memory, iso


def history(db: Connection, projects: Sequence[str], id_or_key: str, now: float) -> list[Memory]:
    keyed = (memories.by_key(db, project, kind, id_or_key) for project in projects for kind in get_args(Category))
    try:
        # A key such as "deadbe" must not be taken for the start of an id.
        memory = memories.find(db, id_or_key) or next(filter(None, keyed), None) or memories.get(db, id_or_key, now)
        found = memories.history(db, memory.id, now)
    except UnknownMemory:
        found = []
    if not found and re.fullmatch("[0-9a-f]+", id_or_key) and len(id_or_key) < memories.SHORTEST_ID_PREFIX:
        raise NotFound(
            f"No memory has the key {id_or_key!r}, and it is too short for an id. "
            f"Give at least an id's first {memories.SHORTEST_ID_PREFIX} characters."
        )
    if not found:
        raise NotFound(
            f"No memory has the id or key {id_or_key!r}; it may have expired or been forgotten. `recall` finds ids."
        )
    return found


def state(memory: Memory) -> Literal["current", "replaced", "merged", "ended"]:
    if memory.superseded_by is None:
        return "current" if memory.valid_until is None else "ended"
    return "merged" if memory.details.get("merged") else "replaced"


def successor_gone(db: Connection, memory: Memory, now: float) -> Literal["forgotten", "expired"] | None:
    if memory.superseded_by is None:
        return None
    if memories.has_tombstone(db, memory.superseded_by):
        return "forgotten"
    successor = memories.find(db, memory.superseded_by)
    return None if successor and (successor.expires_at is None or successor.expires_at > now) else "expired"


def retire(db: Connection, id: str, by: str | None, at: float | None, now: float) -> Memory:
    memory = _changeable(db, id, now)
    successor = memories.get(db, by, now) if by else None
    successor_id = successor.id if successor else None
    if memory.superseded_by is not None:
        if successor_id == memory.superseded_by and at is None:
            return memory
        raise Conflict(f"Memory {memory.id} has been replaced by {memory.superseded_by}. Retire that one.")
    if successor:
        _check_successor(memory, successor)
    if not overlay.is_private(db, successor_id):
        outbox.require_writable(db, memory.id)
    at = _default_end(memory, successor, now) if at is None else _checked_end(memory, at, now)
    memories.retire(db, memory.id, at, by=successor_id)
    overlay.settle(db, overlay.keys_of([memory]))
    return replace(memory, valid_until=at, superseded_by=successor_id, ended_by=None)


def confirm(db: Connection, id: str, now: float) -> Memory:
    memory = _changeable(db, id, now)
    if memory.superseded_by is not None and (successor := memories.find(db, memory.superseded_by)):
        if state(memory) == "merged":
            raise Conflict(f"Memory {memory.id} has been merged into {successor.id}. Confirm that one.")
        if successor.revision_of == memory.id:
            raise Conflict(f"Memory {memory.id} has been revised as {successor.id}. Revise that one back.")
    key = None if memory.valid_until is None else memory.key
    if key and (latest := memories.by_key(db, memory.project, memory.category, key)) != memory:
        raise Conflict(f"Memory {latest and latest.id} has its key now. Remember the text again with that key.")
    if memory.valid_until is not None and not overlay.is_private(db, memory.superseded_by):
        outbox.require_writable(db, memory.id)
    memories.retire(db, memory.id, None)
    overlay.settle(db, overlay.keys_of([memory]))
    subjects.clear_mark(db, memory.id)
    return replace(memory, valid_until=None, superseded_by=None, ended_by=None, stale_commit=None)


def _check_successor(memory: Memory, successor: Memory) -> None:
    if successor.id == memory.id:
        raise InvalidInput("A memory cannot replace itself. Give the id of the one that takes its place.")
    if successor.valid_until is not None:
        raise Conflict(f"Memory {successor.id} is not current, so it replaces nothing. `history` shows what is.")


def _default_end(memory: Memory, successor: Memory | None, now: float) -> float:
    """When it ended already, else when its successor began, else now."""
    began = memory.at or 0
    if memory.valid_until:
        return memory.valid_until
    if successor and successor.at and began < successor.at <= now:
        return successor.at
    return max(now, began)


def _checked_end(memory: Memory, at: float, now: float) -> float:
    began = memory.at or 0
    if at > now:
        raise InvalidInput("at is in the future. To let a memory end later, store it with a ttl.")
    if at < began:
        raise InvalidInput(f"at is before the memory began, at {iso(began)}. Give a later time, or forget it.")
    return at


def _changeable(db: Connection, id: str, now: float) -> Memory:
    memory = memories.get(db, id, now)
    if memory.category in (*FILE_COPIES, "commit"):
        raise InvalidInput(f"Memory {memory.id} is a copy of {memory.source}, and follows it. Mute or forget it.")
    return memory
