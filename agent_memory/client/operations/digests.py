"""Digests of what happened."""

from typing import Literal

from agent_memory.client.arguments import SpokenTime, Wait
from agent_memory.client.operations.declaration import served_by

Depth = Literal["quick", "standard", "deep"]


class DigestOperations:
    @served_by("session_briefing", reads=True)
    def digest(
        self,
        since: SpokenTime | None = None,
        depth: Depth = "quick",
        *,
        all_projects: bool = False,
        wait: Wait | None = None,
    ) -> str:
        """What was decided, done and learned, and what is open, as Markdown with a citation for each.

        since: Such as friday, yesterday 2pm, 3 days ago, 2w, last week, dec 3, or ISO 8601; by default 7 days ago.
        depth: How much to tell. With AGENT_LLM_COMMAND, a deep one opens with a model's overview.
        all_projects: Tell of every project.
        wait: How long to wait for that overview; by default half the timeout.
        """
