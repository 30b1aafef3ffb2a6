"""Finding and erasing a text in the team's Postgres.

Rows are searched on this machine, so the text itself is never sent.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from agent_memory.hub.hub import Hub
from agent_memory.privacy import in_memories
from agent_memory.privacy.erasure import Erasure, Place, excerpt
from agent_memory.privacy.in_databases import IS_HANDOFF
from agent_memory.privacy.traces import FORGOTTEN, Traces
from agent_memory.team.membership import Share
from agent_memory.team.server import TeamServer
from agent_memory.team.team import Team
from cortexdb.model import Reach

_PAGE = 200


class Table(NamedTuple):
    """Where one of the team's tables holds text. All values except `kind` are SQL."""

    kind: str  # what a row is called in a preview
    fields: tuple[str, ...]
    key: str = "id"
    name: str = "id"
    worker: str = "NULL"  # who else may erase from its result and error
    automatic: str = "false"  # whether Atlas wrote the row, so that `forget` may change it too


TABLES = {
    "memories": Table("memory", ("body",)),
    "tasks": Table("task", ("title", "body", "result", "error"), worker="agent_member", automatic=IS_HANDOFF),
    "messages": Table("message", ("subject", "body")),
    "events": Table("event", ("topic", "data")),
    "claims": Table("claim of", ("reason",), key="token::text", name="holder"),
}


class Field(NamedTuple):
    """A field of a row that holds the text."""

    share: Share
    table: str
    key: str
    name: str
    erased: str
    may_erase: bool
    automatic: bool
    place: Place


class BridgedEvents(Protocol):
    """The events in the Postgres of AGENT_PG_DSN."""

    async def find(self, traces: Traces) -> list[Place]: ...
    async def erase(self, traces: Traces) -> None: ...


class SharedText:
    """Implements `privacy.erasure.TeamDatabase`."""

    def __init__(self, hub: Hub, team: Team, bridged: BridgedEvents | None) -> None:
        self._team = team
        self._server = TeamServer(hub, team)
        self._bridged = bridged

    async def find(self, traces: Traces, *, whole: bool) -> list[Field]:
        """Search every shared project. Without `whole`, search only tasks: all else has a full copy on this machine."""
        tables = list(TABLES) if whole else ["tasks"]
        return [field for share in self._server.shares(None) async for field in self._fields(share, tables, traces)]

    async def find_bridged(self, traces: Traces) -> list[Place]:
        return await self._bridged.find(traces) if self._bridged else []

    def is_shared(self, project: str) -> bool:
        return self._team.shared(project) is not None

    def is_reached_by(self, erasure: Erasure) -> bool:
        if erasure.reach is Reach.EVERYWHERE:
            return bool(self._team.membership or self._bridged)
        return erasure.reach is Reach.PROJECT and any(map(self._team.shared, erasure.projects))

    async def erase(self, erasure: Erasure) -> None:
        """Erase it wherever this member has the right to."""
        is_everywhere = erasure.reach is Reach.EVERYWHERE
        tables = list(TABLES) if is_everywhere else ["tasks"]
        shares = [share for share in self._server.shares(None) if erasure.covers(share.project)]
        for share in shares:
            async for field in self._fields(share, tables, erasure.traces):
                if field.may_erase and (is_everywhere or field.automatic):
                    change = (share.id, field.table, field.key, field.name, field.erased)
                    await self._server.value("SELECT atlas.erase_text($1, $2, $3, $4, $5)", *change)
        if is_everywhere and self._bridged:
            await self._bridged.erase(erasure.traces)

    async def _fields(self, share: Share, tables: Sequence[str], traces: Traces) -> AsyncIterator[Field]:
        for name in tables:
            table, after = TABLES[name], ""
            query = f"""SELECT {table.key} AS key, {table.name} AS name, member, {table.worker} AS worker,
                               {table.automatic} AS automatic, (SELECT atlas.is_founder()) AS is_founder,
                               {", ".join(f"{field}::text" for field in table.fields)}
                        FROM atlas.{name} WHERE project = $1 AND {table.key} > $2 ORDER BY 1 LIMIT {_PAGE}"""
            while rows := await self._server.rows(query, share.id, after):
                for field in await asyncio.to_thread(self._search, share, name, rows, traces):
                    yield field
                after = rows[-1]["key"]

    def _search(self, share: Share, table: str, rows: Sequence[Mapping[str, Any]], traces: Traces) -> list[Field]:
        found = []
        for row in rows:
            for name in TABLES[table].fields:
                erased = _erased(table, name, row[name], traces)
                if erased == row[name]:
                    continue
                may_erase = not share.read_only and self._has_right(row, name)
                shown = _wording(erased) if table == "memories" else erased
                place = Place(TABLES[table].kind, row["name"], share.project, excerpt(shown))
                found.append(Field(share, table, row["key"], name, erased, may_erase, row["automatic"], place))
        return found

    def _has_right(self, row: Mapping[str, Any], field: str) -> bool:
        if row["is_founder"] or row["member"] == self._team.member:
            return True
        return row["worker"] == self._team.member and field in ("result", "error")


def _erased(table: str, field: str, value: str | None, traces: Traces) -> Any:
    """The server accepts only the same text with parts left out, so JSON must keep its formatting."""
    if value is None:
        return None
    if table == "memories":
        body = json.loads(value)
        erased = body | {name: traces.erased_within(body[name]) for name in in_memories.FIELDS if name in body}
        return value if erased == body else json.dumps(erased, ensure_ascii=False)
    return traces.erased_value(value) if field == "data" else traces.erased(value)


def _wording(body: str) -> str:
    """What a memory's erased body shows to a person: its text, unless the erasure is in another field."""
    text: str = json.loads(body)["text"]
    return text if FORGOTTEN in text else body
