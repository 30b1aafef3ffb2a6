"""A command that failed, the steps that followed and its later success, as a fix to offer when the error returns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from agent_memory.lessons.failures import digest, signatures, telling_lines
from agent_memory.lessons.shell import Call, calls, operands, written

__all__ = ["Fix", "Step", "learn", "only_looks", "signatures"]

MOST_STEPS = 6
LONGEST_COMMAND = 8_000
LONGEST_ERROR = 160

_LOOKS = re.compile(
    r"(?:ls|ll|cat|bat|head|tail|less|more|[ef]?grep|rg|ag|fd|tree|pwd|cd|pushd|popd|echo|printf|wc|which|whereis|type"
    r"|file|stat|du|df|ps|pgrep|lsof|ss|netstat|printenv|env|whoami|id|uname|date|hostname|diff|cmp|sort|uniq|cut|tr"
    r"|jq|yq|nl|sed|awk|find|true|test|\[\[?|sleep|man|realpath|readlink|basename|dirname|column|xxd|journalctl|free"
    r"|command|git (?:status|log|diff|show|blame|grep|ls-\S+|rev-\S+|describe|shortlog|reflog|stash (?:list|show))"
    r"|(?:docker|podman)(?: compose)? (?:ps|logs|images|inspect|info|version)|kubectl (?:get|describe|logs|top)"
    r"|(?:npm|pnpm|yarn|pip|uv pip|gem|bundle|brew|poetry|cargo) (?:ls|list|show|view|info|why|freeze|outdated|tree)"
    r"|gh \S+ (?:view|list|status|diff|checks)|systemctl status|go (?:version|list|doc))(?: |$)"
)
_GIT_LISTINGS = frozenset(["branch", "remote", "tag", "config"])
_WRITING_OPTIONS = {"find": "-delete", "sort": "-o"}
_INCIDENTAL = frozenset(["tee", "export", "source", ".", "set"])
_VERBOSITY = re.compile(r"-[vq]+|-[sx]|--(?:verbose|quiet|silent|no-color|color=.*|tb=.*)")
_NARROWING = re.compile(r"--(?:dry-run|collect-only|no-verify|ignore|deselect|skip|exclude|passWithNoTests)|-k$|-Dskip")


@dataclass(frozen=True)
class Step:
    kind: Literal["command", "edit"]
    text: str
    failed: bool = False
    output: str = ""


@dataclass(frozen=True)
class Fix:
    command: str
    error: str
    signature: str
    steps: tuple[Step, ...]


def learn(steps: Sequence[Step]) -> Fix | None:
    """The fix that the last step completes, if it is the success of a command that failed earlier."""
    if not steps or steps[-1].kind != "command" or steps[-1].failed or only_looks(steps[-1].text):
        return None
    success = steps[-1]
    if re.search(r"\|\| *(?:true|:|echo)", success.text):  # it would have passed whatever happened
        return None
    work = _work(success.text)
    failures: list[int] = []
    succeeded: list[list[tuple[str, ...]]] = []
    for index in range(len(steps) - 2, -1, -1):
        if steps[index].kind != "command":
            continue
        earlier = _work(steps[index].text)
        if not steps[index].failed:
            if earlier == work or (work and earlier[-1:] == work[-1:]):
                break
            succeeded.append(earlier)
        elif earlier == work or _corrects(work, earlier):
            if earlier in succeeded:
                break
            failures.append(index)
    # The first error is the one that will be met first again, and all that followed was needed to get past it.
    for index in reversed(failures):
        failure = steps[index]
        if not (lines := telling_lines(failure.output)):
            continue
        between = [s for s in steps[index + 1 : -1] if not s.failed and (s.kind == "edit" or not only_looks(s.text))]
        if _setting(success.text) != _setting(failure.text):
            between.append(success)
        if mending := tuple(dict.fromkeys(between))[-MOST_STEPS:]:
            return Fix(failure.text, lines[0][:LONGEST_ERROR], digest(lines[0]), mending)
    return None


def only_looks(command: str) -> bool:
    return all(_looks(call) for call in calls(command))


def _looks(call: Call) -> bool:
    if written(call) or _WRITING_OPTIONS.get(call.program) in call.args:
        return False
    if call.wraps or call.args in (("--version",), ("-version",), ("-V",)) or "--help" in call.args:
        return True
    words = operands(call)
    if call.program == "git" and words and words[0] in _GIT_LISTINGS:
        return len(words) == 1 or bool({"--get", "--list"} & set(call.args))
    return bool(_LOOKS.match(" ".join([call.program, *words[:3]])))


def _work(command: str) -> list[tuple[str, ...]]:
    """The calls that do something, without their wrappers and the `| tail` that comes and goes between attempts."""
    return [
        (call.program, *(word for word in call.args[:64] if not _VERBOSITY.fullmatch(word)))
        for call in calls(command[:LONGEST_COMMAND])
        if not call.wraps and call.program not in _INCIDENTAL and not _looks(call)
    ]


def _setting(command: str) -> list[object]:
    """All that could make one attempt differ from another."""
    return [
        (call.spelled, call.env, call.folder, [word for word in call.args if not _VERBOSITY.fullmatch(word)])
        for call in calls(command)
        if call.program != "tee" and (call.wraps or not _looks(call))
    ]


def _corrects(new: list[tuple[str, ...]], old: list[tuple[str, ...]]) -> bool:
    if not new or not old:
        return False
    if new[-len(old) :] == old:  # something was put in front
        return True
    if len(new) != len(old) or new[:-1] != old[:-1]:
        return False
    now, then = new[-1], old[-1]
    added, dropped = [w for w in now if w not in then], [w for w in then if w not in now]
    if any(_NARROWING.match(word) for word in added):  # doing less is not mending
        return False
    if now[0] != then[0]:
        rivals = {now[0], then[0]} <= {"npm", "pnpm", "yarn", "bun"}
        return now[1:] == then[1:] and (rivals or _misspelt(then[0], now[0]))
    if all(word.startswith("-") for word in [*added[:1], *dropped]):
        return all(word.startswith("-") or now[now.index(word) - 1].startswith("-") for word in added)
    # Another file or test is another job, however like its name.
    return len(added) == len(dropped) == 1 and not re.search(r"[./\d]", added[0]) and _misspelt(dropped[0], added[0])


def _misspelt(wrong: str, right: str) -> bool:
    return sorted(wrong) == sorted(right) or SequenceMatcher(None, wrong[:40], right[:40]).ratio() >= 0.8
