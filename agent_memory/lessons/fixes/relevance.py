"""Whether a preparation can bear on an error. A command may pass after anything, as when a server came up meanwhile."""

import re
from collections.abc import Sequence

from agent_memory.lessons.fixes import failures, remedies
from agent_memory.lessons.fixes.jobs import Job
from agent_memory.shell import operands
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_SETTING_UP = wordlist("setup init bootstrap configure activate source use")  # these may do anything
_STARTING = wordlist("up start restart")
_PROVIDING = wordlist(
    "install add i ci sync get tidy download vendor restore rebuild update upgrade fetch pull submodule lfs venv"
    " build generate gen codegen"
)
# The kinds of error whose cause is plain, each with the verbs of what can mend it.
_MENDED_BY = [
    (
        regex(
            r"(?i)ECONNREFUSED|connection refused|(?:could ?n[o']t|can't|cannot|unable to|failed to) (?:connect|reach)"
            r"|\bENOTFOUND|EAI_AGAIN|EHOSTUNREACH|could not resolve host|EADDRINUSE|address already in use"
            r"|bad gateway|service unavailable"
        ),
        _STARTING,
    ),
    (
        regex(r"(?i)no such (?:table|column)|(?:relation|table|column|database) \S+ does(?: not|n't) exist"),
        _STARTING | wordlist("migrate seed createdb upgrade update generate"),
    ),
    (regex(r"(?i)no module named|cannot find (?:module|package)|command not found"), _PROVIDING),
    (regex(r"(?i)permission denied|EACCES"), _STARTING | wordlist("chmod mkdir trust allow")),
]
_PORTS = {"redis": "6379", "postgres": "5432", "mysql": "3306", "mongo": "27017", "rabbit": "5672", "kafka": "9092"}
_MISSING_NAME = regex(
    r"(?:module named|module|package) ['\"]?([\w-]+)|not found: ([\w-]+)|([\w-]+): (?:command )?not found"
)


def bears_on(job: Job, errors: Sequence[str]) -> bool:
    if is_named(job, errors):
        return True
    if packages := _packages(job):
        return any(_abbreviates("".join(name), each) for name in _MISSING_NAME.findall(errors[0]) for each in packages)
    verbs = remedies.verbs(job)
    if job.call.program == "." or verbs & _SETTING_UP:
        return True
    mending = next((mending for kind, mending in _MENDED_BY if kind.search(errors[0])), None)
    return mending is None or (bool(verbs & mending) and not _starts_another_server(job, errors[0]))


def is_named(job: Job, errors: Sequence[str]) -> bool:
    """Whether the error names what the job is about, as "No module named 'yaml'" does for `pip install pyyaml`."""
    words = failures.subjects(errors)
    return any(word in name for name in remedies.names_in(job) for word in words if len(word) > 3 or word == name)


def _packages(job: Job) -> list[str]:
    """Those that it installs by name, as opposed to all that the project needs."""
    words = operands(job.call)
    verb = next((index for index, word in enumerate(words) if word in remedies.INSTALLING), len(words))
    names = words[verb + 1 :]
    is_selection = any(option in ("--with", "--group", "--extras", "--filter") for option in job.call.args)
    return [] if is_selection else [name for name in names if re.fullmatch(r"(?:@[\w-]+/)?[\w-]+(?:[@=<>\[].*)?", name)]


def _abbreviates(name: str, package: str) -> bool:
    """As `PIL` does `pillow`, and `rg` does `ripgrep`."""
    letters = iter(package.lower())
    return all(letter in letters for letter in name.lower())


def _starts_another_server(job: Job, error: str) -> bool:
    refused = {*re.findall(r"\d+", error)} & {*_PORTS.values()}
    names = remedies.names_in(job) - {"compose", "services"}
    started = [next((port for server, port in _PORTS.items() if server in name), None) for name in names]
    return bool(refused and started) and None not in started and refused.isdisjoint(started)
