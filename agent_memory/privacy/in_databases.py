"""Finding and erasing a text in the rows of a SQLite database.

It reads the schema, so a new table or column is covered without being named here, and so is one in an old backup.
`_TABLES` adds what a schema cannot tell: a row's project, and which columns a person wrote. Each function works inside
its caller's transaction, on a connection that the database's owner provides.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from sqlite3 import Connection, IntegrityError, Row
from typing import Any, NamedTuple

from agent_memory.client.operations.tasks import HANDOFF_FROM
from agent_memory.privacy.erasure import CITATION, Erasure, Place, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.text.names import main_agent
from cortexdb.model import Reach

_MOST_HINTS = 100  # beyond these, reading every row is quicker
_FTS_PARTS = ("data", "idx", "content", "docsize", "config")

# Columns that say whose a row is or where something lies. Changing one would break the row, and none holds prose.
_STRUCTURAL = frozenset(
    """act agent alias audience author base category client conversation cron digest excused file git_dir head holder
    id key kind machine member name outdated_by owner path pattern place position project recipient recipient_member
    reply_to request resource root sender session sha source stale_commit stamp status subagent thread timezone
    worktree""".split()  # noqa: SIM905
)


IS_HANDOFF = f"priority = 1 AND title LIKE '{HANDOFF_FROM}%'"  # Atlas writes that task itself, from the journal


class Table(NamedTuple):
    """How to treat a table's rows. `name`, `project` and `automatic` are SQL expressions over a row."""

    kind: str  # what a row is called in a report
    name: str = "''"
    project: str = "project"
    written: tuple[str, ...] = ()  # the columns that a person or an agent wrote, which `forget` leaves alone
    automatic: str = "FALSE"  # true of a row in which Atlas wrote those columns itself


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
# `in_memories` deals with the memories, and the others hold only ids and hashes.
_SKIPPED_TABLES = ("memories", "memory_index", "erasures", "erasure_log", "receipts", "tombstones")
_NAME_COLUMNS = ("resource", "alias", "name", "path", "root", "worktree")


def find(db: Connection, traces: Traces) -> list[Place]:
    places = []
    for name, table in _described_tables(db):
        for match in matches(db, traces, name, facts=(table.name, table.project)):
            row_name, project = match.facts
            first_column = next(iter(match.erased.values()))
            places.append(Place(table.kind, row_name, project, excerpt(first_column)))
    return places


def find_in_names(db: Connection, traces: Traces) -> list[str]:
    """The tables in which a name or a path holds a trace. Nothing is ever erased from those."""
    return [name for name in _searched_tables(db) if matches(db, traces, name, columns=_NAME_COLUMNS)]


def erase(db: Connection, erasure: Erasure) -> None:
    if "marks" in table_names(db):  # this is the journal
        _drop_journals(db, erasure)
        _erase_from_briefs(db, erasure)
    if erasure.reach is Reach.SHARED:
        return
    for name, table in _described_tables(db):
        where = within_reach(db, erasure, table.project)
        for match in matches(db, erasure.traces, name, facts=[table.automatic], where=where):
            (is_automatic,) = match.facts
            spared = () if is_automatic or erasure.reach is Reach.EVERYWHERE else table.written
            if erased := {column: value for column, value in match.erased.items() if column not in spared}:
                _erase_row(db, match._replace(erased=erased))


def _drop_journals(db: Connection, erasure: Erasure) -> None:
    """A forgotten summary would be written again from its journal."""
    among = "conversation IN (SELECT value FROM json_each(?))"
    conversations = (json.dumps(list(map(main_agent, erasure.sessions))),)
    db.execute(f"DELETE FROM entries WHERE {among}", conversations)
    db.execute(f"DELETE FROM marks WHERE {among} AND kind IN ('event', 'waiting')", conversations)
    if erasure.sessions:
        said = db.execute("SELECT seq, text FROM marks WHERE kind IN ('brief', 'told')")
        changes = [(new, seq) for seq, text in said if (new := erasure.without_conversations(text)) != text]
        db.executemany("UPDATE marks SET text = ? WHERE seq = ?", changes)


def _erase_from_briefs(db: Connection, erasure: Erasure) -> None:
    """A line that cites a memory is a copy of it, in whichever project it was said and whoever has forgotten it."""
    if not (cited := {id[:8] for id in erasure.memories}):
        return

    def erased(line: str) -> str:
        return line if cited.isdisjoint(CITATION.findall(line)) else erasure.traces.erased(line)

    said = "kind IN ('brief', 'told', 'stopped')"
    rows = candidates(db, erasure.traces, "SELECT seq, text FROM marks", ["text"], said)
    changes = [(new, seq) for seq, text in rows if (new := "\n".join(map(erased, text.split("\n")))) != text]
    db.executemany("UPDATE marks SET text = ? WHERE seq = ?", changes)


