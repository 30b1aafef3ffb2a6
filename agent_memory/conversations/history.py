"""What befell conversations and what they were told. It is noted in memory, so that no hook waits for a disk."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from agent_memory.privacy.traces import Traces

_MOST_UNSAVED = 10_000  # while session_journal, which saves them, is down


class Mark(NamedTuple):
    session: str
    at: float
    kind: str
    text: str
    task: str | None = None  # that carries a handoff


class Reading(NamedTuple):
    session: str
    at: float
    tokens: int
    limit: int


class History:
    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.unsaved: deque[Mark | Reading] = deque(maxlen=_MOST_UNSAVED)

    def note(self, item: Mark | Reading) -> None:
        self.unsaved.append(item)
        self.changed.set()

    def erase(self, traces_in: Callable[[str], Traces]) -> None:
        """`traces_in` gives what to erase from a session's marks."""
        kept = [
            m._replace(text=traces_in(m.session).erased(m.text)) if isinstance(m, Mark) else m for m in self.unsaved
        ]
        self.unsaved = deque(kept, maxlen=_MOST_UNSAVED)
