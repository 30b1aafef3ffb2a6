"""Memories and lessons."""

from collections.abc import Sequence

from agent_memory import results
from agent_memory.arguments import (
    Category,
    Count,
    Importance,
    Kind,
    Limit,
    Name,
    Names,
    NewMemory,
    Paths,
    PathText,
    Scope,
    Seconds,
    Secret,
    Text,
    TextOrBlank,
    Time,
)
from agent_memory.operations.declaring import served_by


class MemoryOperations:
    @served_by("context_recall", spoolable=True)
    def remember(
        self,
        text: Text,
        *,
        kind: Kind = "semantic",
        tags: Names = (),
        importance: Importance = 0.5,
        at: Time | None = None,
        session: Name | None = None,
        key: Name | None = None,
        files: Paths = (),
        ttl: Seconds | None = None,
        scope: Scope = "project",
    ) -> results.Memory:
        """Store a memory.

        kind: An event, a fact, a way to do something, or a note that expires (by default after a day).
        tags: Words to find it by.
        importance: From 0 to 1.
        at: When it happened, such as yesterday 2pm; by default now.
        session: The conversation that it comes from.
        key: A later memory with the same key supersedes this one.
        files: The files that it is about.
        ttl: How long until it expires.
        scope: A global memory is seen from every project.
        """

    @served_by("context_recall", spoolable=True)
    def remember_many(self, items: Sequence[NewMemory]) -> list[results.Memory]:
        """Store many memories, all or none. An item is a dict of `remember`'s arguments."""

    @served_by("context_recall", reads=True)
    def list_memories(
        self, category: Category | None = None, *, limit: Limit = 50, offset: Count = 0, all_projects: bool = False
    ) -> list[results.Memory]:
        """Current memories, newest first.

        category: Only memories of this category.
        limit: The most to give.
        offset: How many to skip.
        all_projects: List every project's.
        """

    @served_by("context_recall", reads=True)
    def get(self, id: Name) -> results.Memory:
        """One memory, by its id or the id's first six or more characters."""

    @served_by("context_recall", reads=True)
    def history(self, id: Name) -> list[results.Version]:
        """Every version of a fact, oldest first: when it held, and what replaced it. Give any one's id, or its key."""

    @served_by("context_recall", spoolable=True)
    def revise(self, id: Name, text: Text) -> results.Memory:
        """Supersede a memory by a new wording."""

    @served_by("context_recall", spoolable=True)
    def retire(self, id: Name, *, by: Name | None = None, at: Time | None = None) -> results.Memory:
        """End a memory without erasing it: `history` and `as_of` still find it.

        by: The id of the memory that replaces it.
        at: When it stopped being true; by default when its replacement began, or else now.
        """

    @served_by("context_recall", spoolable=True)
    def confirm(self, id: Name) -> results.Memory:
        """Say that a memory is still true: it is no longer stale, and one that was retired is current again."""

    @served_by("context_recall")
    def mute(self, id: Name, muted: bool = True) -> results.Memory:
        """Keep a memory out of briefs, hooks and hot.md; `recall` still finds it.

        muted: Whether it is muted from now on.
        """

    @served_by("context_recall", spoolable=True, extra_time=60)
    def forget(self, id: Name) -> results.Forgotten:
        """Erase a memory, its earlier wordings and Atlas's own records of them in its project. `remains` lists what
        else holds the text, such as a task or a note, which only `erase` changes."""

    @served_by("context_recall", reads=True, extra_time=300)
    def erase_preview(self, text: Secret | None = None, *, id: Name | None = None) -> results.Erased:
        """What `erase` would change. It changes nothing.

        text: The secret.
        id: In place of `text`, a memory.
        """

    @served_by("context_recall", extra_time=600)
    def erase(self, text: Secret | None = None, *, id: Name | None = None) -> results.Erased:
        """Erase a secret from every project, and from what people wrote too. It cannot be undone: see `erase_preview`.

        text: The secret, which need not be in any memory.
        id: In place of `text`, a memory to forget, whose text is erased.
        """

    @served_by("context_recall", spoolable=True)
    def decide(self, text: Text, rationale: TextOrBlank) -> results.Memory:
        """Record a decision with its reason."""

    @served_by("lesson_engine", spoolable=True)
    def lesson(
        self, text: Text, *, when: Text | None = None, files: Paths = (), block: bool = False, scope: Scope = "project"
    ) -> results.Memory:
        """Store a lesson, to be heard in briefs and at the action that it is about. The same one is not doubled.

        when: A pattern for the commands that it is about. Without it or `files`, Atlas works that out from the text.
        files: Globs for the files that it is about.
        block: Stop a matching call every time. A prohibition without it stops one call in each conversation.
        scope: A global lesson is seen from every project.
        """

    @served_by("lesson_engine")
    def accept(self, id: Name) -> results.Memory:
        """Let a teammate's lesson stop calls here, as one's own does. Until then it only warns, as will a revision."""

    @served_by("lesson_engine", reads=True)
    def lessons_for(
        self,
        *,
        command: TextOrBlank | None = None,
        path: PathText | None = None,
        content: TextOrBlank | None = None,
        error: TextOrBlank | None = None,
    ) -> list[results.Memory]:
        """The lessons and learned fixes that apply to an action; usually none.

        command: A shell command.
        path: A file that is being edited.
        content: The text that is being written.
        error: The output of something that failed.
        """
