"""What an agent is about to do, or what went wrong."""

from typing import NamedTuple

from agent_memory.shell import Call


class Action(NamedTuple):
    command: str | None = None
    path: str | None = None
    content: str | None = None
    error: str | None = None
    calls: tuple[Call, ...] | None = None  # those of `command` that concern one project, as seen from its root
