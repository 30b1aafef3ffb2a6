"""What an agent is about to do, or what went wrong."""

from typing import NamedTuple


class Action(NamedTuple):
    command: str | None = None
    path: str | None = None
    content: str | None = None
    error: str | None = None
