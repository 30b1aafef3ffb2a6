"""A conversation's summary, made from its journal without a model: its goal, what was found and what is open."""

import os
from collections import deque
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

from agent_memory.agents import todos
from agent_memory.conversations import closings
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.prompts import SHORT_PROMPT, follows_up, only_steers, request_in
from agent_memory.conversations.scope import SharingBoundary
from agent_memory.lessons.fixes import only_looks
from agent_memory.recall.store import full_text, is_saved_by_hand
from agent_memory.text.markdown import one_line
from agent_memory.text.names import SUBAGENT_MARK
from agent_memory.text.patterns import regex
from agent_memory.text.segments import word_count
from agent_memory.text.words import counted
from cortexdb import memories
from cortexdb.model import Memory, new_id

THEN_ASKED = "Then asked: "
FOUND = "Found: "
STOPPED_WITH = "Stopped with: "
PASSED = "Ran: "
STILL_FAILS = " failed when it was last run"

_MOST_FILES = 200
_MOST_OPEN = 5
_SAME_START = 80  # characters; two quotations of one sentence may be cut at different places
_SHORT_REPLY = 14  # words
_LONG_REPLY = 50

_SHIPS = regex(r"\b(?:git (?:add|commit|push|tag)|gh pr|glab mr)\b")
_ASKS_TO_SHIP = regex(r"(?i)commit|push|\bpr\b|^/")
# As the program or as a word of its own, but not as part of a path that is only an argument.
_CHECK = regex(
    r"(?:^\S{0,80}?\b|\s|/bin/)(?:py|r|es|type)?(test|jest|vitest|spec|lint|check|build|tsc|mypy|ruff|vet|clippy|tox)"
    r"s?\b(?![/-])"
)
_PLUMBING = regex(r" 2>&1| \| |(?:;| &&) echo ")


@dataclass(slots=True)
class _Turn:
    prompt: str = ""
    request: str = ""  # the work that the prompt asks for, if any
    edited: bool = False
    ran: bool = False  # a command that does more than look, commit or push
    shipped: bool = False

    def tells_of_work(self, closing: str) -> bool:
        """Whether its closing says where the work stands, which "Committed." and "You're welcome!" do not."""
        if self.shipped:
            return self.edited and bool(self.request or not _ASKS_TO_SHIP.search(self.prompt))
        if self.edited or self.ran or word_count(closing) >= _LONG_REPLY:
            return True
        return self.is_substantial() or (bool(self.request) and word_count(closing) >= _SHORT_REPLY)

    def is_substantial(self) -> bool:
        longest_chore = _SHORT_REPLY if self.shipped else SHORT_PROMPT
        return bool(self.request) and word_count(self.prompt) > longest_chore


@dataclass(slots=True)
class _Checks:
    """The tests, linters and builds that were run. Any other command that fails is only a step on the way."""

    passed: deque[str] = field(default_factory=lambda: deque(maxlen=2))
    failing: dict[str, str] = field(default_factory=dict)  # by kind, such as "test"
    edited_since_failure: bool = False

    def feed(self, command: str, *, failed: bool | None) -> None:
        if "\n" in command or not (kinds := _CHECK.findall(command)):
            return
        quoted = _quoted(command)
        if quoted in self.passed:
            self.passed.remove(quoted)
        if failed:
            self.failing[kinds[-1]], self.edited_since_failure = quoted, False
            return
        if failed is False:  # a pipe may have hidden the outcome
            self.passed.append(quoted)
        # Agents try a check in several spellings, so a pass need not repeat the command that failed.
        self.failing = {} if self.edited_since_failure else {k: c for k, c in self.failing.items() if k not in kinds}


