"""Agents' names that are held by MCP servers whose clients have no hooks.

Each is an abstract socket's address: a lock that leaves no file, ends with its process and outlasts the service.
`mcp.relay` binds it.
"""

import hashlib
import os
import socket
import sys
from pathlib import Path

from agent_memory.text.names import fold

# This client's hooks and MCP servers may share no ancestor, so a server with a conversation's name may be its own.
UNTRACEABLE_CLIENT = "cursor"


def address(socket_dir: Path, project: str | None, name: str) -> str:
    key = f"{socket_dir}\0{project or ''}\0{fold(name)}"
    return f"\0atlas-agent-{hashlib.sha256(os.fsencode(key)).hexdigest()}"


def holder(address: str) -> int | None:
    """The pid of the process that has reserved it."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(address):
            return None
        return int.from_bytes(probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)
