"""Search, and the brief."""

from agent_memory import results
from agent_memory.arguments import Budget, EndTime, Kind, Limit, Query, SpokenTime
from agent_memory.operations.declaring import served_by


class RecallOperations:
    @served_by("session_briefing", reads=True)
    def get_context(self, query: Query | None = None, *, budget: Budget = 2000) -> str:
        """The project's brief, as Markdown.

        query: What the work is about; the brief favours what bears on it.
        budget: The most tokens that the brief may take.
        """

    @served_by("session_briefing", reads=True)
    def recall_for_prompt(self, prompt: Query) -> list[results.Memory]:
        """The few memories that a hook would bring to this prompt; usually none."""

    @served_by("context_recall", reads=True)
    def recall(
        self,
        query: Query,
        *,
        limit: Limit = 10,
        kind: Kind | None = None,
        since: SpokenTime | None = None,
        until: EndTime | None = None,
        as_of: EndTime | None = None,
        all_projects: bool = False,
        explain: bool = False,
    ) -> list[results.Hit]:
        """Search memories, best first. The query is plain text, never syntax.

        limit: The most hits to give.
        kind: Only memories of this kind.
        since: Only what happened from this time on: friday, 3 days ago, 2w or ISO 8601.
        until: Only what happened up to this time. A day alone counts whole.
        as_of: What was current at this time, rather than now. A day alone means its end.
        all_projects: Search every project.
        explain: Say why each hit ranks where it does.
        """
