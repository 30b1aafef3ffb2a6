"""One run of one leased task, from its prompt to its result."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeVar

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.operations.coordination import address
from agent_memory.client.operations.tasks import HANDED_OFF, LONGEST_APPEND, Task
from agent_memory.config import NOT_FOR_AGENTS
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hook import TASK_TITLE
from agent_memory.work import folders, process, prompts
from agent_memory.work.formats import FORMATS, LONGEST_CLOSING
from agent_memory.work.keeper import Ending, Job
from agent_memory.work.profile import Profile

T = TypeVar("T")

LEASE = 30.0

_RENEWAL = 5.0
_LOOK = 0.5  # seconds between looks at the task and between sendings of output
_SOON = 60.0
_LAST_WORDS = 600


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: Literal["done", "failed", "returned", "ended"]
    text: str


async def rest(event: asyncio.Event, seconds: float | None) -> bool:
    """Until the event is set, at most; and whether it is."""
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


async def is_paused(api: AsyncMemoryAPI) -> bool:
    return any(each["paused"] for each in await api.coord_who() if (each["agent"], each["member"]) == (api.agent, None))


class Attempt:
    def __init__(
        self, profile: Profile, api: AsyncMemoryAPI, locator: str, task: Task, start: str, cut_short: set[str]
    ) -> None:
        """`api` acts as the agent in the task's project, which `locator` names to another process.

        `cut_short` has the worker's tasks whose keeper has been killed.
        """
        self._profile = profile
        self._api = api
        self._agent = str(api.agent)
        self._locator = locator
        self._task = task
        self._id, self._token = task["id"], task["token"]
        self._start = start
        self._cut_short = cut_short
        self._printed = process.Printed()
        self._reader = FORMATS[profile.output]()
        self._heading = f"--- Attempt {task['attempts']} by {self._agent}, {datetime.now():%Y-%m-%d %H:%M:%S} ---\n"
        self._stop = asyncio.Event()
        self._over = asyncio.Event()
        self.crashed = False  # the agent exited with an error soon after it began
        self._lost = ""  # why the task is no longer this agent's

    def stop(self) -> None:
        self._stop.set()

    async def run(self) -> tuple[Verdict, Task]:
        self._printed.add(self._heading)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._hold(), name="lease")
            group.create_task(self._stream(), name="output")
            try:
                job = await self._suppress_outages(self._job)
                environ = self._api.settings.for_service()
                began = time.monotonic()
                ending = await process.run(job, environ, self._reader, self._printed, self._stop)
                self.crashed = ending["status"] > 0 and time.monotonic() < began + _SOON
            except (AtlasError, OSError) as error:
                ending = {"how": "unstarted", "status": 0, "error": str(error)}
            finally:
                self._over.set()
        try:
            return await self._suppress_outages(lambda: self._record(ending))
        except AtlasError as error:
            return Verdict("ended", f"Its result could not be recorded: {error}"), self._task

    async def _job(self) -> Job:
        api, task = self._api, self._task
        project = next((each for each in await api.list_projects() if each["name"] == task["project"]), None)
        folder = await asyncio.to_thread(folders.folder_for, task, project, self._start)
        values = {
            "id": self._id,
            "title": task["title"],
            "body": task["body"],
            "error": task["error"] and f"The last attempt failed: {task['error']}",
            "brief": await api.get_context(task["title"]) if "{brief}" in self._profile.prompt else "",
            "project": task["project"] or "global",
            "folder": folder,
            "agent": self._agent,
        }
        command = [self._profile.program(), *self._profile.command[1:]]
        command, text = prompts.deliver(command, prompts.fill(self._profile.prompt, values))
        title = task["title"].replace("\0", "")[:1000]
        with suppress(Unavailable):
            await api.coord_presence(self._agent, title[:200], ttl=self._profile.timeout + LEASE)
        environ = {name: value for name, value in api.settings.for_service().items() if name not in NOT_FOR_AGENTS}
        return {
            "command": command,
            "input": text,
            "folder": folder,
            "environ": environ | {"AGENT_NAME": self._agent, "ATLAS_TASK": self._id, TASK_TITLE: title, "PWD": folder},
            "timeout": self._profile.timeout,
            "lease": {"agent": self._agent, "project": self._locator, "task": self._id, "token": self._token},
        }

    async def _hold(self) -> None:
        """Keep the lease, and end the agent once it is gone. While nobody can say, the agent works on."""
        renewed = time.monotonic()
        while not await rest(self._over, _LOOK):
            try:
                task = await self._api.task_get(self._id)
                if self._is_handed_off(task):
                    raise Conflict(task["error"])
                if self._is_settled(task):
                    return
                if task["status"] != "leased" or task["token"] != self._token or time.monotonic() > renewed + _RENEWAL:
                    await self._renew()
                    renewed = time.monotonic()
            except Unavailable:
                continue
            except AtlasError as error:
                self._lost = str(error)
                self._stop.set()
                return

    async def _renew(self) -> None:
        try:
            await self._api.task_renew(self._agent, self._id, lease=LEASE, token=self._token)
        except Conflict:
            if not self._is_settled(task := await self._api.task_get(self._id)):
                raise Conflict(_loss(task)) from None

    def _is_handed_off(self, now: Task) -> bool:
        return now["error"] != self._task["error"] and now["error"].startswith(HANDED_OFF)

    def _is_settled(self, now: Task) -> bool:
        """Whether the agent has itself said that the task is done or has failed, as a handoff asks it to."""
        before = self._task
        if now["token"] != self._token or now["status"] in ("leased", "cancelled"):
            return False
        has_lapsed = now["error"] == f"The lease of {self._agent} ran out."
        return now["runs"] > before["runs"] or (now["attempts"] == before["attempts"] and not has_lapsed)

    async def _stream(self) -> None:
        sent = 0
        while not await rest(self._over, _LOOK):
            if (end := self._printed.position + len(self._printed.text)) != sent:
                with suppress(Unavailable):
                    await self._send(more=True)
                    sent = end

    async def _send(self, *, more: bool) -> None:
        printed = self._printed
        while printed.text and not (more and self._over.is_set()):
            before, is_last = printed.position, len(printed.text) <= LONGEST_APPEND
            text = printed.text[:LONGEST_APPEND]
            try:
                added = await self._api.task_append(
                    self._agent, self._id, text, token=self._token, position=before, more=more or not is_last
                )
            except (Conflict, NotFound, InvalidInput):  # the task has moved on, and the agent must not stall on that
                added = {"position": before + len(text)}
            printed.taken_to(added["position"])
            if is_last:
                return

    async def _record(self, ending: Ending) -> tuple[Verdict, Task]:
        api = self._api
        await self._send(more=False)
        verdict = await self._judge(ending)
        with suppress(AtlasError):  # first, so that whoever takes the task next finds its files free
            await api.coord_leave(self._agent)
        try:
            if verdict.kind == "done":
                task = await api.task_done(self._agent, self._id, verdict.text, token=self._token)
            elif verdict.kind == "failed":
                task = await api.task_fail(self._agent, self._id, verdict.text, token=self._token)
            elif verdict.kind == "returned":
                return verdict, await api.task_release(self._agent, self._id, token=self._token)
            else:
                return verdict, self._task
        except Conflict:
            if not self._is_settled(task := await api.task_get(self._id)):
                return Verdict("ended", _loss(task)), task
        has_run = task["runs"] > self._task["runs"]
        return Verdict("done", task["result"]) if has_run else Verdict("failed", task["error"]), task

    async def _judge(self, ending: Ending) -> Verdict:
        how, status, closing = ending["how"], ending["status"], self._reader.closing
        if self._lost:
            return Verdict("ended", self._lost)
        if self._is_handed_off(task := await self._api.task_get(self._id)):
            return Verdict("ended", task["error"])
        if how == "stopped" or (self._stop.is_set() and (how != "exited" or status)):
            return Verdict("returned", "The worker was stopped.")
        if how == "keeper killed" and self._id not in self._cut_short:  # twice, it is likely the agent's own doing
            self._cut_short.add(self._id)
            return Verdict("returned", "The process that supervised the agent was killed.")
        if how == "unstarted":
            return Verdict("failed", f"The agent could not be started. {ending['error']}")
        if await is_paused(self._api):  # it was told to end its turn, so its status says nothing of the task
            return Verdict("returned", f"{self._agent} is paused. `agent-memory resume {self._agent}` lets it go on.")
        if how == "timeout":
            cause = f"The agent was ended after {self._profile.timeout:g} s, the profile's timeout."
        elif status:
            ended = f"exited with status {status}" if status > 0 else f"was killed ({signal.strsignal(-status)})"
            cause = f"The agent {ended}."
        elif (reason := prompts.reason_for_giving_up(closing[-LONGEST_CLOSING:])) is not None:
            return Verdict("failed", f"The agent gave up: {reason}")
        else:
            fits = len(closing) <= LONGEST_CLOSING
            return Verdict("done", closing.strip() if fits else await self._end_of_output(LONGEST_CLOSING))
        return Verdict("failed", f"{cause}\n{await self._end_of_output(_LAST_WORDS)}".strip())

    async def _end_of_output(self, most: int) -> str:
        """From what was kept, since a cut in unredacted text could take away what marks a secret."""
        text, offset = "", 0
        while (piece := await self._api.task_output(self._id, offset))["text"]:
            text, offset = (text + piece["text"]).rpartition(self._heading)[2][-most - 1 :], piece["offset"]
        return (text if len(text) <= most else f"…{text[2:]}").strip()

    async def _suppress_outages(self, work: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await work()
            except Unavailable:
                if await rest(self._stop, 1):
                    raise


def _loss(task: Task) -> str:
    if task["status"] == "leased":
        return f"Its lease passed to {address(task['agent'] or '', task['agent_member'])}."
    return "It was cancelled." if task["status"] == "cancelled" else f"Its lease is gone, and it is {task['status']}."
