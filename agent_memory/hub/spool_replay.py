"""Replaying the writes and hook events that were spooled while the service was down or slow."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from agent_memory.client import lost_events, spool, wire
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.redaction import redacted_arguments
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.platform import files
from agent_memory.text.words import counted
from cortexdb.redact import scrub

# From the arguments of `answer_hook` and AGENT_EXCLUDE, to what of those arguments may be written to a disk.
ReduceHookInput = Callable[[Mapping[str, Any], Sequence[str] | None], dict[str, Any] | None]

_MOST_REFUSED = 100
_RETRY_INTERVAL = 60.0
_ABANDONED_AFTER = 60.0  # seconds, for a file that a killed writer left half written


class SpoolReplay(Component):
    def __init__(self, hub: Hub, reduce_hook_input: ReduceHookInput) -> None:
        super().__init__(hub)
        self._folder = hub.settings.spool_dir
        self._reduce_hook_input = reduce_hook_input
        self._replaying = asyncio.Lock()
        self._refused: list[Path] = []
        self._losses_offered = 0  # the count of lost hook events that the latest brief was given

    async def keep_replaying(self) -> NoReturn:
        await self.hub.bus.follow(Topic.SPOOL, self._replay_all, every=_RETRY_INTERVAL)

    async def drain_spool(self, caller: Caller) -> int:
        return await self._replay_all()

    async def backlog(self) -> int:
        return len(await asyncio.to_thread(spool.waiting, self._folder))

    def problems(self) -> list[str]:
        if not self._refused:
            return []
        writes = counted(len(self._refused), "spooled write")
        return [f"Atlas refused {writes}. Read why in {self._folder}/*{spool.REFUSED}, then delete those files."]

    async def notices(self, caller: Caller) -> list[str]:
        self._losses_offered = await asyncio.to_thread(lost_events.untold, self.hub.settings)
        return [_loss_notice(self._losses_offered)] if self._losses_offered else []

    async def briefed(self, notices: list[str]) -> None:
        if _loss_notice(self._losses_offered) in notices:
            await asyncio.to_thread(lost_events.mark_told, self.hub.settings, self._losses_offered)

    async def _replay_all(self) -> int:
        applied = 0
        async with self._replaying:
            for path in await asyncio.to_thread(spool.waiting, self._folder):
                if await self._replay(Path(path)):
                    applied += 1
            self._refused = await asyncio.to_thread(self._prune_folder)
        return applied

    async def _replay(self, path: Path) -> bool:
        """Whether it was applied. Its file goes only afterwards; the write's receipt makes a second replay harmless."""
        applied = False
        try:
            await self.hub.perform_spooled(await asyncio.to_thread(_read, path))
            applied = True
        except Unavailable as error:  # it stays, and does not hold up the writes to other daemons
            self.log.warning("a spooled write waits: %s", error)
            return False
        except Exception as error:  # even a fault of ours: one write must not hold up the spool for good
            self.log.warning("a spooled write was refused: %s", error)
            await asyncio.to_thread(self._set_aside, path, str(error))
        await asyncio.to_thread(path.unlink, missing_ok=True)
        return applied

    def _set_aside(self, path: Path, reason: str) -> None:
        """Keep a refused write for the user to read, since its writer is not there to be told."""
        with path.open(encoding="utf-8", errors="replace") as file:
            line = file.read(wire.LARGEST_REQUEST)
        try:
            text = json.dumps(self._redacted(json.loads(line)), ensure_ascii=False)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):  # it is not a whole request
            text = "" if '"answer_hook"' in line else scrub(line)
        files.write(path.with_suffix(spool.REFUSED), f"{scrub(reason)}\n{text}".encode(errors="replace"))

    def _redacted(self, request: dict[str, Any]) -> dict[str, Any] | None:
        """Writers redact what they spool, but a file from an earlier release may hold the original."""
        if request["op"] == "answer_hook":
            args = self._reduce_hook_input(request["args"], self.hub.settings.exclude)
        else:
            args = redacted_arguments(OPERATIONS[request["op"]].declaration, request["args"])
        return None if args is None else {**request, "args": args}

    def _prune_folder(self) -> list[Path]:
        """Remove abandoned files and the oldest refused writes, and return the refused writes that stay."""
        files.remove_temporaries(self._folder, older_than=_ABANDONED_AFTER)
        refused = sorted(self._folder.glob(f"*{spool.REFUSED}"))
        for path in refused[:-_MOST_REFUSED]:
            path.unlink(missing_ok=True)
        return refused[-_MOST_REFUSED:]


def _loss_notice(count: int) -> str:
    return f"Tell the user: {lost_events.describe(count)}"


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        line = file.read(wire.LARGEST_REQUEST + 1)
    if len(line) > wire.LARGEST_REQUEST:
        raise InvalidInput(wire.TOO_LARGE)
    return line
