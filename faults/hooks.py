"""Claude Code's hooks, fired by the command that `connect` wires."""

import json
import subprocess
import time
from itertools import count

from benchmarks.generated import repository
from benchmarks.hooks import wired
from faults import audit
from faults.harness import Failure, eventually, require
from faults.service import Service

_SESSION = "faults"
_LONGEST = 10.0  # a hook gives the service two seconds at most; the rest is for a busy machine


class Hooks:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._folder = repository(service.settings.home / "app", 1)
        self._hook = wired(service.settings, self._folder)
        self._numbers = count()
        self.commands: list[str] = []
        self.slowest = 0.0
        self._fire("SessionStart")

    def tool_call(self) -> None:
        command = f"make step{next(self._numbers)}"
        self._fire("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response={"stdout": command})
        self.commands.append(command)

    def check_stored_once(self, but: int = 0) -> None:
        """Every tool call after the first `but`."""
        with self._service.api(project=self._folder) as api:
            eventually(lambda: not api.status()["pending_index"], "the spool to drain")
            journal = [entry["text"] for entry in api.get_journal(_SESSION, limit=10_000)]
        audit.each_once(journal, self.commands[but:])

    def _fire(self, event: str, **fields: object) -> None:
        began = time.monotonic()
        try:
            json.loads(self._hook(event, _SESSION, **fields))
        except subprocess.CalledProcessError as error:
            raise Failure(f"a hook exited with {error.returncode}") from None
        except ValueError:
            raise Failure("a hook printed something other than JSON") from None
        self.slowest = max(self.slowest, time.monotonic() - began)
        require(self.slowest < _LONGEST, f"a hook took {self.slowest:.1f} s")
