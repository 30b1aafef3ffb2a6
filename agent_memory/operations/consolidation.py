"""Keeping the store tidy and true."""

from typing import Literal

from agent_memory import results
from agent_memory.arguments import Limit, Name
from agent_memory.operations.declaring import served_by

FindingKind = Literal["contradiction", "stale", "link", "promotion"]
SettleAction = Literal["keep", "still-true", "retire", "promote", "dismiss"]


class ConsolidationOperations:
    @served_by("subconscious", extra_time=300)
    def consolidate(self, *, dry_run: bool = False, redo: bool = False) -> results.Consolidation:
        """Merge true duplicates, let unused episodes fade in rank, and find what someone should settle.

        dry_run: Only say what would be done.
        redo: Also merge what an undo has parted.
        """

    @served_by("subconscious", reads=True)
    def consolidate_findings(self, kind: FindingKind | None = None, *, limit: Limit = 50) -> list[results.Finding]:
        """What the latest run found that still waits to be settled.

        kind: Only findings of this kind.
        limit: The most to give.
        """

    @served_by("subconscious")
    def consolidate_settle(
        self, id: Name, action: SettleAction, memory: Name | None = None, *, title: Name | None = None
    ) -> results.Settlement:
        """Settle a finding by one of its actions: keep, still-true, retire, promote or dismiss.

        memory: With `keep`, the side that is right. The other is retired.
        title: With `promote`, the note's title; by default the lesson's first words.
        """

    @served_by("subconscious", extra_time=300)
    def consolidate_undo(self, id: Name | None = None) -> results.ConsolidationChange:
        """Undo a run, a settlement or one copy's merge, by its id; by default the latest. Later runs leave it undone.

        id: Of a run, a settlement, a settled finding or a merged copy.
        """

    @served_by("subconscious", reads=True)
    def consolidate_log(self, *, limit: Limit = 20) -> list[results.ConsolidationChange]:
        """The runs and settlements that can be undone, newest first.

        limit: The most to give.
        """
