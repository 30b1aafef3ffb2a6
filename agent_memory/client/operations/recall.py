"""Search, and the brief."""

from typing import NotRequired, TypedDict

from agent_memory.client.arguments import Budget, EndTime, Kind, Limit, Query, SpokenTime
from agent_memory.client.operations.declaration import served_by
from agent_memory.client.operations.memory import Memory


class Explanation(TypedDict):
    signals: dict[str, float]  # their sum, times the factors, is the score
    factors: dict[str, float]  # importance, stale and faded, where they are not 1


class Hit(Memory):
    score: float  # 1.0 for the best hit
    explanation: NotRequired[Explanation]


class RecallOperations:
    @served_by("session_briefing", reads=True)
    def get_context(self, query: Query | None = None, *, budget: Budget = 2000) -> str:
        """The project's brief, as Markdown.

        query: What the work is about; the brief favours what bears on it.
        budget: The most tokens that the brief may take.
        """

    @served_by("session_briefing", reads=True)
    def recall_for_prompt(self, prompt: Query) -> list[Memory]:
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
    ) -> list[Hit]:
        """Search memories, best first. The query is plain text, never syntax.

        limit: The most hits to give.
        kind: Only memories of this kind.
        since: Only what happened from this time on: friday, 3 days ago, 2w or ISO 8601.
        until: Only what happened up to this time. A day alone counts whole.
        as_of: What was current at this time, rather than now. A day alone means its end.
        all_projects: Search every project.
        explain: Say why each hit ranks where it does.
        """
