"""The service itself, and who it takes a caller for."""

from agent_memory import results
from agent_memory.operations.declaring import served_by


class ServiceOperations:
    @served_by(None)
    def ping(self) -> dict[str, str]:
        """Each daemon's state: "running", or what is wrong with it."""

    @served_by(None, reads=True)
    def status(self) -> results.Status:
        """The service's pid and version, how much it holds, and what needs attention."""

    @served_by("session_journal", reads=True)
    def whoami(self) -> results.Identity:
        """The agent, conversation and project that the service takes this caller for."""

    @served_by("context_recall", reads=True)
    def list_projects(self) -> list[results.Project]:
        """Every project, with the aliases that it is recognised by."""
