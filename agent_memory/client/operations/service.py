"""The service itself: its health and log, and the projects that it knows."""

from typing import Literal, NotRequired, TypedDict

from agent_memory.client.arguments import Name, PageSize, Wait
from agent_memory.client.operations.declaration import served_by


class Status(TypedDict):
    pid: int
    version: str
    started_at: str
    memory_dir: str
    memories: int  # current ones, in all projects
    pending_index: int  # files, commits, spooled writes and embeddings that wait
    search: Literal["hybrid", "keyword"]
    why_keyword: str | None
    tokens: Literal["tiktoken", "estimate"]
    project: str | None  # the caller's
    problems: list[str]  # each with its remedy
    team: NotRequired[str]  # how this service stands with its team, if it has one
    hooks: dict[str, str]  # when each client's last fired


class Identity(TypedDict):
    agent: str
    conversation: str | None
    project: str | None


class Project(TypedDict):
    id: str
    name: str
    root: str | None
    aliases: list[str]


class Changes(TypedDict):
    cursor: str  # the `after` of the next call
    areas: list[str]  # of agents, memories, messages, service and tasks; none if the wait ran out


class Overview(TypedDict):
    version: str
    started_at: str
    memories: int  # current ones, in all projects
    search: Literal["hybrid", "keyword"]
    problems: list[str]  # each with its remedy


class ServiceOperations:
    @served_by(None)
    def ping(self) -> dict[str, str]:
        """Each daemon's state: "running", or what is wrong with it."""

    @served_by(None, reads=True)
    def status(self) -> Status:
        """The service's pid and version, how much it holds, and what needs attention."""

    @served_by("session_journal", reads=True)
    def whoami(self) -> Identity:
        """The agent, conversation and project that the service takes this caller for."""

    @served_by("context_recall", reads=True)
    def list_projects(self) -> list[Project]:
        """Every project, with the aliases that it is recognised by."""

    @served_by("md_reader", reads=True)
    def overview(self) -> Overview:
        """The part of `status` that is known without waiting for anything."""

    @served_by("md_reader", reads=True)
    def wait_for_change(self, after: Name | None = None, *, wait: Wait = 0) -> Changes:
        """The areas in which something has changed, in any project.

        after: The `cursor` of the call before. Without it, or after a restart, every area counts as changed.
        wait: Seconds to wait while there is none.
        """

    @served_by("md_reader", reads=True)
    def log_tail(self, *, limit: PageSize = 50) -> list[str]:
        """The last lines of the service's log, oldest first.

        limit: The most to give.
        """
