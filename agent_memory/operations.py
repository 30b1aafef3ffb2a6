"""Every operation, declared once.

From each declaration come the method of `MemoryAPI` and of `AsyncMemoryAPI`, the service's checks, the CLI's command
and the reference. The daemon that it names has a method of the same name.
"""

from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from agent_memory import results
from agent_memory.arguments import (
    Budget,
    Category,
    Count,
    Folder,
    Importance,
    Json,
    Kind,
    Limit,
    Markdown,
    Monotonic,
    Name,
    Names,
    NewMemory,
    Paths,
    PathText,
    Priority,
    Raw,
    Records,
    Scope,
    Seconds,
    TaskStatus,
    Text,
    TextOrBlank,
    Texts,
    Time,
    Wait,
)

if TYPE_CHECKING:
    from agent_memory.api import MemoryAPI
    from agent_memory.async_api import AsyncMemoryAPI

P = ParamSpec("P")
R = TypeVar("R")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}


class Operation(Generic[P, R]):
    """A declaration. A `daemon` of `None` means that any socket answers it."""

    def __init__(self, declaration: Callable[Concatenate[Any, P], R], daemon: str | None, spoolable: bool) -> None:
        self.declaration = declaration
        self.name = declaration.__name__
        self.daemon = daemon
        self.spoolable = spoolable
        self._positional = declaration.__code__.co_varnames[1 : declaration.__code__.co_argcount]
        OPERATIONS[self.name] = self

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        """The given arguments by name."""
        self.declaration(None, *args, **kwargs)  # it has no body: this only raises TypeError for a wrong call
        return dict(zip(self._positional, args, strict=False), **kwargs)

    def documentation(self) -> tuple[str, dict[str, str]]:
        """The docstring's summary, and what it says of each parameter."""
        summary, _, details = (self.declaration.__doc__ or "").partition("\n\n")
        lines = (line.strip().partition(": ") for line in details.splitlines())
        return summary.strip(), {name: meaning for name, _, meaning in lines if meaning}

    if TYPE_CHECKING:  # each API class replaces the declarations by real methods

        @overload
        def __get__(self, api: "MemoryAPI", owner: type) -> Callable[P, R]: ...
        @overload
        def __get__(self, api: "AsyncMemoryAPI", owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
        def __get__(self, api: object, owner: type) -> Callable[P, Any]: ...


def served_by(
    daemon: str | None, *, spoolable: bool = False
) -> Callable[[Callable[Concatenate[Any, P], R]], Operation[P, R]]:
    return lambda declaration: Operation(declaration, daemon, spoolable)


class Operations:
    @served_by(None)
    def ping(self) -> dict[str, str]:
        """Each daemon's state: "running", or what is wrong with it."""

    @served_by(None)
    def status(self) -> results.Status:
        """The service's pid and version, how much it holds, and what needs attention."""

    @served_by("session_journal")
    def whoami(self) -> results.Identity:
        """The agent, conversation and project that the service takes this caller for."""

    @served_by("session_briefing")
    def get_context(self, query: TextOrBlank | None = None, *, budget: Budget = 2000) -> str:
        """The project's brief, as Markdown.

        query: What the work is about; the brief favours what bears on it.
        budget: The most tokens that the brief may take.
        """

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
        at: When it happened; by default now.
        session: The conversation that it comes from.
        key: A later memory with the same key supersedes this one.
        files: The files that it is about.
        ttl: Seconds until it expires.
        scope: A global memory is seen from every project.
        """

    @served_by("context_recall", spoolable=True)
    def remember_many(self, items: Sequence[NewMemory]) -> list[results.Memory]:
        """Store many memories, all or none. An item is a dict of `remember`'s arguments."""

    @served_by("context_recall")
    def recall(
        self,
        query: TextOrBlank,
        *,
        limit: Limit = 10,
        kind: Kind | None = None,
        since: Time | None = None,
        until: Time | None = None,
        as_of: Time | None = None,
        all_projects: bool = False,
    ) -> list[results.Hit]:
        """Search memories, best first. The query is plain text, never syntax.

        limit: The most hits to give.
        kind: Only memories of this kind.
        since: Only what happened from this time on.
        until: Only what happened up to this time.
        as_of: What was current at this time, rather than now.
        all_projects: Search every project.
        """

    @served_by("context_recall")
    def list_memories(
        self, category: Category | None = None, *, limit: Limit = 50, offset: Count = 0, all_projects: bool = False
    ) -> list[results.Memory]:
        """Current memories, newest first.

        category: Only memories of this category.
        limit: The most to give.
        offset: How many to skip.
        all_projects: List every project's.
        """

    @served_by("context_recall")
    def get(self, id: Name) -> results.Memory:
        """One memory, by its id or the id's first six or more characters."""

    @served_by("context_recall", spoolable=True)
    def revise(self, id: Name, text: Text) -> results.Memory:
        """Supersede a memory by a new wording."""

    @served_by("context_recall")
    def mute(self, id: Name, muted: bool = True) -> results.Memory:
        """Keep a memory out of briefs, hooks and hot.md; `recall` still finds it.

        muted: Whether it is muted from now on.
        """

    @served_by("context_recall", spoolable=True)
    def forget(self, id: Name) -> results.Memory:
        """Erase a memory and its earlier wordings. Importing an older copy does not bring it back."""

    @served_by("context_recall", spoolable=True)
    def decide(self, text: Text, rationale: TextOrBlank) -> results.Memory:
        """Record a decision with its reason."""

    @served_by("context_recall")
    def list_projects(self) -> list[results.Project]:
        """Every project, with the aliases that it is recognised by."""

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

    @served_by("session_journal", spoolable=True)
    def answer_hook(
        self,
        client: Name,
        input: Raw,
        deadline: Monotonic,
        *,
        folder: Folder | None = None,
        process: Name | None = None,
    ) -> str:
        """The JSON to print for a hook's input. `agent-memory hook` sends this, and waits until the monotonic deadline.

        folder: The project's folder, if the client gives it apart.
        process: The client's process, for an event that was spooled.
        """

    @served_by("session_journal")
    def get_journal(self, session_id: Name | None = None, *, limit: Limit = 200) -> list[results.JournalEntry]:
        """The latest of what hooks recorded of a conversation, oldest first.

        session_id: The conversation; by default the caller's own, else the project's latest.
        limit: The most entries to give.
        """

    @served_by("session_journal")
    def import_transcript(self, path: Folder) -> results.TranscriptReport:
        """Take a summary, standing orders and fixes from one transcript of Claude Code, Codex or Gemini CLI."""

    @served_by("session_journal", spoolable=True)
    def write_session(
        self,
        summary: Text,
        *,
        next_steps: Texts = (),
        open_questions: Texts = (),
        files: Paths = (),
        session_id: Name | None = None,
    ) -> results.SessionState:
        """Save where work stands. It replaces this session's earlier state.

        next_steps: What to do next.
        open_questions: What is not settled.
        files: The files that were touched.
        session_id: The session; by default this agent's current one.
        """

    @served_by("session_journal")
    def get_session(self, session_id: Name | None = None) -> results.SessionState:
        """A session's state.

        session_id: The session; by default the caller's own, else the project's latest.
        """

    @served_by("md_reader")
    def get_hot(self) -> str:
        """The text of hot.md."""

    @served_by("md_reader")
    def get_session_file(self) -> str:
        """The text of session.md."""

    @served_by("md_reader")
    def get_warm(self, slug: PathText) -> str:
        """The text of projects/SLUG.md."""

    @served_by("md_reader")
    def get_knowledge(self, slug: PathText) -> str:
        """The text of knowledge/SLUG.md."""

    @served_by("md_writer")
    def write_warm(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write projects/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_writer")
    def write_knowledge(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write knowledge/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_indexer")
    def reindex(self) -> results.IndexReport:
        """Read every Markdown and directive file into the index again."""

    @served_by("subconscious")
    def watched_folders(self) -> list[str]:
        """The folders in which edits are noticed."""

    @served_by("loop_detector")
    def record_call(
        self,
        tool: Text,
        args_hash: TextOrBlank = "",
        *,
        output_hash: TextOrBlank = "",
        session_id: Name | None = None,
        command: TextOrBlank = "",
    ) -> results.Loop:
        """Count a tool call, and say whether the agent is going round in a loop.

        args_hash: The call's arguments, or a hash of them.
        output_hash: A hash of its output. Changing output is progress.
        session_id: The session; by default this agent's current one.
        command: The shell command, if it was one. Polling is not a loop.
        """

    @served_by("context_pressure")
    def pressure_tick(self, tool: Text, output_chars: Count = 0, *, session_id: Name | None = None) -> results.Pressure:
        """Add a tool's output to the session's tokens, and say whether to flush.

        output_chars: The length of the output; four characters count as a token.
        session_id: The session; by default this agent's current one.
        """

    @served_by("context_pressure")
    def pressure_flush(self, *, session_id: Name | None = None) -> results.Pressure:
        """Start the session's count of tokens afresh.

        session_id: The session; by default this agent's current one.
        """

    @served_by("agent_coord")
    def coord_presence(self, agent: Name, work: TextOrBlank, *, ttl: Seconds = 1800) -> results.Presence:
        """Say what an agent is working on.

        ttl: Seconds until the entry lapses.
        """

    @served_by("agent_coord")
    def coord_who(self) -> list[results.Presence]:
        """The agents that are here now."""

    @served_by("agent_coord")
    def coord_leave(self, agent: Name) -> list[results.Claim]:
        """End an agent's presence and release all its claims."""

    @served_by("agent_coord")
    def coord_claim(
        self, agent: Name, resource: PathText, *, ttl: Seconds = 900, reason: TextOrBlank = ""
    ) -> results.Claim:
        """Claim a path, folder, glob or any name. Its holder renews by claiming again.

        ttl: Seconds until the claim lapses.
        reason: What to tell whoever is refused.
        """

    @served_by("agent_coord")
    def coord_release(self, agent: Name, resource: PathText) -> results.Claim:
        """Give up a claim. Another agent's claim stays, and is described in the result."""

    @served_by("agent_coord")
    def coord_claims(self) -> list[results.Claim]:
        """The claims that are held now."""

    @served_by("agent_taskqueue", spoolable=True)
    def task_push(
        self,
        title: Text,
        priority: Priority = 5,
        owner: Name | None = None,
        *,
        body: TextOrBlank = "",
        run_at: Time | None = None,
        every: Seconds | Name | None = None,
        after: Names = (),
        max_attempts: Limit = 3,
        backoff: Wait = 30,
        timezone: Name | None = None,
    ) -> results.Task:
        """Queue a task.

        priority: 1 goes first.
        owner: The only agent that may take it.
        body: The details.
        run_at: It is not due before this time.
        every: Seconds or a cron line, for a task that recurs.
        after: Ids of tasks that must be done first.
        max_attempts: Failures or lapsed leases until it is dead.
        backoff: Seconds before the first retry; doubled for each later one.
        timezone: The zone of the cron line, such as Europe/Oslo; by default the caller's.
        """

    @served_by("agent_taskqueue")
    def task_next(self, agent: Name, *, lease: Seconds = 900, wait: Wait = 0) -> results.Task | None:
        """Lease the next task that is due, if there is one.

        lease: Seconds until it returns to the queue.
        wait: Seconds to wait for one.
        """

    @served_by("agent_taskqueue")
    def task_done(self, agent: Name, id: Name, result: TextOrBlank = "", *, token: Count | None = None) -> results.Task:
        """Finish a leased task. One that recurs is pending again, for its next time.

        result: What came of it.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue")
    def task_fail(self, agent: Name, id: Name, error: TextOrBlank = "", *, token: Count | None = None) -> results.Task:
        """Give a leased task back as failed: it is retried later, or dead.

        error: What went wrong.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue")
    def task_renew(self, agent: Name, id: Name, *, lease: Seconds = 900, token: Count | None = None) -> results.Task:
        """Extend a lease.

        lease: Seconds from now.
        token: The lease's token, to tell two workers of one name apart.
        """

    @served_by("agent_taskqueue")
    def task_cancel(self, id: Name) -> results.Task:
        """Cancel a task that is not done."""

    @served_by("agent_taskqueue")
    def task_retry(self, id: Name) -> results.Task:
        """Make a task that is not leased due now, with its attempts afresh."""

    @served_by("agent_taskqueue")
    def task_list(self, status: TaskStatus | None = None) -> list[results.Task]:
        """Tasks, in the order in which they would be taken.

        status: Only tasks in this state.
        """

    @served_by("agent_msgqueue", spoolable=True)
    def msg_send(
        self, sender: Name, recipient: Name, subject: Text, body: TextOrBlank = "", *, reply_to: Name | None = None
    ) -> results.Message:
        """Send a message. The recipient "*" is every other agent in the project, present or later.

        body: The message's text.
        reply_to: The id of the message that this answers.
        """

    @served_by("agent_msgqueue")
    def msg_inbox(self, agent: Name, *, wait: Wait = 0) -> list[results.Message]:
        """The messages that an agent has not acknowledged, oldest first.

        wait: Seconds to wait while there is none.
        """

    @served_by("agent_msgqueue")
    def msg_ack(self, agent: Name, id: Name) -> results.Message:
        """Take a message out of an agent's inbox."""

    @served_by("agent_msgqueue")
    def msg_outbox(self, agent: Name) -> list[results.Message]:
        """The messages that an agent has sent, with who acknowledged them."""

    @served_by("git_watcher")
    def git_watch(self, path: Folder) -> results.Repository:
        """Keep a repository's commits as memories. The newest are in when this returns; the rest follow."""

    @served_by("git_watcher")
    def git_unwatch(self, path: Folder) -> results.Repository:
        """Stop watching a repository. Its memories stay."""

    @served_by("git_watcher")
    def git_status(self) -> list[results.Repository]:
        """Every watched repository."""

    @served_by("pg_broadcast", spoolable=True)
    def publish(self, topic: Name, data: Json) -> results.Event:
        """Add an event to the project's feed. Its data is any JSON value."""

    @served_by("pg_broadcast")
    def events(self, after: Name | None = None, *, wait: Wait = 0, limit: Limit = 10_000) -> list[results.Event]:
        """Events, oldest first.

        after: The id of the last event that was seen.
        wait: Seconds to wait while there is none.
        limit: The most to give.
        """

    @served_by("memory_sync")
    def export_page(self, cursor: Name | None = None) -> results.ExportPage:
        """One page of the whole store's export.

        cursor: The last page's cursor.
        """

    @served_by("memory_sync")
    def import_records(self, records: Records) -> results.ImportReport:
        """Bring in records of an export, in their order. It is safe to repeat."""

    @served_by("memory_sync")
    def drain_spool(self) -> int:
        """Replay the spooled writes now, and give how many were applied."""
