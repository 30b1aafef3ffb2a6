"""Finding and erasing traces in a database of any schema. Each function works inside its caller's transaction."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection, IntegrityError, Row
from typing import Any, NamedTuple

from agent_memory.privacy.erasure import Erasure
from agent_memory.privacy.traces import Traces
from cortexdb.model import Reach

_MOST_HINTS = 100  # beyond these, reading every row is quicker
_ID = re.compile("[0-9a-f]{16}")
_FTS_PARTS = ("data", "idx", "content", "docsize", "config")

# Columns that say whose a row is or where something lies. Changing one would break the row, and none holds prose.
_STRUCTURAL = frozenset(
    """act agent alias audience author base category client conversation cron digest excused file git_dir head holder
    id key kind machine member name outdated_by owner path pattern place position project recipient recipient_member
    reply_to request resource root sender session sha source stale_commit stamp status subagent thread timezone
    worktree""".split()  # noqa: SIM905
)


class Match(NamedTuple):
    """A row that holds a trace."""

    table: str
    key: dict[str, Any]
    erased: dict[str, str]  # the columns that hold one, as they would become
    facts: Sequence[Any]  # the values of the expressions that were asked for


def sweep(db: Connection, traces: Traces) -> None:
    for table in tables(db):
        for match in matches(db, traces, table):
            erase(db, match)
    for index in _indexes(db):
        db.execute(f"""INSERT INTO "{index}" ("{index}") VALUES ('optimize')""")


def tables(db: Connection) -> list[str]:
    internal = {f"{index}_{part}" for index in _indexes(db) for part in _FTS_PARTS}
    rows = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    return [name for (name,) in rows if name not in internal]


def text_columns(db: Connection, table: str) -> list[str]:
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
    columns = [c for c in text_columns(db, table) if (c not in _STRUCTURAL if columns is None else c in columns)]
    if not columns:
        return []
    key = _key_columns(db, table)
    selected = ", ".join([*key, *(f'"{column}"' for column in columns), *facts])
    found = []
    for row in candidates(db, traces, f'SELECT {selected} FROM "{table}"', columns, where):
        values = zip(columns, row[len(key) :], strict=False)
        erased = {column: new for column, old in values if (new := erased_value(traces, old)) != old}
        if erased:
            found.append(Match(table, dict(zip(key, row, strict=False)), erased, row[len(key) + len(columns) :]))
    return found


def erase(db: Connection, match: Match) -> None:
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


def erased_value(traces: Traces, value: Any) -> Any:
    """JSON stays JSON."""
    if not isinstance(value, str) or _ID.fullmatch(value):
        return value
    if value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            document = json.loads(value)
            erased = traces.erased_within(document)
            return value if erased == document else json.dumps(erased, ensure_ascii=value.isascii())
    return traces.erased(value)


def _indexes(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'")]


def _key_columns(db: Connection, table: str) -> list[str]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ? AND sql LIKE '%WITHOUT ROWID%'", (table,)).fetchone():
        return ["rowid"]
    return [f'"{name}"' for (name,) in db.execute("SELECT name FROM pragma_table_info(?) WHERE pk", (table,))]
