"""Where a checkout comes from, named the same way for every transport, SSH alias and `url.*.insteadOf`."""

import asyncio
import os
import pwd
import re
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from agent_memory.platform.paths import as_text
from agent_memory.projects.checkout import Checkout, local_path, locate, origin_url

_REMOTE = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?(\[[^\]]+\]|[^/:]+)(?::\d*)?/|(?:[^/:]*@)?([^/:]+):(?!//))(.*)", re.I)
_DOMAIN = re.compile(r"[^/]+\.[a-z]+/")
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "ssh.dev.azure.com": "dev.azure.com"}
_NOT_SSH = ("http://", "https://", "git://")
_CLONED_FROM = "clone: from "
_LONGEST_CLONE_CHAIN = 4
_SSH_TIMEOUT = 2


class Origin(NamedTuple):
    """With no field set, there is no origin."""

    remotes: Sequence[str] = ()  # the aliases of one remote; the last is the one for teammates
    upstreams: Sequence[Checkout] = ()  # on this disk: its origin, that one's origin, and so on

    @property
    def aliases(self) -> list[str]:
        return [*(upstream.alias for upstream in self.upstreams), *self.remotes]


async def origin_of(checkout: Checkout, depth: int = 0) -> Origin:
    url = await origin_url(checkout)
    return await _read(url, checkout, depth) if url else Origin()


async def source_of(checkout: Checkout) -> Origin:
    """What it was cloned from, whatever its origin is today, for as long as the reflog keeps that."""
    reflog = ("log", "--walk-reflogs", "--no-show-signature", "--encoding=UTF-8", "--format=%gs")
    entry = await checkout.ask(*reflog, "-1", f"--grep-reflog=^{_CLONED_FROM}", "HEAD", "--")
    return await _read(entry.removeprefix(_CLONED_FROM), checkout, 0) if entry else Origin()


def remote_name(url: str, host: str | None = None) -> str | None:
    """`git@github.com:Acme/App.git` and `https://user:pw@github.com/acme/app` both give `github.com/acme/app`.

    A `host` takes the place of the URL's own.
    """
    match = _REMOTE.fullmatch(url)
    if not match:
        return None
    host = (host or match[1] or match[2]).lower()
    host = _SSH_HOSTS.get(host, host)
    path = match[3].partition("?")[0].lower().strip("/").removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path}"


def repository_name(alias: str) -> str:
    """`app` for `origin:github.com/acme/app` and for `git:/src/App/.git`. A fork or a transfer keeps it."""
    return alias.removesuffix("/.git").removesuffix(".git").rpartition("/")[2].lower()


def without_ssh_alias(alias: str) -> str:
    """A stored origin as it is named if its host is an SSH alias. It blocks."""
    host, _, path = alias.removeprefix("origin:").partition("/")
    return f"origin:{_resolved_name(f'{host}:{path}')}"


async def _read(url: str, checkout: Checkout, depth: int) -> Origin:
    rewritten = await checkout.ask("ls-remote", "--get-url", "--", url) or url  # this contacts no remote
    if names := await asyncio.to_thread(_remote_names, url, rewritten):
        return Origin(remotes=[as_text(f"origin:{name}") for name in names])
    path = await asyncio.to_thread(local_path, rewritten, checkout)
    upstream = await asyncio.to_thread(locate, path)
    if not upstream or path not in (upstream.root, upstream.git_dir):
        return Origin(remotes=[as_text(f"git:{path}")])  # a disk that is not mounted, or a bundle
    further = await origin_of(upstream, depth + 1) if depth < _LONGEST_CLONE_CHAIN else Origin()
    return Origin(further.remotes, [upstream, *further.upstreams])


def _remote_names(written: str, rewritten: str) -> list[str]:
    """Every name of the remote, the best last.

    A rewrite may expand a shorthand, but also lead to a mirror or an IP address that only this machine uses. So the
    best is the first that has a domain name.
    """
    urls = list(dict.fromkeys([written, rewritten]))
    names = list(dict.fromkeys(filter(None, [*map(_resolved_name, urls), *map(remote_name, urls)])))
    best_first = sorted(names, key=lambda name: not _DOMAIN.match(name))
    return best_first[::-1]


def _resolved_name(url: str) -> str | None:
    match = _REMOTE.fullmatch(url)
    if not match or url.lower().startswith(_NOT_SSH):
        return remote_name(url)
    return remote_name(url, _ssh_hostname(match[1] or match[2]))


def _ssh_hostname(host: str) -> str | None:
    """`ssh -G` prints the settings for a host, and connects to nothing."""
    command = ["ssh", "-G", "-o", "CanonicalizeHostname=no", *_ssh_config(), "--", host]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SSH_TIMEOUT)
    except (OSError, subprocess.TimeoutExpired):
        return None
    settings = dict(line.partition(" ")[::2] for line in os.fsdecode(done.stdout).splitlines())
    return settings.get("hostname")


def _ssh_config() -> list[str]:
    """ssh takes the home folder from the password database. Atlas, like git, goes by HOME."""
    home = os.path.expanduser("~")
    try:
        is_usual = pwd.getpwuid(os.getuid()).pw_dir == home
    except KeyError:
        is_usual = False
    return [] if is_usual else ["-F", os.path.join(home, ".ssh/config")]
