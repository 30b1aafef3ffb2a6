"""Leaving what was forgotten in Atlas out of an entry: passages by their tombstones, and lines by their outlines."""

import re
from collections.abc import Container
from dataclasses import replace

from agent_memory.privacy import passages
from agent_memory.privacy.traces import is_distinctive
from agent_memory.transfer.importers.model import Entry
from cortexdb.model import digest

_TELLING_LINE = 24  # characters from which a line is recognised in any section of its file


def without_passages(entry: Entry, digests: Container[str]) -> tuple[Entry, list[int]]:
    """What is left, and how many of its lines come before each omission. If nothing is left, none is given."""
    text, lines = passages.without(entry.text, digests)
    steps = [left for step in entry.next_steps if (left := passages.without(step, digests)[0])]
    title = passages.without(entry.title, digests)[0].strip(" >") if is_distinctive(entry.title) else entry.title
    return replace(entry, title=title, text=text, next_steps=steps), lines if text or steps else []


def outline(entry: Entry) -> list[str]:
    return list(filter(None, (_mark(entry, line) for line in (*entry.text.split("\n"), *entry.next_steps))))


def without_lines(entry: Entry, marks: Container[str]) -> Entry:
    text = "\n".join(line for line in entry.text.split("\n") if _mark(entry, line) not in marks).strip()
    steps = [step for step in entry.next_steps if _mark(entry, step) not in marks]
    return replace(entry, text=text if re.search(r"\w", text) else "", next_steps=steps)


def _mark(entry: Entry, line: str) -> str:
    words = " ".join(re.findall(r"\w+", re.sub(r"^\s*\d+[.)]", "", line)))
    return words and digest(words if len(words) >= _TELLING_LINE else entry.key + words)[:16]
