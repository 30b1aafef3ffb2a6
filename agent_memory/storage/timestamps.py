"""Moving stored timestamps when the clock has been set. In SQL, `shift(timestamp)` gives the seconds to add to one."""

import re
from dataclasses import replace
from sqlite3 import Connection

from cortexdb.model import Memory

# Columns that hold a time, each as "table.column". A deadline moves with the time at which it was set:
# "table.column+deadline".
Timestamps = tuple[str, ...]

COMMON: Timestamps = ("receipts.at", "gauges.at")  # tables that several databases have
CORTEX: Timestamps = (
    "projects.created_at",
    "former_origins.left_at",
    "usage.used_at",
    "tombstones.forgotten_at",
    "erasure_log.erased_at",
    "subjects.since",
    "consolidations.at",
    "reprieves.at",
    "shared_projects.since",
)

# A memory's `at` came from the clock if it is this close to when the memory was stored. Otherwise someone named it.
_STAMPED_WITHIN = 3600
_SHIFT_OF_AT = (
    f"iif({{0}}.member IS NULL AND abs({{0}}.created_at - {{0}}.at) <= {_STAMPED_WITHIN}, shift({{0}}.created_at), 0)"
)
_MOVE_ENDS = f"""
    UPDATE memories SET valid_until = valid_until + coalesce(
        (SELECT {_SHIFT_OF_AT.format("next")} FROM memories AS next
         WHERE next.id = memories.superseded_by AND next.at = memories.valid_until),
        shift(valid_until))
    WHERE ended_by IS NULL AND shift(valid_until)"""
_MOVE_MEMORIES = f"""
    UPDATE memories SET at = at + {_SHIFT_OF_AT.format("memories")}, created_at = created_at + shift(created_at),
                        expires_at = expires_at + shift(created_at)
    WHERE member IS NULL AND shift(created_at)"""


def move(db: Connection, timestamps: Timestamps) -> None:
    """Move these, and the `COMMON` ones that the database has."""
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    common = (timestamp for timestamp in COMMON if timestamp.partition(".")[0] in tables)
    for timestamp in (*common, *timestamps):
        table, *columns = re.split("[.+]", timestamp)
        changes = ", ".join(f"{column} = {column} + shift({columns[0]})" for column in columns)
        db.execute(f"UPDATE {table} SET {changes} WHERE shift({columns[0]})")


def retimed(memory: Memory, seconds: float) -> Memory:
    """The memory as it would be if the clock had been `seconds` ahead when it was stored."""
    assert memory.at is not None
    assert memory.created_at is not None
    is_stamped = abs(memory.created_at - memory.at) <= _STAMPED_WITHIN
    return replace(
        memory,
        at=memory.at + seconds if is_stamped else memory.at,
        created_at=memory.created_at + seconds,
        valid_until=memory.valid_until and memory.valid_until + seconds,
        expires_at=memory.expires_at and memory.expires_at + seconds,
    )


def move_cortex(db: Connection) -> None:
    """Move all of CortexDB's."""
    move(db, CORTEX)
    db.execute(_MOVE_ENDS)
    db.execute(_MOVE_MEMORIES)
