"""Learning a fix: a command that failed with a distinctive error, and the remedy after which it passed.

A remedy is something that a later agent can repeat: a command to run first, or the same job to run in another way.
An edit is neither, since the error shows better what to edit.

    outcomes   whether a command failed            jobs       what a command line does, and how two attempts differ
    failures   the lines that state an error       remedies   which jobs prepare for others, and which are safe
    excerpt    what is stored of an error          store      keeping, offering and retiring fixes
    relevance  whether a job can bear on an error
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from agent_memory.lessons.fixes import failures, remedies
from agent_memory.lessons.fixes.jobs import Change, Job, change_between, is_check, jobs_of, only_looks, resolves
from agent_memory.lessons.fixes.relevance import bears_on, is_named
from agent_memory.shell.effects import looks

__all__ = ["Fix", "Step", "learn", "only_looks", "resolves", "shown"]

_MOST_PREPARATIONS = 2
_LONGEST_JOB = 120  # a longer one was written for its occasion
_LONGEST_ERROR = 160


class Step(NamedTuple):
    kind: Literal["command", "edit"]
    text: str
    failed: bool | None = False  # `None` if that is not known
    output: str = ""


class Fix(NamedTuple):
    command: str  # that failed
    error: str
    signatures: tuple[str, ...]  # of that line, then of the other lines that state the error
    first: tuple[str, ...]  # commands to run before it
    instead: str  # a command to run in its place
    change: str  # the same for one remedy, whichever command it is applied to


class _Retry(NamedTuple):
    """A job of a failed command, as a command that passed ran it again."""

    old: Job
    new: Job
    change: Change
    before: Sequence[Job]  # what only the command that passed ran ahead of it


class _Remedy(NamedTuple):
    first: Sequence[Job] = ()
    is_replacement: bool = False  # the job must be run as it was when it passed
    is_moved: bool = False  # and in the folder where it did


def learn(steps: Sequence[Step], root: str | None = None) -> Fix | None:
    """The fix that the last step completes, if there is one. Paths are given from `root`, the project's folder."""
    if not steps or steps[-1].kind != "command" or steps[-1].failed is not False:
        return None
    for nth, (index, retry) in enumerate(_earlier_failures(steps)):
        # What followed an earlier failure led to the next error, so it shows a remedy only for a wrong command.
        fix = _fix(steps[index], steps[index + 1 : -1], retry, root)
        if fix and (nth == 0 or not fix.first):
            return fix
    return None


def shown(job: Job, root: str | None, *, in_subfolder: bool = False, in_root: bool = False) -> str:
    """As it can be run in any checkout. Empty if it is too long, or depends on its occasion.

    It begins with `cd` if it was run in a folder of a kind that is asked for.
    """
    text = shlex.join(job.typed)
    if job.call.folder and (in_root if os.path.normpath(job.call.folder) in (".", root) else in_subfolder):
        text = f"cd {shlex.quote(job.call.folder)} && {text}"
    if root:
        text = re.sub(rf"{re.escape(root)}(?![\w.-])", '"$(git rev-parse --show-toplevel)"', text)
    is_one_off = re.search(r"\n|`|\$\(\)|\$\w|(?<![\w.)\"])/(?:private/|var/)?(?:tmp|folders)/|\[REDACTED", text)
    return "" if is_one_off or len(text) > _LONGEST_JOB else text


def _earlier_failures(steps: Sequence[Step]) -> Iterator[tuple[int, _Retry]]:
    """The failures of the last step's job since that last passed, the latest first."""
    passed = jobs_of(steps[-1].text)
    for index in range(len(steps) - 2, -1, -1):
        step = steps[index]
        if step.kind != "command" or not (retry := _retry(jobs_of(step.text), passed)):
            continue
        if step.failed:
            yield index, retry
        elif step.failed is False and retry.old.core == retry.new.core:
            return


def _retry(failed: Sequence[Job], passed: Sequence[Job]) -> _Retry | None:
    """Any job of a command may be the one that failed, so all must have been run again, and at most one changed."""
    retries = []
    for old in failed:
        alike = [(new, change) for new in passed if (change := change_between(old, new)) is not None]
        if not alike:
            return None
        new, change = min(alike, key=lambda pair: len(pair[1].dropped + pair[1].added))
        if old.call.folder and new.call.folder and old.call.folder != new.call.folder:
            return None  # the same command in another package is another job
        retries.append(_Retry(old, new, change, [job for job in passed[: passed.index(new)] if job not in failed]))
    changed = [retry for retry in retries if any(retry.change)]
    return (changed or retries)[-1] if retries and len(changed) <= 1 else None


