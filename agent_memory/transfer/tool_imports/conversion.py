"""Turns an entry of another tool's file into a memory, leaving out what has been forgotten in Atlas."""

import os
import re
from collections.abc import Container
from dataclasses import replace

from agent_memory.hub.hub import Hub
from agent_memory.privacy import fragments
from agent_memory.privacy.traces import is_distinctive
from agent_memory.projects.exclusion import is_excluded
from agent_memory.text.markdown import one_line
from agent_memory.transfer.importers.interface import Document, Entry, Log
from agent_memory.transfer.tool_imports import imported
from agent_memory.transfer.tool_imports.imported import Cursor, ImportedMemory
from cortexdb.model import Memory, digest

_MOST_LABELS = 200
_DISTINCTIVE_LINE = 24  # characters from which a line is recognised in any section of its file


def key_of(entry: Entry, cursor: Cursor) -> str:
    return cursor.prefix + digest(entry.key)


def fingerprints_of(entry: Entry, file: Log | Document) -> tuple[str, str]:
    """The fingerprint to store, and an equivalent: 0.1.0 hashed the steps as a tuple or as a list.

    Importance is left out since it fades with time alone, and so is a document's time, which all its sections share.
    """
    facts = (entry.title, entry.text, entry.category, entry.kind, entry.tags, entry.files)
    more = (entry.user_stated, entry.at if isinstance(file, Log) else None)
    return digest(ascii((*facts, list(entry.next_steps), *more))), digest(ascii((*facts, (*entry.next_steps,), *more)))


def to_memory(
    hub: Hub, cursor: Cursor, file: Log | Document, entry: Entry, fingerprint: str, modified: float
) -> Memory:
    """Its text is empty if nothing is left of the entry but a title."""
    text = (": " if isinstance(file, Log) else "\n").join(filter(None, (entry.title, entry.text)))
    details = {"imported": fingerprint, **_details(entry, text)}
    text += "".join(f"\nNext: {step}" for step in entry.next_steps)
    return Memory(
        text=text if entry.text or entry.next_steps else "",
        project=cursor.project,
        kind=entry.kind,
        category=entry.category,
        key=key_of(entry, cursor),
        source=imported.source(cursor),
        author=imported.author(cursor),
        session=entry.session and one_line(entry.session, 200),
        at=min(entry.at or modified, hub.clock()),
        importance=entry.importance,
        tags=_distinct([cursor.source, *(one_line(tag, 200) for tag in entry.tags)]),
        files=_distinct([_relative(hub, cursor.project, path) for path in entry.files[:_MOST_LABELS]]),
        commit=entry.commit,
        details=details,
    )


def _details(entry: Entry, text: str) -> dict[str, object]:
    if entry.category == "session":
        return {"summary": text, "next_steps": entry.next_steps[:_MOST_LABELS], "open_questions": []}
    if entry.category == "decision" and "\nWhy: " in text:
        return {"rationale": text.partition("\nWhy: ")[2]}
    if entry.category == "lesson":
        return {"when": None, "block": False, "advisory": not entry.user_stated}
    return {}


def as_revision(memory: Memory, old: ImportedMemory | None) -> Memory:
    if old:
        memory.revision_of, memory.muted, memory.fired = old.id, bool(old.muted), old.fired
        memory.at = max(memory.at or 0, old.at + imported.INSTANT)
    return memory


def _relative(hub: Hub, project: str, path: str) -> str:
    """The path from the project's root; empty if it is excluded."""
    found = hub.projects.with_id(project)
    root = found.root if found and found.root else "/nowhere"
    absolute = os.path.normpath(os.path.join(root, one_line(path, 4000)))
    return "" if is_excluded(hub.settings.exclude, absolute) else absolute.removeprefix(f"{root}/")


def _distinct(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, labels)))[:_MOST_LABELS]


def without_fragments(entry: Entry, digests: Container[str]) -> tuple[Entry, list[int]]:
    """Remove the forgotten fragments. Also return the line offset of each, unless nothing is left of the entry."""
    text, lines = fragments.without(entry.text, digests)
    steps = [left for step in entry.next_steps if (left := fragments.without(step, digests)[0])]
    title = fragments.without(entry.title, digests)[0].strip(" >") if is_distinctive(entry.title) else entry.title
    return replace(entry, title=title, text=text, next_steps=steps), lines if text or steps else []


def line_hashes(entry: Entry) -> list[str]:
    return list(filter(None, (_line_hash(entry, line) for line in (*entry.text.split("\n"), *entry.next_steps))))


def without_lines(entry: Entry, hashes: Container[str]) -> Entry:
    text = "\n".join(line for line in entry.text.split("\n") if _line_hash(entry, line) not in hashes).strip()
    steps = [step for step in entry.next_steps if _line_hash(entry, step) not in hashes]
    return replace(entry, text=text if re.search(r"\w", text) else "", next_steps=steps)


def _line_hash(entry: Entry, line: str) -> str:
    words = " ".join(re.findall(r"\w+", re.sub(r"^\s*\d+[.)]", "", line)))
    if not words:
        return ""
    return digest(words if len(words) >= _DISTINCTIVE_LINE else entry.key + words)[:16]
