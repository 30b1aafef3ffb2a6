"""What the scripted model can do in one reply, in no client's own terms."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Run:
    command: str
    fills_context: bool = False  # the reply reports so many tokens that the client compacts
    folder: str = ""  # for a client whose shell tool takes one


@dataclass(frozen=True)
class Create:
    path: str
    line: str


@dataclass(frozen=True)
class Look:
    """At a file, with a tool that only reads."""

    path: str


@dataclass(frozen=True)
class Use:
    """One of Atlas's MCP tools."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Delegate:
    task: str
    runs: bool = True  # a subagent is expected to start
