"""A conversation's summary, made from its journal without a model: its goal, where it stopped and what is open."""

import os
import re
from collections import deque
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

from agent_memory.agents import todos
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.prompts import is_answer
from agent_memory.conversations.scope import SharingBoundary
from agent_memory.lessons.fixes import only_looks, resolves
from agent_memory.recall.relevance import subject_words
from agent_memory.recall.store import full_text, is_saved_by_hand
from agent_memory.text.markdown import one_line
from agent_memory.text.names import SUBAGENT_MARK
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted
from cortexdb import memories
from cortexdb.model import Memory, new_id

_MOST_FILES = 200
_MOST_OPEN = 5
_WHAT_REMAINS = regex(
    r"\W{0,6}(?:next(?: steps?)?|to-?dos?|remaining(?: work)?|still to do|follow-ups?)\b\W{0,4}:?\W{0,4}", re.I
)
_ITEM = regex(r"\s{0,8}(?:[-*]|\d{1,2}[.)])\s+(?:\[ \] )?(.*)")


@dataclass(slots=True)
class Summary:
    """Fed entries in order. It stays small however many there are."""

    goal: str = ""  # the first request that led to work, or else the first
    requests: deque[str] = field(default_factory=lambda: deque(maxlen=3))  # the latest that have a subject
    closing: str = ""
    last_step: str = ""  # if the turn has not been closed since
    remaining: list[str] = field(default_factory=list)  # from the to-do list, or a closing message
    files: dict[str, None] = field(default_factory=dict)
    ran: deque[str] = field(default_factory=lambda: deque(maxlen=3))
    failing: list[str] = field(default_factory=list)
    at: float = 0.0
    worked_at: float = 0.0  # the latest request or edit
    _asked_for: str = ""  # the latest request that was no answer to a question
    _has_worked: bool = False
    _turn_matters: bool = True  # "thanks" and "you're welcome" must not replace what came before
    _remaining_is_plan: bool = False

    def feed(self, entry: Entry) -> None:
        self.at = max(self.at, entry.at)
        if entry.kind == "prompt":
            self._request(entry.text)
        elif entry.kind == "closing" and self._turn_matters:
            self._close(entry.text)
        elif entry.kind == "plan":
            self.remaining = todos.subjects(entry.text)
            self._remaining_is_plan = bool(self.remaining)
        elif entry.kind == "edit":
            self._edit(entry.text)
        elif entry.kind == "command" and not only_looks(entry.text):
            self._command(entry.text, failed=bool(entry.failed))

    def _request(self, text: str) -> None:
        self._turn_matters = bool(subject_words(text))
        if self._turn_matters:
            if not (self._asked_for and is_answer(text, self.closing)):
                self._asked_for = text
            self.goal, self.closing, self.worked_at = self.goal or text, "", self.at
            self.requests.append(text)

    def _close(self, message: str) -> None:
        listed = _listed_as_remaining(message)
        if not self._remaining_is_plan and (listed or self.last_step):
            self.remaining = listed
        self.closing, self.last_step = message, ""

    def _edit(self, path: str) -> None:
        self._work(f"editing {'a file outside the project' if os.path.isabs(path) else path}")
        self.worked_at = self.at
        self.files.pop(path, None)
        self.files[path] = None
        if len(self.files) > _MOST_FILES:
            del self.files[next(iter(self.files))]

    def _work(self, step: str) -> None:
        if not self._has_worked and self.requests:
            self.goal = self._asked_for
            while self.goal in self.requests:
                self.requests.popleft()
        self._has_worked = self._turn_matters = True
        self.closing, self.last_step = "", step

    def _command(self, command: str, *, failed: bool) -> None:
        self._work(f"running {_quoted(command)}")
        self.failing = [f for f in self.failing if f != command and (failed or not resolves(command, f))]
        if failed:
            self.failing = [*self.failing[-2:], command]
        elif _quoted(command) not in self.ran:
            self.ran.append(_quoted(command))

    def __bool__(self) -> bool:
        return bool(self.goal or self.files)

    def text(self) -> str:
        lines = [f"Goal: {one_line(self.goal, 300)}"] if self.goal else []
        lines += [f"Then asked: {one_line(request, 150)}" for request in self.requests if request != self.goal]
        if self.closing:
            lines.append(f"Stopped with: {one_line(self.closing, 400)}")
        elif self.last_step:
            lines.append(f"Stopped in mid-turn, after {self.last_step}")
        if self.ran:
            lines.append(f"Ran: {', '.join(self.ran)}")
        return "\n".join(lines) or f"Edited {counted(len(self.files), 'file')}"

    def next_steps(self) -> list[str]:
        return [one_line(step, 200) for step in self.remaining if step.strip()][:_MOST_OPEN]

    def open_questions(self) -> list[str]:
        asked = [one_line(line, 200) for line in self.closing.splitlines()[-3:] if line.rstrip().endswith("?")]
        return [f"{_quoted(command)} failed when it was last run" for command in self.failing] + asked


class Summaries:
    """A conversation's two summaries: `private` from before its project was shared at `since`, and `latest`."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.private, self.latest = Summary(), Summary()
        self._boundary = SharingBoundary(since)

    def feed(self, entry: Entry) -> None:
        if not entry.elsewhere:
            entry = self._boundary.dated(entry)
            summary = self.private if entry.at < self.since else self.latest
            summary.feed(entry)
        elif entry.kind == "closing":  # its words are not kept, but the turn did end
            self.latest.last_step = ""

    def __bool__(self) -> bool:
        return bool(self.private or self.latest)


def _quoted(command: str) -> str:
    return f"`{one_line(command, 120)}`"


def _listed_as_remaining(message: str) -> list[str]:
    """What a closing message lists under a heading such as "Next steps", or after one on the same line."""
    steps, listing = [], False
    for line in message.splitlines():
        if (item := _ITEM.fullmatch(line)) and listing:
            steps.append(item[1])
        elif line.strip():
            heading = _WHAT_REMAINS.match(line)
            rest = line[heading.end() :].strip() if heading else ""
            listing = bool(heading) and not rest
            if heading and rest and ":" in heading[0]:
                steps.append(rest)
    return steps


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
