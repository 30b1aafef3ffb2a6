"""A memory as a row of the team's Postgres: what is sent, and how a row that arrives is checked."""

import json
import os
import re
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict

from agent_memory.client.arguments import (
    Between,
    Importance,
    Kind,
    Label,
    Name,
    Names,
    Paths,
    Stored,
    TextOrBlank,
    Texts,
)
from agent_memory.client.validation import check_for
from agent_memory.errors import InvalidInput
from agent_memory.recall.store import is_saved_by_hand
from agent_memory.storage.timeline import TOLERANCE
from agent_memory.storage.timestamps import retimed
from cortexdb import memories, outbox
from cortexdb.merging import MERGED, is_kept_apart
from cortexdb.mirror import Row
from cortexdb.model import Memory

BATCH = 500
_BATCH_BYTES = 1 << 20

_Seconds = Annotated[float, Between(-6e10, 2.2e11)]


class _Details(TypedDict, total=False):
    when: TextOrBlank | None
    block: bool
    rationale: TextOrBlank
    summary: Stored
    next_steps: Texts
    open_questions: Texts


class _Body(TypedDict, total=False):
    """Nothing else of a memory leaves. Muting, firing, use and staleness are each member's own."""

    text: Required[Stored]
    category: Required[Literal["note", "decision", "lesson", "session"]]
    at: Required[_Seconds]
    created_at: Required[_Seconds]
    expires_at: _Seconds
    kind: Kind
    key: Label
    source: Label
    author: Label
    session: Label
    revision_of: Name
    importance: Importance
    tags: Names
    files: Paths
    commit: Name
    details: _Details


_check_body = check_for(_Body)


class Outgoing(NamedTuple):
    number: int  # in the outbox
    id: str
    op: str | None  # JSON for `atlas.push_memories`, unless a later change has left nothing to say


def next_batch(db: Connection, project: str, now: float, places: Mapping[str, str], skew: float) -> list[Outgoing]:
    """The oldest changes in the outbox. `places` maps this machine's folders to what replaces them in a text.

    Times are converted to the team's clock. This machine's is `skew` seconds ahead of it.
    """
    batch, room = [], _BATCH_BYTES
    for number, id, act in outbox.oldest(db, project, BATCH):
        op = _op(db, id, act, now, places, skew)
        batch.append(Outgoing(number, id, json.dumps(op, ensure_ascii=False) if op else None))
        if (room := room - len(batch[-1].op or "")) < 0:
            break
    return batch


def parse(record: Mapping[str, Any], me: str | None) -> tuple[Row, str | None]:
    """The row, and what is wrong with its body, if anything: any member can write one with psql."""
    names = (record["member"], record["ended_by"], record["forgotten_by"])
    member, ended_by, forgotten_by = (None if name == me else name for name in names)
    memory = fault = None
    if record["body"] is not None:
        try:
            memory = _memory(record["id"], member, json.loads(record["body"]))
        except (InvalidInput, ValueError, RecursionError) as error:
            fault = str(error)[:200]
    is_gone, is_forgotten = record["body"] is None, record["forgotten_by"] is not None
    mark = (record["valid_until"], record["superseded_by"], record["merged"], record["apart"], ended_by, forgotten_by)
    return Row(record["id"], member, memory, is_gone, is_forgotten, record["edition"], *mark), fault


def _op(db: Connection, id: str, act: str, now: float, places: Mapping[str, str], skew: float) -> dict[str, Any] | None:
    memory = memories.find(db, id)
    if act in ("drop", "forget"):
        is_back = act == "drop" and memory is not None
        return None if is_back else {"act": act, "id": id}
    return _put_or_mark(db, memory, act, now, places, skew) if memory else None


def _put_or_mark(
    db: Connection, memory: Memory, act: str, now: float, places: Mapping[str, str], skew: float
) -> dict[str, Any]:
    """A "mark" sends only how a memory has ended. A "carry" is a "put" of one from before the project was shared."""
    if abs(skew) > TOLERANCE:
        memory, now = retimed(memory, -skew), now - skew
    if act != "carry":  # not even the id of a private memory leaves
        memory.revision_of = _if_shared(db, memory.revision_of)
        memory.superseded_by = _if_shared(db, memory.superseded_by)
    op = {
        "act": "mark" if act == "mark" else "put",
        "id": memory.id,
        "valid_until": memory.valid_until,
        "superseded_by": memory.superseded_by,
        "merged": memory.details.get(MERGED) or None,
        "apart": is_kept_apart(db, memory.id) or None,
        "age": now - (memory.created_at or now) if act == "carry" else None,
        "body": None if act == "mark" else _body(memory, places),
    }
    return {name: value for name, value in op.items() if value is not None}


def _if_shared(db: Connection, id: str | None) -> str | None:
    return id if id and outbox.is_shared(db, id) else None


def _body(memory: Memory, places: Mapping[str, str]) -> dict[str, Any]:
    body = {name: getattr(memory, name) for name in _Body.__annotations__}
    body["files"] = [path for path in memory.files if not os.path.isabs(path) and not path.startswith(("~", "../"))]
    body["details"] = {name: value for name, value in memory.details.items() if name in _Details.__annotations__}
    if memory.category == "session" and not is_saved_by_hand(memory):
        places = {memory.details.get("worktree") or "/": ".", **places}
        body["text"] = _without_local_paths(memory.text, places)
        body["details"] = _without_local_paths(body["details"], places)
    body["source"] = _without_local_paths(memory.source, places)
    return {name: value for name, value in body.items() if value not in (None, [], (), {})}


def _without_local_paths(value: Any, places: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _without_local_paths(item, places) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_local_paths(item, places) for item in value]
    for folder, name in places.items():
        if isinstance(value, str) and folder in value and folder != "/":
            value = re.sub(rf"(?<![\w.]){re.escape(folder)}(?![\w-])", name, value)
    return value


def _memory(id: str, member: str | None, body: dict[str, Any]) -> Memory:
    """Fields that this release does not know may be a later one's, and are ignored."""
    body = {name: value for name, value in body.items() if name in _Body.__annotations__}
    if isinstance(details := body.get("details"), dict):
        body["details"] = {name: value for name, value in details.items() if name in _Details.__annotations__}
    memory = Memory(id=id, **_check_body("memory", body))
    if member and memory.category == "session":  # so that it is never taken for a conversation here
        memory.key = f"{member}/{memory.key or id}"
    return memory
