"""One run of one leased task: its folder and prompt, its lease and output meanwhile, and its result."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeVar

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.operations.coordination import address
from agent_memory.client.operations.service import Project
from agent_memory.client.operations.tasks import HANDED_OFF, HANDOFF_FROM, LONGEST_APPEND, WORK_TREE, Task
from agent_memory.config import NOT_FOR_AGENTS
from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.hook import TASK_TITLE
from agent_memory.platform.paths import as_text, on_disk
from agent_memory.work import process
from agent_memory.work.keeper import Ending, Job
from agent_memory.work.output import FORMATS, LONGEST_CLOSING, UnsentOutput
from agent_memory.work.profile import Profile, reason_for_giving_up

T = TypeVar("T")

LEASE = 30.0

_RENEW_EVERY = 5.0
_POLL_EVERY = 0.5  # seconds between checks of the task, and between sends of output
_CRASH_WITHIN = 60.0  # seconds from its start in which an agent that fails counts as having crashed
_OUTPUT_IN_ERROR = 600  # characters


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: Literal["done", "failed", "returned", "ended"]
    text: str


async def wait_for_event(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait at most that long, and return whether the event is set."""
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


async def is_paused(api: AsyncMemoryAPI) -> bool:
    present = await api.coord_who()
    return any(agent["paused"] for agent in present if agent["agent"] == api.agent and agent["member"] is None)


