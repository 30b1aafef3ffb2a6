"""Pages of long lists, and word of changes, for the dashboard and scripts."""

from typing import Annotated, Literal, TypedDict

from agent_memory.client.arguments import Between, Category, Kind, Name, Query, Wait
from agent_memory.client.operations.declaration import served_by
from agent_memory.client.operations.memory import Memory

MemoryState = Literal["current", "stale", "muted", "ended"]
PageSize = Annotated[int, Between(1, 500)]


class MemoryPage(TypedDict):
    memories: list[Memory]
    next: str | None  # the `after` of the following page; `None` on the last
    has_common_word: bool  # over 2,000 memories hold one of the words sought


class Changes(TypedDict):
    cursor: str  # the `after` of the next call
    areas: list[str]  # of agents, memories, messages, service and tasks; none if the wait ran out


class Overview(TypedDict):
    version: str
    started_at: str
    memories: int  # current ones, in all projects
    search: Literal["hybrid", "keyword"]
    problems: list[str]  # each with its remedy


class BrowsingOperations:
    @served_by("md_reader", reads=True)
    def browse_memories(
        self,
        words: Query = "",
        *,
        category: Category | None = None,
        kind: Kind | None = None,
        state: MemoryState = "current",
        ranked: bool = False,
        after: Name | None = None,
        skip: Annotated[int, Between(0, 1000)] = 0,
        limit: PageSize = 25,
        all_projects: bool = False,
    ) -> MemoryPage:
        """A page of memories, newest first. Any page takes about the same time in a store of any size.

        words: Only memories with all these words, the last stored first. A page may then be short, and not the last.
        category: Only memories of this category.
        kind: Only memories of this kind.
        state: Stale and muted ones are current too. An ended one was replaced, merged or retired.
        ranked: Give one page: of the last 2,000 memories to hold each word, those with the most and rarest words.
        after: The `next` of the page before.
        skip: Leave out so many first. Not with words.
        limit: The most to give.
        all_projects: List every project's.
        """

    @served_by("md_reader", reads=True)
    def browse_lessons(
        self, *, after: Name | None = None, limit: PageSize = 25, all_projects: bool = False
    ) -> MemoryPage:
        """A page of current lessons and learned fixes, those that fired most first.

        after: The `next` of the page before.
        limit: The most to give.
        all_projects: List every project's.
        """

    @served_by("md_reader", reads=True)
    def wait_for_change(self, after: Name | None = None, *, wait: Wait = 0) -> Changes:
        """The areas in which something has changed, in any project.

        after: The `cursor` of the call before. Without it, or after a restart, every area counts as changed.
        wait: Seconds to wait while there is none.
        """

    @served_by("md_reader", reads=True)
    def overview(self) -> Overview:
        """The part of `status` that is known without waiting for anything."""

    @served_by("md_reader", reads=True)
    def log_tail(self, *, limit: PageSize = 50) -> list[str]:
        """The last lines of the service's log, oldest first.

        limit: The most to give.
        """
