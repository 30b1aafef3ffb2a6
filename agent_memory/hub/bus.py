"""The event bus. Tables hold the truth: the bus only wakes whoever should look at them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import NoReturn, TypeVar

from agent_memory.platform.concurrency import sleep_until_woken

T = TypeVar("T")

# Timers stand still while the machine sleeps, so no wait for a time of day trusts one for longer than this.
_LONGEST_NAP = 30.0


class Topic(Enum):
    HOT_FILES = auto()  # what hot.md and session.md show has changed
    CLAIMS = auto()  # or presence
    CONVERSATIONS = auto()
    ERASURES = auto()  # text has been erased from the team's tasks, messages, events or claims
    EVENTS = auto()
    EXTRACTION = auto()  # a finished conversation waits for AGENT_LLM_COMMAND
    FILES = auto()  # any Markdown or directive file may have changed
    FORGOTTEN = auto()  # whatever holds text in memory must read it again
    IMPORTS = auto()  # another tool's memory may have grown
    KNOWLEDGE = auto()  # the vault's generated pages may be behind
    LESSONS = auto()  # a conversation is about to need its project's
    MAIL = auto()
    MEMORIES = auto()  # CortexDB was written to
    NOTES = auto()  # notes that md_indexer has been told of have changed
    PROJECTS = auto()
    REPLICA = auto()  # the team's memories have changed
    REPOSITORIES = auto()
    SPOOL = auto()
    STATES = auto()  # of the daemons
    TASKS = auto()
    TEAM = auto()  # its members, its projects or whether it can be reached


@dataclass(eq=False, slots=True)
class Peer:
    """The other end of a connection. It is also the topic on which its leaving is announced."""

    pid: int = 0
    gone: bool = False


class Bus:
    def __init__(self) -> None:
        self._listeners: defaultdict[Hashable, set[asyncio.Event]] = defaultdict(set)
        self._asked: Counter[Topic] = Counter()
        self._asked_about: Counter[tuple[Topic, str | None]] = Counter()
        self._served: dict[Topic, int] = {}

    def wake(self, topic: Hashable, about: str | None = None) -> None:
        if isinstance(topic, Topic):
            self._asked[topic] += 1
            self._asked_about[topic, about] += 1
        for event in self._listeners.get(topic, ()):
            event.set()

    @contextmanager
    def listen(self, *topics: Hashable) -> Iterator[asyncio.Event]:
        event = asyncio.Event()
        for topic in topics:
            self._listeners[topic].add(event)
        try:
            yield event
        finally:
            for topic in topics:
                self._listeners[topic].discard(event)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    async def until(
        self,
        topic: Hashable,
        attempt: Callable[[], Awaitable[T]],
        wait: float,
        peer: Peer,
        due_in: Callable[[], Awaitable[float | None]] | None = None,
    ) -> T:
        """The first result of `attempt` that is not empty, or its last once `wait` is over or the peer has left.

        It is tried again when `topic` is woken, and after the seconds that `due_in` gives.
        """
        now = asyncio.get_running_loop().time
        deadline = now() + wait
        with self.listen(topic, peer) as woken:
            while not (result := await attempt()) and (left := deadline - now()) > 0:
                if due_in and (due := await due_in()) is not None:
                    left = min(left, max(due, 0.001), _LONGEST_NAP)
                if not peer.gone:
                    await sleep_until_woken(woken, left)
                if peer.gone:
                    break
            return result

    async def follow(self, topic: Topic, work: Callable[[], Awaitable[object]], every: float | None = None) -> NoReturn:
        """Be the topic's one follower: do `work` now, after each wake, and `every` so many seconds.

        Wakes that come meanwhile share the next round.
        """
        self._served[topic] = self._asked[topic] - 1
        try:
            with self.listen(topic) as woken:
                while True:
                    asked = self._asked[topic]
                    await work()
                    self._served[topic] = asked
                    self.wake((topic, "served"))
                    await sleep_until_woken(woken, every)
        finally:
            del self._served[topic]
            self.wake((topic, "served"))

    def version(self, topic: Topic) -> int:
        """Rises with each wake, for whoever keeps something derived."""
        return self._asked[topic]

    def version_about(self, topic: Topic, about: str) -> int:
        """The same, but it stands still at wakes that are about something else."""
        return self._asked_about[topic, None] + self._asked_about[topic, about]

    def behind(self, topic: Topic) -> bool:
        return self._served.get(topic, self._asked[topic]) < self._asked[topic]

    async def caught_up(self, topic: Topic, timeout: float) -> None:
        """Return once the follower has served every wake so far, or is down, or has taken `timeout` seconds."""
        asked = self._asked[topic]

        async def served() -> bool:
            return self._served.get(topic, asked) >= asked

        await self.until((topic, "served"), served, timeout, Peer())

    async def settle(self, topic: Topic, timeout: float = 1.0) -> None:
        """Wake the follower and give it time to finish."""
        self.wake(topic)
        await self.caught_up(topic, timeout)
