"""The hook process: standard input to the service in one round trip, and its answer to standard output.

It runs on every tool call, so it imports only what is built in or compiled: `os`, `socket` and `json` would together
double its time. Whatever is unusual takes the slow path. It always exits with 0, since other statuses block tools.
"""

import _socket
import posix
import sys
import time
from _json import encode_basestring_ascii as quoted
from _json import scanstring

SOCKET = "agent-session-journal.sock"
SLOW_MARK = "agent-hooks-slow"  # a file beside the sockets, from a hook's timeout until the service has caught up
OFF_SWITCH = "AGENT_NO_HOOKS"  # set for AGENT_LLM_COMMAND, which may itself be a client
TASK_TITLE = "ATLAS_TASK_TITLE"  # set by a worker, whose prompt is mostly its own instructions

_SILENCE = "{}"
_LARGEST_INPUT = 1 << 20

# In seconds.
_TIMEOUT = 0.5
_TIMEOUT_AT_START = 2.0
_TIMEOUT_IF_SLOW = 0.06  # a tool call has up to three hooks, and all together must take under a second
_TIMEOUT_IF_OVERSIZED = 0.3
_TIMEOUT_IF_NO_SPOOL = 0.2
_SLOW_FOR = 5


def main(arguments: list[str], python: str = sys.executable) -> None:
    answer = _SILENCE
    try:
        answer = _answer(arguments[0], python)
    finally:
        try:
            posix.write(1, f"{answer}\n".encode())
        finally:
            posix._exit(0)


def _answer(client: str, python: str) -> str:
    data = b"" if posix.isatty(0) else sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    if not data:
        return _SILENCE
    if _variable(OFF_SWITCH) not in ("", "0"):
        while sys.stdin.buffer.read(_LARGEST_INPUT):  # or the client's write would fail
            pass
        return _SILENCE
    request_id = posix.urandom(12).hex()
    folder = socket_dir()
    deadline = time.monotonic() + _timeout(data, folder)
    if len(data) <= _LARGEST_INPUT and folder:
        answer = ask(folder, request(request_id, client, data.decode("utf-8", "replace"), deadline), deadline)
        if answer is not None:
            return answer
    return _answer_slowly(request_id, client, data, deadline, python)


def _answer_slowly(request_id: str, client: str, data: bytes, deadline: float, python: str) -> str:
    """For oversized input, settings that need a real reading, and a service that is down or slow."""
    import json

    from agent_memory import config
    from agent_memory.client import lost_events
    from agent_memory.hooks import offline

    if len(data) > _LARGEST_INPUT:
        payload = offline.read_oversized(data)
        deadline = max(deadline, time.monotonic() + _TIMEOUT_IF_OVERSIZED)
    else:
        payload = offline.parse(data)
    text = json.dumps(payload, ensure_ascii=False)
    settings = config.load()
    folder = str(settings.socket_dir)
    answer = _ask_again(folder, request_id, client, text, deadline)
    if answer is not None:
        return answer

    unanswered = request(request_id, client, text, deadline)
    try:
        offline.spool_event(settings, unanswered)
    except Exception:  # whatever the cause, a pause must still hold
        # The service may have stored the event and answered too late. Sent as if from the spool, it is stored once.
        as_spooled = {**unanswered, "spooled_at": time.time()}
        if ask(folder, as_spooled, time.monotonic() + _TIMEOUT_IF_NO_SPOOL) is None:
            lost_events.count_one(settings)
    offline.start_service(settings, python)
    return offline.answer(settings, client, payload)


def _ask_again(folder: str, request_id: str, client: str, text: str, deadline: float) -> str | None:
    """Ask in the time that is left. If that runs out, mark the service as slow, so that the next hooks wait less."""
    was_slow = is_slow(folder)
    if was_slow:
        deadline = min(deadline, time.monotonic() + _TIMEOUT_IF_SLOW)
    if time.monotonic() < deadline:
        answer = ask(folder, request(request_id, client, text, deadline), deadline)
        if answer is not None:
            return answer
    if not was_slow and time.monotonic() >= deadline:
        from contextlib import suppress
        from pathlib import Path

        with suppress(OSError):
            Path(folder, SLOW_MARK).touch(mode=0o600)
    return None


def _timeout(data: bytes, folder: str | None) -> float:
    if b'essionStart"' in data[:4096]:  # Cursor spells it with a small s
        return _TIMEOUT_AT_START
    return _TIMEOUT_IF_SLOW if is_slow(folder) else _TIMEOUT


def is_slow(folder: object) -> bool:
    try:
        return 0 <= time.time() - posix.stat(f"{folder}/{SLOW_MARK}").st_mtime < _SLOW_FOR
    except OSError:
        return False


def request(request_id: str, client: str, text: str, deadline: float) -> dict[str, object]:
    args = {"client": client, "deadline": deadline, "folder": _variable("CLAUDE_PROJECT_DIR") or None, "input": text}
    if title := _variable(TASK_TITLE):
        args["task_title"] = title
    return {"v": 1, "id": request_id, "op": "answer_hook", "agent": _variable("AGENT_NAME") or None, "args": args}


def to_json(value: object) -> str:
    """Enough of `json.dumps` for a request."""
    if isinstance(value, dict):
        return "{" + ",".join([f"{quoted(key)}:{to_json(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, str):
        return quoted(value)
    return "null" if value is None else repr(value)


def ask(folder: str, message: dict[str, object], deadline: float) -> str | None:
    """The service's answer; `None` if it has not taken the event."""
    connection = _socket.socket(_socket.AF_UNIX)
    reply = b""
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        connection.connect(f"{folder}/{SOCKET}")
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        if int.from_bytes(credentials[4:8], sys.byteorder) != posix.geteuid():
            return _SILENCE
        connection.sendall(f"{to_json(message)}\n".encode())
        while not reply.endswith(b"\n"):
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (chunk := connection.recv(65_536)):
                return None
            reply += chunk
    except OSError:
        return None
    finally:
        connection.close()
    _, found, result = reply.decode().partition(',"result":"')
    if found:
        return scanstring(result, 0)[0]
    return None if b'"type":"Unavailable"' in reply else _SILENCE


def socket_dir() -> str | None:
    """What `config.load` would say, or `None` if the settings are not plainly written."""
    home = _variable("HOME")
    try:
        with open(f"{home}/.config/agent-memory/config.env", "rb") as file:
            lines = file.read().decode("utf-8", "replace").splitlines()
    except FileNotFoundError:
        lines = []
    if sockets := _setting("AGENT_SOCKET_DIR", lines):
        return sockets if _is_plain_path(sockets) else None
    store = _setting("AGENT_CORTEX_DIR", lines)
    if store and not _is_plain_path(store):
        return None
    from zlib import crc32

    return f"/tmp/agent-memory-{posix.getuid()}-{crc32((store or f'{home}/.cortexdb').encode()):08x}"


def _setting(name: str, lines: list[str]) -> str:
    """From the environment, or else from the last line that mentions it. An unusual line is returned whole."""
    if value := _variable(name):
        return value
    for line in reversed(lines):
        if name in line and not line.startswith("#"):
            return line.removeprefix(f"{name}=")
    return ""


def _is_plain_path(value: str) -> bool:
    return value.startswith("/") and "#" not in value


def _variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode("utf-8", "replace").strip()
