"""Erasing forgotten memories' text from wherever else it has come to be. Cut off at any point, it can run again."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from agent_memory import files
from agent_memory.backups import inspection, ledger, snapshots
from agent_memory.config import Settings
from agent_memory.core import passages, sweeping
from agent_memory.core.hub import Hub
from agent_memory.core.traces import Traces, is_distinctive
from agent_memory.daemons.md_writer import MdWriter
from agent_memory.daemons.session_journal import SessionJournal
from agent_memory.daemons.session_journal import store as journal
from agent_memory.errors import AtlasError
from agent_memory.runtime.bus import Topic
from agent_memory.runtime.supervisor import State
from agent_memory.spool import REFUSED
from agent_memory.tags import STANDING_ORDER
from cortexdb import memories, outbox, search
from cortexdb.database import held_logs
from cortexdb.model import Memory, digest

_COPIES = ("section", "directive")  # of files
_REQUESTS = ("Goal: ", "Then asked: ")  # the lines of a drawn summary that quote the user
_MOST_PASSAGES = 200  # of one memory, since each is sought in every row
_PATIENCE = 5.0
_MOST_NAMED = 5


def awaited(hub: Hub) -> list[str]:
    """The daemons that may hold text, and are down."""
    holders = {name: each for name, each in hub.daemons.items() if each.daemon.database or name == "md_indexer"}
    return [name for name, each in holders.items() if each.state is not State.RUNNING]


async def finish(hub: Hub) -> list[str]:
    """Carry out the queued erasures, and say where any of their text remains."""
    last, forgotten = await hub.cortex.read(memories.queued_erasures)
    if not forgotten:
        return []
    async with hub.backup_lock:
        remains = await _erase(hub, last, forgotten)
    return [*remains, *await asyncio.to_thread(_copies, hub.settings, forgotten)]


async def _erase(hub: Hub, last: int, forgotten: list[Memory]) -> list[str]:
    await hub.cortex.write(lambda db: _bury_passages(db, forgotten, hub.clock()))
    down = awaited(hub)
    names = [] if MdWriter.name in down else await hub.daemon(MdWriter).promoted_names(forgotten)
    traces = await asyncio.to_thread(_traces, forgotten, names)

    # Each place is cleared before those that are derived from it.
    await _erase_from_conversations(hub, traces)
    for daemon in hub.running():
        daemon.erase(traces)
    if SessionJournal.name not in down and (drawn := [str(m.key) for m in forgotten if _is_drawn(m)]):
        await hub.daemon(SessionJournal).store.write(lambda db: journal.drop_entries(db, drawn))
    stores = [daemon.store for daemon in hub.running() if daemon.database]
    await asyncio.gather(*(store.write(partial(sweeping.sweep, traces=traces)) for store in stores))
    hub.bus.wake(Topic.FORGOTTEN)
    await _erase_from_conversations(hub, traces)  # its locks wait for a summary that was being drawn
    await hub.cortex.write(lambda db: _erase_from_cortex(db, traces, {m.project for m in forgotten}, hub.clock()))
    await hub.bus.settle(Topic.BOARDS, _PATIENCE)
    sections = [memory for memory in forgotten if memory.category == "section"]
    remains = [] if MdWriter.name in down else await hub.daemon(MdWriter).erase_from_files(traces, forgotten)
    await hub.bus.settle(Topic.FILES, _PATIENCE)
    hub.bus.wake(Topic.FORGOTTEN)  # for whatever was read from CortexDB meanwhile
    await asyncio.to_thread(_erase_from_logs, hub.settings, traces)
    remains += await _keep_out_of_restores(hub)

    def conclude(db: Connection) -> None:
        for section in sections:
            _forget_what_is_left(db, section, hub.clock())
        memories.compact_index(db)
        if not down:
            memories.finish_erasures(db, last)

    purges = [store.write(lambda _: None, then_truncate_log=True) for store in stores]
    await asyncio.gather(hub.cortex.write(conclude, then_truncate_log=True), *purges)
    others = await hub.cortex.read(lambda db: [m.id for m in _quoting(db, traces) if m.category not in _COPIES])
    return [*remains, *_remains(hub.settings, forgotten, others, down)]


async def _keep_out_of_restores(hub: Hub) -> list[str]:
    try:
        if await asyncio.to_thread(snapshots.in_folder, hub.settings.backup_dir):
            store, tombstones = await hub.cortex.read(lambda db: (inspection.identity(db), ledger.in_store(db)))
            await asyncio.to_thread(ledger.record, hub.settings, store, tombstones)
    except (AtlasError, OSError) as error:
        return [f"If the store is lost, a restore may bring it back, since this could not be noted: {error}"]
    return []


def _copies(settings: Settings, forgotten: Sequence[Memory]) -> list[str]:
    """The copies of the whole store, which nothing is erased from."""
    remains, stored = [], min(memory.created_at or 0 for memory in forgotten)
    with suppress(OSError):
        here = snapshots.location(settings)
        if any(each.location == here and each.at >= int(stored) for each in snapshots.in_folder(settings.backup_dir)):
            remains.append("It stays inside older backups, encrypted, until they rotate.")
        if any(settings.aside_dir.iterdir()):
            remains.append(f"Nothing is erased from the old files in {settings.aside_dir}. Delete them if need be.")
    return remains


def _is_drawn(memory: Memory) -> bool:
    """Such a summary would be drawn again from its journal."""
    return memory.category == "session" and not memory.source.startswith("agent:")


def _texts(memory: Memory) -> Iterator[str]:
    yield memory.text
    details = memory.details
    parts = [details.get("rationale", ""), *details.get("next_steps", ()), *details.get("open_questions", ())]
    if _is_drawn(memory):
        parts = [line.partition(": ")[2] for line in memory.text.split("\n") if line.startswith(_REQUESTS)]
    elif memory.category == "session":
        yield details.get("summary", "")
    elif memory.category == "decision":
        yield memory.text.removesuffix(f"\nWhy: {details.get('rationale')}")
    elif memory.category == "commit":
        parts = [memory.text.rpartition("\n\n")[0]]
    elif memory.category in _COPIES and is_distinctive(body := memory.text.partition("\n")[2]):
        yield body
    yield from (part for part in parts if len(part) >= passages.SHORTEST_SENTENCE and is_distinctive(part))


def _passages(memory: Memory) -> set[str]:
    """Its lines and sentences, without the labels, headings and lists of files that Atlas put around them."""
    details, text = memory.details, memory.text
    if _is_drawn(memory) and not details.get("imported"):
        text = "\n".join(line.partition(": ")[2] for line in text.split("\n") if line.startswith(_REQUESTS))
    elif memory.category == "session":
        text = details.get("summary", "")
    elif memory.category == "decision":
        text = text.replace("\nWhy: ", "\n\n")
    elif memory.category == "commit":
        text = text.partition("\n")[0]  # its trailers are every commit's
    elif memory.category == "fix":  # its commands and errors are in the journal in their own right
        text = ""
    elif memory.category in _COPIES and ("#" in memory.source or memory.category == "directive"):
        text = text.partition("\n")[2]
    return set(passages.telling(text))


def _traces(forgotten: Sequence[Memory], names: Sequence[str]) -> Traces:
    texts = list(filter(is_distinctive, names))
    for memory in forgotten:
        texts += [*_texts(memory), *sorted(_passages(memory), key=len)[-_MOST_PASSAGES:]]
    return Traces(texts)


def _bury_passages(db: Connection, forgotten: Sequence[Memory], now: float) -> None:
    """A tombstone for each, so that an import knows it under another heading or among other words."""
    for memory in forgotten:
        body = [memory.text.partition("\n")[2]] if memory.details.get("imported") else []
        for mark in {passages.mark(text) for text in (*_texts(memory), *_passages(memory), *body) if text}:
            memories.bury(db, digest(memory.project + mark)[:16], memory.project, mark, now)


async def _erase_from_conversations(hub: Hub, traces: Traces) -> None:
    for conversation in list(hub.conversations.live.values()):
        async with conversation.lock:
            conversation.work = traces.erased(conversation.work)
            conversation.waiting[:] = map(traces.erased, conversation.waiting)


def _quoting(db: Connection, traces: Traces) -> list[Memory]:
    rows = sweeping.candidates(db, traces, "SELECT * FROM memories", ("text", "details"))
    return [Memory.from_row(row) for row in rows if traces.spans(row["text"]) or traces.spans(row["details"])]


def _erase_from_cortex(db: Connection, traces: Traces, projects: set[str], now: float) -> None:
    """A memory that someone stored in its own right is theirs. Summaries and what Atlas learned only quote."""
    for memory in _quoting(db, traces):
        is_mostly_it = 2 * sum(end - start for start, end in traces.spans(memory.text)) > len(memory.text)
        is_order = STANDING_ORDER in memory.tags and not outbox.is_read_only(db, memory.id)
        if is_order and memory.project in projects and is_mostly_it:
            memories.forget(db, memory.id, now)
        elif memory.category in ("session", "fix") or memory.source == outbox.LOOP_SOURCE:
            memories.delete(db, [memory.id])  # with all that was derived from its text, such as its vector
            erased = replace(memory, text=traces.erased(memory.text), details=traces.erased_within(memory.details))
            memories.add(db, erased, now)
    sweeping.sweep(db, traces, but=("memories", "memory_index", "erasures"))


def _forget_what_is_left(db: Connection, section: Memory, now: float) -> None:
    """The user's lines of a section stay in its file, where they have just been indexed without Atlas's."""
    prefix, lines = str(section.key).partition(":")[0], set(section.text.split("\n"))
    keys = list(search.keyed(db, section.project, "section", prefix))
    for rest in search.by_keys(db, section.project, "section", keys):
        if rest.source == section.source and lines.issuperset(rest.text.split("\n")):
            memories.forget(db, rest.id, now)


def _erase_from_logs(settings: Settings, traces: Traces) -> None:
    for path in settings.log_file.parent.glob(f"{settings.log_file.name}*"):
        _blank_out(path, traces)
    for path in settings.spool_dir.glob(f"*{REFUSED}"):
        text = path.read_text(encoding="utf-8", errors="replace")
        if (erased := traces.erased(text)) != text:
            files.write(path, erased.encode())


def _blank_out(path: Path, traces: Traces) -> None:
    """In place and at the same length, since the log is open and being added to."""
    with path.open("r+b") as file:
        text = file.read().decode(errors="surrogateescape")
        offset = position = 0
        for start, end in traces.spans(text):
            before, trace = (part.encode(errors="surrogateescape") for part in (text[position:start], text[start:end]))
            file.seek(offset + len(before))
            file.write(b"*" * len(trace))
            offset, position = file.tell(), end


def _remains(settings: Settings, forgotten: Sequence[Memory], others: list[str], down: list[str]) -> Iterator[str]:
    for memory in forgotten:
        if memory.category == "directive":
            yield f"It is out of the index, but stays in {memory.source}, which Atlas only reads. Edit that file."
        elif memory.category == "commit":
            yield f"It is out of the index, but git still has commit {(memory.commit or '')[:7]}."
    for file in dict.fromkeys(m.source.partition(":")[2] for m in forgotten if m.details.get("imported")):
        yield f"It will not be imported again, but Atlas only reads {file}. Edit that file if it still has the text."
    if others:
        named = ", ".join(others[:_MOST_NAMED]) + (" and more" if len(others) > _MOST_NAMED else "")
        yield f"The same words are in {named}, stored separately and kept. Forget that too if need be."
    if down:
        yield f"{', '.join(down)} is down, and the text stays until that runs. Run `agent-memory doctor`."
    for path in sorted(held_logs()):
        if path.parent in (settings.memory_dir, settings.cortex_dir):
            yield f"A program is reading {path}, whose WAL holds the text until it has finished."
