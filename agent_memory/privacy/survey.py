"""Where a text is: before an erasure, to show what it would change, and after one, to say what remains."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection

from agent_memory.backups import snapshots
from agent_memory.errors import AtlasError
from agent_memory.hub.hub import Hub
from agent_memory.notes.writer import NoteWriter
from agent_memory.privacy import places, quotations, raw_files, tables
from agent_memory.privacy.eraser import down, stores
from agent_memory.privacy.places import Place
from agent_memory.privacy.traces import Traces
from agent_memory.team.erasure import SharedText
from cortexdb import outbox
from cortexdb.database import held_logs
from cortexdb.model import Memory


@dataclass(slots=True)
class Survey:
    erasable: list[Place] = field(default_factory=list)  # by an erasure that reaches everywhere
    beyond: list[str] = field(default_factory=list)  # sentences about what no erasure of this member's reaches

    def remains(self, hub: Hub, remedy: str) -> list[str]:
        held = places.described(self.erasable, hub.projects.name)
        return [*(f"It stays in {place}. {remedy}" for place in held), *self.beyond]


async def survey(hub: Hub, shared: SharedText, traces: Traces, forgotten: Sequence[Memory], *, whole: bool) -> Survey:
    """Unless `whole` is set, it judges the team's memories, messages and events by their copies here."""
    found = Survey()
    for store in stores(hub):
        found.erasable += await store.read(partial(tables.find, traces=traces))
        for table in await store.read(partial(tables.find_in_names, traces=traces)) if whole else ():
            found.beyond.append(f"It stays in a name or path in the table {table}, since those are never changed.")
    quoting = await hub.cortex.read(lambda db: quotations.quoting(db, traces))
    found.erasable += [_place(memory, traces) for memory in quoting if memory.category not in ("section", "directive")]
    found.erasable += await asyncio.to_thread(raw_files.find, hub.settings, traces, set_aside=whole)
    if not whole and await asyncio.to_thread(raw_files.is_anything_set_aside, hub.settings):
        found.beyond.append(f"It may stay in {hub.settings.aside_dir}. `agent-memory erase` searches those old files.")
    if "md_writer" not in down(hub):
        notes, named = await hub.get(NoteWriter).holding(traces, forgotten)
        found.erasable += notes
        found.beyond += [f"It stays in the name of {label}. Rename that file." for label in named]
    await _add_the_teams(hub, shared, traces, found, whole=whole)
    found.beyond += dict.fromkeys(_originals([*forgotten, *quoting]))
    found.beyond += await hub.cortex.read(partial(_at_teammates, hub, forgotten))
    found.beyond += await asyncio.to_thread(list, _out_of_reach(hub))
    found.erasable = places.distinct(found.erasable)
    return found


def _place(memory: Memory, traces: Traces) -> Place:
    kind = "session state" if memory.category == "session" else "memory"
    return Place(kind, memory.id, memory.project, places.excerpt(traces.erased(memory.text)))


async def _add_the_teams(hub: Hub, shared: SharedText, traces: Traces, found: Survey, *, whole: bool) -> None:
    try:
        fields = await shared.find(traces, whole=whole)
        bridged = await shared.find_bridged(traces) if whole else []
    except AtlasError as error:
        later = " It is erased there once that answers." if whole else ""
        found.beyond.append(f"Postgres could not be searched for it.{later} {error}")
        return
    copied = {place.name for place in found.erasable if place.kind in ("session state", "event")}
    erasable = [*bridged, *(each.place for each in fields if each.may_erase)]
    found.erasable += [place for place in erasable if place.name not in copied]
    for place in places.described((each.place for each in fields if not each.may_erase), hub.projects.name):
        found.beyond.append(f"It stays with the team in {place}. Only its author or a founder can erase it there.")


def _originals(copies: Sequence[Memory]) -> Iterator[str]:
    """What these memories were copied from."""
    for memory in copies:
        if memory.category == "directive":
            yield f"It stays in {memory.source.partition('#')[0]}, which Atlas only reads. Edit that file."
        elif memory.category == "commit":
            yield f"Git still has commit {(memory.commit or '')[:7]}."
        elif memory.details.get("imported"):
            yield f"Atlas only reads {memory.source.partition(':')[2]}. Edit that file if it still has the text."


def _at_teammates(hub: Hub, forgotten: Sequence[Memory], db: Connection) -> list[str]:
    shared = {each.project for each in forgotten if each.category == "commit" and hub.team.shared(each.project)}
    if all(outbox.is_founder(db, project) for project in shared):
        return []
    return ["Teammates keep their own memories of that commit, unless a founder forgets it."]


def _out_of_reach(hub: Hub) -> Iterator[str]:
    settings = hub.settings
    if absent := down(hub):
        yield f"{', '.join(absent)} is down, and the text stays until that runs. Run `agent-memory doctor`."
    for path in sorted(held_logs()):
        if path.parent in (settings.memory_dir, settings.cortex_dir):
            yield f"A program is reading {path}, whose WAL holds the text until it has finished."
    with suppress(OSError):
        if snapshots.made_here(settings):
            yield (
                f"It may stay inside older backups, encrypted, for as long as they are in {settings.backup_dir}. "
                "No restore brings it back."
            )
