"""What forgetting does to passages beyond other memories. Each function works inside its caller's transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from sqlite3 import Connection

from agent_memory.privacy import in_databases
from agent_memory.privacy.traces import FORGOTTEN, Traces
from cortexdb import memories, outbox, passages
from cortexdb.model import PASSAGE, Memory, digest


def forget_conversation(db: Connection, session: str, until: float) -> None:
    """What it had said by then, and the facts that sharing made of that."""
    for passage in passages.between(db, session, last=until):
        successor = memories.find(db, passage.superseded_by or "")
        if successor and successor.revision_of == passage.id and outbox.may_erase(db, successor.id):
            memories.forget(db, successor.id, until)
        # The same words of another conversation, which it has displaced, take its place.
        for (id,) in db.execute("SELECT id FROM memories WHERE superseded_by = ?", (passage.id,)).fetchall():
            later = successor if successor and successor.category == PASSAGE else None
            memories.retire(db, id, later.at if later else None, by=later.id if later else None)
        memories.forget(db, passage.id, until)
        words = digest_of_words(passages.body_of(passage.text))
        memories.add_tombstone(db, digest(passage.project + words)[:16], passage.project, words, until)


def digest_of_words(body: str) -> str:
    """It is the same in any conversation and under any lead."""
    return digest(f"{PASSAGE} {''.join(body.split())}")


def forgotten_words(db: Connection, project: str) -> set[str]:
    """Digests, among which is `digest_of_words` for each passage of the project's forgotten conversations."""
    return {words for (words,) in db.execute("SELECT digest FROM tombstones WHERE project = ?", (project,))}


def erase_from_leads(db: Connection, passage: Memory, erased: str) -> None:
    """Later leads quote its first words, and may stop too soon in a trace for that to be recognised."""
    before, after = (" ".join(passages.body_of(text).split()) for text in (passage.text, erased))
    for later in passages.between(db, passage.session or "", first=passage.at or 0):
        quoted, cut, rest = later.text.removeprefix(passages.LEAD).partition("…")
        if cut and later.text.startswith(passages.LEAD) and before.startswith(quoted) and not after.startswith(quoted):
            left = after.partition(FORGOTTEN)[0]
            memories.reword(db, replace(later, text=f"{passages.LEAD}{left}{FORGOTTEN}{cut}{rest}"))


def erased_across_cuts(db: Connection, traces: Traces) -> Iterator[Memory]:
    """The passages that hold only a part of a trace, because their message was cut in it, without that part."""
    rows = in_databases.candidates(db, traces, "SELECT session, at FROM memories", ["text"], f"category = '{PASSAGE}'")
    for session, at in {tuple(row) for row in rows}:
        if len(message := passages.between(db, session, at, at)) > 1:
            yield from _erased_across(message, traces)


def _erased_across(message: Sequence[Memory], traces: Traces) -> Iterator[Memory]:
    bodies = [passages.body_of(passage.text) for passage in message]
    spans = traces.spans("\n".join(bodies))
    offsets = accumulate((len(body) + 1 for body in bodies), initial=0)
    for passage, body, offset in zip(message, bodies, offsets, strict=False):
        erased = body
        for start, end in ((start - offset, end - offset) for start, end in reversed(spans)):
            if start < 0 < end or start < len(body) < end:
                erased = erased[: max(start, 0)] + FORGOTTEN + erased[end:]
        if erased != body:
            yield replace(passage, text=passage.text.removesuffix(body) + erased)
