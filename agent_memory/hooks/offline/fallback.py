"""A hook's slow path: oversized input, settings that need a real reading, and a service that is down or slow."""

import json
import os
import sys
import time
from contextlib import suppress
from functools import partial

from agent_memory import config, hook
from agent_memory.client import control, lost_events, spool, wire
from agent_memory.config import Settings
from agent_memory.conversations.typed import typed_words
from agent_memory.hooks.offline import pauses
from agent_memory.platform import processes
from agent_memory.text import cuts

_MOST_READ = 256 << 20
_KEPT_ITEMS = 20
_PATIENCE_IF_NO_SPOOL = 0.2  # seconds


def answer(request_id: str, client: str, data: bytes, deadline: float, python: str) -> str:
    if len(data) > hook.LARGEST_INPUT:
        payload = _trimmed(json.loads(_with_the_rest(data).decode("utf-8-sig", "replace")))
        deadline = max(deadline, time.monotonic() + 0.3)
    else:
        payload = json.loads(data.decode("utf-8-sig", "replace"))
    text = json.dumps(payload, ensure_ascii=False)
    settings = config.load()
    if (answered := _ask_again(settings, request_id, client, text, deadline)) is not None:
        return answered
    line = hook.request(request_id, client, text, deadline)
    try:
        _spool(settings, line)
    except Exception:  # whatever the cause, a pause must still hold
        if not _hand_over(settings, line):
            lost_events.count_one(settings)
    with suppress(OSError):
        control.python = python
        control.start_in_background(settings)
    return json.dumps(pauses.answer(settings, client, payload)) if isinstance(payload, dict) else hook.SILENCE


def _with_the_rest(data: bytes) -> bytes:
    data += sys.stdin.buffer.read(_MOST_READ)
    while sys.stdin.buffer.read(1 << 20):  # or the client's write would fail
        pass
    return data


def _ask_again(settings: Settings, request_id: str, client: str, text: str, deadline: float) -> str | None:
    if was_slow := hook.is_slow(settings.socket_dir):
        deadline = min(deadline, time.monotonic() + hook.PATIENCE_IF_SLOW)
    if time.monotonic() < deadline:
        line = hook.request(request_id, client, text, deadline)
        if (answered := hook.ask(str(settings.socket_dir), line, deadline)) is not None:
            return answered
    if not was_slow and time.monotonic() >= deadline:
        with suppress(OSError):
            (settings.socket_dir / hook.SLOW_MARK).touch(mode=0o600)
    return None


def _spool(settings: Settings, line: bytes) -> None:
    from agent_memory.conversations import hook_input

    request = json.loads(line)
    # The service cannot look up this process's ancestors once it has gone, so the client is named here.
    args = {**request["args"], "process": processes.client_of(os.getpid())}
    if settings.exclude:
        import site

        site.main()  # globs need wcmatch, and the hook has started without the folder that holds it
        from agent_memory.hooks.offline.exclusions import in_excluded_project

        kept = hook_input.for_spool(args, settings.exclude, partial(in_excluded_project, settings, args["folder"]))
    else:
        kept = hook_input.for_spool(args, None)
    if kept:
        spool.put_request(settings.spool_dir, {**request, "args": kept})


def _hand_over(settings: Settings, line: bytes) -> bool:
    """Whether the service has an event that could not be spooled. It may have stored it and answered too late.

    The event is sent as the spool would send it, so that it is stored once.
    """
    as_spooled = wire.encode({**json.loads(line), "spooled_at": time.time()})
    return hook.ask(str(settings.socket_dir), as_spooled, time.monotonic() + _PATIENCE_IF_NO_SPOOL) is not None


def _trimmed(value: object, key: str = "") -> object:
    """The head and tail of whatever is long. What is attached to a prompt goes first, or a cut could lose its mark."""
    if isinstance(value, dict):
        return {name: _trimmed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        kept = value if len(value) <= 2 * _KEPT_ITEMS else value[:_KEPT_ITEMS] + value[-_KEPT_ITEMS:]
        return [_trimmed(item) for item in kept]
    if not isinstance(value, str) or len(value) <= 2 * cuts.KEPT_AT_EACH_END:
        return value
    return cuts.head_and_tail(typed_words(value) if key == "prompt" else value)
