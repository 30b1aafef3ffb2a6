"""Memories whose text has changed on the disk. SQLite keeps no checksums, but each memory has its text's digest."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from agent_memory.backups import contents, inspection, keys, workspace
from agent_memory.config import Settings
from agent_memory.errors import AtlasError
from agent_memory.text.words import counted
from cortexdb.model import digest

_MOST_NAMED = 5


def find(cortex: sqlite3.Connection) -> dict[str, str]:
    """Each one's id, with its text as it is now."""
    rows = cortex.execute("SELECT id, CAST(text AS BLOB), CAST(digest AS BLOB) FROM memories")
    texts = ((id, (text or b"").decode(errors="replace"), stored) for id, text, stored in rows)
    return {id: text for id, text, stored in texts if digest(text).encode() != stored}


def mend(settings: Settings, backups: Sequence[Path]) -> str | None:
    """Take their text from a backup, and leave all else as it is. Gives what to tell the user."""
    path = contents.place(settings, contents.CORTEX)
    with closing(inspection.connect(path)) as db:
        altered = find(db)
    if not altered or inspection.damage(path, contents.CORTEX):
        return None
    with closing(sqlite3.connect(path)) as db, db:
        query = "SELECT CAST(digest AS BLOB) FROM memories WHERE id = ?"
        originals = _originals(settings, backups, {id: db.execute(query, (id,)).fetchone()[0] for id in altered})
        # One that no backup has is taken as it is, so that it can be read and is reported only once.
        rows = [(text, digest(text), id) for id, text in (altered | originals).items()]
        db.executemany("UPDATE memories SET text = ?, digest = ? WHERE id = ?", rows)
    text = f"Atlas found that the text of {counted(len(altered), 'memory', 'memories')} had changed on the disk"
    if left := sorted(altered.keys() - originals.keys()):
        return f"{text}. No backup has {', '.join(left[:_MOST_NAMED])}: check each with `agent-memory get ID`."
    return f"{text}, and restored it from a backup."


def _originals(settings: Settings, backups: Sequence[Path], digests: dict[str, bytes]) -> dict[str, str]:
    from agent_memory.backups import archive

    found: dict[str, str] = {}
    for backup in backups:
        folder = workspace.afresh(workspace.taking(settings))
        with suppress(AtlasError, OSError):
            archive.unpack(backup, keys.available(settings), folder)
            with closing(inspection.connect(folder / contents.CORTEX)) as db:
                for id in digests.keys() - found.keys():
                    for (data,) in db.execute("SELECT CAST(text AS BLOB) FROM memories WHERE id = ?", (id,)):
                        if digest(text := data.decode(errors="replace")).encode() == digests[id]:
                            found[id] = text
        if len(found) == len(digests):
            break
    return found
