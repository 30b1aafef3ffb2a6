"""Passages as memories in CortexDB."""

import os
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.passages.drafts import ORIGINS, drafts_of
from agent_memory.platform.paths import is_within, on_disk
from agent_memory.privacy.injection_filter import override_in
from agent_memory.projects.exclusion import is_excluded
from cortexdb import memories
from cortexdb.model import PASSAGE, Memory, digest

# What was found answers more questions than what was planned, and that more than what was asked.
_IMPORTANCE = {"accepted_plan": 0.1, "prompt": 0.0}


class Source(NamedTuple):
    """The conversation in which something was said, and the state of its work tree then."""

    client: str
    session: str
    agent: str
    project: str
    root: str | None
    branch: str | None = None
    commit: str | None = None


def passages_of(entry: Entry, earlier: Sequence[Entry], source: Source, excluded: Sequence[str] | None) -> list[Memory]:
    """The passages of one message, in order. It reads the disk.

    Their ids follow from the conversation and the words, so the hooks and an import give the same ones.
    """

    def is_file(path: str) -> bool:
        if source.root is None or os.path.isabs(path):
            return False
        file = os.path.normpath(os.path.join(source.root, path))
        return is_within(file, source.root) and os.path.isfile(on_disk(file)) and not is_excluded(excluded, file)

    message = digest(f"{source.session} {entry.kind} {''.join(entry.text.split())}")
    return [
        Memory(
            id=digest(f"{message} {number}")[:16],
            text=draft.text,
            project=source.project,
            kind="episodic",
            category=PASSAGE,
            key=digest(draft.text),  # so that words which are said again and again are recalled once
            source=f"{source.client}:{source.session}",
            author=source.agent,
            session=source.session,
            at=entry.at,
            importance=_IMPORTANCE.get(entry.kind, 0.5),
            muted=override_in(draft.text) is not None,  # it may have come from a page or a file
            files=draft.files,
            commit=source.commit,
            details={"origin": ORIGINS[entry.kind], "branch": source.branch},
        )
        for number, draft in enumerate(drafts_of(entry, earlier, is_file))
    ]


def add(db: Connection, messages: Sequence[list[Memory]], now: float) -> list[Memory]:
    """Store the passages of those messages that have been neither stored nor forgotten before, and give them."""
    new = {each[0].id: each for each in messages if each and not _is_known(db, each[0].id)}
    return memories.add_unless_forgotten(db, [passage for each in new.values() for passage in each], now)


def _is_known(db: Connection, id: str) -> bool:
    return memories.find(db, id) is not None or memories.has_tombstone(db, id)
