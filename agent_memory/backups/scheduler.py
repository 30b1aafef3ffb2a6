"""Starts backups: on request, after a conversation ends, and daily.

It also puts a notice in the brief when a backup has failed, a store was restored, or the key needs to be kept safe.
"""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, cast

from agent_memory.backups import keys, recovery_notice, snapshots
from agent_memory.client import control
from agent_memory.client.operations.transfer import Backup
from agent_memory.errors import AtlasError, Conflict, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform import commands
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.platform.paths import as_text

DELAY = 3.0  # seconds, so that conversations that end together share a backup, with their summaries in it
HOUR = 3600
DAY = 86_400

_TIMEOUT = 1800
_NOTICE_PREFIX = "Tell the user: "


class BackupScheduler(Component):
    def __init__(self, hub: Hub, endings: Callable[[], Awaitable[float]]) -> None:
        """`endings` returns a number that changes whenever a conversation ends."""
        super().__init__(hub)
        self._endings = endings
        self._endings_seen = 0.0  # its value when a backup was last tried
        self._tried_at = -math.inf
        self._failure: str | None = None
        self._failure_told = False

    async def backup(self, caller: Caller) -> Backup:
        taken = await self._take()
        assert taken is not None
        if advice := await asyncio.to_thread(keys.advice, self.hub.settings):
            await asyncio.to_thread(keys.mark_told, self.hub.settings)
            taken["notice"] = advice
        return taken

    async def tidy(self) -> None:
        """Look again whether a backup is due: one may have been put off because the last was under an hour ago."""
        self.hub.bus.wake(self)

    async def notices(self, caller: Caller) -> list[str]:
        return await asyncio.to_thread(self._unreported)

    async def briefed(self, notices: list[str]) -> None:
        if any(notice.startswith(_NOTICE_PREFIX) for notice in notices):
            with suppress(OSError):  # then it is told again
                await asyncio.to_thread(self._mark_told, notices)

    def problems(self) -> list[str]:
        return [self._failure] if self._failure else []

    async def keep_backing_up(self) -> NoReturn:
        with self.hub.bus.listen(Topic.CONVERSATIONS, self) as woken:
            while True:
                await sleep_until_woken(woken, None)
                await asyncio.sleep(DELAY)
                with suppress_outages(), suppress(AtlasError):  # `_take` has kept the reason
                    if await self._is_due():
                        await self._take("--if-changed")

    async def _is_due(self) -> bool:
        """At most once an hour. `abs` keeps a clock that was once far ahead from stopping backups."""
        ended, now = await self._endings(), self.hub.clock()
        taken_at = -math.inf
        with suppress(OSError):  # the backup will say what is wrong with the folder
            backups = await asyncio.to_thread(snapshots.restorable, self.hub.settings)
            taken_at = backups[0].at if backups else taken_at
        since_try = abs(now - self._tried_at)
        if abs(now - taken_at) < HOUR or (self._failure and since_try < HOUR):
            return False
        daily = min(since_try, abs(now - taken_at)) > DAY and abs(now - self.hub.started_at) > HOUR
        if not (daily or self._failure or ended != self._endings_seen):
            return False
        self._endings_seen, self._tried_at = ended, now
        return True

    async def _take(self, *options: str) -> Backup | None:
        settings = self.hub.settings
        # Passed explicitly, since config.env may have changed since the service started.
        folders = {name: settings.text(name) for name in ("AGENT_MEMORY_DIR", "AGENT_CORTEX_DIR", "AGENT_BACKUP_DIR")}
        environ = settings.for_command(Path("/")) | folders
        outcome: dict[str, Any]
        async with self.hub.backup_lock:
            await self.hub.custody.checkpoint()  # the backup opens the files by their names
            command = [control.python, "-P", "-m", "agent_memory.backups", str(self.hub.clock()), *options]
            try:
                done = await commands.run(command, "", Path("/"), environ, _TIMEOUT)
                outcome = json.loads(done.output) if done.status == 0 else {"error": _cut_short(done)}
            except OSError as error:
                outcome = {"error": f"Cannot start a backup: {error}. Run `agent-memory restart`."}
        if "error" in outcome:
            self.log.warning("%s", outcome["error"])
            if self._failure is None:  # a run of failures is reported once
                self._failure_told = False
            self._failure = f"The last backup failed. {outcome['error']}"
            raise Unavailable(outcome["error"])
        self._failure = None
        if "empty" in outcome:
            raise Conflict(outcome["empty"])
        if outcome["backup"]:
            self.log.info("backed up to %s", outcome["backup"]["path"])
        return cast(Backup | None, outcome["backup"])

    def _unreported(self) -> list[str]:
        saved = recovery_notice.read(self.hub.settings)
        lines = (
            saved.text if saved and not saved.told else None,
            None if self._failure_told else self._failure,
            keys.advice(self.hub.settings),
        )
        return [_notice(line) for line in lines if line]

    def _mark_told(self, notices: list[str]) -> None:
        settings = self.hub.settings

        def is_told(line: str | None) -> bool:
            return line is not None and _notice(line) in notices

        self._failure_told |= is_told(self._failure)
        if (saved := recovery_notice.read(settings)) and is_told(saved.text):
            recovery_notice.mark_told(settings, saved)
        if is_told(keys.advice(settings)):
            keys.mark_told(settings)


def _notice(line: str) -> str:
    return _NOTICE_PREFIX + as_text(line)


def _cut_short(done: commands.Outcome) -> str:
    return f"The backup ended before it was done{done.last_words()}. Run `agent-memory backup` to try again."