@dataclass(slots=True)
class Summary:
    """Fed entries in order. It stays small however many there are."""

    goal: str = ""  # the request that began the topic which led to the first edit, or else the first request
    requests: deque[str] = field(default_factory=lambda: deque(maxlen=2))  # the latest after that
    findings: deque[str] = field(default_factory=lambda: deque(maxlen=2))
    closing: str = ""  # of the latest turn that tells of the work
    questions: list[str] = field(default_factory=list)  # that the user has yet to answer
    last_step: str = ""  # if the turn has not been closed since
    remaining: list[str] = field(default_factory=list)  # from the to-do list, or a closing message
    files: dict[str, None] = field(default_factory=dict)
    checks: _Checks = field(default_factory=_Checks)
    at: float = 0.0
    worked_at: float = 0.0  # the latest request or edit
    _turn: _Turn = field(default_factory=_Turn)
    _topic: str = ""  # the latest request that was no follow-up
    _last_message: str = ""
    _remaining_is_plan: bool = False

    def feed(self, entry: Entry) -> None:
        self.at = max(self.at, entry.at)
        if entry.kind == "prompt":
            self._prompt(entry.text)
        elif entry.kind == "closing":
            self._close(entry.text)
        elif entry.kind == "plan":
            self.remaining = todos.subjects(entry.text)
            self._remaining_is_plan = bool(self.remaining)
        elif entry.kind == "edit":
            self._edit(entry.text)
        elif entry.kind == "command" and not only_looks(entry.text):
            self._command(entry.text, failed=entry.failed)

    def _prompt(self, text: str) -> None:
        self._turn = _Turn(text, request := request_in(text))
        if request:
            if not self.files and only_steers(self.goal) and not only_steers(request):
                self.goal = self._topic = ""  # a limit that came first only stood in for the goal
                self.requests.clear()
            if not (self._topic and follows_up(request, self._topic, self._last_message)):
                self._topic = request
            self.goal, self.worked_at, self.questions = self.goal or request, self.at, []
            self.requests.append(request)

    def _close(self, message: str) -> None:
        turn, found = self._turn, closings.finding(message)
        if found and found not in self.findings:
            self.findings.append(found)
        if turn.tells_of_work(message) or not self.closing:
            self.closing, self.questions = message, closings.questions(message)
            listed = closings.remaining(message)
            if not self._remaining_is_plan and (listed or self.last_step):
                self.remaining = listed
            if turn.shipped and not turn.edited:
                self._withdraw_if_slight(turn)
        else:
            self._withdraw_if_slight(turn)
        self.last_step, self._last_message = "", message

    def _withdraw_if_slight(self, turn: _Turn) -> None:
        """A short prompt that led to no work was thanks or "commit this", in words that `request_in` does not know."""
        if turn.request in self.requests and not turn.is_substantial():
            self.requests.remove(turn.request)
            if self.goal == turn.request and not self.files:
                self.goal = ""
            if self._topic == turn.request:
                self._topic = self.goal

    def _edit(self, path: str) -> None:
        if not self.files and self._topic:
            self.goal = self._topic
            while self.goal in self.requests:
                self.requests.popleft()
        self._work(f"editing {'a file outside the project' if os.path.isabs(path) else path}")
        self._turn.edited = self.checks.edited_since_failure = True
        self.worked_at = self.at
        self.files.pop(path, None)
        self.files[path] = None
        if len(self.files) > _MOST_FILES:
            del self.files[next(iter(self.files))]

    def _command(self, command: str, *, failed: bool | None) -> None:
        self._work(f"running {_quoted(command)}{', which failed' if failed else ''}")
        if _SHIPS.search(command):
            self._turn.shipped = True
            if not failed:  # what was committed was judged good enough
                self.checks.failing.clear()
        else:
            self._turn.ran = True
            self.checks.feed(command, failed=failed)

    def _work(self, step: str) -> None:
        self.last_step, self.questions = step, []

    def __bool__(self) -> bool:
        return bool(self.goal or self.files or self.findings or word_count(self.closing) >= _LONG_REPLY)

    def text(self) -> str:
        outcome = closings.gist(self.closing)
        lines = [f"Goal: {one_line(self.goal, 240)}"] if self.goal else []
        lines += [THEN_ASKED + one_line(request, 150) for request in self.requests if request != self.goal]
        lines += [FOUND + found for found in self.findings if found[:_SAME_START] not in outcome or self.last_step]
        if self.last_step:
            lines.append(f"Stopped in mid-turn, after {self.last_step}")
        elif outcome:
            lines.append(STOPPED_WITH + outcome)
        if self.checks.passed:
            lines.append(PASSED + ", ".join(self.checks.passed))
        return "\n".join(lines) or f"Edited {counted(len(self.files), 'file')}"

    def next_steps(self) -> list[str]:
        return [one_line(step, 200) for step in self.remaining if step.strip()][:_MOST_OPEN]

    def open_questions(self) -> list[str]:
        return [command + STILL_FAILS for command in self.checks.failing.values()] + self.questions


