"""Bringing this machine's copy of a shared row into line with what was erased from the row in Postgres."""

import json
from sqlite3 import Connection

from agent_memory.privacy.traces import FORGOTTEN
from cortexdb.redact import scrub, scrub_all


def take_erasure(db: Connection, table: str, project: str, shared: dict[str, str]) -> bool:
    """`shared` has the row's id and texts. Says whether the file may still hold the erased text in a free page."""
    id = shared["id"]
    erased = {field: text for field, text in shared.items() if field != "id" and FORGOTTEN in text}
    if table == "tasks":
        return _update_task(db, project, id, erased)
    if table == "claims":
        query = "UPDATE team_claims SET reason = ? WHERE project = ? AND token = ? AND NOT automatic"
        db.execute(query, (scrub(shared["reason"]), project, id))
        return True  # these copies are replaced all the time, so this one may have been already
    query = f"SELECT * FROM {table} WHERE id = ? AND project = ? AND place = 'team'"
    if not (copy := db.execute(query, (id, project)).fetchone()):
        return False
    merged = {field: _merged(field, copy[field], text) for field, text in erased.items()}
    changed = {field: text for field, text in merged.items() if text != copy[field]}
    for field, text in changed.items():
        db.execute(f"UPDATE {table} SET {field} = ? WHERE id = ?", (text, id))
    return bool(changed)


def _update_task(db: Connection, project: str, id: str, erased: dict[str, str]) -> bool:
    if not (row := db.execute("SELECT task FROM team_tasks WHERE id = ? AND project = ?", (id, project)).fetchone()):
        return False
    copy = json.loads(row[0])
    updated = copy | {field: _merged(field, copy[field], text) for field, text in erased.items()}
    db.execute("UPDATE team_tasks SET task = ? WHERE id = ?", (json.dumps(updated), id))
    return bool(updated != copy)


def _merged(field: str, copy: str, shared: str) -> str:
    """This member may have erased something else from the copy, which must not come back."""
    is_json = field == "data"
    shared = _scrubbed_json(shared) if is_json else scrub(shared)
    if FORGOTTEN not in copy or _is_erasure(shared, copy):
        return shared
    if _is_erasure(copy, shared):
        return copy
    return json.dumps(FORGOTTEN) if is_json else FORGOTTEN


def _scrubbed_json(text: str) -> str:
    try:
        return json.dumps(scrub_all(json.loads(text)), allow_nan=False)
    except (ValueError, RecursionError):  # a member can erase a quotation mark with psql
        return json.dumps(FORGOTTEN)


def _is_erasure(erased: str, original: str) -> bool:
    """Whether all that is left in `erased` is in `original`, in that order."""
    position = 0
    for piece in erased.split(FORGOTTEN):
        if (position := original.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True
