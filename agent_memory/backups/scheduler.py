"""Takes backups: when asked, after a conversation, and daily. It also tells of the key, and of any restore."""

import asyncio
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, cast

from agent_memory.backups import keys, news, snapshots
from agent_memory.client import control
from agent_memory.client.operations.transfer import Backup
from agent_memory.conversations.journal import Journal
from agent_memory.errors import AtlasError, Conflict, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.platform import commands
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.platform.paths import as_text

SETTLING = 3.0  # seconds, so that conversations that end together share a backup, with their summaries in it
HOUR = 3600
DAY = 86_400

_PATIENCE = 1800
_PASS_ON = "Tell the user: "


class BackupScheduler(Component):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._covered = 0.0  # `Journal.endings`, when a backup was last tried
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
        """A backup that had to wait for its hour is taken now."""
        self.hub.bus.wake(self)

    async def notices(self, caller: Caller) -> list[str]:
        return await asyncio.to_thread(self._untold)

    async def briefed(self, notices: list[str]) -> None:
        if any(notice.startswith(_PASS_ON) for notice in notices):
            with suppress(OSError):  # then it is told again
                await asyncio.to_thread(self._mark_told, notices)

    def problems(self) -> list[str]:
        return [self._failure] if self._failure else []

    async def keep_backing_up(self) -> NoReturn:
        with self.hub.bus.listen(Topic.CONVERSATIONS, self) as woken:
            while True:
                await sleep_until_woken(woken, None)
                await asyncio.sleep(SETTLING)
                with suppress_outages(), suppress(AtlasError):  # `_take` has kept the reason
                    if await self._is_due():
                        await self._take("--if-changed")

    async def _is_due(self) -> bool:
        """Distances are taken either way, so that a clock that was once far ahead does not stop backups."""
        ended, now = await self.hub.get(Journal).endings(), self.hub.clock()
        taken_at = -math.inf
        with suppress(OSError):  # the backup will say what is wrong with the folder
            backups = await asyncio.to_thread(snapshots.of_this_location, self.hub.settings)
            taken_at = backups[0].at if backups else taken_at
        since_try = abs(now - self._tried_at)
        if abs(now - taken_at) < HOUR or (self._failure and since_try < HOUR):
            return False
        daily = min(since_try, abs(now - taken_at)) > DAY and abs(now - self.hub.started_at) > HOUR
        if not (daily or self._failure or ended != self._covered):
            return False
        self._covered, self._tried_at = ended, now
        return True

    async def _take(self, *options: str) -> Backup | None:
        settings = self.hub.settings
        # By their values, since config.env may have changed under a running service.
        folders = {name: settings.text(name) for name in ("AGENT_MEMORY_DIR", "AGENT_CORTEX_DIR", "AGENT_BACKUP_DIR")}
        environ = settings.for_command(Path("/")) | folders
        outcome: dict[str, Any]
        async with self.hub.backup_lock:
            await self.hub.custody.checkpoint()  # the backup opens the files by their names
            command = [control.python, "-P", "-m", "agent_memory.backups", str(self.hub.clock()), *options]
            try:
                done = await commands.run(command, "", Path("/"), environ, _PATIENCE)
                outcome = json.loads(done.output) if done.status == 0 else {"error": _cut_short(done)}
            except OSError as error:
                outcome = {"error": f"Cannot start a backup: {error}. Run `agent-memory restart`."}
        if "error" in outcome:
            self.log.warning("%s", outcome["error"])
            self._failure_told &= self._failure is not None
            self._failure = f"The last backup failed. {outcome['error']}"
            raise Unavailable(outcome["error"])
        self._failure = None
        if "empty" in outcome:
            raise Conflict(outcome["empty"])
        if outcome["backup"]:
            self.log.info("backed up to %s", outcome["backup"]["path"])
        return cast(Backup | None, outcome["backup"])

    def _untold(self) -> list[str]:
        recovery = news.latest(self.hub.settings)
        lines = (
            recovery.text if recovery and not recovery.told else None,
            None if self._failure_told else self._failure,
            keys.advice(self.hub.settings),
        )
        return [_notice(line) for line in lines if line]

    def _mark_told(self, notices: list[str]) -> None:
        settings = self.hub.settings

        def is_told(line: str | None) -> bool:
            return line is not None and _notice(line) in notices

        self._failure_told |= is_told(self._failure)
        if (recovery := news.latest(settings)) and is_told(recovery.text):
            news.mark_told(settings, recovery)
        if is_told(keys.advice(settings)):
            keys.mark_told(settings)


def _notice(line: str) -> str:
    return _PASS_ON + as_text(line)


def _cut_short(done: commands.Outcome) -> str:
    return f"The backup ended before it was done{done.last_words()}. Run `agent-memory backup` to try again."