class Summaries:
    """A conversation's two summaries: `private` from before its project was shared at `since`, and `latest`."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.private, self.latest = Summary(), Summary()
        self._boundary = SharingBoundary(since)

    def feed(self, entry: Entry) -> None:
        if not (entry.elsewhere or entry.confidential):
            entry = self._boundary.dated(entry)
            summary = self.private if entry.at < self.since else self.latest
            summary.feed(entry)
        elif entry.kind == "closing":  # its words are not kept, but the turn did end
            self.latest.last_step = ""
        elif entry.kind == "prompt" and not entry.elsewhere:
            self._boundary.dated(entry)  # a turn begins, which may be the first since the project was shared

    def __bool__(self) -> bool:
        return bool(self.private or self.latest)


def names_a_cause(state: Memory) -> bool:
    return any(line.startswith(FOUND) or closings.finding(line) for line in state.text.split("\n"))


def _quoted(command: str) -> str:
    return f"`{one_line(_PLUMBING.split(command)[0], 100)}`"


def save_summaries(db: Connection, blank: Memory, summaries: Summaries, now: float) -> bool:
    """Store them as session states, and return whether anything changed.

    The states from before the project was shared move to a key of their own, so that no later one quotes them.
    """
    private, changed = blank, False
    if summaries.since and summaries.latest:
        private = replace(blank, id=new_id(), key=f"{blank.key}{SUBAGENT_MARK}{summaries.since:.0f}")
        db.execute(
            "UPDATE memories SET key = ? WHERE project = ? AND category = 'session' AND key = ? AND created_at < ?",
            (private.key, blank.project, blank.key, summaries.since),
        )
    if summaries.private and now >= summaries.since:  # with the clock put back, it would pass for new work
        changed = _save_summary(db, private, summaries.private, now)
    if summaries.latest:
        changed |= _save_summary(db, blank, summaries.latest, now)
    return changed


def _save_summary(db: Connection, blank: Memory, summary: Summary, now: float) -> bool:
    """Store the summary in `blank`, which says whose it is, unless that would add nothing.

    What the agent saved itself is worth more than a summary. It stays until there is more work, and is then quoted.
    """
    earlier = memories.by_key(db, blank.project, "session", str(blank.key))
    saved = _saved_by_agent(db, earlier)
    if saved and summary.worked_at <= (saved.at or 0):
        return False
    state = _as_state(blank, summary, saved)
    if earlier:
        if (earlier.text, earlier.files) == (state.text, state.files):
            return False
        state.at = max(summary.at, (earlier.at or 0) + 1e-5)
        if not is_saved_by_hand(earlier):  # a summary is rewritten after every turn, and old versions are worthless
            memories.delete(db, [earlier.id])
    return bool(memories.add_unless_forgotten(db, [state], now))


def _saved_by_agent(db: Connection, latest: Memory | None) -> Memory | None:
    """The session's latest state if its agent saved that, or else the one that its summary quotes."""
    if latest is None or is_saved_by_hand(latest):
        return latest
    return memories.find(db, latest.revision_of) if latest.revision_of else None


def _as_state(blank: Memory, summary: Summary, saved: Memory | None) -> Memory:
    text, next_steps, questions = summary.text(), summary.next_steps(), summary.open_questions()
    if saved:
        text = f"Saved earlier: {one_line(saved.details.get('summary', ''), 500)}\n{text}"
        next_steps = next_steps or saved.details.get("next_steps", [])[:10]
        questions = [*saved.details.get("open_questions", [])[:10], *questions]
    details = {**blank.details, "summary": text, "next_steps": next_steps, "open_questions": questions}
    return replace(
        blank,
        text=full_text(text, details),
        details=details,
        files=list(reversed(summary.files)),
        revision_of=saved.id if saved else None,
        at=summary.at,
        created_at=summary.at,
    )


def blank_state(project: str, root: str | None, session: str, agent: str, source: str) -> Memory:
    """A session state that says whose it is, and has no text yet."""
    details = {"worktree": root}
    state = Memory(text="", project=project, kind="episodic", category="session", source=source, details=details)
    return replace(state, key=session, session=session, author=agent)
