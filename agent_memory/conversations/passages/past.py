"""The passages of a past conversation, gathered while its transcript is read."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from agent_memory.agents.events import Event
from agent_memory.conversations.entries import Entry, reduced
from agent_memory.conversations.passages import store
from agent_memory.conversations.passages.cutting import cut
from agent_memory.conversations.passages.drafts import LOOK_BACK
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.privacy.in_passages import digest_of_words
from agent_memory.privacy.traces import FORGOTTEN
from agent_memory.storage.store import batches
from cortexdb import passages
from cortexdb.model import Memory

_AT_ONCE = 50  # messages
_SKEW = 10  # seconds by which a client may log a prompt before its hook is answered


class PastPassages:
    def __init__(self, source: store.Source, excluded: Sequence[str] | None, forgotten: Collection[str]) -> None:
        self._forgotten = forgotten
        self._source = source
        self._excluded = excluded
        self._earlier: deque[Entry] = deque(maxlen=LOOK_BACK)
        self._messages: list[list[Memory]] = []

    def __len__(self) -> int:
        return len(self._messages)

    def without_forgotten(self, event: Event) -> Event:
        """A fork repeats the messages of its original under other ids, and the original may have been forgotten."""
        if not (self._forgotten and event.text):
            return event
        kept = reduced(event, self._excluded)
        pieces = [piece.text for piece in cut(kept.text)]
        left = [piece for piece in pieces if digest_of_words(piece) not in self._forgotten]
        return event if left == pieces else replace(kept, text="\n\n".join(left) or FORGOTTEN)

    def feed(self, entry: Entry, branch: str) -> None:
        """It reads the disk."""
        source = self._source._replace(branch=branch or None)
        if found := store.passages_of(entry, self._earlier, source, self._excluded):
            self._messages.append(found)
        if entry.kind != "command":
            self._earlier.append(entry)

    async def keep(self, hub: Hub) -> int:
        """Store them, and say how many were new."""
        new = self._messages
        if span := await hub.cortex.read(lambda db: passages.span(db, self._source.session)):
            new = [message for message in new if not _may_be_kept(message, *span)]
        count = 0
        for some in batches(new, _AT_ONCE):
            count += len(await hub.cortex.write(partial(store.add, messages=some, now=hub.clock())))
        if count:
            hub.bus.wake(Topic.REPOSITORIES)  # commits since then may have made them stale
        return count


def _may_be_kept(message: list[Memory], first: float, last: float) -> bool:
    """Whether it may be among the conversation's passages, which are from `first` to `last`, under other ids.

    Ids follow from the words, but a hook may be given others than the transcript has, and some may have been erased.
    """
    return first - _SKEW <= (message[0].at or 0) <= last or any(
        FORGOTTEN in passages.body_of(passage.text) for passage in message
    )
