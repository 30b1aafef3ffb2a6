"""Searching all that Atlas holds for a text: to preview an erasure, and to say what remains after one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from sqlite3 import Connection

from agent_memory.errors import AtlasError
from agent_memory.hub.component import Component
from agent_memory.hub.daemon import State
from agent_memory.hub.hub import Hub
from agent_memory.privacy import in_databases, in_files, in_memories, in_passages
from agent_memory.privacy.erasure import BackupLedger, Erasable, Found, Place, TeamDatabase, excerpt
from agent_memory.privacy.traces import Traces
from agent_memory.storage.store import Store
from cortexdb import outbox
from cortexdb.database import held_logs
from cortexdb.model import FILE_COPIES, PASSAGE, Memory

_MOST_NAMED = 5  # places of one kind, in a sentence


def open_stores(hub: Hub) -> list[Store]:
    """The writer of each running daemon's database, and CortexDB's last."""
    return [*(component.store for component in hub.running(Component) if component.database), hub.cortex]


def daemons_down(hub: Hub) -> list[str]:
    """The daemons that may hold text, and are not running. md_indexer keeps its text in CortexDB."""
    return [
        name
        for name, daemon in hub.daemons.items()
        if daemon.state is not State.RUNNING
        and (name == "md_indexer" or any(getattr(component, "database", None) for component in daemon.components))
    ]


class TextSearch:
    """A `whole` search also reads what is slow to search: names, files that were set aside, and all of Postgres."""

    def __init__(self, hub: Hub, team: TeamDatabase, ledger: BackupLedger) -> None:
        self._hub = hub
        self._team = team
        self._ledger = ledger

    async def remains(self, traces: Traces, forgotten: Sequence[Memory], remedy: str, *, whole: bool) -> list[str]:
        """A sentence for each kind of place that still holds the text."""
        found = await self.find(traces, forgotten, whole=whole)
        return [*(f"It stays in {place}. {remedy}" for place in self._describe(found.places)), *found.out_of_reach]

    async def find(self, traces: Traces, forgotten: Sequence[Memory], *, whole: bool) -> Found:
        hub = self._hub
        found = Found([], [])
        await self._search_databases(found, traces, whole)
        quoting = await hub.cortex.read(lambda db: in_memories.find(db, traces))
        found.places.extend(_place_of(memory, traces) for memory in quoting if memory.category not in FILE_COPIES)
        if whole:
            cut = await hub.cortex.read(lambda db: list(in_passages.erased_across_cuts(db, traces)))
            found.places.extend(_place_of(passage, traces) for passage in cut)
        await asyncio.to_thread(self._search_files, found, traces, whole)
        for owner in hub.running(Erasable):
            await owner.search_files(found, traces, forgotten)
        await self._search_postgres(found, traces, whole)

        found.out_of_reach.extend(dict.fromkeys(_originals([*forgotten, *quoting])))
        found.out_of_reach.extend(await hub.cortex.read(partial(self._kept_by_teammates, forgotten)))
        found.out_of_reach.extend(await asyncio.to_thread(list, self._unsearched()))
        return Found(_distinct(found.places), found.out_of_reach)

    async def _search_databases(self, found: Found, traces: Traces, whole: bool) -> None:
        for store in open_stores(self._hub):
            found.places.extend(await store.read(partial(in_databases.find, traces=traces)))
            if whole:
                for table in await store.read(partial(in_databases.find_in_names, traces=traces)):
                    remark = f"It stays in a name or path in the table {table}, since those are never changed."
                    found.out_of_reach.append(remark)

    def _search_files(self, found: Found, traces: Traces, whole: bool) -> None:
        settings = self._hub.settings
        found.places.extend(in_files.find(settings, traces, set_aside=whole))
        if not whole and in_files.is_anything_set_aside(settings):
            remark = f"It may stay in {settings.aside_dir}. `agent-memory erase` searches those old files."
            found.out_of_reach.append(remark)

    async def _search_postgres(self, found: Found, traces: Traces, whole: bool) -> None:
        """Unless the search is `whole`, the team's memories, messages and events are judged by their copies here."""
        try:
            fields = await self._team.find(traces, whole=whole)
            places = await self._team.find_bridged(traces) if whole else []
        except AtlasError as error:
            later = " It is erased there once that answers." if whole else ""
            found.out_of_reach.append(f"Postgres could not be searched for it.{later} {error}")
            return
        places += [field.place for field in fields if field.may_erase]
        listed = {place.name for place in found.places if place.kind in ("session state", "event")}
        found.places.extend(place for place in places if place.name not in listed)
        found.out_of_reach.extend(
            f"It stays with the team in {place}. Only its author or a founder can erase it there."
            for place in self._describe(field.place for field in fields if not field.may_erase)
        )

    def _kept_by_teammates(self, forgotten: Sequence[Memory], db: Connection) -> list[str]:
        projects = {memory.project for memory in forgotten if memory.category == "commit"}
        if all(outbox.is_founder(db, project) for project in projects if self._team.is_shared(project)):
            return []
        return ["Teammates keep their own memories of that commit, unless a founder forgets it."]

    def _unsearched(self) -> Iterator[str]:
        settings = self._hub.settings
        if down := daemons_down(self._hub):
            yield f"{', '.join(down)} is down, and the text stays until that runs. Run `agent-memory doctor`."
        for path in sorted(held_logs()):
            if path.parent in (settings.memory_dir, settings.cortex_dir):
                yield f"A program is reading {path}, whose WAL holds the text until it has finished."
        with suppress(OSError):
            if self._ledger.has_backups():
                yield (
                    f"It may stay inside older backups, encrypted, for as long as they are in {settings.backup_dir}. "
                    "No restore brings it back."
                )

    def _describe(self, places: Iterable[Place]) -> Iterator[str]:
        """A phrase for each kind of place in each project, such as "task 1a2b, 3c4d (shop)"."""
        groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for place in _distinct(places):
            project = self._hub.projects.name(place.project) if place.project else None
            groups[place.kind, project].append(place.name)
        for (kind, project), names in groups.items():
            words = [kind, ", ".join(names[:_MOST_NAMED])]
            if len(names) > _MOST_NAMED:
                words.append(f"and {len(names) - _MOST_NAMED:,} more")
            if project:
                words.append(f"({project})")
            yield " ".join(filter(None, words))


def _distinct(places: Iterable[Place]) -> list[Place]:
    """A conversation's many entries are one place, and so are a shared row and its copy on this machine."""
    return list({(place.kind, place.name, place.project): place for place in places}.values())


def _place_of(memory: Memory, traces: Traces) -> Place:
    kind = {"session": "session state", PASSAGE: "passage"}.get(memory.category, "memory")
    return Place(kind, memory.id, memory.project, excerpt(traces.erased(memory.text)))


def _originals(copies: Sequence[Memory]) -> Iterator[str]:
    """What these memories were copied from, which Atlas does not change."""
    for memory in copies:
        if memory.category == "directive":
            yield f"It stays in {memory.source.partition('#')[0]}, which Atlas only reads. Edit that file."
        elif memory.category == "commit":
            yield f"Git still has commit {(memory.commit or '')[:7]}."
        elif memory.details.get("imported"):
            yield f"Atlas only reads {memory.source.partition(':')[2]}. Edit that file if it still has the text."
