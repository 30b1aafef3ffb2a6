"""One error that comes back across different attempts. The calls differ, so counting identical calls misses it."""

import os
import re
from collections import deque
from dataclasses import dataclass

from agent_memory.lessons.fixes import failures, outcomes
from agent_memory.lessons.fixes.jobs import is_check, jobs_of, only_looks, resolves
from agent_memory.text.patterns import regex

_MOST_OPEN = 8
# What differs between two runs that fail alike: places in a file, durations, times and ids.
_INCIDENTAL = regex(r"(?<=\w)[:(]\d+(?:[:,]\d+)?|line \d+|\d[\d.]* ?m?s\b|\d[\d:./T-]{6,}|\b(?=[a-f]*\d)[0-9a-f]{7,}\b")


@dataclass(slots=True)
class _Failure:
    subject: str  # a command, or a tool with what it was used on
    error: frozenset[str]
    is_command: bool
    attempts: int = 1
    is_worked_on: bool = False  # something has been changed since it was last seen


class Recurrences:
    """The open failures of one turn. A method that takes a failure says in how many attempts its error has come."""

    def __init__(self) -> None:
        self._open: deque[_Failure] = deque(maxlen=_MOST_OPEN)
        self.last_failed_call = ""  # the id of a call that was no command

    def __bool__(self) -> bool:
        return bool(self._open)

    def command_failed(self, command: str, excerpt: str) -> int:
        """0 unless it was a new attempt. To run the same check again, or a part of it, is only to look closer."""
        if only_looks(command) or not (error := _error_of(excerpt)):
            return 0
        commands = (each for each in reversed(self._open) if each.is_command)
        known = next((each for each in commands if _is_no_better(each, command, error)), None)
        if known is None:
            self._open.append(_Failure(command, error, is_command=True))
            return 1
        is_attempt = known.is_worked_on or _is_other_approach(known.subject, command)
        known.subject, known.error, known.is_worked_on = command, error, False
        known.attempts += is_attempt
        return known.attempts if is_attempt else 0

    def command_passed(self, command: str) -> None:
        is_change = not only_looks(command) and not all(map(is_check, jobs_of(command)))
        for failure in list(self._open):
            # An agent that cannot edit a file with its tool often does so with a script.
            is_done_otherwise = is_change and os.path.basename(failure.subject) in command
            if resolves(command, failure.subject) if failure.is_command else is_done_otherwise:
                self._open.remove(failure)
        if is_change:
            self._changed()

    def tool_failed(self, subject: str, output: str) -> int:
        """Only the first line counts, since the rest repeats the call's arguments."""
        error = frozenset([_INCIDENTAL.sub("", output.strip().partition("\n")[0][:200])])
        known = next((each for each in self._open if (each.subject, each.error) == (subject, error)), None)
        if known is None:
            self._open.append(_Failure(subject, error, is_command=False))
            return 1
        known.attempts += 1
        return known.attempts

    def tool_passed(self, subject: str, *, is_change: bool) -> None:
        for failure in [each for each in self._open if each.subject == subject]:
            self._open.remove(failure)
        if is_change:
            self._changed()

    def _changed(self) -> None:
        for failure in self._open:
            failure.is_worked_on = True


def _error_of(excerpt: str) -> frozenset[str]:
    """Empty if it only says that something failed. Counts stay, since "3 failed" after "5 failed" is progress."""
    has_name = re.search(r"^(?:--- )?FAIL(?:ED|:) \S", excerpt, re.MULTILINE)
    if not (has_name or failures.telling_lines(excerpt)):
        return frozenset()
    lines = (line for line in excerpt.splitlines() if not line.lower().startswith("exit"))
    return frozenset(_INCIDENTAL.sub("", line) for line in lines)


def _is_no_better(known: _Failure, command: str, error: frozenset[str]) -> bool:
    """Whether none of its errors has gone. Another command shows another part of them, so less will do."""
    if known.error <= error:
        return True
    verdicts, old_verdicts = (set(filter(outcomes.is_verdict, lines)) for lines in (error, known.error))
    is_same_outcome = verdicts <= old_verdicts or old_verdicts <= verdicts
    return known.subject != command and is_same_outcome and bool((known.error & error) - verdicts)


def _is_other_approach(old: str, new: str) -> bool:
    then, now = jobs_of(old), jobs_of(new)
    if [job.words for job in then] == [job.words for job in now]:
        return False
    return not any(map(is_check, now)) or [job.core for job in then] == [job.core for job in now]
