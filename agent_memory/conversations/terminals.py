"""The names of conversations under a client's shared daemon, whose environment is not their own."""

import threading
from collections.abc import Sequence

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.events import SharedDaemon
from agent_memory.config import CONTROL_CHARACTERS, PER_AGENT
from agent_memory.platform import processes
from agent_memory.text.names import same
from cortexdb.redact import scrub_name

_LONGEST_NAME = 256
_MOST_REMEMBERED = 1000


def agent_name_in(process: str | None) -> str:
    """The AGENT_NAME that it was started with."""
    name = processes.environment(process).get(PER_AGENT, "") if process else ""
    return scrub_name(CONTROL_CHARACTERS.sub("", name)).strip()[:_LONGEST_NAME]


def daemon_among(ancestors: Sequence[str]) -> tuple[str, SharedDaemon] | None:
    kinds = [dialect.daemon for dialect in DIALECTS.values() if dialect.daemon]
    return next(((process, kind) for process in ancestors for kind in kinds if kind.is_one(process)), None)


class UnhookedTerminals:
    """For conversations that only their MCP calls and commands tell of, as when their hooks are not yet trusted."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[str | None, str]] = {}  # each session's terminal and name
        self._lock = threading.Lock()

    def name_of(self, session: str, daemon: str, kind: SharedDaemon) -> str:
        """Its terminal's AGENT_NAME, unless an earlier terminal has that. It can wait, so call it in a thread."""
        with self._lock:
            known = self._found.get(session)
            if known is None or (known[0] and not processes.is_alive(known[0])):
                terminal = kind.terminal_of(daemon, None if known else session, ())
                name = agent_name_in(terminal)
                self._found[session] = terminal, "" if self._is_taken(name, terminal) else name
                if len(self._found) > _MOST_REMEMBERED:
                    del self._found[next(iter(self._found))]
            return self._found[session][1]

    def _is_taken(self, name: str, terminal: str | None) -> bool:
        holders = {other for other, held in self._found.values() if other and other != terminal and same(held, name)}
        return any(map(processes.is_alive, holders))
