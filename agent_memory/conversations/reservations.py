"""Agents' names that are held by MCP servers whose clients have no hooks.

Each is an abstract socket's address: a lock that leaves no file, ends with its process and outlasts the service.
"""

import hashlib
import os
import socket
import sys
from pathlib import Path

from agent_memory.text.names import fold

# This client's hooks and MCP servers may share no ancestor, so a server with a conversation's name may be its own.
UNTRACEABLE_CLIENT = "cursor"

_held: list[socket.socket] = []


def address(socket_dir: Path, project: str | None, name: str) -> str:
    key = f"{socket_dir}\0{project or ''}\0{fold(name)}"
    return f"\0atlas-agent-{hashlib.sha256(os.fsencode(key)).hexdigest()}"


def reserve(address: str) -> bool:
    """Hold it for as long as this process lives, unless another does."""
    reservation = socket.socket(socket.AF_UNIX)
    try:
        reservation.bind(address)
    except OSError:
        reservation.close()
        return False
    reservation.listen(socket.SOMAXCONN)  # only so that `holder` can ask whose it is
    _held.append(reservation)
    return True


def holder(address: str) -> int | None:
    """The pid of the process that has reserved it."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(address):
            return None
        return int.from_bytes(probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)
