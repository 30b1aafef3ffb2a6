"""A conversation's summary, from its journal alone: its goal, what changed, where it stopped and what is open."""

import os
import re
from collections import deque
from dataclasses import dataclass, field

from agent_memory.agents import todos
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.prompts import is_answer
from agent_memory.conversations.scope import Divide
from agent_memory.lessons.fixes import only_looks, resolves
from agent_memory.recall.relevance import subject_words
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted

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
            if not self._remaining_is_plan and ((listed := _listed_as_remaining(entry.text)) or self.last_step):
                self.remaining = listed
            self.closing, self.last_step = entry.text, ""
        elif entry.kind == "plan":
            self.remaining = todos.subjects(entry.text)
            self._remaining_is_plan = bool(self.remaining)
        elif entry.kind == "edit":
            self._work(f"editing {'a file outside the project' if os.path.isabs(entry.text) else entry.text}")
            self.worked_at = self.at
            self.files.pop(entry.text, None)
            self.files[entry.text] = None
            if len(self.files) > _MOST_FILES:
                del self.files[next(iter(self.files))]
        elif entry.kind == "command" and not only_looks(entry.text):
            self._command(entry.text, failed=bool(entry.failed))

    def _request(self, text: str) -> None:
        self._turn_matters = bool(subject_words(text))
        if self._turn_matters:
            if not (self._asked_for and is_answer(text, self.closing)):
                self._asked_for = text
            self.goal, self.closing, self.worked_at = self.goal or text, "", self.at
            self.requests.append(text)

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
        lines += [f"Ran: {', '.join(self.ran)}"] if self.ran else []
        return "\n".join(lines) or f"Edited {counted(len(self.files), 'file')}"

    def next_steps(self) -> list[str]:
        return [one_line(step, 200) for step in self.remaining if step.strip()][:_MOST_OPEN]

    def open_questions(self) -> list[str]:
        asked = [one_line(line, 200) for line in self.closing.splitlines()[-3:] if line.rstrip().endswith("?")]
        return [f"{_quoted(command)} failed when it was last run" for command in self.failing] + asked


class Summaries:
    """Of what a conversation did in its project: `private` until `since`, when that was shared, and then `latest`."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.private, self.latest = Summary(), Summary()
        self._divide = Divide(since)

    def feed(self, entry: Entry) -> None:
        if not entry.elsewhere:
            entry = self._divide.dated(entry)
            (self.private if entry.at < self.since else self.latest).feed(entry)
        elif entry.kind == "closing":  # its words are not kept, but the turn did end
            self.latest.last_step = ""

    def __bool__(self) -> bool:
        return bool(self.private or self.latest)


def _quoted(command: str) -> str:
    return f"`{one_line(command, 120)}`"


def _listed_as_remaining(message: str) -> list[str]:
    steps, listing = [], False
    for line in message.splitlines():
        if (item := _ITEM.fullmatch(line)) and listing:
            steps.append(item[1])
        elif line.strip():
            heading = _WHAT_REMAINS.match(line)
            rest = line[heading.end() :].strip() if heading else ""
            listing = bool(heading) and not rest
            steps += [rest] if heading and rest and ":" in heading[0] else []
    return steps
