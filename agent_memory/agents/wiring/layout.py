"""What a client's `wiring.py` declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

TIMEOUT = 5  # seconds
SERVER = "atlas"


@dataclass(frozen=True, slots=True)
class Layout:
    title: str
    programs: tuple[str, ...]  # one of these on the PATH shows that the client is here
    traces: tuple[Path, ...]  # and so does one of these
    folder: Path
    hooks_file: Path
    servers_file: Path
    timeouts: Mapping[str, int]  # each event to wire, in the client's own unit
    approval: str  # what the user must do before the hooks run
    grouped: bool = True  # an event lists groups of handlers, not handlers
    comments: bool = False  # its JSON may hold them
    preamble: Mapping[str, object] = field(default_factory=dict)  # what a hooks file must say besides
    server_options: Mapping[str, list[str]] = field(default_factory=dict)
