"""Finding and erasing a text in the memories that quote it. Each function works inside its caller's transaction."""

import re
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection

from agent_memory.client.tags import MODEL_WRITTEN, STANDING_ORDER
from agent_memory.privacy import fragments, in_databases, in_passages
from agent_memory.privacy.erasure import Erasure, combined
from agent_memory.privacy.fragments import is_automatic_summary
from agent_memory.privacy.traces import FORGOTTEN, Traces
from cortexdb import erasure_log, memories, outbox
from cortexdb.model import FILE_COPIES, PASSAGE, Memory, Reach, digest
from cortexdb.passages import body_of

FIELDS = ("text", "details", "tags", "key")  # that may hold prose

_WORD = re.compile(r"[^\W_]+")
_FILLERS = frozenset({"always", "from", "now", "on", "please", "remember", "that", "to"})


def find(db: Connection, traces: Traces, where: str = "TRUE") -> list[Memory]:
    rows = in_databases.candidates(db, traces, "SELECT * FROM memories", FIELDS, where)
    return [Memory.from_row(row) for row in rows if any(traces.spans(row[field] or "") for field in FIELDS)]


def erase(db: Connection, erasure: Erasure) -> None:
    for summary in _forgotten_summaries(db, erasure):
        memories.forget(db, summary.id, erasure.at)
    for session in erasure.sessions:
        in_passages.forget_conversation(db, session, erasure.at)
    if erasure.reach is Reach.EVERYWHERE:
        for passage in in_passages.erased_across_cuts(db, erasure.traces):
            memories.reword(db, passage)
    for found in find(db, erasure.traces, in_databases.within_reach(db, erasure, "project")):
        if not (memory := memories.find(db, found.id)):  # it was deleted along with an earlier one
            continue
        if erasure.reach is Reach.EVERYWHERE:
            _erase_from_any(db, memory, erasure)
        elif erasure.reach is Reach.PROJECT or outbox.is_shared(db, memory.id):
            _erase_from_derived(db, memory, erasure)


def add_tombstones(db: Connection, forgotten: Sequence[Memory], now: float) -> None:
    """One for each of their fragments, so that no import brings any of those back."""
    for memory in forgotten:
        for mark in fragments.marks_of(memory):
            memories.add_tombstone(db, digest(memory.project + mark)[:16], memory.project, mark, now)


def without_secrets(db: Connection, copies: list[Memory]) -> list[Memory]:
    """Copies of what lies elsewhere, such as imports, without the texts that have been erased everywhere."""
    for erasure in combined(erasure_log.with_reach(db, Reach.EVERYWHERE)):
        copies = [_without(memory, erasure.traces) for memory in copies]
    return copies


def _without(memory: Memory, traces: Traces) -> Memory:
    erased = replace(memory, **{field: traces.erased_within(getattr(memory, field)) for field in FIELDS})
    if memory.category in FILE_COPIES:  # its source names its heading
        erased.source = traces.erased(memory.source)
    return erased


def _forgotten_summaries(db: Connection, erasure: Erasure) -> list[Memory]:
    """A summary gets a new id each time it is written, so a backup may hold a forgotten one under another."""
    query = "SELECT * FROM memories WHERE project = ? AND category = 'session' AND key = ? AND created_at <= ?"
    keys = ((project, key, erasure.at) for project in erasure.projects for key in erasure.sessions)
    earlier = [Memory.from_row(row) for key in keys for row in db.execute(query, key)]
    return [summary for summary in earlier if is_automatic_summary(summary) and outbox.may_erase(db, summary.id)]


def _erase_from_any(db: Connection, memory: Memory, erasure: Erasure) -> None:
    erased = _without(memory, erasure.traces)
    if memory.category == PASSAGE and memory.details.get("origin") == "prompt":
        in_passages.erase_from_leads(db, memory, erased.text)
    said = body_of(erased.text) if memory.category == PASSAGE else erased.text
    if not _words_left(said) and memory.revision_of is None and outbox.may_erase(db, memory.id):
        memories.forget(db, memory.id, erasure.at)
    else:
        memories.reword(db, erased)


def _erase_from_derived(db: Connection, memory: Memory, erasure: Erasure) -> None:
    """Only memories that Atlas made by itself are changed. One that someone stored stays as it is."""
    traces = erasure.traces
    if is_automatic_summary(memory):
        memories.reword(db, _erased_summary(db, memory, traces))
    elif memory.category == PASSAGE:
        _erase_from_any(db, memory, erasure)
    elif memory.category == "fix" or memory.source == outbox.LOOP_SOURCE:
        memories.reword(db, replace(memory, text=traces.erased(memory.text)))
    elif erasure.reach is Reach.PROJECT and (memory.category == "proposal" or _only_repeats(memory, traces)):
        memories.forget(db, memory.id, erasure.at)


def _only_repeats(memory: Memory, traces: Traces) -> bool:
    """Whether Atlas learned it by itself, from a conversation in which the same thing was said."""
    is_learned = memory.member is None and not {STANDING_ORDER, MODEL_WRITTEN}.isdisjoint(memory.tags)
    return is_learned and _words_left(traces.erased(memory.text)) <= _FILLERS


def _words_left(erased: str) -> set[str]:
    return set(_WORD.findall(erased.replace(FORGOTTEN, " ").lower()))


def _erased_summary(db: Connection, summary: Memory, traces: Traces) -> Memory:
    """It carries on the next steps and questions of a state that an agent saved, and those stay as they were given."""
    details, text = dict(traces.erased_within(summary.details)), traces.erased(summary.text)
    if saved := memories.find(db, summary.revision_of or ""):
        for name in ("next_steps", "open_questions"):
            given = saved.details.get(name, ())
            details[name] = [item if item in given else traces.erased(item) for item in summary.details.get(name, ())]
    return replace(summary, text=text, details=details)
