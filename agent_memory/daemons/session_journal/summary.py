"""A conversation's summary, from its journal alone: its goal, what changed, where it stopped and what is open."""

import re
from collections import deque
from dataclasses import dataclass, field

from agent_memory.core.markdown import one_line
from agent_memory.daemons.session_journal.entries import Entry
from agent_memory.lessons.fixes import only_looks

_MOST_FILES = 200
_MOST_OPEN = 5
_WHAT_REMAINS = re.compile(
    r"\W{0,6}(?:next(?: steps?)?|to-?dos?|remaining(?: work)?|still to do|follow-ups?)\b\W{0,4}:?\W{0,4}", re.I
)
_ITEM = re.compile(r"\s{0,8}(?:[-*]|\d{1,2}[.)])\s+(?:\[ \] )?(.*)")


@dataclass(slots=True)
class Summary:
    """Fed entries in order. It stays small however many there are."""

    goal: str = ""
    request: str = ""  # the latest
    closing: str = ""  # since the latest prompt
    last_step: str = ""
    plan: list[str] = field(default_factory=list)
    files: dict[str, None] = field(default_factory=dict)
    ran: deque[str] = field(default_factory=lambda: deque(maxlen=3))
    failing: dict[str, None] = field(default_factory=dict)
    at: float = 0.0
    worked_at: float = 0.0  # the latest prompt or edit

    def feed(self, entry: Entry) -> None:
        self.at = max(self.at, entry.at)
        if entry.kind in ("prompt", "edit"):
            self.worked_at = self.at
        if entry.kind == "prompt" and not entry.text.startswith(("<command-", "<local-command", "<bash-")):
            self.closing = self.last_step = ""
            if len(self.goal) < 12:  # "hi" is no goal, if anything better follows
                self.goal = max(self.goal, entry.text, key=len)
            elif len(entry.text) >= 12:  # and neither is "go on"
                self.request = entry.text
        elif entry.kind == "closing":
            self.closing = entry.text
        elif entry.kind == "plan":
            self.plan = entry.text.splitlines()
        elif entry.kind == "edit":
            self.closing, self.last_step = "", f"editing {entry.text}"
            self._put_last(self.files, entry.text, _MOST_FILES)
        elif entry.kind == "command" and not only_looks(entry.text):
            command = f"`{one_line(entry.text, 120)}`"
            self.closing, self.last_step = "", f"running {command}"
            if entry.failed:
                self._put_last(self.failing, command, 3)
            else:
                self.failing.pop(command, None)
                if command not in self.ran:
                    self.ran.append(command)

    def __bool__(self) -> bool:
        return bool(self.goal or self.files)

    def text(self) -> str:
        lines = [f"Goal: {one_line(self.goal, 300)}"] if self.goal else []
        lines += [f"Latest request: {one_line(self.request, 200)}"] if self.request not in ("", self.goal) else []
        if self.closing:
            lines.append(f"Stopped with: {one_line(self.closing, 450)}")
        elif self.last_step:
            lines.append(f"Stopped in mid-turn, after {self.last_step}")
        lines += [f"Ran: {', '.join(self.ran)}"] if self.ran else []
        return "\n".join(lines) or f"Edited {len(self.files)} file(s)"

    def next_steps(self) -> list[str]:
        """The agent's own to-do list, or what its closing message lists as remaining."""
        steps, listing = list(self.plan), False
        for line in self.closing.splitlines() if not steps else ():
            if (item := _ITEM.fullmatch(line)) and listing:
                steps.append(item[1])
            elif line.strip():
                heading = _WHAT_REMAINS.match(line)
                rest = line[heading.end() :].strip() if heading else ""
                listing = bool(heading) and not rest
                steps += [rest] if heading and rest and ":" in heading[0] else []
        return [one_line(step, 200) for step in steps if step.strip()][:_MOST_OPEN]

    def open_questions(self) -> list[str]:
        asked = [one_line(line, 200) for line in self.closing.splitlines()[-3:] if line.rstrip().endswith("?")]
        return [f"{command} failed when it was last run" for command in self.failing] + asked

    @staticmethod
    def _put_last(recent: dict[str, None], key: str, most: int) -> None:
        recent.pop(key, None)
        recent[key] = None
        if len(recent) > most:
            del recent[next(iter(recent))]
