"""Erasing from tables: which rows are Atlas's own records, and of which project.

Each function works inside its caller's transaction, on any of the store's databases.
"""

import json
import re
from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.operations.tasks import HANDOFF_FROM
from agent_memory.privacy import sweep
from agent_memory.privacy.erasure import Erasure
from agent_memory.privacy.places import Place, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.text.names import main_agent
from cortexdb.model import Reach

IS_HANDOFF = f"priority = 1 AND title LIKE '{HANDOFF_FROM}%'"  # Atlas words that task itself, from the journal


class Table(NamedTuple):
    """Its values but `kind` and `written` are SQL expressions over a row."""

    kind: str
    name: str = "''"
    project: str = "project"
    written: tuple[str, ...] = ()  # the columns that hold someone's own words
    automatic: str = "FALSE"  # unless this holds


_OF_CONVERSATION = "(SELECT project FROM conversations WHERE conversations.id = conversation)"
_OF_TASK = """(SELECT project FROM tasks WHERE id = output.task
               UNION ALL SELECT project FROM team_tasks WHERE id = output.task)"""
_GAUGE = "replace(key, 'alarm/', '')"
_TASK_TEXTS = ("title", "body", "result", "error")
_TABLES = {
    "entries": Table("journal", "conversation", _OF_CONVERSATION),
    "marks": Table("journal", "conversation", _OF_CONVERSATION),
    "conversations": Table("journal", "id"),
    "gauges": Table("loop record", project=f"substr({_GAUGE}, 1, instr({_GAUGE}, '/') - 1)"),
    "handoffs": Table("task", "task"),
    "output": Table("output of task", "task", _OF_TASK),
    "tasks": Table("task", "id", written=_TASK_TEXTS, automatic=IS_HANDOFF),
    "team_tasks": Table(
        "task", "id", written=("task",), automatic=f"json_extract(task, '$.title') LIKE '{HANDOFF_FROM}%'"
    ),
    "messages": Table("message", "id", written=("subject", "body")),
    "events": Table("event", "id", written=("topic", "data")),
    "claims": Table("claim of", "holder", written=("reason",), automatic="automatic"),
    "team_claims": Table("claim of", "holder", written=("reason",)),
    "presence": Table("presence of", "agent", written=("work",), automatic="client IS NOT NULL"),
    "team_presence": Table("presence of", "agent", written=("work",)),
    "pauses": Table("pause of", "agent", written=("reason",)),
}
# Memories have rules of their own, and the others hold only ids and hashes.
_PASSED_OVER = ("memories", "memory_index", "erasures", "erasure_log", "receipts", "tombstones")
_CITATION = re.compile(r"\b[0-9a-f]{8}")
_NAMES = ("resource", "alias", "name", "path", "root", "worktree")


def find(db: Connection, traces: Traces) -> list[Place]:
    places = []
    for name, table in _described(db):
        for match in sweep.matches(db, traces, name, facts=(table.name, table.project)):
            places.append(Place(table.kind, match.facts[0], match.facts[1], excerpt(next(iter(match.erased.values())))))
    return places


def find_in_names(db: Connection, traces: Traces) -> list[str]:
    """The tables in which a name or a path holds a trace. Nothing is ever erased from those."""
    return [name for name in _tables(db) if sweep.matches(db, traces, name, columns=_NAMES)]


def erase(db: Connection, erasure: Erasure) -> None:
    if "marks" in _tables(db):
        _drop_journals(db, erasure)
        _erase_from_briefs(db, erasure)
    if erasure.reach is Reach.SHARED:
        return
    for name, table in _described(db):
        where = sweep.within_reach(db, erasure, table.project)
        for match in sweep.matches(db, erasure.traces, name, facts=[table.automatic], where=where):
            spared = () if match.facts[0] or erasure.reach is Reach.EVERYWHERE else table.written
            if erased := {column: value for column, value in match.erased.items() if column not in spared}:
                sweep.erase(db, match._replace(erased=erased))


def _drop_journals(db: Connection, erasure: Erasure) -> None:
    """A forgotten summary would be written again from its journal."""
    among = "conversation IN (SELECT value FROM json_each(?))"
    conversations = (json.dumps(list(map(main_agent, erasure.sessions))),)
    db.execute(f"DELETE FROM entries WHERE {among}", conversations)
    db.execute(f"DELETE FROM marks WHERE {among} AND kind IN ('event', 'waiting')", conversations)


def _erase_from_briefs(db: Connection, erasure: Erasure) -> None:
    """A line that cites a memory is a copy of it, in whichever project it was said and whoever has forgotten it."""
    if not (cited := {id[:8] for id in erasure.memories}):
        return

    def erased(line: str) -> str:
        return line if cited.isdisjoint(_CITATION.findall(line)) else erasure.traces.erased(line)

    said = "kind IN ('brief', 'told', 'stopped')"
    rows = sweep.candidates(db, erasure.traces, "SELECT seq, text FROM marks", ["text"], said)
    changes = [(new, seq) for seq, text in rows if (new := "\n".join(map(erased, text.split("\n")))) != text]
    db.executemany("UPDATE marks SET text = ? WHERE seq = ?", changes)


def _tables(db: Connection) -> list[str]:
    return [name for name in sweep.tables(db) if name not in _PASSED_OVER]


def _described(db: Connection) -> Iterator[tuple[str, Table]]:
    """A table that is not listed holds only Atlas's own records."""
    for name in _tables(db):
        project = "project" if "project" in sweep.text_columns(db, name) else "NULL"
        yield name, _TABLES.get(name) or Table("table", f"'{name}'", project)
