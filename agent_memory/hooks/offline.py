"""What the hook process does by itself: cut down oversized input, spool an event, and stop a paused agent.

`hook.py` imports this only when its one round trip has failed. The process starts without `site`, and the client is
still waiting, so whatever is costly or not in the standard library is imported where it is needed.
"""

import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from agent_memory.agents.events import Event, Reply
from agent_memory.agents.typed import typed_words
from agent_memory.client import control, spool
from agent_memory.config import Settings
from agent_memory.conversations.withholding import Withheld
from agent_memory.platform import processes
from agent_memory.text import cuts

_MOST_READ = 256 << 20
_KEPT_ITEMS = 20  # at each end of a long list
_BEFORE_TOOL = ("PreToolUse", "preToolUse", "BeforeTool")


def parse(data: bytes) -> object:
    return json.loads(data.decode("utf-8-sig", "replace"))


def read_oversized(beginning: bytes) -> object:
    """Read the rest of standard input, and keep the head and tail of whatever is long in it."""
    data = beginning + sys.stdin.buffer.read(_MOST_READ)
    while sys.stdin.buffer.read(1 << 20):  # or the client's write would fail
        pass
    return _trimmed(parse(data))


def spool_event(settings: Settings, request: dict[str, Any]) -> None:
    """Keep an `answer_hook` request for the service, with no more in it than the journal would hold."""
    import site

    from agent_memory.hooks import hook_input

    site.main()  # for the shell parser, and for the globs of exclusions
    # The service cannot look up this process's ancestors once it has gone, so the client is named here.
    args = {**request["args"], "process": processes.client_of(os.getpid())}
    before = partial(last_withheld, settings)
    if settings.exclude:
        in_excluded_project = partial(_in_excluded_project, settings, args["folder"])
        kept = hook_input.for_spool(args, settings.exclude, in_excluded_project, before)
    else:
        kept = hook_input.for_spool(args, None, withheld_before=before)
    if kept:
        spool.put_request(settings.spool_dir, {**request, "args": kept})


def last_withheld(settings: Settings, session: str) -> Withheld:
    """When a conversation's agent last saw something private or excluded, from the spool or else the journal."""
    from agent_memory.hooks.hook_input import withheld_in_spool

    if (spooled := withheld_in_spool(settings.spool_dir, session)) is not None:
        return spooled
    query = "SELECT json_extract(state, '$.withheld') FROM conversations WHERE id = ?"
    known = _rows(settings.memory_dir / "session_journal.db", query, session)
    return (known[0][0] or "") if known else ""


def start_service(settings: Settings, python: str) -> None:
    with suppress(OSError):
        control.python = python
        control.start_in_background(settings)


def answer(settings: Settings, client: str, payload: object) -> str:
    """Silence, unless this is a tool call of a conversation that was going on when its agent was paused."""
    if not isinstance(payload, dict) or payload.get("hook_event_name") not in _BEFORE_TOOL:
        return "{}"
    session = str(payload.get("session_id") or payload.get("conversation_id"))
    query = "SELECT author, reason FROM pauses WHERE session = ? AND instr(agent, '~') = 0"
    pauses = _rows(settings.memory_dir / "agent_coord.db", query, session)
    if not pauses:
        return "{}"
    from agent_memory.agents.dialects import DIALECTS

    author, reason = pauses[0]
    stop = f"Atlas: {author} has paused you, so this call did not run. End your turn. {reason[:2000]}"
    return json.dumps(DIALECTS[client].render(payload, Reply(stop=stop)))


def _trimmed(value: object, key: str = "") -> object:
    if isinstance(value, dict):
        return {name: _trimmed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        kept = value if len(value) <= 2 * _KEPT_ITEMS else value[:_KEPT_ITEMS] + value[-_KEPT_ITEMS:]
        return [_trimmed(item) for item in kept]
    if not isinstance(value, str) or len(value) <= 2 * cuts.KEPT_AT_EACH_END:
        return value
    # What is attached to a prompt is dropped first, since a cut could remove the marker that shows it for what it is.
    return cuts.head_and_tail(typed_words(value) if key == "prompt" else value)


def _in_excluded_project(settings: Settings, folder: str | None, event: Event) -> bool:
    """Whether the event's conversation, or the folder where it began, belongs to a project that is excluded.

    Such a project stays out of the spool in every worktree and clone, so it is looked up in the service's databases.
    """
    import asyncio

    from agent_memory.projects.checkout import locate
    from agent_memory.projects.exclusion import is_excluded, is_project_excluded
    from agent_memory.projects.origins import origin_of
    from cortexdb.cortex import FILE_NAME

    start = folder or event.cwd
    checkout = locate(start)
    if is_excluded(settings.exclude, start) or (checkout and is_excluded(settings.exclude, checkout.main_root)):
        return True
    cortex = settings.cortex_dir / FILE_NAME
    projects = _rows(cortex, "SELECT id, name, root FROM projects")
    excluded = {id for id, name, root in projects if is_project_excluded(settings.exclude, name, root)}
    if not excluded:
        return False
    journal = settings.memory_dir / "session_journal.db"
    if known := _rows(journal, "SELECT project FROM conversations WHERE id = ?", event.session):
        return known[0][0] in excluded
    if checkout is None:
        return False
    aliases = {checkout.alias, *asyncio.run(origin_of(checkout)).aliases}
    owners = {project for alias, project in _rows(cortex, "SELECT alias, project FROM aliases") if alias in aliases}
    return not owners.isdisjoint(excluded)


def _rows(database: Path, query: str, *values: str) -> list[Any]:
    """Query a database of the service's, read-only. One that is missing or cannot be read has no rows."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=0.05)) as db:
            return db.execute(query, values).fetchall()
    except sqlite3.Error:
        return []