def _searched_tables(db: Connection) -> list[str]:
    return [name for name in table_names(db) if name not in _SKIPPED_TABLES]


def _described_tables(db: Connection) -> Iterator[tuple[str, Table]]:
    """A table that is not listed holds only Atlas's own records."""
    for name in _searched_tables(db):
        project = "project" if "project" in _text_columns(db, name) else "NULL"
        yield name, _TABLES.get(name) or Table("table", f"'{name}'", project)


# Rows of any table


class Match(NamedTuple):
    """A row that holds a trace."""

    table: str
    key: dict[str, Any]
    erased: dict[str, str]  # the columns that hold one, as they would become
    facts: Sequence[Any]  # the values of the expressions that were asked for


def erase_from_every_table(db: Connection, traces: Traces) -> None:
    """For a database of unknown schema."""
    for table in table_names(db):
        for match in matches(db, traces, table):
            _erase_row(db, match)
    for index in _indexes(db):
        db.execute(f"""INSERT INTO "{index}" ("{index}") VALUES ('optimize')""")


def table_names(db: Connection) -> list[str]:
    internal = {f"{index}_{part}" for index in _indexes(db) for part in _FTS_PARTS}
    rows = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    return [name for (name,) in rows if name not in internal]


def _text_columns(db: Connection, table: str) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?) WHERE upper(type) IN ('TEXT', '')"
    return [name for (name,) in db.execute(query, (table,))]


def matches(
    db: Connection,
    traces: Traces,
    table: str,
    *,
    facts: Sequence[str] = (),
    columns: Collection[str] | None = None,
    where: str = "TRUE",
) -> list[Match]:
    """`facts` are SQL expressions over the row. By default it looks in every text column that is not structural."""
    present = _text_columns(db, table)
    wanted = set(present) - _STRUCTURAL if columns is None else columns
    columns = [column for column in present if column in wanted]
    if not columns:
        return []
    key = _key_columns(db, table)
    selected = ", ".join([*key, *(f'"{column}"' for column in columns), *facts])
    found = []
    for row in candidates(db, traces, f'SELECT {selected} FROM "{table}"', columns, where):
        values = zip(columns, row[len(key) :], strict=False)
        erased = {column: new for column, old in values if (new := traces.erased_value(old)) != old}
        if erased:
            found.append(Match(table, dict(zip(key, row, strict=False)), erased, row[len(key) + len(columns) :]))
    return found


def _erase_row(db: Connection, match: Match) -> None:
    assignments = ", ".join(f'"{column}" = ?' for column in match.erased)
    where, key = " AND ".join(f"{column} = ?" for column in match.key), tuple(match.key.values())
    try:
        db.execute(f'UPDATE "{match.table}" SET {assignments} WHERE {where}', (*match.erased.values(), *key))
    except IntegrityError:  # the text was what told the row from another
        db.execute(f'DELETE FROM "{match.table}" WHERE {where}', key)


def candidates(
    db: Connection, traces: Traces, select: str, columns: Sequence[str], where: str = "TRUE"
) -> Iterator[Row]:
    """The rows of a `SELECT ... FROM ...` that meet the condition `where`, and whose columns may hold a trace."""
    hints = list(traces.hints)
    if len(hints) * len(columns) > _MOST_HINTS or "" in hints:
        return db.execute(f"{select} WHERE {where}")
    tests = (f'"{column}" LIKE ?{number}' for column in columns for number in range(1, len(hints) + 1))
    return db.execute(f"{select} WHERE ({' OR '.join(tests) or 'FALSE'}) AND {where}", [f"%{hint}%" for hint in hints])


def within_reach(db: Connection, erasure: Erasure, project: str) -> str:
    """The condition that an erasure reaches a row, given the SQL expression for the row's project."""
    if erasure.reach is Reach.EVERYWHERE:
        return "TRUE"
    quoted = db.execute("SELECT group_concat(quote(value)) FROM json_each(?)", (json.dumps(erasure.projects),))
    return f"{project} IN ({quoted.fetchone()[0]})"


def _indexes(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'")]


def _key_columns(db: Connection, table: str) -> list[str]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ? AND sql LIKE '%WITHOUT ROWID%'", (table,)).fetchone():
        return ["rowid"]
    return [f'"{name}"' for (name,) in db.execute("SELECT name FROM pragma_table_info(?) WHERE pk", (table,))]
