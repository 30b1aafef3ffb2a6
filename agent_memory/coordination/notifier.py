"""Telling the user that an agent waits for them: in its timeline, and by running AGENT_NOTIFY_COMMAND."""

import asyncio
from contextlib import suppress
from typing import NamedTuple, NoReturn

from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Conversations, WaitListener
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform import commands
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.text.markdown import one_line
from cortexdb.redact import scrub

PLACEHOLDER = "{}"
TIMEOUT = 10.0

_MOST_QUEUED = 100
_WORDING = {"permission": "needs permission", "question": "asks", "mayday": "is stuck"}


class Wait(NamedTuple):
    agent: str
    project: str | None  # its name
    kind: str
    reason: str

    def line(self) -> str:
        """It starts with a word of ours, so that no program takes it for an option."""
        where = f" in {self.project}" if self.project else ""
        return one_line(f"Atlas: {self.agent}{where} {_WORDING[self.kind]}: {self.reason}", 500)


class Notifier(Component, WaitListener, Erasable):
    def __init__(self, hub: Hub, conversations: Conversations) -> None:
        super().__init__(hub)
        self._conversations = conversations
        self._queue: asyncio.Queue[Wait] = asyncio.Queue(_MOST_QUEUED)
        self._failure = ""

    def on_wait(self, agent: Caller, kind: str, reason: str) -> None:
        if self.hub.settings.notify_command:
            with suppress(asyncio.QueueFull):
                self._queue.put_nowait(Wait(agent.agent, self.hub.projects.name(agent.project), kind, reason))
        if agent.session and agent.session in self._conversations.live:
            self._conversations.history.note(Mark(agent.session, self.hub.clock(), "waiting", reason, None))
        self.hub.bus.wake(Topic.CLAIMS)

    async def run_notify_command(self) -> NoReturn:
        while True:
            self._failure = await self._notify(await self._queue.get())

    def problems(self) -> list[str]:
        remedy = "Try it with a line on its standard input, or unset it."
        return [f"AGENT_NOTIFY_COMMAND {self._failure}. {remedy}"] if self._failure else []

    def on_erasure(self, erasure: Erasure) -> None:
        self._failure = erasure.traces.erased(self._failure)
        for wait in [self._queue.get_nowait() for _ in range(self._queue.qsize())]:
            self._queue.put_nowait(wait._replace(reason=erasure.traces.erased(wait.reason)))

    async def _notify(self, wait: Wait) -> str:
        """What went wrong, if anything did."""
        settings, line = self.hub.settings, wait.line()
        command = [line if word == PLACEHOLDER else word for word in settings.notify_command or ()]
        environ = settings.for_command(settings.home)
        environ |= {"ATLAS_AGENT": wait.agent, "ATLAS_PROJECT": wait.project or "", "ATLAS_WAITING_FOR": wait.kind}
        try:
            outcome = await commands.run(command, f"{line}\n", settings.home, environ, TIMEOUT)
        except (OSError, ValueError) as error:
            return f"could not start ({scrub(str(error))})"
        if not outcome.in_time:
            return f"took over {TIMEOUT:g} s and was ended"
        return f"ended with status {outcome.status}{outcome.last_words()}" if outcome.status else ""
