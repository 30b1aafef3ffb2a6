"""The `Memory` record, with its ids, times and limits."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Self

GLOBAL = ""
KINDS = ("episodic", "semantic", "procedural", "working")
FILE_COPIES = ("section", "directive")  # categories that follow a file, and are made again from it
PASSAGE = "passage"  # the category of what was said in a conversation, of which there are thousands
LONGEST_TEXT = 64_000
WORKING_TTL = 24 * 3600.0

_EARLIEST, _LATEST = -6e10, 221_845_392_000  # the years 68 and 9000


class Reach(StrEnum):
    """How far the erasure of a text goes."""

    NOTES = "notes"  # a forgotten section's own lines, and the note that a forgotten lesson was promoted to
    SHARED = "shared"  # a teammate forgot it: Atlas's own records of it, as far as they are shared
    PROJECT = "project"  # those notes, and Atlas's own records of it in its project
    EVERYWHERE = "everywhere"  # also other projects, and what someone wrote separately


def new_id() -> str:
    return os.urandom(8).hex()


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def seconds_of(text: str) -> float | None:
    """From ISO 8601, in local time if it names no zone. `None` if it is no time, or one that `iso` may fail on."""
    try:
        seconds = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return seconds if _EARLIEST < seconds < _LATEST else None


def iso_or_none(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)


@dataclass(slots=True, kw_only=True)
class Memory:
    """A row of `memories`; the migrations describe the fields. Storing it fills in `at` and `created_at`."""

    text: str
    id: str = field(default_factory=new_id)
    project: str = GLOBAL
    kind: str = "semantic"
    category: str = "note"
    key: str | None = None
    source: str = "api"
    author: str | None = None
    session: str | None = None
    at: float | None = None
    created_at: float | None = None
    valid_until: float | None = None
    superseded_by: str | None = None
    revision_of: str | None = None
    expires_at: float | None = None
    importance: float = 0.5
    muted: bool = False
    fired: int = 0
    tags: Sequence[str] = ()
    files: Sequence[str] = ()
    commit: str | None = None
    stale_commit: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    member: str | None = None
    ended_by: str | None = None
    accepted: bool = True

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        stored = dict(zip(row.keys(), row, strict=True))
        values = {name: stored[name] for name in FIELDS if name in stored}  # interned names bind faster as keywords
        for name in JSON_FIELDS:
            values[name] = [] if values[name] == "[]" else json.loads(values[name])
        values["muted"], values["accepted"] = bool(values["muted"]), bool(values["accepted"])
        return cls(**values)

    def as_dict(self, project_name: str | None) -> dict[str, Any]:
        """The form that programs see: plain values, and times in ISO 8601."""
        values = {name: getattr(self, name) for name in FIELDS}
        for name in TIME_FIELDS:
            values[name] = iso_or_none(values[name])
        values.update(project=project_name, tags=list(self.tags), files=list(self.files))
        values["stale"] = self.stale_commit is not None
        return values


FIELDS = tuple(Memory.__dataclass_fields__)
JSON_FIELDS = ("tags", "files", "details")
TIME_FIELDS = ("at", "created_at", "valid_until", "expires_at")


def expiry(kind: str, ttl: float | None, now: float) -> float | None:
    """When a new memory ends. Working memory always does."""
    if ttl is None and kind == "working":
        ttl = WORKING_TTL
    return None if ttl is None else now + ttl
