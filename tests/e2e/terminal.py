"""An interactive client in a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import threading
import time

from tests.e2e.clients.base import PATIENCE
from tests.support.service import eventually

_ASKS_FOR_CURSOR, _CURSOR = b"\x1b[6n", b"\x1b[1;1R"
_STYLE = re.compile(rb"(?:\x1b\[[0-9;?]*[a-zA-Z]|[\s\x80-\xff])+")
_PASTE = "\x1b[200~{}\x1b[201~"


class Terminal:
    def __init__(self, client, variables, *arguments):
        self._keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        environment = client.environment() | {"TERM": "xterm-256color"} | variables
        command = ["setsid", "--ctty", client.executable, *arguments]
        self._process = subprocess.Popen(
            command, cwd=client.project, env=environment, stdin=screen, stdout=screen, stderr=screen
        )
        os.close(screen)
        self._shown = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._reader.join(PATIENCE)
        os.close(self._keyboard)

    def wait_for(self, text):
        """Until it is drawn anew. Gives what was drawn before it."""
        try:
            eventually(lambda: text.encode() in self._shown)
        except AssertionError:
            raise AssertionError(f"{text!r} was not drawn, but {_STYLE.sub(b' ', self._shown)[-2000:]!r}") from None
        before, _, self._shown = self._shown.rpartition(text.encode())
        return _STYLE.sub(b" ", before).decode()

    def enter(self, line):
        self._shown = b""
        os.write(self._keyboard, _PASTE.format(line).encode())
        self.wait_for(line.split()[-1])
        time.sleep(0.5)  # an Enter that comes at once counts as part of the paste
        os.write(self._keyboard, b"\r")

    def _read(self):
        with contextlib.suppress(OSError):  # the client has gone
            while drawn := os.read(self._keyboard, 65_536):
                self._shown += drawn
                if _ASKS_FOR_CURSOR in drawn:
                    os.write(self._keyboard, _CURSOR)
