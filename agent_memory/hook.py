"""The hook process: standard input to the service in one round trip, and its answer to standard output.

It runs on every tool call, so it imports only what is built in or compiled: `os`, `socket` and `json` would together
double its time. Whatever is unusual goes to `hook_fallback`. It always exits with 0, since other statuses block tools.
"""

import _socket
import posix
import sys
import time
from _json import encode_basestring_ascii as quoted
from _json import scanstring

LARGEST_INPUT = 1 << 20
SOCKET = "agent-session-journal.sock"
SILENCE = "{}"
OFF_SWITCH = "AGENT_NO_HOOKS"  # set for AGENT_LLM_COMMAND, which may itself be a client
TASK_TITLE = "ATLAS_TASK_TITLE"  # set by a worker, whose prompt is mostly its own instructions
SLOW_MARK = "agent-hooks-slow"  # beside the sockets, from a hook that timed out until the service catches up
PATIENCE_IF_SLOW = 0.06  # a tool call has up to three hooks, and all together must take under a second

_PATIENCE = 0.5
_SLOW_FOR = 5
_PATIENCE_AT_START = 2.0


def main(arguments: list[str], python: str = sys.executable) -> None:
    answer = SILENCE
    try:
        answer = _answer(arguments[0], python)
    finally:
        try:
            posix.write(1, f"{answer}\n".encode())
        finally:
            posix._exit(0)


def _answer(client: str, python: str) -> str:
    data = b"" if posix.isatty(0) else sys.stdin.buffer.read(LARGEST_INPUT + 1)
    if not data:
        return SILENCE
    if _variable(OFF_SWITCH) not in ("", "0"):
        while sys.stdin.buffer.read(LARGEST_INPUT):  # or the client's write would fail
            pass
        return SILENCE
    request_id = posix.urandom(12).hex()
    folder = socket_dir()
    is_start = b'essionStart"' in data[:4096]  # Cursor spells it with a small s
    patience = _PATIENCE_AT_START if is_start else PATIENCE_IF_SLOW if is_slow(folder) else _PATIENCE
    deadline = time.monotonic() + patience
    if len(data) <= LARGEST_INPUT and folder:
        line = request(request_id, client, data.decode("utf-8", "replace"), deadline)
        if (answer := ask(folder, line, deadline)) is not None:
            return answer
    from agent_memory.hooks.offline import fallback

    return fallback.answer(request_id, client, data, deadline, python)


def is_slow(folder: object) -> bool:
    try:
        return 0 <= time.time() - posix.stat(f"{folder}/{SLOW_MARK}").st_mtime < _SLOW_FOR
    except OSError:
        return False


def request(request_id: str, client: str, text: str, deadline: float, more: str = "") -> bytes:
    agent, folder = (
        quoted(value) if value else "null" for value in map(_variable, ("AGENT_NAME", "CLAUDE_PROJECT_DIR"))
    )
    if title := _variable(TASK_TITLE):
        more += f',"task_title":{quoted(title)}'
    args = f'"client":{quoted(client)},"deadline":{deadline},"folder":{folder},"input":{quoted(text)}{more}'
    return f'{{"v":1,"id":"{request_id}","op":"answer_hook","agent":{agent},"args":{{{args}}}}}\n'.encode()


def ask(folder: str, line: bytes, deadline: float) -> str | None:
    """The service's answer; `None` if it has not taken the event."""
    connection = _socket.socket(_socket.AF_UNIX)
    reply = b""
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        connection.connect(f"{folder}/{SOCKET}")
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        if int.from_bytes(credentials[4:8], sys.byteorder) != posix.geteuid():
            return SILENCE
        connection.sendall(line)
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
    return None if b'"type":"Unavailable"' in reply else SILENCE


def socket_dir() -> str | None:
    """What `config.load` would say, if the settings are plainly written. If nothing answers there, it is asked."""
    home = _variable("HOME")
    try:
        with open(f"{home}/.config/agent-memory/config.env", "rb") as file:
            lines = [line for line in file.read().decode("utf-8", "replace").splitlines() if not line.startswith("#")]
    except FileNotFoundError:
        lines = []
    for variable in ("AGENT_SOCKET_DIR", "AGENT_CORTEX_DIR"):
        value = _variable(variable) or next((line for line in reversed(lines) if variable in line), "")
        if value := value.removeprefix(f"{variable}="):
            if not value.startswith("/") or "#" in value:
                return None
            if variable == "AGENT_SOCKET_DIR":
                return value
            break
    from zlib import crc32

    return f"/tmp/agent-memory-{posix.getuid()}-{crc32((value or f'{home}/.cortexdb').encode()):08x}"


def _variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode("utf-8", "replace").strip()
