"""Taking tasks from the queue, as many at once as the profile says."""

import asyncio
import os
import signal
from collections.abc import Callable
from typing import TypedDict

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.operations.service import Project
from agent_memory.client.operations.tasks import Task
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.work.attempt import LEASE, Attempt, is_paused, wait_for_event
from agent_memory.work.profile import Profile

_GLOBAL = "global"
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LONGEST_WAIT = 600.0
_POLL_EVERY = 3.0  # seconds between checks of every project's queue
_RETRY_AFTER = 1.0
_MOST_CRASHES = 5
_BACK_OFF = 300.0


class Event(TypedDict):
    event: str  # started, done, failed, returned, ended or notice
    agent: str | None
    task: Task | None
    text: str


class Worker:
    def __init__(
        self, profile: Profile, settings: Settings, *, name: str | None, start: str, on_event: Callable[[Event], None]
    ) -> None:
        """`start` is the folder that it was started for."""
        first = name or f"{profile.path.stem[:40].replace('~', '-').replace('@', '-')}-{os.urandom(3).hex()}"
        # Agents of one name would share their claims.
        self.names = [first, *(f"{first}-{number}" for number in range(2, profile.concurrency + 1))]
        self._profile = profile
        self._settings = settings
        self._start = start
        self._on_event = on_event
        self._stopping = asyncio.Event()
        self._finished_one = asyncio.Event()
        self._leasing: set[asyncio.Task[object]] = set()
        self._attempts: set[Attempt] = set()
        self._notices: dict[str, str] = {}  # the latest about each queue
        self._crashed: set[str] = set()  # the tasks on which the agent has crashed in a row
        self._keeper_killed_on: set[str] = set()
        self._turn = 0

    async def run(self, locator: str | None, *, until_empty: bool) -> None:
        """On the queue of the project that `locator` names, or else on every project's."""
        for number in _STOPS:
            is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_under_nohup:
                asyncio.get_running_loop().add_signal_handler(number, self._stop)
        slots = [asyncio.create_task(self._work(name, locator, until_empty), name=name) for name in self.names]
        await asyncio.wait(slots, return_when=asyncio.FIRST_EXCEPTION)
        self._stop()
        await asyncio.wait(slots)
        await asyncio.gather(*slots)

    def _stop(self) -> None:
        """A second Ctrl-C kills the worker, and its keepers then tidy up."""
        asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._stopping.set()
        self._finished_one.set()
        for attempt in self._attempts:
            attempt.stop()
        for leasing in self._leasing:
            leasing.cancel()

    async def _work(self, name: str, locator: str | None, until_empty: bool) -> None:
        while not self._stopping.is_set():
            if len(self._crashed) >= _MOST_CRASHES:
                await self._back_off(until_empty)
                continue
            finished_one = self._finished_one
            leasing = asyncio.create_task(self._lease(name, locator, until_empty), name=f"lease for {name}")
            self._leasing.add(leasing)
            await asyncio.wait([leasing])
            self._leasing.discard(leasing)
            if leasing.cancelled():
                return
            if leased := leasing.result():
                await self._attempt(name, *leased)
            elif until_empty and self._attempts:  # what is running may unblock or queue more
                await wait_for_event(finished_one, _POLL_EVERY)
            elif until_empty and not finished_one.is_set():
                return

    async def _back_off(self, until_empty: bool) -> None:
        """An agent that is logged out or over its quota would use up the attempts of the whole queue in minutes."""
        cause = (
            f"The agent has exited with an error on {len(self._crashed)} tasks in a row. "
            f"Check that {self._profile.command[0]} is logged in and has quota."
        )
        if until_empty:
            raise Unavailable(cause)
        self._notice("crashes", f"{cause} The next task is taken in {_BACK_OFF / 60:g} minutes.")
        await wait_for_event(self._stopping, _BACK_OFF)
        self._notice("crashes", "")
        self._crashed = set(sorted(self._crashed)[: _MOST_CRASHES - 1])

    async def _attempt(self, name: str, locator: str, task: Task) -> None:
        async with AsyncMemoryAPI(name, locator, settings=self._settings) as api:
            attempt = Attempt(self._profile, api, locator, task, self._start, self._keeper_killed_on)
            self._attempts.add(attempt)
            if self._stopping.is_set():
                attempt.stop()
            self._on_event({"event": "started", "agent": name, "task": task, "text": ""})
            try:
                verdict, task = await attempt.run()
            finally:
                self._attempts.discard(attempt)
                self._finished_one.set()
                self._finished_one = asyncio.Event()
        self._crashed = self._crashed | {task["id"]} if attempt.crashed else set()
        self._on_event({"event": verdict.kind, "agent": name, "task": task, "text": verdict.text})

    async def _lease(self, name: str, locator: str | None, until_empty: bool) -> tuple[str, Task] | None:
        """It starts no service: one that the user has stopped stays so."""
        wait = 0 if until_empty else _longest_wait(locator)
        while True:
            try:
                async with self._api(name, locator or _GLOBAL) as api:
                    if await is_paused(api):
                        await asyncio.sleep(_RETRY_AFTER)
                        continue
                    if not locator and (leased := await self._lease_anywhere(name, await api.list_projects())):
                        return leased
                    task = await self._next(api, wait)
                self._notice("", "")
                return (locator or _GLOBAL, task) if task else None
            except Unavailable as error:
                if until_empty and not self._attempts:
                    raise
                self._notice("", f"Waiting for the queue. {error}")
                await asyncio.sleep(_RETRY_AFTER)

    async def _lease_anywhere(self, name: str, projects: list[Project]) -> tuple[str, Task] | None:
        """Projects take turns, and one whose team cannot be reached holds up no other."""
        for turn in range(self._turn, self._turn + len(projects)):
            project = projects[turn % len(projects)]
            locator = _locator_of(project)
            try:
                async with self._api(name, locator) as api:
                    task = await self._next(api, 0)
            except (Unavailable, InvalidInput) as error:
                self._notice(project["id"], f"Passing over {project['name']}. {error}")
                continue
            self._notice(project["id"], "")
            if task:
                self._turn = turn + 1
                return (locator if task["project"] else _GLOBAL), task
        return None

    async def _next(self, api: AsyncMemoryAPI, wait: float) -> Task | None:
        return await api.task_next(str(api.agent), lease=LEASE, wait=wait, teammates=self._profile.teammates)

    def _api(self, name: str, locator: str) -> AsyncMemoryAPI:
        return AsyncMemoryAPI(name, locator, autostart=False, settings=self._settings)

    def _notice(self, about: str, text: str) -> None:
        if text and text != self._notices.get(about):
            self._on_event({"event": "notice", "agent": None, "task": None, "text": text})
        self._notices[about] = text


def _longest_wait(locator: str | None) -> float:
    """A request can wait on one project's queue only, so a worker for all of them has to poll."""
    return _LONGEST_WAIT if locator else _POLL_EVERY


def _locator_of(project: Project) -> str:
    return project["root"] if project["root"] and os.path.isdir(project["root"]) else project["name"]
