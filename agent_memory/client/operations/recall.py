"""Reading memory: search, browsing, the brief and digests."""

from typing import Annotated, Literal, NotRequired, TypedDict

from agent_memory.client.arguments import (
    Between,
    Budget,
    Category,
    EndTime,
    Kind,
    Limit,
    Name,
    PageSize,
    Query,
    SpokenTime,
    Wait,
)
from agent_memory.client.operations.declaration import served_by
from agent_memory.client.operations.memory import Memory


class Explanation(TypedDict):
    signals: dict[str, float]  # their sum, times the factors, is the score
    factors: dict[str, float]  # importance, stale and faded, where they are not 1


class Hit(Memory):
    score: float  # 1.0 for the best hit
    explanation: NotRequired[Explanation]


Depth = Literal["quick", "standard", "deep"]


MemoryState = Literal["current", "stale", "muted", "ended"]


class DigestLine(TypedDict):
    text: str
    memory: str  # the start of its source's id
    citation: str  # who, when and where


class DigestGroup(TypedDict):
    intro: str  # such as "Ana made 3 commits:", or blank
    lines: list[DigestLine]


class DigestSection(TypedDict):
    title: str
    groups: list[DigestGroup]


class DigestOutline(TypedDict):
    title: str
    notes: list[str]  # Atlas's own remarks
    overview: list[str]  # the paragraphs that a model wrote
    sections: list[DigestSection]
    left_out: str  # a sentence that counts what had no room, or blank


class MemoryPage(TypedDict):
    memories: list[Memory]
    next: str | None  # the `after` of the following page; `None` on the last
    has_common_word: bool  # over 2,000 memories hold one of the words sought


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

    @served_by("session_briefing", reads=True)
    def digest_outline(
        self,
        since: SpokenTime | None = None,
        depth: Depth = "quick",
        *,
        all_projects: bool = False,
        wait: Wait | None = None,
    ) -> DigestOutline:
        """The same as `digest`, as data for a program to lay out. Its text is not escaped.

        since: Such as friday, yesterday 2pm, 3 days ago, 2w, last week, dec 3, or ISO 8601; by default 7 days ago.
        depth: How much to tell. With AGENT_LLM_COMMAND, a deep one opens with a model's overview.
        all_projects: Tell of every project.
        wait: How long to wait for that overview; by default half the timeout.
        """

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
