"""The format of an export, one JSON object a record: a header, projects, tombstones, memories, notes and an end."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Required, TypedDict

from agent_memory.client.arguments import (
    LARGEST_MARKDOWN,
    Between,
    Chars,
    Count,
    Folder,
    Importance,
    Items,
    Json,
    Kind,
    Label,
    Name,
    Names,
    Paths,
    PathText,
    Stored,
    Time,
)
from agent_memory.client.validation import check_for
from agent_memory.errors import InvalidInput

FORMAT = 1


class _Header(TypedDict, total=False):
    format: Required[Count]
    version: Name
    exported_at: Time
    memories: Count


class _Alias(TypedDict):
    alias: Folder
    stamp: Label


class _Project(TypedDict):
    id: Name
    name: Name
    aliases: Annotated[Sequence[_Alias], Items(10_000)]


class _Tombstone(TypedDict):
    id: Name
    project: Name | None
    digest: Name
    forgotten_at: Time


class _FixRecord(TypedDict):
    change: Name
    remedy: Name
    replaces: Name | None
    failed_in: Annotated[Sequence[Name], Items(100)]
    failed_at: Annotated[float, Between(-1e12, 1e12)]
    worked_again: bool
    passed_over: Count


class _Details(TypedDict, total=False):
    """Those whose type their readers rely on. Any other is taken as plain JSON, so none can fail an import."""

    when: Stored | None
    block: bool
    rationale: Annotated[str, Chars(256_000, blank=True, stored=True)]
    summary: Stored
    next_steps: Annotated[Sequence[Stored], Items(1000)]
    open_questions: Annotated[Sequence[Stored], Items(1000)]
    worktree: Folder | None
    base: Name
    origin: Name
    branch: Label | None
    imported: Name
    absent: bool
    advisory: bool
    commands: Count
    conversations: Count
    fix: _FixRecord
    merged: bool
    sources: Annotated[Sequence[Label], Items(100_000)]
    authors: Annotated[Sequence[Label], Items(100_000)]


class _Memory(TypedDict, total=False):
    id: Required[Name]
    text: Required[Stored]
    project: Required[Name | None]
    at: Required[Time]
    created_at: Required[Time]
    kind: Kind
    category: Literal["note", "lesson", "proposal", "fix", "decision", "session", "passage", "commit"]
    key: Label | None
    source: Label
    author: Label | None
    session: Label | None
    valid_until: Time | None
    superseded_by: Name | None
    revision_of: Name | None
    expires_at: Time | None
    importance: Importance
    muted: bool
    fired: Count
    tags: Names
    files: Paths
    commit: Name | None
    stale_commit: Name | None
    details: Any  # see `_checked_details`
    member: Name | None
    ended_by: Name | None
    accepted: bool


class _Note(TypedDict):
    shelf: Literal["projects", "knowledge"]
    slug: PathText
    text: Annotated[str, Chars(LARGEST_MARKDOWN, blank=True, stored=True)]


class _End(TypedDict):
    pass


_CHECKS = {
    "atlas": check_for(_Header),
    "project": check_for(_Project),
    "tombstone": check_for(_Tombstone),
    "memory": check_for(_Memory),
    "note": check_for(_Note),
    "end": check_for(_End),
}
_check_typed, _check_json = check_for(_Details), check_for(Json)


def check(record: object) -> tuple[str, dict[str, Any]]:
    """A record's type and its checked fields."""
    kind = record.get("type") if isinstance(record, dict) else None
    if not isinstance(record, dict) or not isinstance(kind, str) or kind not in _CHECKS:
        raise InvalidInput(f'A record needs a "type": {", ".join(_CHECKS)}.')
    fields = _CHECKS[kind](kind, {name: value for name, value in record.items() if name != "type"})
    if "details" in fields:
        fields["details"] = _checked_details(fields["details"])
    return kind, fields


def _checked_details(details: object) -> dict[str, Any]:
    if not isinstance(details, dict):
        raise InvalidInput("memory.details must be a dict.")
    typed = {name: value for name, value in details.items() if name in _Details.__annotations__}
    others = {name: value for name, value in details.items() if name not in typed}
    return {**_check_json("memory.details", others), **_check_typed("memory.details", typed)}
