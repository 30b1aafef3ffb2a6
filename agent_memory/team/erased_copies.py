"""When a member erases text from a row in Postgres, every other member erases it from their own copy of the row."""

import json
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import Any, ClassVar

from agent_memory.errors import Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.privacy.traces import FORGOTTEN
from agent_memory.team.changes import BEGINNING, Cursor
from agent_memory.team.erasure import TABLES
from agent_memory.team.membership import Share
from agent_memory.team.server import Mirror
from agent_memory.team.team import Team
from cortexdb.redact import scrub, scrub_all

_COPIED_TABLES = ("tasks", "messages", "events", "claims")  # an erased memory comes by replication

Texts = Mapping[str, str]  # the columns of a row in Postgres that can hold text, by name


class TeamCopies(Component):
    """A component whose database holds copies of the rows of one of the team's tables."""

    team_table: ClassVar[str]

    def erase_from_copy(self, db: Connection, project: str, id: str, texts: Texts) -> bool:
        """Bring one copy into line with the erased row. True if the erased text may still be in SQLite's log."""
        raise NotImplementedError

    async def erase_from_copies(self, project: str, rows: Mapping[str, Texts]) -> None:
        def work(db: Connection) -> list[bool]:
            return [self.erase_from_copy(db, project, id, texts) for id, texts in rows.items()]

        if any(await self.store.write(work)):
            await self.store.write(lambda _: None, then_truncate_log=True)


class ErasureFollower(Mirror):
    """Reads which rows have been erased from, and hands each to the component that has a copy."""

    topic = Topic.ERASURES

    def __init__(self, hub: Hub, team: Team) -> None:
        super().__init__(hub, team)
        self._feed = self.server.feed("erased_rows", "relation, id")
        self._cursors: dict[str, Cursor] = {}  # not saved: reading them all again changes nothing

    async def sync(self, share: Share) -> None:
        async for page in self._feed.pages(share.id, self._cursors.get(share.id, BEGINNING)):
            for table in _COPIED_TABLES:
                if ids := [row["id"] for row in page.rows if row["relation"] == table]:
                    await self._holder(table).erase_from_copies(share.project, await self._read(share, table, ids))
            self._cursors[share.id] = page.cursor

    async def drop_unshared(self) -> None:
        self._cursors = {id: cursor for id, cursor in self._cursors.items() if self._team.with_id(id)}

    def _holder(self, table: str) -> TeamCopies:
        for holder in self._hub.running(TeamCopies):
            if holder.team_table == table:
                return holder
        raise Unavailable(f"The daemon that holds the team's {table} is down.")

    async def _read(self, share: Share, name: str, ids: Sequence[str]) -> dict[str, Texts]:
        table = TABLES[name]
        query = f"""SELECT {table.key} AS id, {", ".join(table.fields)} FROM atlas.{name}
                    WHERE project = $1 AND {table.key} = ANY ($2::text[])"""
        rows = await self.server.rows(query, share.id, ids)
        return {row["id"]: {field: row[field] for field in table.fields} for row in rows}


def changes_to(copy: Mapping[str, Any], texts: Texts) -> dict[str, str]:
    """The fields of a copy that must change, with their new values."""
    merged = {field: _merged(field, copy[field], text) for field, text in texts.items() if FORGOTTEN in text}
    return {field: text for field, text in merged.items() if text != copy[field]}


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
