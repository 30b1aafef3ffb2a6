"""The protocol: one JSON object per line over a Unix socket, a reply for each request, in order.

    -> {"v": 1, "id": "9f2c...", "op": "recall", "agent": "ana", "project": {"cwd": "/src/app"}, "args": {...}}
    <- {"v": 1, "id": "9f2c...", "result": [...]}
    <- {"v": 1, "id": "9f2c...", "error": {"type": "InvalidInput", "message": "..."}}

A write that is sent again with the same id is applied once.
"""

import json
import os
import socket
import struct
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from agent_memory.errors import AtlasError, Conflict, InvalidInput, NotFound, Unavailable

VERSION = 1
LARGEST_REQUEST = 16 * 1024 * 1024
DEEPEST_REQUEST = 64
TOO_LARGE = "The request is over the limit of 16 MiB. Send it in smaller parts."
TOO_DEEP = f"The request is nested past the limit of {DEEPEST_REQUEST} levels. Flatten it."

SOCKETS = {
    "md_reader": "agent-memory-reader.sock",
    "md_writer": "agent-memory-writer.sock",
    "md_indexer": "agent-md-indexer.sock",
    "context_recall": "agent-context-recall.sock",
    "subconscious": "agent-subconscious.sock",
    "lesson_engine": "agent-lesson-engine.sock",
    "session_journal": "agent-session-journal.sock",
    "memory_sync": "agent-memory-sync.sock",
    "session_briefing": "agent-session-briefing.sock",
    "agent_coord": "agent-coord.sock",
    "agent_taskqueue": "agent-taskqueue.sock",
    "pg_broadcast": "agent-pg-broadcast.sock",
    "loop_detector": "agent-loop-detector.sock",
    "git_watcher": "agent-git-watcher.sock",
    "context_pressure": "agent-context-pressure.sock",
    "agent_msgqueue": "agent-msgqueue.sock",
}

_ERRORS = {kind.__name__: kind for kind in (InvalidInput, NotFound, Conflict, Unavailable)}


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain).encode


def encode(message: Mapping[str, Any]) -> bytes:
    return (_to_json(message) + "\n").encode("utf-8", "surrogatepass")


def encode_request(request: Mapping[str, Any]) -> bytes:
    try:
        line = encode(request)
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"Cannot send the arguments: {error}. Use text, numbers, lists and dicts.") from None
    if len(line) > LARGEST_REQUEST:
        raise InvalidInput(TOO_LARGE)
    return line


def encode_error(request_id: object, error: AtlasError) -> bytes:
    return encode({"v": VERSION, "id": request_id, "error": {"type": type(error).__name__, "message": str(error)}})


def result_of(line: bytes) -> Any:
    """A reply's result; its error is raised."""
    try:
        reply = json.loads(line)
        if "error" not in reply:
            return reply["result"]
        error = _ERRORS.get(reply["error"]["type"], AtlasError)(reply["error"]["message"])
    except (ValueError, KeyError, TypeError):
        error = Unavailable("What answers on the socket is not Atlas. Check AGENT_SOCKET_DIR.")
    raise error


def peer(connection: socket.socket) -> tuple[int, int]:
    """The pid and uid at the other end, as the kernel knows them."""
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, uid


def connect(socket_dir: Path, daemon: str) -> socket.socket:
    """A non-blocking connection to a daemon of this user's."""
    path = f"{socket_dir}/{SOCKETS[daemon]}"
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    try:
        connection.connect(path)
        if (uid := peer(connection)[1]) != os.geteuid():
            raise Unavailable(f"{path} belongs to another user (uid {uid}). Set AGENT_SOCKET_DIR to your own folder.")
    except BaseException:
        connection.close()
        raise
    return connection
