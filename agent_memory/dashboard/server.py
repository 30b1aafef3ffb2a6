"""The dashboard's web server, which listens on loopback until it gets a signal."""

import errno
import os
import socket
from types import FrameType

import uvicorn

from agent_memory.dashboard.app import build
from agent_memory.dashboard.backend import Backend
from agent_memory.dashboard.guards import ADDRESS, Access, Guard
from agent_memory.errors import Conflict, InvalidInput


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {port} is taken, perhaps by another dashboard. Give another with --port; 0 picks a free one."
            ) from None
        raise InvalidInput(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try --port 0.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms for its headers' ACK
    return listener


class Server(uvicorn.Server):
    def __init__(self, backend: Backend, access: Access) -> None:
        config = uvicorn.Config(
            Guard(build(backend), access),
            access_log=False,  # a URL may hold the token
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """The dashboard has nothing to save, and an orderly end would wait for streams that never finish."""
        os._exit(0)
