"""Erasing a text from the team's Postgres, and following what other members have erased there.

Rows are searched on this machine, so the text itself is never sent.
"""

import asyncio
import importlib
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from sqlite3 import Connection
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.privacy import in_memories
from agent_memory.privacy.erasure import Erasure, Place, excerpt
from agent_memory.privacy.in_databases import IS_HANDOFF
from agent_memory.privacy.traces import FORGOTTEN, Traces
from agent_memory.team import erased_copies
from agent_memory.team.changes import BEGINNING, Cursor
from agent_memory.team.membership import Share
from agent_memory.team.server import TeamServer
from cortexdb.model import Reach

_PAGE = 200


class Relation(NamedTuple):
    """Its values but `kind` and `fields` are SQL expressions over a row."""

    kind: str
    fields: tuple[str, ...]
    key: str = "id"
    name: str = "id"
    worker: str = "NULL"  # who else may erase from its result and error
    automatic: str = "false"


_RELATIONS = {
    "memories": Relation("memory", ("body",)),
    "tasks": Relation("task", ("title", "body", "result", "error"), worker="agent_member", automatic=IS_HANDOFF),
    "messages": Relation("message", ("subject", "body")),
    "events": Relation("event", ("topic", "data")),
    "claims": Relation("claim of", ("reason",), key="token::text", name="holder"),
}
# The daemons that hold copies of them.
_KEEPERS = {"tasks": "agent_taskqueue", "messages": "agent_msgqueue", "events": "pg_broadcast", "claims": "agent_coord"}


class Field(NamedTuple):
    """One that holds a trace."""

    share: Share
    relation: str
    key: str
    name: str
    erased: str
    may_erase: bool
    automatic: bool
    place: Place


class SharedText:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._server = TeamServer(hub, hub.team)
        self._feed = self._server.feed("erased_rows", "relation, id")
        self._cursors: dict[str, Cursor] = {}  # not saved: reading them all again changes nothing

    async def find(self, traces: Traces, *, whole: bool) -> list[Field]:
        """In every shared project; unless `whole` is set, only in tasks, of which this machine has no full copy."""
        relations = list(_RELATIONS) if whole else ["tasks"]
        return [field for share in self._server.shares(None) async for field in self._fields(share, relations, traces)]

    async def find_bridged(self, traces: Traces) -> list[Place]:
        dsn = self._hub.settings.pg_dsn
        return list(await (await _bridged_events()).find(dsn, traces)) if dsn else []

    def is_shared(self, project: str) -> bool:
        return self._hub.team.shared(project) is not None

    def is_reached_by(self, erasure: Erasure) -> bool:
        if erasure.reach is Reach.EVERYWHERE:
            return bool(self._hub.team.membership or self._hub.settings.pg_dsn)
        return erasure.reach is Reach.PROJECT and any(map(self._hub.team.shared, erasure.projects))

    async def erase(self, erasure: Erasure) -> None:
        """As far as this member has the right."""
        is_everywhere = erasure.reach is Reach.EVERYWHERE
        for share in (share for share in self._server.shares(None) if erasure.covers(share.project)):
            async for field in self._fields(share, list(_RELATIONS) if is_everywhere else ["tasks"], erasure.traces):
                if field.may_erase and (is_everywhere or field.automatic):
                    change = (share.id, field.relation, field.key, field.name, field.erased)
                    await self._server.value("SELECT atlas.erase_text($1, $2, $3, $4, $5)", *change)
        if is_everywhere and (dsn := self._hub.settings.pg_dsn):
            await (await _bridged_events()).erase(dsn, erasure.traces)

    async def follow(self) -> NoReturn:
        async def drop_unshared() -> None:
            self._cursors = {id: each for id, each in self._cursors.items() if self._hub.team.with_id(id)}

        await self._server.follow(Topic.ERASURES, self._update_copies, drop_unshared)

    async def _fields(self, share: Share, relations: Sequence[str], traces: Traces) -> AsyncIterator[Field]:
        for name in relations:
            relation, after = _RELATIONS[name], ""
            query = f"""SELECT {relation.key} AS key, {relation.name} AS name, member, {relation.worker} AS worker,
                               {relation.automatic} AS automatic, (SELECT atlas.is_founder()) AS is_founder,
                               {", ".join(f"{field}::text" for field in relation.fields)}
                        FROM atlas.{name} WHERE project = $1 AND {relation.key} > $2 ORDER BY 1 LIMIT {_PAGE}"""
            while rows := await self._server.rows(query, share.id, after):
                for field in await asyncio.to_thread(self._holding, share, name, rows, traces):
                    yield field
                after = rows[-1]["key"]

    def _holding(self, share: Share, table: str, rows: Sequence[Mapping[str, Any]], traces: Traces) -> list[Field]:
        relation, me, found = _RELATIONS[table], self._hub.team.member, []
        for row in rows:
            for name in relation.fields:
                if (erased := _erased(table, name, row[name], traces)) != row[name]:
                    is_own = me == row["member"] or (me == row["worker"] and name in ("result", "error"))
                    may_erase = (is_own or row["is_founder"]) and not share.read_only
                    shown = erased if table != "memories" else _wording(erased)
                    place = Place(relation.kind, row["name"], share.project, excerpt(shown))
                    found.append(Field(share, table, row["key"], name, erased, may_erase, row["automatic"], place))
        return found

    async def _update_copies(self, share: Share) -> None:
        async for page in self._feed.pages(share.id, self._cursors.get(share.id, BEGINNING)):
            for table in _KEEPERS:
                if keys := [row["id"] for row in page.rows if row["relation"] == table]:
                    await self._copy_again(share, table, keys)
            self._cursors[share.id] = page.cursor

    async def _copy_again(self, share: Share, table: str, keys: Sequence[str]) -> None:
        daemon = self._hub.daemons[_KEEPERS[table]]
        daemon.require_running()
        relation = _RELATIONS[table]
        store = next(each.store for each in self._hub.running(Component) if each.database and each in daemon.components)
        query = f"""SELECT {relation.key} AS id, {", ".join(relation.fields)} FROM atlas.{table}
                    WHERE project = $1 AND {relation.key} = ANY ($2::text[])"""
        rows = await self._server.rows(query, share.id, keys)
        if await store.write(partial(_take, share.project, table, rows)):
            await store.write(lambda _: None, then_truncate_log=True)


async def _bridged_events() -> ModuleType:
    """It imports asyncpg, which most services never need."""
    return await asyncio.to_thread(importlib.import_module, "agent_memory.coordination.events.erasure")


def _erased(table: str, field: str, value: str | None, traces: Traces) -> Any:
    """Postgres takes only the same text with parts left out, so JSON must be written as it was."""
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


def _take(project: str, table: str, rows: Sequence[Mapping[str, Any]], db: Connection) -> bool:
    changed = [erased_copies.take_erasure(db, table, project, dict(row)) for row in rows]
    return any(changed)
