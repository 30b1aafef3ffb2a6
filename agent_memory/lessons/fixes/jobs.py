"""The jobs of a command line, and how two attempts at one job differ."""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from agent_memory.shell import Call, calls
from agent_memory.shell.effects import looks
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

LONGEST_COMMAND = 8_000

_MOST_WORDS = 64
_MOST_JOBS = 12
_FILTERS = wordlist("tail head tee grep egrep rg wc sort uniq less")
_INCIDENTAL = wordlist("cd pushd popd export set echo true sleep")
_VERBOSITY = regex(r"-[vq]+|--(?:verbose|quiet|silent|no-color|color=.*|tb=.*)")
# Options with which a tool does less. To pass that way is to mend nothing.
_NARROWING = regex(
    r"(?:-[kmtgep]|-run|-short|--(?:lf|last-failed|grep|filter|tests?|test\w+Pattern|package|lib|only\w*|shard|dry-run"
    r"|collect-only|ignore|deselect|skip|exclude|passWithNoTests|no-verify)|-Dtest|-Dskip\w*)(?:=|$)"
)
_TEST_RUNNER = regex(
    r"(?:pytest|unittest|tox|nox|jest|vitest(?: run)?|mocha|rspec|phpunit|ctest|playwright test"
    r"|(?:npm|pnpm|yarn|bun|deno|mise|make|just|task|rake|composer|cargo|go|mvn|gradle|dotnet|mix|rails|swift|flutter"
    r"|dart|bazel|sbt|zig)(?: run| task)? test(?:s|[:-]\S+)?|test(?:[:-]\S+)?)(?= |$)"
)
_CHECKER = regex(rf"{_TEST_RUNNER.pattern}|(?:mypy|ruff check|eslint|rubocop|tsc|cargo (?:check|clippy))(?= |$)")
_RIVALS = (wordlist("npm pnpm yarn bun"), wordlist("npx pnpx bunx"), wordlist("docker podman"))


class Job(NamedTuple):
    """A program that a command line runs for its own sake: not a `cd`, nor the `| tail` that comes and goes."""

    call: Call  # without its wrappers
    typed: tuple[str, ...]  # its variables, wrappers, program and arguments

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for word in self.typed if not _VERBOSITY.fullmatch(word))

    @property
    def core(self) -> tuple[str, ...]:
        """What it does, however it is launched."""
        return self.call.program, *(word for word in self.call.args[:_MOST_WORDS] if not _VERBOSITY.fullmatch(word))


class Change(NamedTuple):
    """From one attempt at a job to another."""

    dropped: tuple[str, ...]
    added: tuple[str, ...]


@lru_cache(maxsize=256)  # the latest commands are read again after each new one
def jobs_of(command: str) -> tuple[Job, ...]:
    """Those that do something or, if there is none, those that look."""
    jobs = [
        Job(call, _typed(call))
        for call in calls(command[:LONGEST_COMMAND])
        if not call.wraps and not (call.piped and call.program in _FILTERS)
    ]
    working = [job for job in jobs if not looks(job.call) and job.call.program not in ("export", "set")]
    return tuple(working or [job for job in jobs if job.call.program not in _INCIDENTAL])[-_MOST_JOBS:]


def only_looks(command: str) -> bool:
    return all(looks(job.call) for job in jobs_of(command))


def is_check(job: Job) -> bool:
    return _CHECKER.match(" ".join(job.core[:3])) is not None


def runs_tests(job: Job) -> bool:
    return not looks(job.call) and _TEST_RUNNER.match(" ".join(job.core[:3])) is not None


def is_narrowed(job: Job) -> bool:
    """Whether a check is told to look at only a part of the project."""
    args = _checker_and_args(job)[1]
    return any(map(_NARROWING.match, args)) or not set(_targets(args)) <= {"", "test", "tests"}


def change_between(old: Job, new: Job) -> Change | None:
    """`None` unless both are the same job: on the same things, but perhaps launched otherwise or with other options."""
    then, now = old.words, new.words
    blocks = [
        (then[i:j], now[k:m])
        for tag, i, j, k, m in SequenceMatcher(None, then, now, autojunk=False).get_opcodes()
        if tag != "equal"
    ]
    change = Change(
        tuple(word for dropped, _ in blocks for word in dropped), tuple(word for _, added in blocks for word in added)
    )
    if old.core == new.core or _differ_in_launcher(then, now):
        return change
    if any(_NARROWING.match(word) for word in change.added):
        return None
    are_options = all(words[0].startswith("-") for block in blocks for words in block if words)
    if are_options and old.call.program == new.call.program:
        return change
    return change if then[1:] == now[1:] and _is_other_name(then[0], now[0]) else None


def resolves(success: str, failure: str) -> bool:
    """Whether this successful command shows that the failed one is no longer an open problem."""
    new, old = jobs_of(success), jobs_of(failure)
    if not new or not old:
        return success.strip() == failure.strip()
    return all(any(_covers(now, then) for now in new) for then in old)


def _typed(call: Call) -> tuple[str, ...]:
    """A script that is given to a shell as one word is left out, since each of its programs is a job."""
    while call.outer and call.spelled in call.outer.args:
        call = call.outer
    return *call.env, call.spelled, *call.args[:_MOST_WORDS]


def _differ_in_launcher(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether one is the other behind a launcher that the parser does not know."""
    short, long = sorted((one, other), key=len)
    return len(short) >= 2 and len(long) - len(short) <= 2 and long[-len(short) :] == short


def _is_other_name(old: str, new: str) -> bool:
    """As `npm` and `pnpm` are, or `sed` and `gsed`."""
    if any({old, new} <= rivals for rivals in _RIVALS):
        return True
    short, long = sorted((old, new), key=len)
    return not {".", "/"} & set(long) and (long.startswith(short) or long.endswith(short))


def _covers(now: Job, then: Job) -> bool:
    if now.call.folder and then.call.folder and now.call.folder != then.call.folder:
        return False  # the same command in another package is another job
    (tool, args), (old_tool, old_args) = _checker_and_args(now), _checker_and_args(then)
    if not tool or tool != old_tool:
        return change_between(then, now) is not None
    if any(map(_NARROWING.match, args)):
        return set(args) <= set(old_args)
    targets, old_targets = _targets(args), _targets(old_args)
    if not targets or "" in targets:
        return True
    within = tuple(target + mark for target in targets for mark in "/:")
    return bool(old_targets) and all(old in targets or old.startswith(within) for old in old_targets)


def _checker_and_args(job: Job) -> tuple[str, tuple[str, ...]]:
    tool = found[0] if (found := _CHECKER.match(" ".join(job.core[:3]))) else ""
    return tool, job.core[len(tool.split()) :]


def _targets(args: tuple[str, ...]) -> list[str]:
    """The files and folders that a checker was given, with "" for all of them."""
    return [
        word.removeprefix("./").rstrip("./")
        for before, word in zip(("", *args), args, strict=False)
        if not word.startswith("-") and not word.isdigit() and not _NARROWING.fullmatch(before) and before != "-n"
    ]