def _fix(failure: Step, between: Sequence[Step], retry: _Retry, root: str | None) -> Fix | None:
    if not (errors := failures.distinctive_lines(failure.output)):
        return None
    if not (remedy := _remedy(errors, between, retry)):
        return None
    first = tuple(dict.fromkeys(shown(job, root, in_subfolder=True) for job in remedy.first))
    instead = (
        [shown(retry.new, root, in_subfolder=remedy.is_moved, in_root=remedy.is_moved)] if remedy.is_replacement else []
    )
    if not all((*first, *instead)) or len(first) > _MOST_PREPARATIONS:
        return None
    error = next((line for line in errors if any(is_named(job, [line]) for job in remedy.first)), errors[0])
    return Fix(
        command=shown(retry.old, root) or " ".join(retry.old.core[:2]),
        error=error[:_LONGEST_ERROR],
        signatures=tuple(dict.fromkeys(map(failures.digest, [error, *errors]))),
        first=first,
        instead="".join(instead),
        change=repr((first, *retry.change, remedy.is_moved)),
    )


def _remedy(errors: Sequence[str], between: Sequence[Step], retry: _Retry) -> _Remedy | None:
    """Of all that was done, what bears on the error: the error names it, or it fits and nothing else was changed."""
    done = [job for step in between if step.kind == "command" and not step.failed for job in jobs_of(step.text)]
    done = [job for job in (*done, *retry.before) if not looks(job.call) and job.core != retry.new.core]
    first = [job for job in done if remedies.prepares(job) or (remedies.is_projects_own(job) and is_named(job, errors))]
    others = [job for job in done if job not in first and not is_check(job)]
    prepared, first = bool(first), [job for job in first if bears_on(job, errors)]
    has_other_cause = bool(others) or any(step.kind == "edit" for step in between) or (prepared and not first)
    is_absent = failures.says_absent(errors[0])
    if has_other_cause or len({job.core for job in first}) > _MOST_PREPARATIONS:
        first = [job for job in first if is_absent and remedies.installs(job) and is_named(job, errors[:1])]

    if not any(retry.change):
        went_to_its_folder = is_absent and bool(retry.new.call.folder) and not retry.old.call.folder
        remedy = _Remedy(first) if first else _Remedy(is_replacement=True, is_moved=True)
        # What only looks fails for the sake of one file or commit, which no later agent will ask for.
        bears_on_it = (bool(first) or (went_to_its_folder and not has_other_cause)) and not looks(retry.old.call)
    elif _was_wrong_command(retry, errors[0]):
        # A missing program may have been installed meanwhile, but nothing makes an unknown option known.
        remedy, bears_on_it = _Remedy(first if is_absent else (), is_replacement=True), True
    else:
        remedy = _Remedy(first, is_replacement=True)
        bears_on_it = _does_no_less(retry) and (is_absent if first else not has_other_cause)

    # Leaving out an unsafe step would offer the rest as a remedy, which it was not.
    needed = [*remedy.first, *(others if remedy.first else ()), *([retry.new] if remedy.is_replacement else ())]
    return remedy if bears_on_it and all(map(remedies.is_safe, needed)) else None


def _was_wrong_command(retry: _Retry, error: str) -> bool:
    """Whether the error names each option that was dropped or, if none was, the program or its subcommand."""
    if options := [word for word in retry.change.dropped if word.startswith("-") and retry.old.core != retry.new.core]:
        return all(failures.blames(error, [option]) for option in options)
    return failures.blames(error, [word for word in retry.old.words[:3] if "." not in word.rpartition("/")[2]])


def _does_no_less(retry: _Retry) -> bool:
    """Whether it was only launched otherwise, or given more options. To pass without `--strict` is no remedy."""
    adds_options = not retry.change.dropped and retry.change.added[0].startswith("-")
    is_same_work = remedies.prepares(retry.old) == remedies.prepares(retry.new)  # `--fix` makes a check a repair
    return retry.old.core == retry.new.core or (adds_options and is_same_work)
