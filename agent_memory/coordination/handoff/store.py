"""Handoffs in SQLite. Each function works inside its caller's transaction."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from sqlite3 import Connection

from agent_memory.storage.store import insert

_JSON = ("work", "resources", "leases", "replaces")


@dataclass(frozen=True, slots=True)
class Work:
    """Where an agent's work stands."""

    goal: str
    state: str = ""
    next_steps: Sequence[str] = ()
    open_questions: Sequence[str] = ()
    files: Sequence[str] = ()
    tasks: Sequence[str] = ()  # that it had leased, each in words
    identity: str = ""  # the same for as long as it is the same work


@dataclass(slots=True, kw_only=True)
class Handoff:
    request: str  # the id of the call that made it, under which its task is pushed only once
    project: str
    worktree: str | None
    agent: str  # the giver
    owner: str | None  # the receiver; None is the queue
    at: float
    digest: str  # the `identity` of the giver's own work, by which a repeat is known
    work: Work
    body: str
    resources: dict[str, str]  # the explicit claims that went with it, each with its reason
    leases: dict[str, int]  # the leased tasks that went with it, each with its token
    replaces: list[str]  # the requests of the earlier handoffs that it carries on
    task: str = ""  # the id of the task that carries it, once that is pushed
    holder: str  # who has the claims at present
    session: str | None = None  # the holder's conversation that has been told of it


def handoffs(db: Connection) -> list[Handoff]:
    rows = db.execute("SELECT * FROM handoffs ORDER BY at")
    decoded = ({**dict(row), **{name: json.loads(row[name]) for name in _JSON}} for row in rows)
    return [Handoff(**{**values, "work": Work(**values["work"])}) for values in decoded]


def save_handoff(db: Connection, handoff: Handoff) -> None:
    values = asdict(handoff)
    values |= {name: json.dumps(values[name], ensure_ascii=False) for name in _JSON}
    insert(db, "handoffs", values, replace=True)


def drop_handoff(db: Connection, request: str) -> None:
    db.execute("DELETE FROM handoffs WHERE request = ?", (request,))
