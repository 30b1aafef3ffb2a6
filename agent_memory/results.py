"""What operations return: plain dicts. Times are ISO 8601 in UTC, and a `project` is a name, or `None` for global."""

from typing import Any, Literal, NotRequired, TypedDict


class Status(TypedDict):
    pid: int
    version: str
    started_at: str
    memory_dir: str
    memories: int  # current ones, in all projects
    pending_index: int  # files, commits and spooled writes that wait
    search: Literal["hybrid", "keyword"]
    tokens: Literal["tiktoken", "estimate"]
    project: str | None  # the caller's
    problems: list[str]  # each with its remedy
    hooks: dict[str, str]  # when each client's last fired


class Identity(TypedDict):
    agent: str
    conversation: str | None
    project: str | None


class Project(TypedDict):
    id: str
    name: str
    root: str | None
    aliases: list[str]


class Memory(TypedDict):
    id: str
    text: str
    kind: str
    category: str  # what made it: note, lesson, fix, decision, session, commit, section or directive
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
    stale_commit: str | None
    details: dict[str, Any]  # a lesson's `when` and `block`, a decision's `rationale`


class Hit(Memory):
    score: float  # 1.0 for the best hit


class SessionState(TypedDict):
    id: str  # of the memory that holds it
    session_id: str
    agent: str | None
    project: str | None
    worktree: str | None
    summary: str
    next_steps: list[str]
    open_questions: list[str]
    files: list[str]
    at: str


class JournalEntry(TypedDict):
    at: str
    kind: str  # prompt, command, edit, plan or closing
    text: str
    failed: bool | None
    output: str  # of a command that failed


class TranscriptReport(TypedDict):
    skipped: str | None  # why
    summaries: int
    lessons: int
    fixes: int


class Loop(TypedDict):
    loop: bool
    count: int  # repeats of the call, or rounds of its cycle
    mayday: NotRequired[str]
    new: NotRequired[bool]  # this call is the one that made it a loop


class Pressure(TypedDict):
    action: Literal["ok", "recommend_flush", "urgent_flush"]
    tokens: int
    limit: int


class Presence(TypedDict):
    agent: str
    work: str
    client: str | None  # if it is a conversation
    project: str | None
    worktree: str | None
    machine: str
    at: str
    expires_at: str


class Claim(TypedDict):
    granted: bool  # if not, the other keys describe the claim in the way
    resource: str
    holder: str | None
    reason: str
    project: str | None
    worktree: str | None
    machine: str | None
    automatic: bool
    expires_at: str | None
    token: int | None
    held: str | None  # the holder's own resource, which may be wider than the one asked for
    released: NotRequired[bool]


class Task(TypedDict):
    id: str
    title: str
    body: str
    priority: int
    owner: str | None
    status: str
    project: str | None
    author: str
    created_at: str
    run_at: str
    every: float | str | None
    after: list[str]
    blocked_by: list[str]  # those of `after` that are not done yet
    agent: str | None  # who holds or last held the lease
    lease_until: str | None
    token: int  # rises with every lease
    attempts: int
    max_attempts: int
    runs: int  # how often it has been done
    result: str
    error: str


class Message(TypedDict):
    id: str
    sender: str
    recipient: str
    subject: str
    body: str
    reply_to: str | None
    thread: str  # the id of the first message
    project: str | None
    at: str
    expires_at: str
    acked_by: list[str]


class Repository(TypedDict):
    path: str
    project: str | None
    commits: int
    pending: int
    state: Literal["ok", "missing", "error", "unwatched"]
    error: str | None


class Event(TypedDict):
    id: str
    topic: str
    data: Any
    author: str
    project: str | None
    at: str


class IndexReport(TypedDict):
    files: int
    sections: int
    problems: list[str]


class ExportPage(TypedDict):
    records: list[dict[str, Any]]
    cursor: str | None  # `None` on the last page


class Rejection(TypedDict):
    index: int
    reason: str


class ImportReport(TypedDict):
    added: int
    known: int  # here already
    forgotten: int  # left out, or erased here, because one of the stores forgot them
    rejected: list[Rejection]
