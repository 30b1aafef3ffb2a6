"""Memories and lessons."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from agent_memory.client.arguments import (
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
from agent_memory.client.operations.declaration import served_by

Stops = Literal["always", "once"] | None


class TriggerPattern(TypedDict):
    """One kind of action. All that is set must match."""

    on: Literal["command", "edit", "error"]
    command: str | None  # a call may have more arguments, and in any order
    files: list[str]  # globs, one of which covers the edited file, or the command's folder or an argument
    text: str | None  # it is in what is written, in an argument or in the error
    words: list[list[str]]  # the action shows a different word from each list
    unless: list[str]  # options, commands, paths or code with which the action is in order
    exact: bool  # the lesson names this command or path; what is only inferred never stops a call
    stops: Stops


class Trigger(TypedDict):
    """What a lesson fires on."""

    summary: str  # in a sentence or two
    stops: Stops  # every time, once in a conversation, or None if it only advises
    given: bool  # by `when` or `files`, and not read from the text
    patterns: list[TriggerPattern]  # any one of them fires it; with none, it never fires


class Memory(TypedDict):
    id: str
    text: str
    kind: str
    category: str  # what made it: note, lesson, proposal, fix, decision, session, passage, commit, section or directive
    project: str | None
    source: str
    author: str | None
    session: str | None
    at: str
    created_at: str
    valid_until: str | None  # set once it is superseded or retired
    superseded_by: str | None
    revision_of: str | None
    expires_at: str | None
    key: str | None
    importance: float
    tags: list[str]
    files: list[str]
    commit: str | None
    muted: bool
    fired: int  # how often a hook has brought this lesson or fix to its action
    stale: bool
    stale_commit: str | None  # the commit that deleted or rewrote what it is about
    details: dict[str, Any]  # a lesson's `when` and `block`, a decision's `rationale`
    member: str | None  # the teammate whose it is, as Postgres vouches for it; None for one's own
    ended_by: str | None  # the teammate who replaced, merged or retired it
    accepted: bool  # false while a teammate's lesson only warns, and for a proposal
    trigger: NotRequired[Trigger]  # every lesson has one
    notice: NotRequired[str]  # after a write that the team will not see, why not


class Version(Memory):
    """It held from `at` to `valid_until`, and `superseded_by` is what replaced it or what it was merged into."""

    state: Literal["current", "replaced", "merged", "ended"]
    successor_gone: Literal["forgotten", "expired"] | None  # why `superseded_by` can no longer be fetched


class Forgotten(Memory):
    remains: list[str]  # where its text stays, each with its remedy


class Place(TypedDict):
    kind: str  # such as memory, session state, journal, task, message, event or file
    name: str  # its id, name or path
    project: str | None
    excerpt: str  # as it reads once the text is erased


class Erased(TypedDict):
    count: int  # of the places that it changes
    places: list[Place]  # the first thousand of them
    remains: list[str]  # where the text stays all the same, each with its remedy


def team_labels(member: str | None, accepted: bool = True) -> list[str]:
    """How a teammate's memory is marked, wherever it is shown."""
    labels = [f"from teammate {member}"] if member else []
    if not accepted:
        labels.append("not accepted")
    return labels


