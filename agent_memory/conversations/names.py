"""Where agents' names come from: made up by Atlas, reserved by an MCP server, or set in a terminal's AGENT_NAME."""

import hashlib
import os
import socket
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.events import SharedDaemon
from agent_memory.config import CONTROL_CHARACTERS, PER_AGENT
from agent_memory.platform import processes
from agent_memory.text.names import fold, same
from cortexdb.redact import scrub_name

_ADJECTIVES = """amber azure bold brisk calm clear coral crisp deft eager fair fleet glad golden hardy hazel jade keen
    kind lively lucid merry mild nimble olive plucky quiet rapid sage spry swift tidy""".split()  # noqa: SIM905
_ANIMALS = """badger beaver bison crane dingo eagle egret falcon ferret finch gecko heron ibis koala lemur lynx marten
    moose newt okapi orca otter panda puffin quail raven robin seal stoat tapir walrus wren""".split()  # noqa: SIM905

# This client's hooks and MCP servers may share no ancestor, so a server with a conversation's name may be its own.
UNTRACEABLE_CLIENT = "cursor"

_LONGEST_NAME = 256
_MOST_REMEMBERED = 1000


def name_for(session: str) -> str:
    """A readable name that any process can work out from the session's id, with 26 bits to keep a team's apart."""
    first, second, *rest = hashlib.blake2b(session.encode(errors="replace"), digest_size=4).digest()
    return f"{_ADJECTIVES[first % 32]}-{_ANIMALS[second % 32]}-{bytes(rest).hex()}"


def reservation_address(socket_dir: Path, project: str | None, name: str) -> str:
    """The abstract socket that `mcp.relay` binds to hold a name for a client that has no hooks.

    It is a lock that leaves no file, ends with its process and outlasts the service.
    """
    key = f"{socket_dir}\0{project or ''}\0{fold(name)}"
    return f"\0atlas-agent-{hashlib.sha256(os.fsencode(key)).hexdigest()}"


def reservation_holder(address: str) -> int | None:
    """The pid of the process that has reserved it."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(address):
            return None
        return int.from_bytes(probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)


def agent_name_in(process: str | None) -> str:
    """The AGENT_NAME that it was started with."""
    name = processes.environment(process).get(PER_AGENT, "") if process else ""
    return scrub_name(CONTROL_CHARACTERS.sub("", name)).strip()[:_LONGEST_NAME]


def daemon_among(ancestors: Sequence[str]) -> tuple[str, SharedDaemon] | None:
    kinds = [dialect.daemon for dialect in DIALECTS.values() if dialect.daemon]
    return next(((process, kind) for process in ancestors for kind in kinds if kind.is_one(process)), None)


class UnhookedTerminals:
    """Names for conversations under a client's shared daemon that fire no hooks, as when those are not yet trusted.

    The daemon's environment is not theirs, so AGENT_NAME is read from their terminal's.
    """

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
