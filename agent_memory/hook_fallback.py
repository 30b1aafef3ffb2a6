"""A hook's slow path: oversized input, settings that need a real reading, and a service that is down or slow."""

import json
import os
import sys
import time
from contextlib import suppress

from agent_memory import config, control, hook, hook_pauses, processes, spool
from agent_memory.text import private

_MOST_READ = 256 << 20
_KEPT_AT_EACH_END = 16_000
_KEPT_ITEMS = 20


def answer(request_id: str, client: str, data: bytes, deadline: float, python: str) -> str:
    if len(data) > hook.LARGEST_INPUT:
        data += sys.stdin.buffer.read(_MOST_READ)
        while sys.stdin.buffer.read(1 << 20):  # or the client's write would fail
            pass
    payload = _trimmed(json.loads(data.decode("utf-8-sig", "replace")))
    text = json.dumps(payload, ensure_ascii=False)
    settings = config.load()
    if len(data) > hook.LARGEST_INPUT:
        deadline = max(deadline, time.monotonic() + 0.3)
    if was_slow := hook.is_slow(settings.socket_dir):
        deadline = min(deadline, time.monotonic() + hook.PATIENCE_IF_SLOW)
    if time.monotonic() < deadline:
        line = hook.request(request_id, client, text, deadline)
        if (answered := hook.ask(str(settings.socket_dir), line, deadline)) is not None:
            return answered
    if not was_slow and time.monotonic() >= deadline:
        with suppress(OSError):
            (settings.socket_dir / hook.SLOW_MARK).touch(mode=0o600)
    # The service cannot look up this process's ancestors once it has gone, so the client is named here.
    process = processes.client_of(os.getpid())
    more = f',"process":"{process}"' if process else ""
    line = hook.request(request_id, client, text, deadline, more)
    try:
        spool.put(settings.spool_dir, line.replace(b"{", b'{"spooled_at":%f,' % time.time(), 1))
    finally:
        control.python = python
        control.start_in_background(settings)
    return json.dumps(hook_pauses.answer(settings, client, payload)) if isinstance(payload, dict) else hook.SILENCE


def _trimmed(value: object) -> object:
    """The head and tail of whatever is long, and nothing private, since the spool is a file too."""
    if isinstance(value, dict):
        return {key: _trimmed(item) for key, item in value.items()}
    if isinstance(value, list):
        kept = value if len(value) <= 2 * _KEPT_ITEMS else value[:_KEPT_ITEMS] + value[-_KEPT_ITEMS:]
        return [_trimmed(item) for item in kept]
    if isinstance(value, str):
        value = private.dropped(value)
        if len(value) > 2 * _KEPT_AT_EACH_END:
            return f"{value[:_KEPT_AT_EACH_END]}\n[…]\n{value[-_KEPT_AT_EACH_END:]}"
    return value
