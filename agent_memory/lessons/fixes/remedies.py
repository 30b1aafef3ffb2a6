"""Which jobs may be a remedy: those that prepare for other work, and that are safe to repeat without asking."""

import re

from agent_memory.lessons.fixes.jobs import Job, is_check
from agent_memory.shell import operands
from agent_memory.shell.effects import looks, written
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_PREPARING = wordlist(
    """install add i ci sync get tidy download vendor restore rebuild update upgrade fetch pull submodule
    setup init bootstrap configure venv activate source use trust allow chmod mkdir createdb
    build generate gen codegen migrate seed up start restart fix fmt format gofmt black isort"""
)
INSTALLING = wordlist("install add i get")
_FIXING_OPTIONS = wordlist("--fix --write --autocorrect")
_TASK_RUNNERS = wordlist("make just task mise rake npm pnpm yarn bun deno composer gradle")
_GIT_PREPARING = wordlist("pull fetch submodule lfs")

# What others see, and what cannot be undone, is a choice for one occasion.
_ONE_OFF = wordlist(
    """push publish deploy release upload send post comment reply apply commit
    rm rmi rmdir remove delete del unlink uninstall prune purge clean drop dropdb destroy down reset fresh flush
    flushall flushdb truncate shred dd mkfs kill pkill killall"""
)
_REMOTE_OR_ELEVATED = wordlist(
    """gh glab curl wget http ssh scp rsync mail aws gcloud az kubectl helm pulumi fly vercel netlify heroku railway
    wrangler firebase psql mysql mongosh redis-cli sudo doas su"""
)
_FORCING = regex(
    r"--(?:force(?!-color)|no-verify|no-gpg-sign|skip|insecure|no-check|ignore-(?:scripts|engines|platform|errors)"
    r"|break-system|trusted-host|allow-unauth|accept-data-loss|unsafe|update-?snapshot|snapshot-update|no-strict|nogpg"
    r"|push|delete|prune|remove|clean)|-delete|-D(?:skip|[\w.]+\.skip)|(?:\w+_)?SKIP\w*=|\w*(?:HUSKY|HOOK|UNAUTHORIZED)=0"
    r"|\w*NO_VERIFY=|(?:http\.sslVerify|strict-ssl|core\.hooksPath)\b|0?777$",
    re.IGNORECASE,
)
_FORCING_IN_SHORT = regex(r"(?:npm|pnpm|yarn|bun|git|jest|vitest)\b.* -[fu](?: |$)")


def prepares(job: Job) -> bool:
    """Whether it installs, generates, starts or formats something."""
    if looks(job.call) or written(job.call):
        return False
    if job.call.program == "git":
        verb, *rest = operands(job.call) or [""]
        return verb in _GIT_PREPARING and set(rest[1:]) <= {"main", "master"}  # any other branch is soon gone
    if job.call.program == "." or not _FIXING_OPTIONS.isdisjoint(job.call.args):
        return True
    is_trial = is_check(job) or "check" in verbs(job) or "--check" in job.call.args
    return not is_trial and not _PREPARING.isdisjoint(verbs(job))


def installs(job: Job) -> bool:
    return prepares(job) and not INSTALLING.isdisjoint(verbs(job))


def is_projects_own(job: Job) -> bool:
    """Whether it is a shell script or a task, whose name is all that says what it does."""
    is_script = job.call.program.endswith(".sh") or job.call.spelled.startswith(("./", "bin/", "scripts/"))
    return (is_script or job.call.program in _TASK_RUNNERS) and not is_check(job) and not looks(job.call)


def is_safe(job: Job) -> bool:
    """Whether it neither posts, pushes nor deletes, and forces nothing."""
    if any(map(_FORCING.match, job.typed)) or written(job.call):
        return False
    if not {"sudo", "doas", "ssh"}.isdisjoint(job.typed):
        return False
    if looks(job.call):
        return True
    if job.call.program in _REMOTE_OR_ELEVATED or _FORCING_IN_SHORT.match(" ".join(job.core)[:600]):
        return False
    # Behind a launcher that the parser does not know, the program is one of the first operands.
    first = [job.call.program, *operands(job.call)[:1]]
    if "git" in first and _GIT_PREPARING.isdisjoint(operands(job.call)[:2]):
        return False
    return _ONE_OFF.isdisjoint(verbs(job)) and _REMOTE_OR_ELEVATED.isdisjoint(first)


def names_in(job: Job) -> set[str]:
    """The words of its operands and, for a script, of its name."""
    named = [*operands(job.call), job.call.program.rpartition(".")[0]]
    return {word for word in re.findall(r"[a-z]{3,}", " ".join(named).lower()) if word not in _PREPARING} - {"run"}


def verbs(job: Job) -> set[str]:
    """The words of its program and subcommands: `npm run db:migrate` has "migrate"."""
    subcommands = [word for word in operands(job.call)[:3] if not {"/", " ", "."} & set(word)]
    return set(re.findall(r"[a-z]+", " ".join([job.call.program, *subcommands]).lower()))
