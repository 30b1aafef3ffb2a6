"""Where a client keeps its hooks and MCP servers, and in which form."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

TIMEOUT = 5  # seconds


class Layout(NamedTuple):
    title: str
    programs: tuple[str, ...]  # one of these on the PATH shows that the client is installed
    traces: tuple[Path, ...]  # and so does one of these files or folders
    folder: Path
    hooks_file: Path
    servers_file: Path
    timeouts: Mapping[str, int]  # each event to wire, in the client's own unit
    approval: str  # what the user must do before the hooks run
    grouped: bool = True  # an event lists groups of handlers, not handlers
    comments: bool = False  # its JSON may hold them
    preamble: Mapping[str, object] = MappingProxyType({})  # what a hooks file must say besides
    server_options: Mapping[str, list[str]] = MappingProxyType({})
