"""Keeping the store tidy and true."""

from typing import Literal, TypedDict

from agent_memory.client.arguments import Limit, Name
from agent_memory.client.operations.declaration import served_by
from agent_memory.client.operations.memory import Memory

FindingKind = Literal["contradiction", "stale", "link", "promotion"]
SettleAction = Literal["keep", "still-true", "retire", "promote", "dismiss"]


class Finding(TypedDict):
    id: str  # the same in every run
    kind: str  # contradiction, stale, link or promotion
    project: str | None
    reason: str
    memories: list[Memory]  # newest first; none for a link
    note: str | None  # for a link, the file in knowledge/
    actions: list[str]  # the ways to settle it


class Merge(TypedDict):
    keeper: str
    text: str
    copies: list[str]


class Consolidation(TypedDict):
    id: str | None  # to undo it by; `None` if nothing was changed
    dry_run: bool
    merged: int  # copies that were retired
    faded: int
    merges: list[Merge]  # the first 100
    waiting: dict[str, int]  # findings, by kind
    findings: list[Finding]  # the first 20 of each kind


class Settlement(TypedDict):
    id: str  # to undo it by
    finding: str
    action: str
    retired: str | None
    note: str | None  # the file in knowledge/ that a lesson was promoted into


class ConsolidationChange(TypedDict):
    id: str
    at: str
    author: str | None  # `None` in quiet time
    merged: int
    faded: int
    finding: str | None
    action: str | None


class ConsolidationOperations:
    @served_by("subconscious", needs_project=True, extra_time=300)
    def consolidate(self, *, dry_run: bool = False, redo: bool = False) -> Consolidation:
        """Merge true duplicates, let unused episodes fade in rank, and find what someone should settle.

        dry_run: Only say what would be done.
        redo: Also merge what an undo has parted.
        """

    @served_by("subconscious", reads=True)
    def consolidate_findings(self, kind: FindingKind | None = None, *, limit: Limit = 50) -> list[Finding]:
        """What the latest run found that still waits to be settled.

        kind: Only findings of this kind.
        limit: The most to give.
        """

    @served_by("subconscious", needs_project=True)
    def consolidate_settle(
        self, id: Name, action: SettleAction, memory: Name | None = None, *, title: Name | None = None
    ) -> Settlement:
        """Settle a finding by one of its actions: keep, still-true, retire, promote or dismiss.

        memory: With `keep`, the side that is right. The other is retired.
        title: With `promote`, the note's title; by default the lesson's first words.
        """

    @served_by("subconscious", needs_project=True, extra_time=300)
    def consolidate_undo(self, id: Name | None = None) -> ConsolidationChange:
        """Undo a run, a settlement or one copy's merge, by its id; by default the latest. Later runs leave it undone.

        id: Of a run, a settlement, a settled finding or a merged copy.
        """

    @served_by("subconscious", reads=True)
    def consolidate_log(self, *, limit: Limit = 20) -> list[ConsolidationChange]:
        """The runs and settlements that can be undone, newest first.

        limit: The most to give.
        """
