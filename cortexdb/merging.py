"""Merging duplicates into one memory, the keeper, and undoing that.

A keeper can later be merged into another, so merges form trees. Each function works inside its caller's transaction.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection

from cortexdb import memories, outbox
from cortexdb.model import Memory

MERGED = "merged"  # in a copy's details
PROVENANCE = ("sources", "authors")  # in a keeper's details: its own and its copies'


def merge(db: Connection, keeper_id: str, copy_ids: Sequence[str], consolidation: str, now: float) -> int:
    """Retire those of the copies that are still current, and say how many."""
    keeper = memories.find(db, keeper_id)
    if keeper is None or keeper.valid_until is not None:
        return 0
    found = filter(None, (memories.find(db, id) for id in copy_ids))
    copies = [copy for copy in found if _is_still_a_copy(db, keeper, copy)]
    if not copies:
        return 0
    lengths = [len(keeper.tags), len(keeper.files), *(len(keeper.details.get(name, ())) for name in PROVENANCE)]
    db.execute("INSERT OR IGNORE INTO keepers VALUES (?, ?, ?, ?, ?, ?)", (keeper.id, *lengths, keeper.importance))
    for copy in copies:
        memories.retire(db, copy.id, now, by=keeper.id)
        db.execute(
            f"UPDATE memories SET details = json_set(details, '$.{MERGED}', json('true')) WHERE id = ?", (copy.id,)
        )
        db.execute("REPLACE INTO merges VALUES (?, ?, ?)", (copy.id, keeper.id, consolidation))
        db.execute("DELETE FROM kept_apart WHERE id = ?", (copy.id,))
    db.execute("UPDATE memories SET fired = fired + ? WHERE id = ?", (sum(copy.fired for copy in copies), keeper.id))
    _save(db, keeper, _combined(keeper, copies))
    return len(copies)


def _is_still_a_copy(db: Connection, keeper: Memory, copy: Memory) -> bool:
    """It may have been retired, muted or shared since the merge was planned."""
    return copy.valid_until is None and copy.muted == keeper.muted and may_merge(db, keeper, copy)


def may_merge(db: Connection, keeper: Memory, copy: Memory) -> bool:
    """A merge must not publish what is private, hide what is the team's, or change whose lesson stops a call."""
    if outbox.is_shared(db, keeper.id) != outbox.is_shared(db, copy.id) or outbox.is_read_only(db, copy.id):
        return False
    if keeper.category == "lesson" and (keeper.member, keeper.accepted) != (copy.member, copy.accepted):
        return False
    adds = set(copy.tags) - set(keeper.tags) or set(copy.files) - set(keeper.files)
    return keeper.member is None or not (adds or copy.importance > keeper.importance)  # only its author adds to it


def unmerge(db: Connection, copy_ids: Sequence[str], unfinished: str | None = None) -> int:
    """Make copies current again, for good, and take what they brought from their keepers.

    The keeper `unfinished` is about to lose more copies, and is not rebuilt until then.
    """
    keepers: dict[str, None] = {}
    count = 0
    for id in copy_ids:
        if not (above := _keepers_above(db, id)):
            continue
        db.execute(
            """UPDATE memories SET fired = max(0, fired - (SELECT fired FROM memories WHERE id = ?))
               WHERE id IN (SELECT value FROM json_each(?))""",
            (id, json.dumps(above)),
        )
        _take_back_files(db, id, above)
        memories.retire(db, id, None)
        db.execute(f"UPDATE memories SET details = json_remove(details, '$.{MERGED}') WHERE id = ?", (id,))
        db.execute("DELETE FROM merges WHERE copy = ?", (id,))
        db.execute("INSERT OR IGNORE INTO kept_apart VALUES (?)", (id,))
        keepers[above[0]] = None
        count += 1
    for keeper in keepers.keys() - {unfinished}:
        for id in (keeper, *_keepers_above(db, keeper)):
            _rebuild(db, id)
    return count


def is_kept_apart(db: Connection, id: str) -> bool:
    return db.execute("SELECT 1 FROM kept_apart WHERE id = ?", (id,)).fetchone() is not None


def _keepers_above(db: Connection, id: str) -> list[str]:
    """Nearest first."""
    above = []
    while row := db.execute("SELECT keeper FROM merges WHERE copy = ?", (id,)).fetchone():
        id = row[0]
        if id in above:
            break
        above.append(id)
    return above


def _take_back_files(db: Connection, id: str, keepers: Sequence[str]) -> None:
    """By name, since a keeper's own files can grow in number as they are renamed."""
    copy = memories.find(db, id)
    if copy is None or not copy.files:
        return
    query = """SELECT memories.*, keepers.files AS own FROM keepers JOIN memories USING (id)
               WHERE id IN (SELECT value FROM json_each(?))"""
    for row in db.execute(query, (json.dumps(keepers),)).fetchall():
        keeper = Memory.from_row(row)
        left = [path for place, path in enumerate(keeper.files) if place < row["own"] or path not in copy.files]
        if left != keeper.files:
            memories.set_files(db, keeper, left)
            outbox.note_amended(db, keeper)


def _rebuild(db: Connection, id: str) -> None:
    keeper = memories.find(db, id)
    own = db.execute("SELECT * FROM keepers WHERE id = ?", (id,)).fetchone()
    if keeper is None or own is None:
        return
    details = {name: value for name, value in keeper.details.items() if name not in PROVENANCE}
    details |= {name: keeper.details[name][: own[name]] for name in PROVENANCE if own[name]}
    alone = replace(keeper, details=details)
    if keeper.member is None:
        alone.tags, alone.importance = keeper.tags[: own["tags"]], own["importance"]
    query = "SELECT memories.* FROM merges JOIN memories ON id = copy WHERE keeper = ? ORDER BY merges.rowid"
    if copies := [Memory.from_row(row) for row in db.execute(query, (id,))]:
        _save(db, keeper, _combined(alone, copies))
    else:
        _save(db, keeper, alone)
        db.execute("DELETE FROM keepers WHERE id = ?", (id,))


def _combined(keeper: Memory, copies: Sequence[Memory]) -> Memory:
    everyone = (keeper, *copies)
    details = dict(keeper.details)
    for name, field in zip(PROVENANCE, ("source", "author"), strict=True):
        named = (value for each in everyone for value in (*each.details.get(name, ()), getattr(each, field)))
        details[name] = _extended(details.get(name, ()), named)
    return replace(
        keeper,
        tags=_extended(keeper.tags, (tag for copy in copies for tag in copy.tags)),
        files=_extended(keeper.files, (path for copy in copies for path in copy.files)),
        importance=max(each.importance for each in everyone),
        details=details,
    )


def _extended(own: Sequence[str], more: Iterable[str | None]) -> list[str]:
    known = set(own)
    return [*own, *(value for value in dict.fromkeys(more) if value and value not in known)]


def _save(db: Connection, old: Memory, new: Memory) -> None:
    details, tags = (json.dumps(value, ensure_ascii=False) for value in (new.details, list(new.tags)))
    db.execute(
        "UPDATE memories SET details = ?, tags = ?, importance = ? WHERE id = ?",
        (details, tags, new.importance, new.id),
    )
    relabelled = (list(old.tags), list(old.files)) != (list(new.tags), list(new.files))
    if relabelled:
        memories.set_files(db, new, new.files)  # which indexes it again, tags and all
    if relabelled or old.importance != new.importance:
        outbox.note_amended(db, new)