def stale_label(commit: str) -> str:
    """How a stale memory is marked, wherever it is shown."""
    return f"stale since commit {commit[:7]}"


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
    ) -> Memory:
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
    def remember_many(self, items: Sequence[NewMemory]) -> list[Memory]:
        """Store many memories, all or none. An item is a dict of `remember`'s arguments."""

    @served_by("context_recall", reads=True)
    def list_memories(
        self, category: Category | None = None, *, limit: Limit = 50, offset: Count = 0, all_projects: bool = False
    ) -> list[Memory]:
        """Current memories, newest first.

        category: Only memories of this category. Passages are listed only if they are asked for.
        limit: The most to give.
        offset: How many to skip.
        all_projects: List every project's.
        """

    @served_by("context_recall", reads=True)
    def get(self, id: Name) -> Memory:
        """One memory, by its id or the id's first six or more characters."""

    @served_by("context_recall", reads=True)
    def history(self, id: Name) -> list[Version]:
        """Every version of a fact, oldest first: when it held, and what replaced it. Give any one's id, or its key."""

    @served_by("context_recall", creates_project=False, spoolable=True)
    def revise(
        self,
        id: Name,
        text: Text | None = None,
        *,
        when: TextOrBlank | None = None,
        files: Paths | None = None,
        block: bool | None = None,
        rationale: TextOrBlank | None = None,
    ) -> Memory:
        """Supersede a memory by a new wording, trigger or reason. A new wording leaves the old `when`, `files` of a
        lesson and `rationale` behind, and `notice` says so.

        text: The new wording; by default the old one.
        when: A lesson's command pattern; empty for none.
        files: A lesson's globs; empty for none.
        block: Whether a lesson stops a matching call every time.
        rationale: A decision's reason.
        """

    @served_by("context_recall", creates_project=False, spoolable=True)
    def retire(self, id: Name, *, by: Name | None = None, at: Time | None = None) -> Memory:
        """End a memory without erasing it: `history` and `as_of` still find it.

        by: The id of the memory that replaces it.
        at: When it stopped being true; by default when its replacement began, or else now.
        """

    @served_by("context_recall", creates_project=False, spoolable=True)
    def confirm(self, id: Name) -> Memory:
        """Say that a memory is still true: it is no longer stale, and one that was retired is current again."""

    @served_by("context_recall", creates_project=False)
    def mute(self, id: Name, muted: bool = True) -> Memory:
        """Keep a memory out of briefs, hooks and hot.md; `recall` still finds it.

        muted: Whether it is muted from now on.
        """

    @served_by("context_recall", creates_project=False, spoolable=True, extra_time=60)
    def forget(self, id: Name) -> Forgotten:
        """Erase a memory, its earlier wordings and Atlas's own records of them in its project. `remains` lists what
        else holds the text, such as a task or a note, which only `erase` changes."""

    @served_by("context_recall", reads=True, extra_time=300)
    def erase_preview(self, text: Secret | None = None, *, id: Name | None = None) -> Erased:
        """What `erase` would change. It changes nothing.

        text: The secret.
        id: In place of `text`, a memory.
        """

    @served_by("context_recall", extra_time=600)
    def erase(self, text: Secret | None = None, *, id: Name | None = None) -> Erased:
        """Erase a secret from every project, and from what people wrote too. It cannot be undone: see `erase_preview`.

        text: The secret, which need not be in any memory.
        id: In place of `text`, a memory to forget, whose text is erased.
        """

    @served_by("context_recall", spoolable=True)
    def decide(self, text: Text, rationale: TextOrBlank) -> Memory:
        """Record a decision with its reason."""

    @served_by("lesson_engine", spoolable=True)
    def lesson(
        self, text: Text, *, when: Text | None = None, files: Paths = (), block: bool = False, scope: Scope = "project"
    ) -> Memory:
        """Store a lesson, to be heard in briefs and at the action that it is about. The same one is not doubled.
        Its `trigger` says what it will fire on.

        when: A pattern for the commands that it is about. Without it or `files`, Atlas works that out from the text.
        files: Globs for the files that it is about.
        block: Stop a matching call every time. A prohibition without it stops one call in each conversation.
        scope: A global lesson is seen from every project.
        """

    @served_by("lesson_engine", creates_project=False)
    def accept(self, id: Name) -> Memory:
        """Let a teammate's lesson stop calls here, as one's own does. Until then it only warns, as will a revision.
        Given a proposal, make it a lesson; `retire` turns one down for good."""

    @served_by("lesson_engine", reads=True)
    def lessons_for(
        self,
        *,
        command: TextOrBlank | None = None,
        path: PathText | None = None,
        content: TextOrBlank | None = None,
        error: TextOrBlank | None = None,
    ) -> list[Memory]:
        """The lessons and learned fixes that apply to an action; usually none.

        command: A shell command.
        path: A file that is being edited.
        content: The text that is being written.
        error: The output of something that failed.
        """
