"""The service itself, and who it takes a caller for."""

from typing import Literal, NotRequired, TypedDict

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
