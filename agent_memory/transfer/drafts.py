"""An entry of another tool's file as a memory."""

import os

from agent_memory.hub.hub import Hub
from agent_memory.projects.exclusion import is_excluded
from agent_memory.text.markdown import one_line
from agent_memory.transfer import copies
from agent_memory.transfer.copies import Copy
from agent_memory.transfer.cursors import Cursor
from agent_memory.transfer.importers.model import Document, Entry, Log
from cortexdb.model import Memory, digest

_MOST_LABELS = 200


def key_of(entry: Entry, cursor: Cursor) -> str:
    return cursor.prefix + digest(entry.key)


def fingerprints_of(entry: Entry, file: Log | Document) -> tuple[str, str]:
    """The one to store, and another that means the same: 0.1.0 hashed the steps as a tuple or as a list.

    Importance may fade with time alone, and all of a document's sections share one time of change.
    """
    facts = (entry.title, entry.text, entry.category, entry.kind, entry.tags, entry.files)
    more = (entry.user_stated, entry.at if isinstance(file, Log) else None)
    return digest(ascii((*facts, list(entry.next_steps), *more))), digest(ascii((*facts, (*entry.next_steps,), *more)))


def draft(hub: Hub, cursor: Cursor, file: Log | Document, entry: Entry, fingerprint: str, modified: float) -> Memory:
    """Its text is empty if nothing is left of the entry but a title."""
    text = (": " if isinstance(file, Log) else "\n").join(filter(None, (entry.title, entry.text)))
    details: dict[str, object] = {"imported": fingerprint}
    if entry.category == "session":
        details |= {"summary": text, "next_steps": entry.next_steps[:_MOST_LABELS], "open_questions": []}
    elif entry.category == "decision" and "\nWhy: " in text:
        details["rationale"] = text.partition("\nWhy: ")[2]
    elif entry.category == "lesson":
        details |= {"when": None, "block": False, "advisory": not entry.user_stated}
    text += "".join(f"\nNext: {step}" for step in entry.next_steps)
    return Memory(
        text=text if entry.text or entry.next_steps else "",
        project=cursor.project,
        kind=entry.kind,
        category=entry.category,
        key=key_of(entry, cursor),
        source=copies.source(cursor),
        author=copies.author(cursor),
        session=entry.session and one_line(entry.session, 200),
        at=min(entry.at or modified, hub.clock()),
        importance=entry.importance,
        tags=_distinct([cursor.source, *(one_line(tag, 200) for tag in entry.tags)]),
        files=_distinct([_relative(hub, cursor.project, path) for path in entry.files[:_MOST_LABELS]]),
        commit=entry.commit,
        details=details,
    )


def as_successor(memory: Memory, old: Copy | None) -> Memory:
    if old:
        memory.revision_of, memory.muted, memory.fired = old.id, bool(old.muted), old.fired
        memory.at = max(memory.at or 0, old.at + copies.INSTANT)
    return memory


def _relative(hub: Hub, project: str, path: str) -> str:
    """Empty if it is excluded."""
    found = hub.projects.with_id(project)
    root = found.root if found and found.root else "/nowhere"
    absolute = os.path.normpath(os.path.join(root, one_line(path, 4000)))
    return "" if is_excluded(hub.settings.exclude, absolute) else absolute.removeprefix(f"{root}/")


def _distinct(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, labels)))[:_MOST_LABELS]
