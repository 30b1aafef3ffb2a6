"""A command that failed, the steps that followed and its later success, as a fix to offer when the error returns."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent_memory.lessons.fixes.attempts import LONGEST_COMMAND, Work, corrects, covers, setting_of, work_of, works
from agent_memory.lessons.fixes.failures import digest, faulty_sources, reports_failure, telling_lines
from agent_memory.lessons.fixes.reckless import is_reckless
from agent_memory.shell import calls
from agent_memory.shell.effects import looks, written
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

MOST_STEPS = 6
LONGEST_ERROR = 160

_CANNOT_FAIL = regex(r"\|\| *(?:true|:|echo)")
_FILTERS = wordlist("tail head tee grep egrep")
_DOCUMENTATION = regex(
    r"\.(?:md|markdown|rst|adoc)$|(?:^|/)(?:readme|changelog|changes|license|notes|todo)(?:\.txt)?$", re.IGNORECASE
)


class Step(NamedTuple):
    kind: Literal["command", "edit"]
    text: str
    failed: bool = False
    output: str = ""


class Fix(NamedTuple):
    command: str
    error: str
    signature: str
    steps: tuple[Step, ...]


def learn(steps: Sequence[Step]) -> Fix | None:
    """The fix that the last step completes, if it is the success of a command that failed earlier."""
    if not steps or steps[-1].kind != "command" or steps[-1].failed or only_looks(steps[-1].text):
        return None
    success = steps[-1]
    if _CANNOT_FAIL.search(success.text):
        return None
    # The first error is the one that will be met first again, and all that followed was needed to get past it.
    for index in reversed(_failed_attempts(steps)):
        failure = steps[index]
        if not (lines := telling_lines(failure.output)):
            continue
        between = [step for step in steps[index + 1 : -1] if _may_mend(step)]
        if setting_of(success.text) != setting_of(failure.text):
            between.append(success)
        # Leaving out the reckless step would offer the rest as a fix, which it was not.
        if any(step.kind == "command" and is_reckless(step.text) for step in between) or _elevates(success, failure):
            return None
        if between and not _mends_own_slip(between, lines[0], failure.output):
            return Fix(failure.text, lines[0][:LONGEST_ERROR], digest(lines[0]), _cut(between))
    return None


def resolves(success: str, failure: str) -> bool:
    """Whether this successful command shows that the failed one is no longer an open problem."""
    if _CANNOT_FAIL.search(success):
        return False
    new, old = work_of(success), work_of(failure)
    if not new or not old:
        return success.strip() == failure.strip()
    folders = [{call.folder for call in calls(command[:LONGEST_COMMAND])} - {""} for command in (success, failure)]
    if all(folders) and not folders[0] & folders[1]:  # the same command in another package is another job
        return False
    return all(then in new or any(covers(now, then) for now in new[-MOST_STEPS:]) for then in old)


def hidden_failure(command: str, output: str) -> bool:
    """Whether a command failed although its exit status, being that of a filter it was piped into, says otherwise."""
    if re.search(r"-\w{0,4}o pipefail", command):
        return False
    working = False
    for call in calls(command[:LONGEST_COMMAND]):
        if call.piped and working and call.program in _FILTERS:
            return reports_failure(output)
        working = (working and call.piped) or works(call)
    return False


def only_looks(command: str) -> bool:
    return all(looks(call) for call in calls(command))


def _failed_attempts(steps: Sequence[Step]) -> list[int]:
    """Where the last step's job had failed since it last succeeded, the latest first."""
    work = work_of(steps[-1].text)
    failures: list[int] = []
    succeeded: list[list[Work]] = []
    for index in range(len(steps) - 2, -1, -1):
        if steps[index].kind != "command":
            continue
        earlier = work_of(steps[index].text)
        if not steps[index].failed:
            if earlier == work or (work and earlier[-1:] == work[-1:]):
                break
            succeeded.append(earlier)
        elif earlier == work or corrects(work, earlier):
            if earlier in succeeded:
                break
            failures.append(index)
    return failures


def _may_mend(step: Step) -> bool:
    return not step.failed and not (_DOCUMENTATION.search(step.text) if step.kind == "edit" else only_looks(step.text))


def _cut(steps: list[Step]) -> tuple[Step, ...]:
    """Commands before edits, since a command can be run again and an edit is only a file's name."""
    distinct = list({(step.kind, step.text): step for step in steps}.values())
    kept = sorted(distinct, key=lambda step: step.kind == "command")[-MOST_STEPS:]
    return tuple(step for step in distinct if step in kept)


def _mends_own_slip(steps: list[Step], error: str, output: str) -> bool:
    """Editing the file that a compiler points at teaches nothing that the error does not say."""
    edited = [step.text for step in steps if step.kind == "edit"]
    for call in (call for step in steps if step.kind == "command" for call in calls(step.text) if works(call)):
        if call.program not in ("sed", "perl", "cat") or not written(call):
            return False
        edited += written(call)
    return bool({path.rpartition("/")[2] for path in edited} & faulty_sources(error, output))


def _elevates(success: Step, failure: Step) -> bool:
    now, then = (any(call.program in ("sudo", "doas") for call in calls(step.text)) for step in (success, failure))
    return now and not then