class Attempt:
    def __init__(
        self, profile: Profile, api: AsyncMemoryAPI, locator: str, task: Task, start: str, keeper_killed_on: set[str]
    ) -> None:
        """`api` acts as the agent in the task's project, which `locator` names to another process.

        `keeper_killed_on` is shared by the worker's attempts: the ids of the tasks whose keeper has been killed.
        """
        self._profile = profile
        self._api = api
        self._agent = str(api.agent)
        self._locator = locator
        self._task = task
        self._id, self._token = task["id"], task["token"]
        self._start = start
        self._keeper_killed_on = keeper_killed_on
        self._unsent = UnsentOutput()
        self._format = FORMATS[profile.output]()
        self._heading = f"--- Attempt {task['attempts']} by {self._agent}, {datetime.now():%Y-%m-%d %H:%M:%S} ---\n"
        self._stop = asyncio.Event()
        self._finished = asyncio.Event()
        self.crashed = False  # the agent exited with an error soon after it began
        self._lost = ""  # why the task is no longer this agent's

    def stop(self) -> None:
        self._stop.set()

    async def run(self) -> tuple[Verdict, Task]:
        self._unsent.add(self._heading)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_lease(), name="lease")
            group.create_task(self._stream_output(), name="output")
            try:
                job = await self._retry_in_outage(self._job)
                environ = self._api.settings.for_service()
                began = time.monotonic()
                ending = await process.run(job, environ, self._format, self._unsent, self._stop)
                self.crashed = ending["status"] > 0 and time.monotonic() < began + _CRASH_WITHIN
            except (AtlasError, OSError) as error:
                ending = {"how": "unstarted", "status": 0, "error": str(error)}
            finally:
                self._finished.set()
        try:
            return await self._retry_in_outage(lambda: self._record(ending))
        except AtlasError as error:
            return Verdict("ended", f"Its result could not be recorded: {error}"), self._task

    async def _job(self) -> Job:
        api, task = self._api, self._task
        project = next((known for known in await api.list_projects() if known["name"] == task["project"]), None)
        folder = await asyncio.to_thread(_folder_for, task, project, self._start)
        values = {
            "id": self._id,
            "title": task["title"],
            "body": task["body"],
            "error": f"The last attempt failed: {task['error']}" if task["error"] else "",
            "brief": await api.get_context(task["title"]) if "{brief}" in self._profile.prompt else "",
            "project": task["project"] or "global",
            "folder": folder,
            "agent": self._agent,
        }
        command, text = self._profile.invocation(values)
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

    async def _keep_lease(self) -> None:
        """Renew the lease, and stop the agent if it is lost. While the queue cannot be reached, the agent works on."""
        renewed = time.monotonic()
        while not await wait_for_event(self._finished, _POLL_EVERY):
            try:
                task = await self._api.task_get(self._id)
                if self._is_handed_off(task):
                    raise Conflict(task["error"])
                if self._is_settled(task):
                    return
                if (
                    task["status"] != "leased"
                    or task["token"] != self._token
                    or time.monotonic() > renewed + _RENEW_EVERY
                ):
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
                raise Conflict(_why_lost(task)) from None

    def _is_handed_off(self, current: Task) -> bool:
        return current["error"] != self._task["error"] and current["error"].startswith(HANDED_OFF)

    def _is_settled(self, current: Task) -> bool:
        """Whether the agent has itself said that the task is done or has failed, as a handoff asks it to."""
        before = self._task
        if current["token"] != self._token or current["status"] in ("leased", "cancelled"):
            return False
        has_lapsed = current["error"] == f"The lease of {self._agent} ran out."
        return current["runs"] > before["runs"] or (current["attempts"] == before["attempts"] and not has_lapsed)

    async def _stream_output(self) -> None:
        sent = 0
        while not await wait_for_event(self._finished, _POLL_EVERY):
            if (end := self._unsent.position + len(self._unsent.text)) != sent:
                with suppress(Unavailable):
                    await self._send_output(more=True)
                    sent = end

    async def _send_output(self, *, more: bool) -> None:
        unsent = self._unsent
        while unsent.text and not (more and self._finished.is_set()):
            before = unsent.position
            is_last = len(unsent.text) <= LONGEST_APPEND
            text = unsent.text[:LONGEST_APPEND]
            try:
                added = await self._api.task_append(
                    self._agent, self._id, text, token=self._token, position=before, more=more or not is_last
                )
            except (Conflict, NotFound, InvalidInput):  # the task has moved on, and the agent must not stall on that
                added = {"position": before + len(text)}
            unsent.drop_up_to(added["position"])
            if is_last:
                return

    async def _record(self, ending: Ending) -> tuple[Verdict, Task]:
        api = self._api
        await self._send_output(more=False)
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
                return Verdict("ended", _why_lost(task)), task
        if task["runs"] > self._task["runs"]:
            return Verdict("done", task["result"]), task
        return Verdict("failed", task["error"]), task

    async def _judge(self, ending: Ending) -> Verdict:
        how, status = ending["how"], ending["status"]
        if self._lost:
            return Verdict("ended", self._lost)
        if self._is_handed_off(task := await self._api.task_get(self._id)):
            return Verdict("ended", task["error"])
        if how == "stopped" or (self._stop.is_set() and (how != "exited" or status)):
            return Verdict("returned", "The worker was stopped.")
        # If a task's keeper is killed a second time, the agent is likely the cause, and the task fails below.
        if how == "keeper killed" and self._id not in self._keeper_killed_on:
            self._keeper_killed_on.add(self._id)
            return Verdict("returned", "The process that supervised the agent was killed.")
        if how == "unstarted":
            return Verdict("failed", f"The agent could not be started. {ending['error']}")
        if await is_paused(self._api):  # it was told to end its turn, so its status says nothing of the task
            return Verdict("returned", f"{self._agent} is paused. `agent-memory resume {self._agent}` lets it go on.")
        if how == "timeout":
            return await self._failure(f"The agent was ended after {self._profile.timeout:g} s, the profile's timeout.")
        return await self._judge_exit(status)

    async def _judge_exit(self, status: int) -> Verdict:
        if status > 0:
            return await self._failure(f"The agent exited with status {status}.")
        if status < 0:
            return await self._failure(f"The agent was killed ({signal.strsignal(-status)}).")
        closing = self._format.closing
        if (reason := reason_for_giving_up(closing[-LONGEST_CLOSING:])) is not None:
            return Verdict("failed", f"The agent gave up: {reason}")
        if len(closing) > LONGEST_CLOSING:
            return Verdict("done", await self._end_of_output(LONGEST_CLOSING))
        return Verdict("done", closing.strip())

    async def _failure(self, cause: str) -> Verdict:
        return Verdict("failed", f"{cause}\n{await self._end_of_output(_OUTPUT_IN_ERROR)}".strip())

    async def _end_of_output(self, most: int) -> str:
        """Read back from the service, already redacted. Cutting the raw text could make a secret unrecognisable."""
        text, offset = "", 0
        while (piece := await self._api.task_output(self._id, offset))["text"]:
            of_this_attempt = (text + piece["text"]).rpartition(self._heading)[2]
            text = of_this_attempt[-most - 1 :]
            offset = piece["offset"]
        return (text if len(text) <= most else f"…{text[2:]}").strip()

    async def _retry_in_outage(self, work: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await work()
            except Unavailable:
                if await wait_for_event(self._stop, 1):
                    raise


def _why_lost(task: Task) -> str:
    if task["status"] == "leased":
        return f"Its lease passed to {address(task['agent'] or '', task['agent_member'])}."
    return "It was cancelled." if task["status"] == "cancelled" else f"Its lease is gone, and it is {task['status']}."


def _folder_for(task: Task, project: Project | None, start: str) -> str:
    """Where a task runs. `start` is where the worker was started, which may be any clone or worktree of the project."""
    if project is None:
        return _checkout(start)[0] or start
    last_line = task["body"].rpartition("\n")[2]
    is_handoff = task["title"].startswith(HANDOFF_FROM) and last_line.startswith(WORK_TREE) and not task["member"]
    candidates = [on_disk(last_line.removeprefix(WORK_TREE)), start] if is_handoff else [start]
    for folder in candidates:
        top, git_dir = _checkout(folder)
        if top and as_text(f"git:{git_dir}") in project["aliases"]:
            return top
    if project["root"] and os.path.isdir(root := on_disk(project["root"])):
        return root
    gone = f" ({project['root']} is gone)" if project["root"] else ""
    raise NotFound(
        f"The project {project['name']} has no folder on this machine{gone}. Start the worker in a clone of it, "
        f"and run `agent-memory task retry {task['id']}`."
    )


def _checkout(folder: str) -> tuple[str, str]:
    """The top of the work tree around a folder, and the git folder that it shares; both empty outside one."""
    command = ["git", "rev-parse", "--show-toplevel", "--git-common-dir"]
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        answer = subprocess.run(command, cwd=folder, env=environ, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return "", ""
    top, _, git_dir = os.fsdecode(answer).removesuffix("\n").partition("\n")
    return top, os.path.realpath(os.path.join(folder, git_dir))
