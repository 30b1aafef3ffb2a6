"""What the runs of a task print. It arrives in pieces, is redacted, and stays on this machine."""

import asyncio
from sqlite3 import Connection

from agent_memory.client.operations.tasks import LONGEST_APPEND, Appended, TaskOutput
from agent_memory.coordination.tasks import store
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.coordination.tasks.store import TaskDatabase
from agent_memory.errors import Conflict
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.storage.store import once
from agent_memory.text import names, terminal
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

MOST_KEPT = 1_000_000  # characters of each task; a piece goes once all of it is older than these
DROPPED = "[Earlier output is no longer kept.]\n"

_PAGE = 64_000
_KEY_EDGE = regex(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY")
_LONGEST_KEY = 16_000
# Samples of lines that are secret only after certain others, such as one that ends in "password:".
_NEXT_LINES = ["  hunter2\n", "  value: hunter2\n", f"  {'0a1b' * 10}\n"]


class OutputLog:
    def __init__(self, hub: Hub, database: TaskDatabase, queue: TaskQueue) -> None:
        self._clock = hub.clock
        self._database = database
        self._queue = queue

    async def task_output(self, caller: Caller, id: str, offset: int) -> TaskOutput:
        task = await self._queue.task_get(caller, id)  # first, so that a run that has ended has all its output read
        text, offset = await self._database.store.read(lambda db: _read_page(db, id, offset))
        return {"text": text, "offset": offset, "running": task["status"] == "leased"}

    async def task_append(
        self, caller: Caller, agent: str, id: str, text: str, token: int | None, position: int | None, more: bool
    ) -> Appended:
        task = await self._queue.task_get(caller, id)
        run = task["token"]
        if not names.same(task["agent"] or "", agent) or task["agent_member"] or token not in (None, run):
            raise Conflict(f"The last lease of task {id} is not this one of {agent}. Lease a task with `task next`.")
        received = await self._database.store.read(lambda db: store.output_received(db, id, run))
        start = received if position is None else position
        fresh = text[max(received - start, 0) :]
        taken, kept = await asyncio.to_thread(_redact_piece, fresh, more=more, is_full=len(text) == LONGEST_APPEND)
        end, now = max(start, received) + taken, self._clock()
        if not taken:
            return {"position": end}

        def add(db: Connection) -> int:
            store.add_output(db, id, run, end, kept, now, MOST_KEPT)
            return end

        def add_once(db: Connection) -> int:
            if position is None:
                return once(db, caller.request, now, lambda: add(db))
            if (latest := store.output_received(db, id, run)) != received:
                return latest  # it was sent again while the first was still being written
            return add(db)

        return {"position": await self._database.store.write(add_once)}


def _read_page(db: Connection, id: str, offset: int) -> tuple[str, int]:
    """The text from `offset` on, and the offset to go on from."""
    text = ""
    for start, stop, piece in store.output_after(db, id, offset):
        text += DROPPED + piece if start > offset else piece[offset - start :]
        offset = stop
        if len(text) >= _PAGE:
            break
    return text, offset


def _redact_piece(text: str, *, more: bool, is_full: bool) -> tuple[int, str]:
    """How much of the text can be redacted without knowing what follows, and that part redacted.

    The client sends the rest again. If it were held here, a restart could part a secret from its beginning.
    """
    if not more:
        return len(text), scrub(terminal.plain(text))
    end = text.rfind("\n") + 1
    if is_full and not end:
        end = text.rfind(" ", 0, -1000) + 1 or len(text)
    plain = terminal.plain(text[:end])
    kept = scrub(plain)
    in_key = _KEY_EDGE.findall(plain[-_LONGEST_KEY:])[-1:] == ["BEGIN"]
    secret_may_follow = in_key or any(scrub(plain + line) != kept + line for line in _NEXT_LINES)
    if secret_may_follow and not is_full:
        return 0, ""
    return end, kept
