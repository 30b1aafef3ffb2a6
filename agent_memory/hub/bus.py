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

# Timers stand still while the machine is suspended, so a wait for a time of day looks at the clock this often.
_LONGEST_SLEEP = 30.0


class Topic(Enum):
    HOT_FILES = auto()  # what hot.md and session.md show has changed
    CLAIMS = auto()  # claims or presence
    CONVERSATIONS = auto()
    ERASURES = auto()  # text has been erased from the team's tasks, messages, events or claims
    EVENTS = auto()
    EXTRACTION = auto()  # a finished conversation waits for AGENT_LLM_COMMAND
    FILES = auto()  # any Markdown or directive file may have changed
    FORGOTTEN = auto()  # whatever holds text in memory must read it again
    IMPORTS = auto()  # another tool's memory may have grown
    KNOWLEDGE = auto()  # the vault's generated pages may be behind
    LESSONS = auto()  # a conversation is about to need its project's lessons
    MAIL = auto()
    MEMORIES = auto()  # CortexDB was written to
    NOTES = auto()  # notes that md_indexer has been told of have changed
    PASSAGES = auto()  # the journal has a new message to keep
    PROJECTS = auto()
    REPLICA = auto()  # the team's memories have changed
    REPOSITORIES = auto()
    SPOOL = auto()
    STATES = auto()  # a daemon's state has changed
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
        self._wakes: Counter[Topic] = Counter()
        self._wakes_about: Counter[tuple[Topic, str | None]] = Counter()
        self._served: dict[Topic, int] = {}

    def wake(self, topic: Hashable, about: str | None = None) -> None:
        """Wake the listeners of a `Topic`, or of any object that a feature uses as a topic of its own."""
        if isinstance(topic, Topic):
            self._wakes[topic] += 1
            self._wakes_about[topic, about] += 1
        for event in self._listeners.get(topic, ()):
            event.set()

    @contextmanager
    def listen(self, *topics: Hashable) -> Iterator[asyncio.Event]:
        """An event that is set whenever one of the topics is woken, for the length of the block."""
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
                    left = min(left, max(due, 0.001), _LONGEST_SLEEP)
                if not peer.gone:
                    await sleep_until_woken(woken, left)
                if peer.gone:
                    break
            return result

    async def follow(self, topic: Topic, work: Callable[[], Awaitable[object]], every: float | None = None) -> NoReturn:
        """Be the topic's one follower: do `work` now, after each wake, and `every` so many seconds.

        Wakes that come meanwhile share the next round.
        """
        self._served[topic] = self._wakes[topic] - 1
        try:
            with self.listen(topic) as woken:
                while True:
                    wakes = self._wakes[topic]
                    await work()
                    self._served[topic] = wakes
                    self.wake((topic, "served"))
                    await sleep_until_woken(woken, every)
        finally:
            del self._served[topic]
            self.wake((topic, "served"))

    def version(self, topic: Topic) -> int:
        """The number of wakes so far, by which a cache can tell that it is out of date."""
        return self._wakes[topic]

    def version_about(self, topic: Topic, about: str) -> int:
        """Like `version`, but without the wakes that were about something else."""
        return self._wakes_about[topic, None] + self._wakes_about[topic, about]

    def behind(self, topic: Topic) -> bool:
        """Whether the topic's follower has wakes still to serve."""
        return self._served.get(topic, self._wakes[topic]) < self._wakes[topic]

    async def caught_up(self, topic: Topic, timeout: float) -> None:
        """Return once the follower has served every wake so far, or is down, or has taken `timeout` seconds."""
        wakes = self._wakes[topic]

        async def served() -> bool:
            return self._served.get(topic, wakes) >= wakes

        await self.until((topic, "served"), served, timeout, Peer())

    async def settle(self, topic: Topic, timeout: float = 1.0) -> None:
        """Wake the follower and give it time to finish."""
        self.wake(topic)
        await self.caught_up(topic, timeout)
